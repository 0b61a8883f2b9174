"""The regression files of a run, and which faults they excuse."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ttconform.cases import Case, Check, Judgement, Scope, Severity, Symptom, Verdict, Where
from ttconform.cases.files.words import BadFile
from ttconform.cases.verdicts import MEMORY_FAULT
from ttconform.faults import experiment
from ttconform.faults.experiment import Fault, is_triggered
from ttconform.faults.files import File
from ttconform.judge.probe import Probe
from ttconform.mutate import ranges
from ttconform.ops.plan import traits
from ttconform.ops.registry import declared
from ttconform.shrink.trials import Trials

SEVERITIES = tuple(severity.value for severity in Severity)
PLACED = "@placed"  # in place of an op: any in which the error is raised where that of the file's own case is


class Excuse(NamedTuple):
    """With both a file and faults, the file accounts for some of the wrong elements."""

    file: File | None = None
    trigger: Scope | None = None
    left: Sequence[Fault] = ()  # what still fails once a trigger is taken away

    @property
    def is_whole(self) -> bool:
        return self.file is not None and not self.left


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
        if (seen := file.record.seen) and (known := file.record.known) and not known.ops:
            self._by_symptom.setdefault(replace(seen.symptom, op=PLACED), []).append((file, known.scope))

    def _naming(self, symptom: Symptom) -> list[tuple[File, Scope]]:
        names = (symptom.op, f"@{declared()[symptom.op].search.family}", "@all")
        return [entry for name in names for entry in self._by_symptom.get(replace(symptom, op=name), [])]

    def file(self, path: Path) -> File | BadFile:
        try:
            return self.files.get(path.resolve()) or File.read(path)
        except BadFile as error:
            return error

    def excuse(
        self, probe: Probe, case: Case, judgement: Judgement, where: Where = Where.DEVICE, earlier: Sequence[Scope] = ()
    ) -> Excuse:
        """By the first known fault that accounts for all of this one. `earlier` triggers have been taken away."""
        fault, best = Fault(case, judgement), Excuse()
        for file, scope in self._covering(probe, fault, where):
            if file.record.case == case or judgement.symptom.check is not Check.VALUES or scope.everywhere:
                return Excuse(file, scope)
            tried = Trials(probe, where).guarded(lambda: self._tried(probe, fault, file, scope, earlier), Excuse())  # noqa: B023
            if tried.is_whole:
                return tried
            best = max(best, tried, key=lambda found: (found.file is not None, bool(found.left)))
        return best

    def _tried(self, probe: Probe, fault: Fault, file: File, scope: Scope, earlier: Sequence[Scope]) -> Excuse:
        by_values = scope.values is not None and ranges.operand(fault.case, fault.judgement.call)
        taken = earlier if by_values else (*earlier, scope)
        cleared, failed = experiment.run(probe, fault, scope, earlier)
        others = [(control, self.excuse(probe, *control, Where.DEVICE, taken)) for control in failed]
        left = [each for control, other in others if not other.is_whole for each in other.left or [control]]
        return Excuse(file if cleared and (by_values or not left) else None, scope, left)

    def _covering(self, probe: Probe, fault: Fault, where: Where) -> Iterator[tuple[File, Scope]]:
        """Those whose trigger holds, and whose own case still fails in a way that they record."""
        case, judgement = fault
        named = self._naming(judgement.symptom)
        errors = _as_known(judgement.symptom) if judgement.place else ()
        placed = [entry for error in errors for entry in self._by_symptom.get(error, ())]
        for file, scope in dict.fromkeys([*named, *placed]):
            if not file.excuses_on(probe.stack):
                continue
            if file.record.case == case:
                yield file, scope
            elif judgement.loss <= scope.most(judgement.symptom) and is_triggered(probe, scope, case, judgement.call):
                if not ranges.meets(case, judgement, scope.values):
                    continue
                own = witnessed(probe, file, where)
                if file in dict(self._naming(own.symptom)) and _agree(own, judgement, is_named=(file, scope) in named):
                    yield file, scope

    def untested(self, probe: Probe, op: str) -> File | None:
        """The known fault by which the op is wrong on nearly every input, if it has one."""
        for severity in (Severity.GROSS, Severity.NON_FINITE) * (op in declared() and not probe.is_dry):
            for file, scope in self._naming(Symptom(Verdict.WRONG, op, Check.VALUES, severity.value)):
                lasts = scope.everywhere and file.excuses_on(probe.stack)
                if lasts and file in dict(self._naming(witnessed(probe, file, Where.DEVICE).symptom)):
                    return file
        return None

    def awaiting(self, probe: Probe, case: Case, judgement: Judgement, where: Where = Where.DEVICE) -> File | None:
        """The file with this symptom that fails the run already: one not yet known, or one whose fix was recorded."""
        files = [file for file in dict(self._by_symptom.get(judgement.symptom, ())) if not file.excuses_on(probe.stack)]
        own = traits(case, judgement.call)
        files.sort(key=lambda file: not ((seen := file.record.seen) and seen.scope and seen.scope.holds(own)))
        for file in files:
            replayed = witnessed(probe, file, where)
            if replayed.symptom != judgement.symptom or not _agree(replayed, judgement, is_named=True):
                continue
            if not self.excuse(probe, file.record.case, replayed, where).is_whole:
                return file
        return None


def _as_known(symptom: Symptom) -> tuple[Symptom, ...]:
    """What stops a valid call may stop an invalid one, but a fault of invalid calls says nothing of valid ones."""
    own = replace(symptom, op=PLACED)
    return (own, replace(own, check=Check.CALL)) if own.check is Check.INVALID_CALL else (own,)


def _agree(witness: Judgement, other: Judgement, *, is_named: bool) -> bool:
    """An error is known by where it is raised. The witness tells where that is in this release."""
    if replace(witness.symptom, op=PLACED) not in _as_known(other.symptom) or not (witness.place and other.place):
        return is_named
    return witness.place == other.place or (is_named and other.symptom.detail == MEMORY_FAULT)
