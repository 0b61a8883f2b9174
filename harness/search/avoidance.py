"""A device's time is better spent outside the triggers of known faults."""

import itertools
from collections import Counter

from ttconform.cases import Case, Scope
from ttconform.faults.experiment import is_triggered
from ttconform.judge.probe import Probe

LEAD = 2  # failures over passes inside a trigger, from which it is avoided
KEPT = 5  # one case in so many is still run there


class Avoidance:
    """A trigger is avoided only while it tells the outcome, so one that is drawn too wide stays searched."""

    def __init__(self, probe: Probe, excusing: Counter[Scope]) -> None:
        self.probe, self.excusing, self._passes, self._turns = probe, excusing, Counter[Scope](), itertools.count(1)

    def passed(self, case: Case) -> None:
        self._passes.update(self._around(case))

    def skips(self, case: Case) -> bool:
        is_foregone = any(self.excusing[scope] - self._passes[scope] >= LEAD for scope in self._around(case))
        return is_foregone and next(self._turns) % KEPT > 0

    def _around(self, case: Case) -> list[Scope]:
        """A range of values is no reason to pass over a case, whose other elements are judged."""
        scopes = (scope for scope in self.excusing if scope.values is None and not scope.everywhere)
        return [scope for scope in scopes if is_triggered(self.probe, scope, case, len(case.calls) - 1)]
