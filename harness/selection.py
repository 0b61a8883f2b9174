"""Which of the drawn cases are worth a real device's time.

New structure costs a second of compiling, a look on the screen a few milliseconds, and new values next to nothing.
"""

import heapq
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator

from ttconform.bench import Bench
from ttconform.cases import FORMATS, TILE, Case, Judgement, Sharded, Tensor, Verdict
from ttconform.cases.model import leaves
from ttconform.cases.scope import AXES, LARGE
from ttconform.declaration import PLACEMENT, Op
from ttconform.oracles import exact
from ttconform.plan import plan, traits
from ttconform.promises import excluded_by_op
from ttconform.twists import revalued

FIRST_LOOK = 300  # cases screened before the first is chosen
LOOK = 40  # and before each later one
POOL = 200
# Each kind of case has its turns, or the rarest mixtures would take them all. One turn is for the screen's blind spots.
TURNS = ("plain", "sharded", "repeat", "plain", "chain", "large", "sharded", "plain", "unscreened")
VARIANTS = {True: 3, False: 6}  # further sets of values for a structure, by whether the op only moves them
MOST_STORED = 2**21  # elements in a case, which bounds its time on the simulator

Entry = tuple[float, int, Case, list[str], float]  # worth for its cost, order, case, features, cost


def stored(case: Case) -> int:
    return sum(math.prod(t.plane) for step in plan(case) for t in (*step.call.inputs, *step.results))


def features(case: Case, route: tuple[str, ...]) -> list[str]:
    """What a case covers: its route, alone and with each trait that may change the kernels' work."""
    index = len(plan(case)) - 1
    own, call = traits(case, index), plan(case)[index].call
    dtype, layout, memory, edge, rank = map(own.label, AXES)
    results = plan(case)[index].results
    before = case.calls[0].op if index else ""
    row = call.x.plane[1] * FORMATS[call.x.dtype].size if call.inputs else 0
    made, given = (sum(math.prod(t.plane) for t in group) for group in (results, call.inputs[:1]))
    whole_rows = bool(call.inputs) and call.x.shape[-1:] == call.x.plane[1:]
    details = [
        f"{layout} grows {(made > given) - (made < given)} {whole_rows}",
        f"{dtype} {layout} {edge}",
        f"{layout} {memory} {edge}",
        f"{layout} rank {rank}",
        f"{layout} {memory} row {min(row, 64).bit_length()} {row % 16 == 0}",
        f"after {before} {layout} {memory}",
        f"given {[type(leaf).__name__ for leaf in call.args]} {[t.shape == call.x.shape for t in call.inputs]} {dtype}",
        *(f"{extra} {layout}" for extra in sorted(own.extras - {"dirty padding", "hard values"})),
    ]
    if before == case.calls[index].op:
        first = plan(case)[0].call
        details.append(f"again {[_differs(a.shape, b.shape) for a, b in zip(first.inputs, call.inputs, strict=False)]}")
    for tensor in call.inputs[:1]:
        if isinstance(spec := tensor.memory, Sharded):
            ragged = [bool(size % side) for size, side in zip(tensor.plane, spec.shard, strict=True)]
            # Whether the op cuts across the shards, or along them.
            moved = [[a != b for a, b in zip(made.plane, tensor.plane, strict=True)] for made in results[:1]]
            details.append(f"{layout} {spec.sharded} {spec.orientation} {ragged}")
            details.insert(0, f"{layout} {spec.sharded} {ragged} {moved} {row % 16 == 0}")
    if (dtype, layout, memory, before) == ("bfloat16", "tile", "dram", "") and not call.kwargs.keys() & PLACEMENT:
        details += ["the commonest call"] * 4
    steps = ">".join(dict.fromkeys(route))
    return [
        steps,
        *(f"{steps} | {detail}" for detail in details[: 3 + (memory not in ("dram", "l1"))]),
        *details,
        *dict.fromkeys(leaves(route)),
    ]


def _spans(tensor: Tensor) -> list[bool]:
    """Whether it has several tiles across and down, and several entries along each of three batch dimensions."""
    sizes = (1,) * 5 + tensor.shape
    return [sizes[-1 - axis] > (TILE if axis < 2 else 1) for axis in range(5)]


def _differs(a: tuple[int, ...], b: tuple[int, ...]) -> str:
    return "same" if a == b else "batch" if a[-2:] == b[-2:] else "tile"


def kind_of(case: Case) -> str:
    planned = plan(case)
    if any(isinstance(memory, Sharded) for step in planned for memory in step.call.memories):
        return "sharded"
    if len(planned) > 1:
        return "chain" if case.calls[0].result else "repeat"
    return "large" if stored(case) > 3 * LARGE else "plain"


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
        for pattern in itertools.islice(self._patterns, count):
            yield revalued(case, self.op, self._random.choice, pattern)

    def _screen(self, case: Case) -> bool:
        """Whether the case goes to the device at once. Otherwise it waits in a pool, if ttnn runs it at all."""
        self.screened += 1
        judgement, route = self.bench.screened(case)
        if judgement.verdict.is_fault:
            return self.is_news(case, judgement)
        if judgement.verdict is Verdict.UNCHECKED or (judgement.verdict is Verdict.PASS and not plan(case)[-1].invalid):
            covers, pool = features(case, route), self._pools[kind_of(case)]
            cost = 2 + len(set(route)) + stored(case) / (8 * LARGE)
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
