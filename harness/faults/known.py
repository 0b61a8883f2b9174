"""The regression files of a run, and which faults they excuse."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from ttconform.cases import Case, CaseFile, Finding, Judgement, Scope, Stack, Symptom, Verdict
from ttconform.cases.files import reading
from ttconform.faults import vetting
from ttconform.judge.probe import Bench
from ttconform.judge.stops import UNMADE
from ttconform.mutate import ranges
from ttconform.ops.declaration import declared
from ttconform.ops.plan import Miscalled, check_size, plan, traits

CLASSES = ("non-finite", "gross", "precision")  # of wrong values, the worst first


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (Miscalled, reading.BadFile) as error:
        raise reading.BadFile(f"{path}: {'calls: ' * isinstance(error, Miscalled)}{error}") from None


@dataclass(frozen=True, eq=False)
class File:
    path: Path
    text: str
    record: CaseFile

    @classmethod
    def read(cls, path: Path) -> "File":
        text, record = reading.read(path, declared())
        with _blaming(path):
            vetting.history(record)
        return cls(path.resolve(), text, record)

    def checked(self, bench: Bench | None = None) -> "File":
        """Raises BadFile if an op does not take the arguments that the file gives it.

        A file that records a fault has run somewhere, so what this ttnn lacks for it is no mistake.
        """
        case = self.record.case
        with _blaming(self.path):
            if bench and not self.record.seen:
                vetting.calls(case, bench)
            else:
                check_size(case)
                plan(case)
        return self

    @property
    def op(self) -> str:
        return self.record.case.calls[self.record.seen.call if self.record.seen else -1].op

    def excuses_on(self, stack: Stack) -> bool:
        accepted = self.record.accepted
        return accepted is not None and not (accepted.fixed_in and Version(stack.ttnn) >= Version(accepted.fixed_in))

    def is_fixed(self, judgement: Judgement, stack: Stack) -> bool:
        """The fault is gone where it would have shown."""
        seen = self.record.seen
        if not seen or not is_clear(self.record, judgement) or Version(stack.ttnn) < Version(seen.ttnn):
            return False
        return stack.chip == seen.chip and (seen.dry or stack.device == seen.device)

    def finding(self, status: str, judgement: Judgement) -> Finding:
        seen = self.record.seen
        symptom, message = (
            (seen.symptom, seen.message) if seen and status == "fixed" else (judgement.symptom, judgement.message)
        )
        return Finding(
            status=status,
            file=str(self.path),
            text=self.text,
            symptom=symptom,
            message=message,
            misses=judgement.misses,
        )


def is_clear(record: CaseFile, judgement: Judgement) -> bool:
    """The replay was judged and showed no fault."""
    if judgement.symptom.check == UNMADE:
        return False
    if judgement.verdict is Verdict.UNCHECKED:
        return record.seen is not None and record.seen.dry
    return judgement.verdict.is_judged and not judgement.verdict.is_fault


Replay = Callable[[CaseFile], Judgement]


class Known:
    """Read once, at the start of a run. A file that cannot be read is left to fail as its own test."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.files: dict[Path, File | reading.BadFile] = {}
        # Under each op and family that a file speaks for.
        self._by_symptom: dict[Symptom, list[tuple[File, Scope]]] = {}
        for path in dict.fromkeys(path.resolve() for folder in folders for path in sorted(folder.rglob("*.toml"))):
            self.files[path] = file = self.file(path)
            if isinstance(file, File):
                self._index(file)

    def _index(self, file: File) -> None:
        for sign in file.record.signs:
            # Inside its ranges of values, a fault also stands for the milder ones, which it would hide.
            ranged = sign.scope.values is not None and sign.detail in CLASSES
            details = CLASSES[CLASSES.index(sign.detail) :] if ranged else (sign.detail,)
            for symptom, detail in itertools.product(sign.symptoms, details):
                self._by_symptom.setdefault(replace(symptom, detail=detail), []).append((file, sign.scope))

    def _naming(self, symptom: Symptom) -> list[tuple[File, Scope]]:
        names = (symptom.op, f"@{declared()[symptom.op].family}", "@all")
        return [entry for name in names for entry in self._by_symptom.get(replace(symptom, op=name), [])]

    def file(self, path: Path) -> File | reading.BadFile:
        try:
            return self.files.get(path.resolve()) or File.read(path)
        except reading.BadFile as error:
            return error

    def excuse(self, case: Case, judgement: Judgement, stack: Stack, replay: Replay) -> File | None:
        """The accepted file that covers this fault, and whose own case still fails in a way that it records."""
        return next((file for file, _ in self._covering(case, judgement, stack, replay)), None)

    def beyond(self, case: Case, judgement: Judgement, stack: Stack, replay: Replay) -> list[Case]:
        """What is left to judge of a case whose excuse holds only for some values."""
        ranges = next((scope.values for _, scope in self._covering(case, judgement, stack, replay)), None)
        return list(ranges.outside(case, judgement.call, ranges))

    def _covering(self, case: Case, judgement: Judgement, stack: Stack, replay: Replay) -> Iterator[tuple[File, Scope]]:
        for file, scope in self._naming(judgement.symptom):
            if not file.excuses_on(stack):
                continue
            covered = scope.holds(traits(case, judgement.call)) and ranges.meets(case, judgement, scope.values)
            if file.record.case == case or (covered and file in dict(self._naming(replay(file.record).symptom))):
                yield file, scope

    def awaiting(self, case: Case, judgement: Judgement, stack: Stack, replay: Replay) -> File | None:
        """The file with this symptom that fails the run already: one not accepted, or one whose fix was recorded."""
        files = [file for file in dict(self._by_symptom.get(judgement.symptom, ())) if not file.excuses_on(stack)]
        own = traits(case, judgement.call)
        files.sort(key=lambda file: not ((seen := file.record.seen) and seen.scope and seen.scope.holds(own)))
        for file in files:
            replayed = replay(file.record)
            if replayed.symptom == judgement.symptom and not self.excuse(file.record.case, replayed, stack, replay):
                return file
        return None
