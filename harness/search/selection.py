"""Which of the drawn cases are worth a real device's time.

New structure costs a second of compiling, a look on the screen a few milliseconds, and new values next to nothing.
"""

import heapq
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ttconform.cases import Case, Judgement, Verdict, Where
from ttconform.cases.scope import LARGE
from ttconform.judge.probe import Probe
from ttconform.mutate import neighbours, repeats
from ttconform.mutate.repeats import followed
from ttconform.mutate.values import revalued
from ttconform.ops.plan import plan
from ttconform.oracles import exact
from ttconform.promises.exclusions import excluded_by_op
from ttconform.search.coverage import binaries, features, kind_of, names_sizes, own_steps, stored
from ttconform.strategies.streams import Ahead

FIRST_LOOK = 300  # cases screened before the first is chosen
LOOK = 12  # and after each, for every binary that it cost: so screening keeps to a fifth of the time
POOL = 200
# Each kind of case has its turns, or the rarest mixtures would take them all. One turn is for the screen's blind spots.
TURNS = ("plain", "sharded", "repeat", "large", "plain", "chain", "sharded", "plain", "large", "unscreened")
VARIANTS = {True: 3, False: 6}  # further sets of values for a structure, by whether the op only moves them
RUNNING = 2  # what it costs to choose and run a structure, in binaries compiled


@dataclass(frozen=True, eq=False)
class Waiting:
    case: Case
    covers: list[str]
    needs: dict[object, float]
    overhead: float
    excluded: bool


class Selector:
    """`is_news` is asked about each fault on the screen: one that is accounted for never reaches the device."""

    def __init__(
        self,
        effort: float,
        probe: Probe,
        drawn: Ahead[Case],
        seed: str,
        is_news: Callable[[Case, Judgement], bool],
        covered: Counter[str],
    ) -> None:
        self.effort, self.probe, self.is_news, self.covered = effort, probe, is_news, covered
        self.screened = 0
        self.fresh = True  # the latest choice covered something new
        self.drawn = drawn
        self._random = random.Random(seed)
        self._patterns = itertools.count(1)
        self._pools: dict[str, list[Waiting]] = {name: [] for name in TURNS}
        self._look: float = FIRST_LOOK
        self._latest: set[object] = set()  # the kernels that the latest choice added
        self._futile: set[object] = set()
        self._built: set[object] = set()

    def structures(self, expired: Callable[[], bool]) -> Iterator[tuple[Case, Judgement | None]]:
        """Each with the new fault that the screen shows, if that is why it is chosen."""
        for turn in itertools.cycle(TURNS):
            self._latest = set()
            if turn == "unscreened":
                yield next(self.drawn), None
                continue
            for case in itertools.islice(self.drawn, math.ceil(self._look * self.effort)):
                if expired():
                    break  # the best so far still runs, or a short share of the time would go on screening alone
                if fault := self._screen(case):
                    yield case, fault
            if pool := self._pools[turn] or self._pools["plain"]:
                yield self._best(pool), None

    def unjudged(self) -> None:
        """The device could not judge the latest choice, so it gets no more of those kernels until all else is done."""
        self._futile |= self._latest

    def variants(self, case: Case) -> Iterator[Case]:
        """More cases for the kernels that this one has built."""
        op = plan(case)[-1].op
        patterns = op.within.patterns
        count = VARIANTS[patterns == exact.patterns] if stored(case) <= LARGE else 1
        tensors = (*case.tensors.values(), *plan(case)[-1].results)
        route = self.probe.route(case)
        if route or not all(tensor.on_device for tensor in tensors):  # a view does not depend on values
            for turn in itertools.islice(self._patterns, count):
                yield revalued(case, op, self._random.choice, patterns[-turn % len(patterns)])
            yield from itertools.islice(self._rebatched(case, route), 2 * (count > 1))

    def _rebatched(self, case: Case, route: tuple[str, ...]) -> Iterator[Case]:
        """The call, then again with two batch sizes swapped. Unless it names sizes, that takes the same kernels."""
        if len(case.calls) == 1 and not names_sizes(case) and not plan(case)[0].call.is_sharded:
            others = list(repeats.equal_volumes(case, kept=2))
            self._random.shuffle(others)
            for other in neighbours.usable(case, others, self.probe.facts):
                if self.probe.route(other) == route:
                    yield followed(case, other)

    def _screen(self, case: Case) -> Judgement | None:
        """A new fault, if it shows one. Otherwise the case waits in a pool, if ttnn runs it at all."""
        self.screened += 1
        judgement = self.probe(case, Where.SCREEN, meanwhile=self.drawn.prepare)
        if judgement.verdict.is_fault:
            return judgement if self.is_news(case, judgement) else None
        if judgement.verdict in (Verdict.UNCHECKED, Verdict.PASS) and not (last := plan(case)[-1]).invalid:
            route = self.probe.route(case)
            excluded = excluded_by_op(last.op, last.call, self.probe.facts.docs.get(last.op.name, ""))
            # A call that runs no kernel of its own is cheap, but has little to show.
            overhead = (RUNNING if own_steps(case, route) else 6 * RUNNING) + stored(case) / (12 * LARGE)
            waiting = Waiting(case, features(case, route), binaries(case, route), overhead, bool(excluded))
            (pool := self._pools[kind_of(case)]).append(waiting)
            if len(pool) > 2 * POOL:
                pool[:] = heapq.nlargest(POOL, pool, key=self._value)
        return None

    def _value(self, waiting: Waiting) -> float:
        """What is new in it, for its cost. What the documentation promises comes first."""
        worth = sum(1 / (1 + self.covered[feature]) ** 2 for feature in waiting.covers)
        return worth / self._cost(waiting) / (1 + waiting.excluded + 8 * bool(self._futile & waiting.needs.keys()))

    def _cost(self, waiting: Waiting) -> float:
        return waiting.overhead + sum(count for key, count in waiting.needs.items() if key not in self._built)

    def _best(self, pool: list[Waiting]) -> Case:
        best = max(pool, key=self._value)
        pool.remove(best)
        self.fresh = any(not self.covered[feature] for feature in best.covers)
        self.covered.update(best.covers)
        self._look = min(LOOK * self._cost(best), FIRST_LOOK)
        self._latest = best.needs.keys() - self._built - {None}
        self._built |= self._latest
        return best.case
