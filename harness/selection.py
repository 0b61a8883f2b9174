"""Which of the drawn cases are worth a real device's time.

New structure costs a second of compiling, a look on the screen a few milliseconds, and new values next to nothing.
"""

import heapq
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator

from ttconform.bench import Bench
from ttconform.cases import Case, Judgement, Verdict
from ttconform.cases.scope import LARGE
from ttconform.coverage import features, kind_of, stored
from ttconform.declaration import Op
from ttconform.oracles import exact
from ttconform.plan import plan
from ttconform.promises import excluded_by_op
from ttconform.twists import revalued

FIRST_LOOK = 300  # cases screened before the first is chosen
LOOK = 40  # and before each later one
POOL = 200
# Each kind of case has its turns, or the rarest mixtures would take them all. One turn is for the screen's blind spots.
TURNS = ("plain", "sharded", "repeat", "large", "plain", "chain", "sharded", "plain", "large", "unscreened")
VARIANTS = {True: 3, False: 6}  # further sets of values for a structure, by whether the op only moves them
MOST_STORED = 2**21  # elements in a case, which bounds its time on the simulator

Entry = tuple[float, int, Case, list[str], float]  # worth for its cost, order, case, features, cost


class Selector:
    """`is_news` is asked about each fault on the screen: one that is accounted for never reaches the device."""

    def __init__(
        self,
        op: Op,
        bench: Bench,
        drawn: Iterator[Case],
        seed: str,
        is_news: Callable[[Case, Judgement], bool],
        covered: Counter[str],
    ) -> None:
        self.op, self.bench, self.is_news, self.covered = op, bench, is_news, covered
        self.screened = 0
        self.fresh = True  # the latest choice covered something new
        self._drawn = (case for case in drawn if stored(case) <= MOST_STORED)
        self._random = random.Random(seed)
        self._patterns = itertools.cycle(reversed(op.within.patterns))
        self._pools: dict[str, list[Entry]] = {name: [] for name in TURNS}

    def structures(self, expired: Callable[[], bool]) -> Iterator[Case]:
        for turn in itertools.cycle(TURNS):
            if turn == "unscreened":
                yield next(self._drawn)
                continue
            for case in itertools.islice(self._drawn, LOOK if self.screened else FIRST_LOOK):
                if expired():
                    return
                if self._screen(case):
                    yield case
            if pool := self._pools[turn] or self._pools["plain"]:
                yield self._best(pool)

    def variants(self, case: Case) -> Iterator[Case]:
        count = VARIANTS[self.op.within.patterns == exact.patterns] if stored(case) <= LARGE else 1
        tensors = (*case.tensors.values(), *plan(case)[-1].results)
        is_view = all(tensor.on_device for tensor in tensors) and not self.bench.screened(case)[1]
        for pattern in itertools.islice(self._patterns, count):
            variant = revalued(case, self.op, self._random.choice, pattern)
            if not is_view:  # a view does not depend on values
                yield variant

    def _screen(self, case: Case) -> bool:
        """Whether the case goes to the device at once. Otherwise it waits in a pool, if ttnn runs it at all."""
        self.screened += 1
        judgement, route = self.bench.screened(case)
        if judgement.verdict.is_fault:
            return self.is_news(case, judgement)
        if judgement.verdict is Verdict.UNCHECKED or (judgement.verdict is Verdict.PASS and not plan(case)[-1].invalid):
            covers, pool = features(case, route), self._pools[kind_of(case)]
            # A call that runs no kernel is free, but has little to show.
            cost = 1 + (len(set(route)) or 2) ** 1.5 + stored(case) / (32 * LARGE)
            if excluded_by_op(self.op, plan(case)[-1].call, self.bench.facts.docs.get(self.op.name, "")):
                cost *= 2  # what the documentation promises comes first
            heapq.heappush(pool, (-self._worth(covers) / cost, self.screened, case, covers, cost))
            if len(pool) > 2 * POOL:
                pool[:] = heapq.nsmallest(POOL, pool)
        return False

    def _worth(self, covers: list[str]) -> float:
        return sum(1 / (1 + self.covered[feature]) ** 2 for feature in covers)

    def _best(self, pool: list[Entry]) -> Case:
        """Worth only falls, so an entry that is still on top once brought up to date is the best."""
        while True:
            was, order, case, covers, cost = heapq.heappop(pool)
            if (now := -self._worth(covers) / cost) == was:
                self.fresh = any(not self.covered[feature] for feature in covers)
                self.covered.update(covers)
                return case
            heapq.heappush(pool, (now, order, case, covers, cost))
