"""Where a search's time goes, and which routes it has run by when."""

import collections
import time
from collections.abc import Callable
from typing import Any

from ttconform.cases import Case, Judgement, Verdict
from ttconform.judge.probe import Bench
from ttconform.ops.plan import plan, traits


class Watch:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.phase = bench, "search"
        self.seconds = collections.Counter[str]()
        self.verdicts = collections.Counter[str]()  # of the search's own cases
        self.ran: list[tuple[float, Case]] = []  # the search's cases whose kernels ran, by `searched`
        self._since = time.monotonic()
        self._run, bench.run = bench.run, self._noted
        self._screened = bench.screened

    @property
    def searched(self) -> float:
        """Seconds so far, less those spent on faults."""
        self.enter(self.phase)
        return self.seconds["search"] + self.seconds["search: device"]

    def enter(self, phase: str) -> None:
        now = time.monotonic()
        self.seconds[self.phase] += now - self._since
        self.phase, self._since = phase, now

    def as_phase(self, phase: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            before = self.phase
            self.enter(phase)
            try:
                return function(*args, **kwargs)
            finally:
                self.enter(before)

        return timed

    def _noted(self, case: Case, *, forget: bool = False) -> Judgement:
        if self.phase != "search":
            return self._run(case, forget=forget)
        judgement = self.as_phase("search: device", self._run)(case, forget=forget)
        self.verdicts[judgement.verdict.value] += 1
        if judgement.verdict in (Verdict.PASS, Verdict.WRONG) and not plan(case)[-1].invalid:
            self.ran.append((self.searched, case))
        return judgement

    def routes(self, cases: list[tuple[float, Case]]) -> list[float]:
        """When each new pair of a device operation and a class of dtype, layout, memory and tile edge first ran."""
        first: dict[object, float] = {}
        for when, case in {case.structure: (when, case) for when, case in reversed(cases)}.values():
            own = traits(case, len(plan(case)) - 1)
            for step in self._screened(case)[1]:
                key = (step, own.dtype, own.layout, own.memory, own.edge)
                first[key] = min(when, first.get(key, when))
        return sorted(first.values())
