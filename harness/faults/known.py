"""The regression files of a run, and which faults they excuse."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from ttconform.cases import Case, Judgement, Scope, Severity, Symptom, Where
from ttconform.cases.files.words import BadFile
from ttconform.faults.files import File
from ttconform.judge.probe import Probe
from ttconform.mutate import ranges
from ttconform.ops.plan import traits
from ttconform.ops.registry import declared

SEVERITIES = tuple(severity.value for severity in Severity)


def witnessed(probe: Probe, file: File, where: Where) -> Judgement:
    """How the file's own case fares, for a fault that was met `where`.

    The screen vouches for a fault that it shows, since on the device another may come first.
    """
    case, seen = file.record.case, file.record.seen
    by_screen = where is Where.SCREEN or (seen and seen.dry and probe(case, Where.SCREEN).symptom == seen.symptom)
    return probe(case, Where.SCREEN if by_screen else Where.NEW_PROCESS)


class KnownFaults:
    """Read once, at the start of a run. A file that cannot be read is left to fail as its own test."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.files: dict[Path, File | BadFile] = {}
        # Under each op and family that a file speaks for.
        self._by_symptom: dict[Symptom, list[tuple[File, Scope]]] = {}
        for path in dict.fromkeys(path.resolve() for folder in folders for path in sorted(folder.rglob("*.toml"))):
            self.files[path] = file = self.file(path)
            if isinstance(file, File):
                self._index(file)

    def _index(self, file: File) -> None:
        for way in file.record.manifestations:
            # Inside its ranges of values, a fault also stands for the milder ones, which it would hide.
            ranged = way.scope.values is not None and way.detail in SEVERITIES
            details = SEVERITIES[SEVERITIES.index(way.detail) :] if ranged else (way.detail,)
            for symptom, detail in itertools.product(way.symptoms, details):
                self._by_symptom.setdefault(replace(symptom, detail=detail), []).append((file, way.scope))

    def _naming(self, symptom: Symptom) -> list[tuple[File, Scope]]:
        names = (symptom.op, f"@{declared()[symptom.op].search.family}", "@all")
        return [entry for name in names for entry in self._by_symptom.get(replace(symptom, op=name), [])]

    def file(self, path: Path) -> File | BadFile:
        try:
            return self.files.get(path.resolve()) or File.read(path)
        except BadFile as error:
            return error

    def excuse(self, probe: Probe, case: Case, judgement: Judgement, where: Where = Where.DEVICE) -> File | None:
        """The known fault that covers this one, and whose own case still fails in a way that it records."""
        return next((file for file, _ in self._covering(probe, case, judgement, where)), None)

    def beyond(self, probe: Probe, case: Case, judgement: Judgement) -> list[Case]:
        """What is left to judge of a case whose excuse holds only for some values."""
        excused = next((scope.values for _, scope in self._covering(probe, case, judgement, Where.DEVICE)), None)
        return list(ranges.outside(case, judgement.call, excused))

    def _covering(self, probe: Probe, case: Case, judgement: Judgement, where: Where) -> Iterator[tuple[File, Scope]]:
        for file, scope in self._naming(judgement.symptom):
            if not file.excuses_on(probe.stack):
                continue
            covered = scope.holds(traits(case, judgement.call)) and ranges.meets(case, judgement, scope.values)
            if file.record.case == case or (
                covered and file in dict(self._naming(witnessed(probe, file, where).symptom))
            ):
                yield file, scope

    def awaiting(self, probe: Probe, case: Case, judgement: Judgement, where: Where = Where.DEVICE) -> File | None:
        """The file with this symptom that fails the run already: one not yet known, or one whose fix was recorded."""
        files = [file for file in dict(self._by_symptom.get(judgement.symptom, ())) if not file.excuses_on(probe.stack)]
        own = traits(case, judgement.call)
        files.sort(key=lambda file: not ((seen := file.record.seen) and seen.scope and seen.scope.holds(own)))
        for file in files:
            replayed = witnessed(probe, file, where)
            if replayed.symptom == judgement.symptom and not self.excuse(probe, file.record.case, replayed, where):
                return file
        return None
