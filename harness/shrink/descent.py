"""Shrinking: the smallest case that still has a symptom, for as few compiles as can be."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ttconform.cases import TILE, Case, Check, Judgement, Symptom, Tensor, Values, Verdict, Where
from ttconform.cases.canonical import inline
from ttconform.cases.sharding import shard_counts
from ttconform.cases.values import materialise
from ttconform.judge.probe import Probe
from ttconform.mutate import ranges
from ttconform.mutate.edits import inputs
from ttconform.mutate.sweeps import is_sweep
from ttconform.ops.plan import plan, traits
from ttconform.promises.exclusions import excluded_by_op
from ttconform.shrink import moves
from ttconform.shrink.trials import BROKEN, Shrunk, Trials

Wanted = Callable[[Case, Judgement, Where], bool]  # it can turn down a case that has the symptom
DEVICE_RUNS = 60
TINY = 4  # elements


def as_found(probe: Probe, case: Case, judgement: Judgement) -> Shrunk:
    """For a fault that a new process has shown."""
    where = Where.SCREEN if Trials(probe, Where.SCREEN)(case).symptom == judgement.symptom else Where.DEVICE
    return Shrunk(case, judgement, where, {case: judgement})


def on_screen(probe: Probe, case: Case, symptom: Symptom, wanted: Wanted = lambda *_: True) -> Shrunk | None:
    """The smallest form of a fault that the screen shows, if a new process on the device shows it too."""
    screen, path = Trials(probe, Where.SCREEN), [case]

    def shows(other: Case) -> bool:
        return not screen.spent and screen(other).symptom == symptom and wanted(other, screen(other), Where.SCREEN)

    screen(case)
    screen.guarded(lambda: path.extend(_descend(screen, case, moves.EVERYTHING, shows)), None)
    if Trials(probe, Where.NEW_PROCESS)(path[-1]).symptom != symptom:
        return None
    return Shrunk(path[-1], screen(path[-1]), Where.SCREEN, screen.tried, screen.mishap)


def shrink(
    probe: Probe,
    case: Case,
    judgement: Judgement,
    wanted: Wanted = lambda *_: True,
    enough: Callable[[Case, Judgement], bool] = lambda *_: False,
) -> Shrunk:
    """Both judgements come from a new process, unless `enough` ends the shrink early."""
    symptom = judgement.symptom
    if as_found(probe, case, judgement).where is Where.SCREEN and (least := on_screen(probe, case, symptom, wanted)):
        return least
    # Earlier runs leave traces in a process. If those have misled the descent, each run gets a new one.
    for where in (Where.DEVICE, Where.NEW_PROCESS):
        descent, alone = (
            _Descent(Trials(probe, where, {case: judgement}), case, wanted),
            Trials(probe, Where.NEW_PROCESS),
        )
        device, path = descent.device, descent.path
        if device.guarded(lambda: any(enough(smaller, device(smaller)) for smaller in descent), False):  # noqa: B023
            case, judgement = path[-1], device(path[-1])
            break
        checked = ((smaller, alone(smaller)) for smaller in reversed(path[1:]))
        case, judgement = next((pair for pair in checked if pair[1].symptom == symptom), (case, judgement))
        if case == path[-1]:
            break
    return Shrunk(case, judgement, where, device.tried, descent.screen.mishap or device.mishap)


def _descend(
    trials: Trials, case: Case, among: tuple[moves.Move, ...], holds: Callable[[Case], bool]
) -> Iterable[Case]:
    """A documented call stays one, and a tensor keeps a dimension: that makes the better report."""
    facts = trials.probe.facts

    def is_promised(other: Case) -> bool:
        valid = [step for step in plan(other) if not step.invalid]
        return not any(excluded_by_op(step.op, step.call, facts.docs.get(step.op.name, "")) for step in valid)

    def is_better(other: Case) -> bool:
        return trials.guarded(lambda: all(quality(other) for quality in kept) and holds(other), False)

    kept = [quality for quality in (is_promised, _has_no_scalar) if quality(case)]
    return moves.descend(case, among, is_better, facts.grid)


class _Descent:
    """Ever smaller cases that fail on the device. The screen spares it those that cannot."""

    def __init__(self, device: Trials, case: Case, wanted: Wanted) -> None:
        self.device, self.screen, self.wanted = device, Trials(device.probe, Where.SCREEN), wanted
        self.symptom, self.path = device(case).symptom, [case]
        self._likenesses: dict[Case, object] = {}

    def __iter__(self) -> Iterator[Case]:
        for smaller in self._stages():
            self.path.append(smaller)
            yield smaller

    def _stages(self) -> Iterable[Case]:
        """Each starts from the end of the path."""
        yield from self._by(moves.fewer_calls, moves.plainer_values)
        yield from self._to_one_value(self.path[-1])
        for close in (False, True):
            yield from self._leap(self.path[-1], close)
        yield from self._by(*moves.SAME_FORMATS)
        before = self.path[-1]
        yield from self._by(moves.plainer_formats)
        if self.path[-1] != before:
            yield from self._by(*moves.EVERYTHING)

    def _by(self, *among: moves.Move) -> Iterable[Case]:
        return _descend(self.device, self.path[-1], among, self._shows)

    def _to_one_value(self, case: Case) -> Iterable[Case]:
        """A sweep may have several classes of error, so it is halved until a wrong element has the symptom's."""
        while not (pinned := next(filter(self._shows, _pinned(case, self.device(case))), None)):
            halves = ranges.halves(case, self.device(case)) if is_sweep(case) else ()
            if not (half := next(filter(self._shows, halves), None)):
                return
            yield (case := half)
        yield pinned

    def _leap(self, case: Case, close: bool) -> Iterable[Case]:
        """Descend on the screen while the route stays the same, then find how far down that path the fault goes."""
        route, blamed = self._route(case), self.device(case).call

        def same_route(other: Case) -> bool:
            if len(other.calls) != len(case.calls) or self.screen.spent or self._route(other) != route:
                return False
            return self._plausible(other) and (not close or traits(other, blamed) == traits(case, blamed))

        path = list(_descend(self.screen, case, moves.STRUCTURE, same_route))
        step = len(path) - 1
        while path:
            if self._shows(path[step]):
                yield path[step]
                path = path[step + 1 :]
            else:
                path = path[:step] if close else []
            step = len(path) // 2

    def _route(self, case: Case) -> tuple[str, ...]:
        return () if self.screen(case).symptom == BROKEN else self.screen.probe.route(case)

    def _plausible(self, case: Case) -> bool:
        """A case that ttnn turns away, or that the screen faults for something else, cannot show a device's fault."""
        found = self.screen(case).symptom
        if found.check is Check.INVALID_CALL or found == self.symptom:
            return found == self.symptom or self.symptom.check is Check.INVALID_CALL
        return found.verdict in (Verdict.UNCHECKED, Verdict.PASS) or (
            self.symptom.check is not Check.VALUES and found.verdict is Verdict.WRONG
        )

    def _is_dominated(self, case: Case) -> bool:
        """A case that lacked the symptom is the same but for larger sizes, so this one is not worth a compile."""
        if moves.elements(case) <= TINY:
            return False  # the last steps decide what the report shows
        sound = (other for other, found in self.device.tried.items() if found.symptom not in (self.symptom, BROKEN))
        return any(self._likeness(other) == self._likeness(case) and _covers(other, case) for other in sound)

    def _likeness(self, case: Case) -> object:
        if case not in self._likenesses:
            contents = inline([(t.values, t.padding, t.dtype, _spread(t)) for t in case.tensors.values()])
            self._likenesses[case] = self._route(case), traits(case, len(plan(case)) - 1), contents
        return self._likenesses[case]

    def _shows(self, case: Case) -> bool:
        device = self.device
        if case not in device.tried and (
            len(device.tried) > DEVICE_RUNS or device.spent or not self._plausible(case) or self._is_dominated(case)
        ):
            return False
        return device(case).symptom == self.symptom and self.wanted(case, device(case), device.where)


def _pinned(case: Case, judgement: Judgement) -> Iterator[Case]:
    """The inputs filled with their values at a wrong element, so that smaller tensors keep those.

    An operand of ordinary size makes the better report, but only the element that is named is sure to have the symptom.
    """
    if not (misses := judgement.misses):
        return
    sizes, given = ranges.failing(case, judgement), {name: case.tensors[name] for name in inputs(case)}
    is_placed = sizes is not None and len(sizes) == len(misses.indices)
    place = int(sizes.abs().log().abs().nan_to_num(math.inf).argmin()) if sizes is not None and is_placed else 0
    varied = {
        name: materialise(tensor)
        for name, tensor in given.items()
        if tensor.shape == misses.shape
        and (spec.pattern != "ramp" if isinstance(spec := tensor.values, Values) else len(spec) > moves.LISTED)
    }
    ordinary = tuple(map(int, np.unravel_index(misses.indices[place], misses.shape)))
    named = judgement.element.index if judgement.element else ordinary
    for index in (ordinary, named) if varied else ():
        yield case.with_tensors({name: given[name].but(values=(held[index].item(),)) for name, held in varied.items()})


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
