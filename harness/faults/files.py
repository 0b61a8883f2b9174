"""A case file that a run or a command has read."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from ttconform.cases import CaseFile, Check, Finding, Judgement, Stack, Status, Verdict
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.faults import vetting
from ttconform.judge.probe import Probe
from ttconform.ops.plan import Miscalled, check_size, plan
from ttconform.ops.registry import declared


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (Miscalled, BadFile) as error:
        raise BadFile(f"{path}: {'calls: ' * isinstance(error, Miscalled)}{error}") from None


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

    def checked(self, probe: Probe | None = None) -> "File":
        """Raises BadFile if an op does not take the arguments that the file gives it.

        A file that records a fault has run somewhere, so what this ttnn lacks for it is no mistake.
        """
        case = self.record.case
        with _blaming(self.path):
            if probe and not self.record.seen:
                vetting.calls(case, probe)
            else:
                check_size(case)
                plan(case)
        return self

    @property
    def op(self) -> str:
        return self.record.case.calls[self.record.seen.call if self.record.seen else -1].op

    def excuses_on(self, stack: Stack) -> bool:
        known = self.record.known
        return known is not None and not (known.fixed_in and Version(stack.ttnn) >= Version(known.fixed_in))

    def is_fixed(self, judgement: Judgement, stack: Stack) -> bool:
        """The fault is gone where it would have shown."""
        seen = self.record.seen
        if not seen or not is_clear(self.record, judgement) or Version(stack.ttnn) < Version(seen.ttnn):
            return False
        return stack.chip == seen.chip and (seen.dry or stack.device == seen.device)

    def finding(self, status: Status, judgement: Judgement) -> Finding:
        seen = self.record.seen
        symptom, message = (
            (seen.symptom, seen.message) if seen and status is Status.FIXED else (judgement.symptom, judgement.message)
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
    if judgement.symptom.check is Check.UNMADE:
        return False
    if judgement.verdict is Verdict.UNCHECKED:
        return record.seen is not None and record.seen.dry
    return judgement.verdict.is_judged and not judgement.verdict.is_fault
