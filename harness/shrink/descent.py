"""Shrinking: the smallest case that still has a symptom, for as few compiles as can be."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from ttconform.cases import TILE, Case, Judgement, Symptom, Tensor, Values, Verdict
from ttconform.cases.sharding import shard_counts
from ttconform.cases.values import materialise
from ttconform.devices import DeviceError
from ttconform.judge.probe import Bench
from ttconform.mutate import ranges
from ttconform.mutate.edits import inputs
from ttconform.mutate.sweeps import is_sweep
from ttconform.ops.plan import plan, traits
from ttconform.promises.exclusions import excluded_by_op
from ttconform.shrink import moves

# Runs that one shrink may make. They are counted, not timed, so that the result is repeatable.
SCREEN_RUNS = 1500
DEVICE_RUNS = 60
TINY = 4  # elements
DEATHS = 40  # on the screen, where each costs a new process
HANGS = {"card": 4, "sim": 28, "dry": 28}  # on a card each costs a reset
BROKEN = Judgement(Symptom(Verdict.DEVICE_ERROR, ""))  # of a case on which an op's declaration raises


class Shrinker:
    """`wanted` can turn down a case that has the symptom, such as one that a known fault excuses."""

    def __init__(
        self, bench: Bench, symptom: Symptom, wanted: Callable[[Case, Judgement], bool] = lambda *_: True
    ) -> None:
        self.bench, self.symptom, self.wanted = bench, symptom, wanted
        self.on_device: dict[Case, Judgement] = {}
        self.on_screen: dict[Case, tuple[Judgement, tuple[str, ...]]] = {}
        self.by_screen = False  # the screen shows the symptom, and the device has agreed so far
        self.mishap = ""  # the first exception that `guarded` met
        self._likenesses: dict[Case, object] = {}
        self._hangs = self._deaths = 0
        self._isolated = False  # traces of earlier runs have misled the descent, so each run gets a new process

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """A reference, a model or a rule may raise on a case that its author never drew. That costs the case alone."""
        try:
            yield
        except DeviceError:
            raise
        except Exception as error:
            self.mishap = self.mishap or f"{type(error).__name__}: {error}"

    def begin(self, case: Case, judgement: Judgement) -> None:
        self.on_device[case] = judgement
        self.by_screen = self._screen(case)[0].symptom == self.symptom

    def shrink(
        self, case: Case, judgement: Judgement, enough: Callable[[Case, Judgement], bool] = lambda *_: False
    ) -> tuple[Case, Judgement]:
        """Both judgements come from a new process, unless `enough` ends the shrink early."""
        self.begin(case, judgement)
        if self.by_screen and (confirmed := self.from_screen(case)):
            return confirmed
        path = [case]
        with self.guarded():
            for smaller in self._on_device(path):
                path.append(smaller)
                if enough(smaller, self.on_device[smaller]):
                    return smaller, self.on_device[smaller]
        # Earlier runs leave traces in a process, so only a new one can vouch for the result.
        checked = ((smaller, self._alone(smaller)) for smaller in reversed(path[1:]))
        least = next((pair for pair in checked if pair[1].symptom == self.symptom), (case, judgement))
        if least[0] == path[-1] or self._isolated:
            return least
        self._isolated, self.on_device = True, {}
        return self.shrink(*least, enough)

    def from_screen(self, case: Case) -> tuple[Case, Judgement] | None:
        """The smallest form of a fault that the screen shows, if the device shows it too."""
        self.by_screen = True
        least = case
        with self.guarded():
            for smaller in self._descend(case, moves.EVERYTHING, self._shows_on_screen):
                least = smaller
        self.by_screen = self._alone(least).symptom == self.symptom
        return (least, self._screen(least)[0]) if self.by_screen else None

    def judgement(self, case: Case) -> Judgement:
        """From the screen if that will do, and never by running a case twice."""
        if self.by_screen:
            return self._screen(case)[0]
        if case not in self.on_device:
            if self._isolated:
                self.bench.device.restart()
            self.on_device[case] = BROKEN
            with self.guarded():
                self.on_device[case] = self.bench.run(case, forget=True)
            self._hangs += self.on_device[case].verdict is Verdict.HANG
        return self.on_device[case]

    @property
    def spent(self) -> bool:
        return self._hangs >= HANGS[self.bench.stack.device]

    @property
    def shown(self) -> dict[Case, Judgement]:
        """Every case so far that had the symptom."""
        screened = {case: judgement for case, (judgement, _) in self.on_screen.items() if self.by_screen}
        return {case: found for case, found in (screened | self.on_device).items() if found.symptom == self.symptom}

    def _alone(self, case: Case) -> Judgement:
        with self.guarded():
            return self.bench.alone(case)
        return BROKEN

    def _on_device(self, path: list[Case]) -> Iterable[Case]:
        """Each stage starts from the end of `path`, which the caller extends."""
        yield from self._descend(path[-1], (moves.fewer_calls, moves.plainer_values), self._shows)
        yield from self._to_one_value(path[-1])
        for close in (False, True):
            yield from self._leap(path[-1], close)
        for moves in (moves.SAME_FORMATS, moves.EVERYTHING):
            yield from self._descend(path[-1], moves, self._shows)

    def _descend(self, case: Case, moves: tuple[moves.Move, ...], holds: Callable[[Case], bool]) -> Iterable[Case]:
        """A documented call stays one, and a tensor keeps a dimension: that makes the better report."""
        kept = [quality for quality in (self._is_promised, _has_no_scalar) if quality(case)]

        def is_better(other: Case) -> bool:
            with self.guarded():
                return all(quality(other) for quality in kept) and holds(other)
            return False

        return moves.descend(case, moves, is_better, self.bench.facts.grid)

    def _is_promised(self, case: Case) -> bool:
        docs, valid = self.bench.facts.docs, [step for step in plan(case) if not step.invalid]
        return not any(excluded_by_op(step.op, step.call, docs.get(step.op.name, "")) for step in valid)

    def _to_one_value(self, case: Case) -> Iterable[Case]:
        """A sweep may have several classes of error, so it is halved until a wrong element has the symptom's."""
        while not (pinned := list(filter(self._shows, self._pinned(case)))):
            halves = ranges.halves(case, self.on_device[case]) if is_sweep(case) else ()
            if not (half := next(filter(self._shows, halves), None)):
                return
            yield (case := half)
        yield from pinned

    def _pinned(self, case: Case) -> list[Case]:
        """The inputs filled with their values at a wrong element, so that smaller tensors keep those."""
        misses, pinned = self.on_device[case].misses, {}
        sizes = ranges.failing(case, self.on_device[case])
        if not misses:
            return []
        # An operand of ordinary size makes the better report.
        is_placed = sizes is not None and len(sizes) == len(misses.indices)
        place = int(sizes.abs().log().abs().nan_to_num(math.inf).argmin()) if sizes is not None and is_placed else 0
        for name in inputs(case):
            tensor = case.tensors[name]
            spec = tensor.values
            varies = spec.pattern != "ramp" if isinstance(spec, Values) else len(spec) > moves.LISTED
            if tensor.shape == misses.shape and varies:
                pinned[name] = tensor.but(values=(materialise(tensor).flatten()[misses.indices[place]].item(),))
        return [case.with_tensors(pinned)] if pinned else []

    def _leap(self, case: Case, close: bool) -> Iterable[Case]:
        """Descend on the screen while the route stays the same, then find how far down that path the fault goes."""
        route, blamed = self._screen(case)[1], self.on_device[case].call

        def same_route(other: Case) -> bool:
            if len(other.calls) != len(case.calls) or self._screen_spent or self._screen(other)[1] != route:
                return False
            return self._plausible(other) and (not close or traits(other, blamed) == traits(case, blamed))

        path = list(self._descend(case, moves.STRUCTURE, same_route))
        probe = len(path) - 1
        while path:
            if self._shows(path[probe]):
                yield path[probe]
                path = path[probe + 1 :]
            else:
                path = path[:probe] if close else []
            probe = len(path) // 2

    def _screen(self, case: Case) -> tuple[Judgement, tuple[str, ...]]:
        if case not in self.on_screen:
            self.on_screen[case] = BROKEN, ()
            with self.guarded():
                self.on_screen[case] = self.bench.screened(case)
            self._deaths += self.on_screen[case][0].verdict in (Verdict.CRASH, Verdict.HANG)
        return self.on_screen[case]

    @property
    def _screen_spent(self) -> bool:
        return len(self.on_screen) > SCREEN_RUNS or self._deaths > DEATHS

    def _shows_on_screen(self, case: Case) -> bool:
        return not self._screen_spent and self._counts(case, self._screen(case)[0])

    def _plausible(self, case: Case) -> bool:
        """A case that ttnn turns away, or that the screen faults for something else, cannot show a device's fault."""
        judgement = self._screen(case)[0]
        if judgement.symptom.check == "invalid call" or judgement.symptom == self.symptom:
            return judgement.symptom == self.symptom or self.symptom.check == "invalid call"
        return judgement.verdict in (Verdict.UNCHECKED, Verdict.PASS) or (
            self.symptom.check != "values" and judgement.verdict is Verdict.WRONG
        )

    def _is_dominated(self, case: Case) -> bool:
        """A case that lacked the symptom is the same but for larger sizes, so this one is not worth a compile."""
        if moves.elements(case) <= TINY:
            return False  # the last steps decide what the report shows
        sound = (
            other for other, found in self.on_device.items() if found.symptom not in (self.symptom, BROKEN.symptom)
        )
        return any(self._likeness(other) == self._likeness(case) and _covers(other, case) for other in sound)

    def _likeness(self, case: Case) -> object:
        if case not in self._likenesses:
            contents = repr(
                [(tensor.values, tensor.padding, tensor.dtype, _spread(tensor)) for tensor in case.tensors.values()]
            )
            self._likenesses[case] = (self._screen(case)[1], traits(case, len(plan(case)) - 1), contents)
        return self._likenesses[case]

    def _shows(self, case: Case) -> bool:
        if case not in self.on_device and (
            len(self.on_device) > DEVICE_RUNS or self.spent or not self._plausible(case) or self._is_dominated(case)
        ):
            return False
        return self._counts(case, self.judgement(case))

    def _counts(self, case: Case, judgement: Judgement) -> bool:
        return judgement.symptom == self.symptom and self.wanted(case, judgement)


def _spread(tensor: Tensor) -> object:
    spec = tensor.memory
    return spec if isinstance(spec, str) else (spec.sharded, [count > 1 for count in shard_counts(spec, tensor)])


def _covers(large: Case, small: Case) -> bool:
    """The same tile edges on no fewer elements along each dimension."""
    pairs = zip(large.tensors.values(), small.tensors.values(), strict=True)
    sizes = [pair for a, b in pairs for pair in itertools.zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1)]
    return all(a >= b and (a % TILE == 0) == (b % TILE == 0) for a, b in sizes) and any(a > b for a, b in sizes)


def _has_no_scalar(case: Case) -> bool:
    return all(tensor.rank for tensor in case.tensors.values())
