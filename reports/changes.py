"""What changed from one run to another. A fault is called fixed only if its own case was run again."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ttconform.cases import CaseFile, Check, Example, Finding, Scope, Status
from ttconform.cases.files import atomic, reading, writing
from ttconform.cases.scope import AXES
from ttconform.cases.verdicts import FAULTS
from ttconform.reports.record import Record, harm
from ttconform.reports.support import EMPTY, Matrix, Place, places
from ttconform.reports.text import terminal, wording

MOVED = 0.1  # of an op's bound
WORSE = ("new", "back", "lost", "dropped")
HEADINGS = {
    "new": "new faults",
    "back": "faults that are back",
    "lost": "support lost",
    "dropped": "ops that are no longer tested",
    "first": "faults that the old run did not look for",
    "changed": "faults that now fail in another way",
    "fixed": "fixed: the case was run again, and shows no fault",
    "unseen": "not seen again: such calls were tried, but not this case",
    "untried": "not tried in the new run, so not known to be fixed",
    "gained": "support gained",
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
    """`cleared` and `failing` are the digests of cases that were replayed on the new stack apart from its run.

    A case file for each cell of lost support is written to `folder`.
    """

    def __init__(
        self, old: Record, new: Record, folder: Path, cleared: Collection[str] = (), failing: Collection[str] = ()
    ) -> None:
        self.old, self.new, self.before, self.after = old, new, Matrix(old), Matrix(new)
        self.lines: dict[str, list[str]] = {key: [] for key in HEADINGS}
        self.remaining = 0
        self._old_faults(_cleared(new).union(cleared), failing)
        self._new_faults(_cleared(new).union(cleared))
        self._support(folder)
        for op in sorted(old.tested - new.tested):
            self.lines["dropped"].append(f"ttnn.{op}: {new.untested.get(op, 'the new run did not search it')}")
        for op, was in sorted(self.before.errors.items()):
            if abs((now := self.after.errors.get(op, was)) - was) >= MOVED:
                self.lines["moved"].append(f"ttnn.{op}: {was:.0%} -> {now:.0%}")

    @property
    def is_worse(self) -> bool:
        return any(self.lines[key] for key in WORSE)

    def _old_faults(self, cleared: set[str], failing: Collection[str]) -> None:
        were, are = faults(self.old), faults(self.new)
        by_case = {fault.digest: fault for fault in are}
        for fault in were:
            now = by_case.get(fault.digest)
            if now and harm(now.finding) < harm(fault.finding):
                self.lines["new"].append(f"{now}  was {wording.title(fault.finding.symptom)}")
            elif now and now.finding.symptom != fault.finding.symptom:
                self.lines["changed"].append(f"{fault}  now {wording.title(now.finding.symptom)}")
            elif not now and fault.digest in cleared and fault.finding.status is not Status.FLAKY:
                self.lines["fixed"].append(str(fault))
            elif fault.digest in failing or any(map(fault.is_like, are)):
                self.remaining += 1
            else:
                self.lines["unseen" if self._could_show(fault) else "untried"].append(str(fault))

    def _new_faults(self, cleared: set[str]) -> None:
        were, passed, met, tried = faults(self.old), _cleared(self.old), self.new.met, set(self.old.ops)
        standing, old_cases = [fault for fault in were if fault.digest not in cleared], {fault.digest for fault in were}
        is_alike = len({(run.seed, run.profile, run.cases_each) for run in (self.old, self.new)}) == 1
        for fault in (fault for fault in faults(self.new) if fault.digest not in old_cases):
            finding, seen, known = fault.finding, fault.file.seen, fault.file.known
            if known and known.fixed_in and not finding.known:
                self.lines["back"].append(str(fault))
            elif fault.digest in passed:
                self.lines["back" if known else "new"].append(str(fault))
            elif not any(map(fault.is_like, standing)):
                blind = self.old.stack.device == "dry" != self.new.stack.device and not (seen and seen.dry)
                # Other draws meet other known faults by chance. The replay of their own op's files does not.
                ops = {finding.symptom.op, *(met[finding.file] if is_alike or not finding.known else ())}
                looked = tried & ops and not blind
                self.lines["new" if looked else "first"].append(str(fault))

    def _could_show(self, fault: Fault) -> bool:
        """The new run judged calls of this op, dtype, layout and memory, on a device that would show the fault."""
        finding, seen = fault.finding, fault.file.seen
        telling = {"pass", "unsupported", *FAULTS, *["unchecked"] * bool(seen and seen.dry)}
        if self.new.stack.device == "dry" and not (seen and seen.dry):
            return False
        if cells := places(finding.symptom.op, finding.cell):
            return any(telling & self.after.cells.get(place, EMPTY).cases.keys() for place in cells)
        return any(tally.op == finding.symptom.op and telling & tally.cases.keys() for tally in self.new.searches)

    def _support(self, folder: Path) -> None:
        gained: dict[str, list[str]] = {}
        for place, key in self._turned():
            kind = f"ttnn.{place.op}: {place.dtype} {place.layout}"
            if key == "gained":
                gained.setdefault(kind, []).append(place.memory)
            else:
                self.lines[key].append(f"{kind} in {place.memory}  {self._replay(place, folder)}")
        self.lines["gained"] = [f"{kind} in {', '.join(memories)}" for kind, memories in gained.items()]

    def _replay(self, place: Place, folder: Path) -> str:
        """Writes a case on which ttnn now raises, or else one that it used to run, and gives the command for it."""
        now, stack = self.after.cells[place], self.new.stack
        cases = [(_parsed(example), example.message) for example in now.examples.values()]
        cases += [(reading.parse(finding.text), finding.message) for finding in now.findings]
        cases += [(_parsed(example), "") for example in self.before.cells[place].examples.values()]
        if not cases:
            return "no case: both runs were recorded by a ttconform that kept none"
        note = f"Such calls ran on {self.old.stack}, and raise on {stack}. {cases[0][1]}"
        path = folder / (re.sub(r"[^\w-]", "_", "-".join(place)) + ".toml")
        atomic.write(path, writing.dumps(CaseFile(cases[0][0].case, note=wording.plain(note))))
        command = ["ttconform", "replay", "--tt-device", stack.device, "--tt-chip", stack.chip, terminal.short(path)]
        return f"replay: {shlex.join(command)}"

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
        if only := sorted(set(self.new.ops) - set(self.old.ops)):
            text.append(wording.plain(f"ops that only the new run tried ({len(only)}): {', '.join(only)}"))
        return "\n".join([*text, f"the new run is {'worse' if self.is_worse else 'no worse'}"])


def _cleared(record: Record) -> set[str]:
    """The digests of the cases that a run replayed, and found no fault in."""
    return {tally.cleared for tally in record.tallies} | {fault.digest for fault in faults(record, fixed=True)}


def _parsed(example: Example) -> CaseFile:
    return reading.parse(f"format = {reading.FORMAT}\n{example.tables}")


def _answers(cases: Counter[str]) -> bool | None:
    """None if ttnn did both or neither."""
    raised, ran = cases["unsupported"] + cases["refused"], cases["pass"] + cases["unchecked"]
    return bool(ran) if bool(ran) != bool(raised) and ran + raised == cases.total() else None
