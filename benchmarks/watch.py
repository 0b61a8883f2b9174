"""Where a search's time goes, and which routes it has run by when."""

import collections
import time
from collections.abc import Callable
from typing import Any

from ttconform.cases import Case, Verdict, Where
from ttconform.judge.devices import Observation
from ttconform.judge.probe import Probe
from ttconform.ops.plan import plan, traits


class Watch:
    def __init__(self, probe: Probe) -> None:
        self.probe, self.phase = probe, "search"
        self.seconds = collections.Counter[str]()
        self.verdicts = collections.Counter[str]()  # of the search's own cases
        self.ran: list[tuple[float, Case]] = []  # the search's cases whose kernels ran, by `searched`
        self._since = time.monotonic()
        self._observe, probe.devices.observe = probe.devices.observe, self._noted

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

    def _noted(self, case: Case, where: Where, *rest: Any) -> Observation:
        if self.phase != "search" or where is Where.SCREEN:
            return self._observe(case, where, *rest)
        found = self.as_phase("search: device", self._observe)(case, where, *rest)
        self.verdicts[found.judgement.verdict.value] += 1
        if found.judgement.verdict in (Verdict.PASS, Verdict.WRONG) and not plan(case)[-1].invalid:
            self.ran.append((self.searched, case))
        return found

    def routes(self, cases: list[tuple[float, Case]]) -> list[float]:
        """When each new pair of a device operation and a class of dtype, layout, memory and tile edge first ran."""
        first: dict[object, float] = {}
        for when, case in {case.structure: (when, case) for when, case in reversed(cases)}.values():
            own = traits(case, len(plan(case)) - 1)
            for step in self.probe.route(case):
                key = (step, own.dtype, own.layout, own.memory, own.edge)
                first[key] = min(when, first.get(key, when))
        return sorted(first.values())
