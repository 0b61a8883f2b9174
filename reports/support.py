"""The support matrix: what a run observed of each op by dtype, layout and memory, against what is documented."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ttconform.cases import BLOCK_FLOATS, FLOATS, FORMATS, Example, Finding, Status, Verdict
from ttconform.cases.tensors import SHARDINGS
from ttconform.cases.verdicts import FAULTS
from ttconform.reports.record import Record

LAYOUTS = ("tile", "row_major")


class State(NamedTuple):
    name: str
    mark: str  # no two share one, so the matrix needs no colour
    meaning: str


NOT_TRIED = State("not-tried", "·", "not tried")
NOT_JUDGED = State("not-judged", "?", "out of memory, or a device error")
UNSUPPORTED = State("unsupported", "r", "undocumented, and ttnn raises")
# By what was observed, and whether the documentation promises it.
STATES = {
    ("pass", True): State("pass", "✓", "documented, and passes"),
    ("pass", False): State("pass-undocumented", "+", "passes, though undocumented"),
    ("fault", True): State("fault", "✗", "documented, and has a fault"),
    ("fault", False): State("fault-undocumented", "!", "undocumented, and has a fault"),
    ("unchecked", True): State("unchecked", "U", "documented; runs, values unchecked"),
    ("unchecked", False): State("unchecked-undocumented", "u", "undocumented; runs, values unchecked"),
    ("not-simulated", True): State("not-simulated", "S", "documented; not simulated"),
    ("not-simulated", False): State("not-simulated-undocumented", "s", "undocumented; not simulated"),
}
LEGEND = (*STATES.values(), UNSUPPORTED, NOT_JUDGED, NOT_TRIED)


class Place(NamedTuple):
    op: str
    dtype: str
    layout: str
    memory: str


@dataclass
class Cell:
    """Cases by verdict. A cell may have both kinds, since other arguments too decide what is documented."""

    documented: Counter[str] = field(default_factory=Counter)
    undocumented: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Example] = field(default_factory=dict)  # by verdict; older records have none
    findings: list[Finding] = field(default_factory=list)  # those whose own case lies here

    @cached_property
    def cases(self) -> Counter[str]:
        return self.documented + self.undocumented

    @cached_property
    def observed(self) -> tuple[str, bool]:
        """Any fault decides. After that the documented calls do, and unchecked ones keep a cell from passing."""
        groups = [(cases, cases is self.documented) for cases in (self.documented, self.undocumented) if cases]
        for cases, documented in groups:
            if any(verdict in FAULTS for verdict in cases):
                return "fault", documented
        for cases, documented in groups:
            order = (Verdict.UNCHECKED, Verdict.PASS, Verdict.NOT_SIMULATED, Verdict.UNSUPPORTED)
            return next((verdict.value for verdict in order if verdict.value in cases), NOT_JUDGED.name), documented
        return NOT_TRIED.name, False

    @cached_property
    def state(self) -> State:
        return STATES.get(self.observed) or next(state for state in LEGEND if state.name == self.observed[0])

    def __str__(self) -> str:
        groups = {"documented": self.documented, "undocumented": self.undocumented}
        return "; ".join(
            f"{label}: {', '.join(f'{count} {verdict}' for verdict, count in cases.items())}"
            for label, cases in groups.items()
            if cases
        )


EMPTY = Cell()


class Matrix:
    def __init__(self, record: Record) -> None:
        self.cells: dict[Place, Cell] = defaultdict(Cell)
        self.errors: dict[str, float] = {}  # for the ops with a valid call that passed: the largest share of the bound
        for tally in record.searches:
            for key, cases in tally.support.items():
                for counter in self._counters(tally.op, key):
                    counter.update(cases)
                for place in places(tally.op, key):
                    self.cells[place].examples = tally.examples.get(key, {}) | self.cells[place].examples
                if cases.get(Verdict.PASS.value) and tally.op not in record.untested:
                    self.errors[tally.op] = max(self.errors.get(tally.op, 0.0), tally.error)
        # A search keeps a known fault away from the device, so its cell would otherwise pass.
        for finding in (finding for finding in record.findings if finding.status is not Status.FIXED):
            for counter in self._counters(finding.symptom.op, finding.cell):
                counter.setdefault(finding.symptom.verdict.value, 1)
            for place in places(finding.symptom.op, finding.cell):
                self.cells[place].findings.append(finding)
        self.cells = dict(self.cells)
        self.ops = sorted({*(tally.op for tally in record.searches), *record.left_out, *(at.op for at in self.cells)})
        tried = {(at.dtype, at.layout) for at in self.cells}
        dtypes = dict.fromkeys([*FLOATS, *FORMATS, *sorted(dtype for dtype, _ in tried)])
        self.columns = [
            (dtype, layout)
            for dtype in dtypes
            for layout in LAYOUTS
            if (dtype, layout) in tried or (dtype in FLOATS and (layout == "tile" or dtype not in BLOCK_FLOATS))
        ]
        self.memories = ["dram", "l1", *SHARDINGS, *{at.memory for at in self.cells} & {"host"}]

    def row(self, op: str) -> list[list[Cell]]:
        """For each column, a cell for each memory."""
        return [
            [self.cells.get(Place(op, dtype, layout, memory), EMPTY) for memory in self.memories]
            for dtype, layout in self.columns
        ]

    def _counters(self, op: str, key: str) -> list[Counter[str]]:
        cells = [self.cells[place] for place in places(op, key)]
        return [cell.undocumented if key.endswith("undocumented") else cell.documented for cell in cells]


def places(op: str, key: str) -> list[Place]:
    """The cells that a key of Tally.support counts in. A call with several kinds of memory goes by its shards."""
    if len(words := key.split()) != 4:
        return []
    kinds = words[2].split("+")
    plain = "l1" if "l1" in kinds else "dram" if "dram" in kinds else "host"
    sharded: list[str] = [kind for kind in SHARDINGS if kind in kinds]
    return [Place(op, words[0], words[1], memory) for memory in sharded or [plain]]
