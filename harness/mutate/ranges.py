"""Ranges of an op's operand: where its result is wrong, and the same case outside them."""

import math
from collections.abc import Iterable, Iterator

import torch
from msgspec.structs import replace

from ttconform.cases import FLOATS, Case, Judgement, Tensor, Values
from ttconform.cases.scope import Ranges
from ttconform.cases.values import materialise, widened
from ttconform.mutate.controls import alone
from ttconform.ops.plan import arguments, as_given, plan, reference_of
from ttconform.ops.registry import declared
from ttconform.oracles.bounds.formats import TINY

LISTED = 1024  # wrong values that run again beside those that are drawn anew


def operand(case: Case, call: int) -> str | None:
    """The tensor of floats that the call is a function of, element by element."""
    place, names = declared()[case.calls[call].op].search.operand, case.calls[call].names
    return names[place - 1] if 0 < place <= len(names) and plan(case)[call].call.x.dtype in FLOATS else None


def failing(case: Case, judgement: Judgement) -> torch.Tensor | None:
    """The operand's values at the wrong elements, or all of them if the judgement names no element."""
    if not (name := operand(case, judgement.call)):
        return None
    values, misses = _values(case, name).double(), judgement.misses
    return values.flatten()[list(misses.indices)] if misses and misses.shape == values.shape else values.flatten()


def _values(case: Case, name: str) -> torch.Tensor:
    """Those of an earlier result are torch's."""
    if tensor := case.tensors.get(name):
        return widened(materialise(tensor), tensor.dtype)
    call, step = next(pair for pair in zip(case.calls, plan(case), strict=False) if pair[0].result == name)
    given = {other: _values(case, other) for other in call.names}
    return reference_of(step.op, *arguments(as_given(step.op, call, step.call), given))[0]


def meets(case: Case, judgement: Judgement, ranges: Ranges | None) -> bool:
    """A wrong element may lie in the ranges. `outside` tells whether the others are right."""
    values = None if ranges is None else failing(case, judgement)
    return ranges is None or values is None or bool(_inside(values, ranges).any())


def around(case: Case, judgement: Judgement, ranges: Ranges = ()) -> Ranges | None:
    """The ranges, with every binade that has a wrong element. That of the subnormals reaches 0."""
    if (values := failing(case, judgement)) is None or values.isnan().any():
        return None

    def binade(value: float) -> tuple[float, float]:
        size = min(abs(value), 2.0**127)
        low = 0.0 if size < TINY else 2.0 ** (math.frexp(size)[1] - 1)
        high = math.inf if size == 2.0**127 else max(2 * low, TINY)
        return (low, high) if math.copysign(1, value) > 0 else (-high, -low)

    return _joined([*ranges, *map(binade, values.tolist())])


def outside(case: Case, call: int, ranges: Ranges | None) -> Iterator[Case]:
    """The case with its operand kept to each stretch that the ranges leave. These need no new kernel."""
    if ranges is None or not (name := operand(case, call)) or name not in case.tensors:
        return
    tensor = case.tensors[name]
    if not isinstance(tensor.values, Values):
        values = materialise(tensor).double().flatten()[: len(tensor.values)]
        if kept := tuple(values[~_inside(values, ranges)].tolist()):
            yield case.with_tensors({name: tensor.but(values=kept)})
        return
    ends = [-math.inf, *(end for pair in _joined(ranges) for end in pair), math.inf]
    for low, high in zip(ends[::2], ends[1::2], strict=True):
        if low < high and (rest := _between(tensor, _past(low, high, tensor), _past(high, low, tensor))):
            # Whole or scaled values may fall back into the ranges.
            yield from [case.with_tensors({name: rest})] * (not _inside(materialise(rest).double(), ranges).any())


def rest(case: Case, judgement: Judgement, ranges: Ranges) -> list[Case]:
    """What has to be right if the wrong elements of its last call are to be put down to the ranges.

    Values that are drawn anew may miss the very ones that were wrong, so those outside the ranges run again too.
    """
    found, values = list(outside(case, judgement.call, ranges)), failing(case, judgement)
    if values is None or not (kept := tuple(values[~_inside(values, ranges)][: LISTED if found else None].tolist())):
        return found
    name = operand(single := alone(case), 0)
    assert name
    return list(dict.fromkeys([*found, single.with_tensors({name: single.tensors[name].but(values=kept)})]))


def halves(case: Case, judgement: Judgement) -> Iterator[Case]:
    """The case with its operand kept to each side of the median of its wrong elements."""
    name, values = operand(case, judgement.call), failing(case, judgement)
    if not name or name not in case.tensors or values is None:
        return
    if len(distinct := values[values.isfinite()].unique().tolist()) > 1:
        middle = distinct[len(distinct) // 2 - 1]
        sides = [(-math.inf, middle), (_past(middle, math.inf, case.tensors[name]), math.inf)]
        for low, high in sides[:: -1 if middle < 1 else 1]:  # the side nearer to 1 first
            if (half := _between(case.tensors[name], low, high)) and half != case.tensors[name]:
                yield case.with_tensors({name: half})


def _inside(values: torch.Tensor, ranges: Ranges) -> torch.Tensor:
    """Negative zero counts as less than zero, since faults tell the two apart."""
    lows, highs, values = (
        numbers.where((numbers != 0) | ~numbers.signbit(), -math.ulp(0))
        for numbers in (*torch.tensor(ranges, dtype=torch.float64).reshape(-1, 2).T, values[..., None])
    )
    return ((values >= lows) & (values <= highs)).any(-1)


def _joined(ranges: Iterable[tuple[float, float]]) -> Ranges:
    joined: list[tuple[float, float]] = []
    for low, high in sorted(set(ranges)):
        if joined and low <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    return tuple(joined)


def _past(end: float, toward: float, tensor: Tensor) -> float:
    """The nearest number past `end` that the tensor can hold."""
    dtype = torch.float32 if tensor.dtype == "float32" else torch.bfloat16
    held, direction = torch.tensor([end, math.copysign(math.inf, toward - end)], dtype=dtype)
    is_past = math.isinf(end) or (float(held) - end) * float(direction) > 0
    return float(held if is_past else held.nextafter(direction))


def _between(tensor: Tensor, low: float, high: float) -> Tensor | None:
    """The tensor with the values outside low..high left out of its list, or redrawn in its pattern."""
    spec = tensor.values
    if not isinstance(spec, Values):
        kept = tuple(value for value in spec if low <= value <= high)
        return tensor.but(values=kept) if kept else None
    low = max(low, -math.inf if spec.low is None else spec.low)
    high = min(high, math.inf if spec.high is None else spec.high)
    if low > high or low == math.inf or high == -math.inf:
        return None
    return tensor.but(
        values=replace(spec, low=None if math.isinf(low) else low, high=None if math.isinf(high) else high)
    )
