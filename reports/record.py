"""Everything that a run found: the one source of every report."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ttconform.cases import Finding, Stack, Status, Tally, Verdict
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.cases.verdicts import Worst

STATUSES = tuple(Status)
NOTHING_JUDGED = "no case could be judged"
UNFINISHED = "the run is still going, or was killed"


class Record(Struct, kw_only=True):
    stack: Stack
    seed: int
    profile: str
    cases_each: int | None = None  # if given in place of the profile's
    blind: bool = False
    seconds: float = 0.0
    tallies: list[Tally] = []
    chosen: list[str] | None = None  # the ops to search, in all shards together; None if it never got so far
    untested: dict[str, str] = {}  # those of which no valid case was judged, and why
    left_out: list[str] = []  # ops that the profile had no time for
    problems: list[str] = []  # of the device or the harness, not of ttnn
    failed: list[str] = []  # pytest's items, whether by a finding or by a bad file
    interrupted: bool = False
    shard: tuple[int, int] | None = None
    other_seeds: list[int] = []  # of the runs that were merged into this one

    @property
    def searches(self) -> list[Tally]:
        return [tally for tally in self.tallies if not tally.replay]

    @property
    def ops(self) -> list[str]:
        return sorted({tally.op for tally in self.tallies if tally.cases})

    @property
    def tested(self) -> set[str]:
        """The ops that a search has tested."""
        return {tally.op for tally in self.searches if tally.cases} - self.untested.keys()

    @property
    def met(self) -> dict[str, set[str]]:
        """By a finding's file, the ops in whose search or replay it was met."""
        found: dict[str, set[str]] = {}
        for tally in self.tallies:
            for finding in tally.findings:
                found.setdefault(finding.file, set()).add(tally.op)
        return found

    @property
    def cases(self) -> dict[str, int]:
        return _total(tally.cases for tally in self.tallies)

    @property
    def valid(self) -> dict[str, int]:
        return _total(tally.valid for tally in self.tallies)

    @property
    def empty(self) -> int:
        return sum(tally.empty for tally in self.tallies)

    @property
    def weak(self) -> int:
        return sum(tally.weak for tally in self.tallies)

    @property
    def worst(self) -> dict[str, dict[str, Worst]]:
        """By op and dtype."""
        found: dict[str, dict[str, Worst]] = {}
        for tally in sorted(self.tallies, key=lambda tally: tally.op):
            for dtype, worst in sorted(tally.worst.items()):
                own = found.setdefault(tally.op, {})
                own[dtype] = max(own.get(dtype, worst), worst, key=lambda one: one.ulps)
        return found

    @property
    def findings(self) -> list[Finding]:
        """One for each file: new ones first, then the most harmful."""
        by_file: dict[str, Finding] = {}
        for finding in (finding for tally in self.tallies for finding in tally.findings):
            first = by_file.get(finding.file)
            by_file[finding.file] = replace(first, hits=first.hits + finding.hits) if first else finding
        verdicts = list(Verdict)
        return sorted(
            by_file.values(),
            key=lambda f: (STATUSES.index(f.status), harm(f), verdicts.index(f.symptom.verdict), f.symptom.op, f.file),
        )

    @property
    def tested_anything(self) -> bool:
        judged = (Verdict.PASS, *[Verdict.UNCHECKED] * (self.stack.device == "dry"))
        counted = _total(tally.cases for tally in self.tallies if tally.replay or tally.op not in self.untested)
        return any(verdict in judged or verdict.is_fault for verdict in map(Verdict, counted))

    @property
    def thin(self) -> list[Tally]:
        """The searches in which most cases were unsupported, excused or not judged."""

        def idle(tally: Tally) -> int:
            verdicts = (Verdict.UNSUPPORTED, Verdict.NO_MEMORY, Verdict.NOT_SIMULATED, Verdict.DEVICE_ERROR)
            undefined = tally.cases.get(Verdict.UNCHECKED.value, 0) * (self.stack.device != "dry")
            return tally.excused + undefined + sum(tally.cases.get(verdict.value, 0) for verdict in verdicts)

        tested = [tally for tally in self.searches if tally.op not in self.untested]
        return [tally for tally in tested if 2 * idle(tally) > sum(tally.cases.values())]


def harm(finding: Finding) -> int:
    return finding.symptom.harm(empty=_is_empty(finding.text))


@functools.lru_cache(maxsize=4096)
def _is_empty(text: str) -> bool:
    try:
        return any(not tensor.volume for tensor in reading.parse(text).case.tensors.values())
    except BadFile:  # whoever shows the finding says so
        return False


def _total(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total = sum(map(Counter, counts), Counter[str]())
    return {verdict.value: total[verdict.value] for verdict in Verdict if total[verdict.value]}
