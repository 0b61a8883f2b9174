"""What changed from one run to another. A fault is called fixed only if its own case was run again."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ttconform.cases import CaseFile, Check, Finding, Scope, Status
from ttconform.cases.files import reading
from ttconform.cases.scope import AXES
from ttconform.cases.verdicts import FAULTS
from ttconform.reports.record import Record
from ttconform.reports.support import EMPTY, Matrix, Place, places
from ttconform.reports.text import wording

MOVED = 0.1  # of an op's bound
HEADINGS = {
    "new": "new faults",
    "first": "faults that the old run did not look for",
    "changed": "faults that now fail in another way",
    "fixed": "fixed: the case was run again, and shows no fault",
    "unseen": "not seen again: such calls were tried, but not this case",
    "untried": "not tried in the new run, so not known to be fixed",
    "gained": "support gained",
    "lost": "support lost",
    "moved": "accuracy moved: the largest error as a share of its bound",
}


@dataclass(frozen=True)
class Fault:
    finding: Finding
    file: CaseFile

    @property
    def digest(self) -> str:
        return self.file.case.digest

    def __str__(self) -> str:
        return f"{wording.title(self.finding.symptom)}  {Path(self.finding.file).name}"

    def is_like(self, other: "Fault") -> bool:
        """An error's condition names its cause. Wrong values are one fault only where their scopes meet."""
        symptom = self.finding.symptom
        if symptom != other.finding.symptom:
            return False
        mine, theirs = ((fault.file.seen and fault.file.seen.scope) or Scope() for fault in (self, other))
        pairs = [(getattr(mine, axis), getattr(theirs, axis)) for axis in AXES]
        meet = all(a is None or b is None or set(a) & set(b) for a, b in pairs)
        return symptom.check is not Check.VALUES or self.digest == other.digest or meet


def faults(record: Record, *, fixed: bool = False) -> list[Fault]:
    chosen = (finding for finding in record.findings if (finding.status is Status.FIXED) == fixed)
    return [Fault(finding, reading.parse(finding.text)) for finding in chosen]


class Changes:
    """`cleared` and `failing` are the digests of cases that were replayed on the new stack apart from its run."""

    def __init__(self, old: Record, new: Record, cleared: Collection[str] = (), failing: Collection[str] = ()) -> None:
        self.old, self.new, self.before, self.after = old, new, Matrix(old), Matrix(new)
        self.lines: dict[str, list[str]] = {key: [] for key in HEADINGS}
        self.remaining = 0
        in_run = {tally.cleared for tally in new.tallies} | {fault.digest for fault in faults(new, fixed=True)}
        self._faults(in_run.union(cleared), failing)
        self._support()
        for op, was in sorted(self.before.errors.items()):
            if abs((now := self.after.errors.get(op, was)) - was) >= MOVED:
                self.lines["moved"].append(f"ttnn.{op}: {was:.0%} -> {now:.0%}")

    def _faults(self, cleared: set[str], failing: Collection[str]) -> None:
        were, are = faults(self.old), faults(self.new)
        by_case, old_cases = {fault.digest: fault for fault in are}, {fault.digest for fault in were}
        for fault in were:
            now = by_case.get(fault.digest)
            if now and now.finding.symptom != fault.finding.symptom:
                self.lines["changed"].append(f"{fault}  now {wording.title(now.finding.symptom)}")
            elif not now and fault.digest in cleared and fault.finding.status is not Status.FLAKY:
                self.lines["fixed"].append(str(fault))
            elif fault.digest in failing or any(map(fault.is_like, are)):
                self.remaining += 1
            else:
                self.lines["unseen" if self._could_show(fault) else "untried"].append(str(fault))
        standing, tried = [fault for fault in were if fault.digest not in cleared], set(self.old.ops)
        for fault in are:
            if fault.digest not in old_cases and not any(map(fault.is_like, standing)):
                blind = self.old.stack.device == "dry" and not (fault.file.seen and fault.file.seen.dry)
                blind = blind and self.new.stack.device != "dry"
                self.lines["new" if fault.finding.symptom.op in tried and not blind else "first"].append(str(fault))

    def _could_show(self, fault: Fault) -> bool:
        """The new run judged calls of this op, dtype, layout and memory, on a device that would show the fault."""
        finding, seen = fault.finding, fault.file.seen
        telling = {"pass", "unsupported", *FAULTS, *["unchecked"] * bool(seen and seen.dry)}
        if self.new.stack.device == "dry" and not (seen and seen.dry):
            return False
        if cells := places(finding.symptom.op, finding.cell):
            return any(telling & self.after.cells.get(place, EMPTY).cases.keys() for place in cells)
        return any(tally.op == finding.symptom.op and telling & tally.cases.keys() for tally in self.new.searches)

    def _support(self) -> None:
        found: dict[tuple[str, str, str], list[str]] = {}
        for place, key in self._turned():
            found.setdefault((key, place.op, f"{place.dtype} {place.layout}"), []).append(place.memory)
        for (key, op, kind), memories in found.items():
            self.lines[key].append(f"ttnn.{op}: {kind} in {', '.join(memories)}")

    def _turned(self) -> Iterator[tuple[Place, str]]:
        """The cells in which ttnn raised on every call of one run, and on none of the other."""
        for place in sorted(self.before.cells.keys() & self.after.cells.keys()):
            pair = tuple(_answers(matrix.cells[place].cases) for matrix in (self.before, self.after))
            if pair in ((False, True), (True, False)):
                yield place, "gained" if pair[1] else "lost"

    def __str__(self) -> str:
        text = [
            wording.plain(f"{name}: {r.stack}; seed {r.seed}, {wording.counted(len(r.ops), 'op')}")
            for name, r in (("old", self.old), ("new", self.new))
        ]
        for key, lines in self.lines.items():
            if lines or key in ("new", "fixed"):
                text += [
                    "",
                    f"{HEADINGS[key]} ({len(lines)})",
                    *(f"  {'  '.join(map(wording.plain, line.split('  ')))}" for line in lines),
                ]
        text += ["", f"faults in both runs ({self.remaining})"]
        for name, ours, theirs in (("old", self.old, self.new), ("new", self.new, self.old)):
            if only := sorted(set(ours.ops) - set(theirs.ops)):
                text.append(wording.plain(f"ops that only the {name} run tried ({len(only)}): {', '.join(only)}"))
        return "\n".join(text)


def _answers(cases: Counter[str]) -> bool | None:
    """None if ttnn did both or neither."""
    raised, ran = cases["unsupported"] + cases["refused"], cases["pass"] + cases["unchecked"]
    return bool(ran) if bool(ran) != bool(raised) and ran + raised == cases.total() else None
