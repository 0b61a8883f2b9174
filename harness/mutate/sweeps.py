"""The cases that the search of an element-wise op starts with: all values of a dtype in one call."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from ttconform.cases import Case, Facts, Tensor, Values
from ttconform.cases.arguments import leaves
from ttconform.cases.canonical import inline
from ttconform.ops.declaration import Op, examples
from ttconform.ops.plan import is_valid

DRAWS = 120  # enough to meet each of an op's dtypes and scalars
REACH = 16  # float32 numbers on each side of a branch point
LARGEST = torch.finfo(torch.bfloat16).max
# Where range reductions switch and exponentials leave float32. No bfloat16 number lies there.
LANDMARKS = (
    *(math.pi * quarter / 4 for quarter in (1, 2, 3, 4, 6, 8)),
    *(math.log(2) * power for power in (0.5, 1, 12, 24, 126, 127, 128)),
    *(math.sqrt(0.5), math.sqrt(2), math.sqrt(2) - 1, math.e),
)


def sweeps(op: Op, facts: Facts) -> Iterator[Case]:
    """Every sweep of a call takes the same kernels. None depends on the run's seed."""
    if not op.search.operand:
        return
    drawn = examples(op, DRAWS)
    for dtype in filter(facts.dtypes.__contains__, ("bfloat16", "float32")):
        own = [case for case in drawn if {tensor.dtype for tensor in case.tensors.values()} == {dtype}]
        for case in _varied(
            [case for case in own if len(case.tensors) == op.search.operand], 2 + int(2 * op.search.effort)
        ):
            yield from filter(is_valid, _of_call(op, case, dtype))
        if op.search.operand > 1 and own:
            yield from filter(is_valid, [_with_zeros(max(own, key=lambda case: len(case.tensors)), dtype)])


def is_sweep(case: Case) -> bool:
    """It runs through many values in order, so it shows where a fault ends."""
    specs = (tensor.values for tensor in case.tensors.values())
    return any(
        spec.pattern in ("sweep", "moderate") if isinstance(spec, Values) else len(spec) > 1024 for spec in specs
    )


def _varied(cases: list[Case], most: int) -> Iterator[Case]:
    """The plainest call, then each time the one with the most arguments that none before it had."""

    def arguments(case: Case) -> set[str]:
        return set(map(inline, (*enumerate(case.calls[0].args), *case.calls[0].kwargs.items())))

    seen: set[str] = set()
    best = min(cases, key=lambda case: len(arguments(case)), default=None)
    for _ in range(most):
        if best is None or not arguments(best) - seen:
            return
        yield best
        seen |= arguments(best)
        best = max(cases, key=lambda case: len(arguments(case) - seen))


def _of_call(op: Op, case: Case, dtype: str) -> Iterator[Case]:
    *gradient, name = case.tensors

    def filled(shape: tuple[int, int], values: Values | tuple[float, ...], factor: str = "noise") -> Case:
        factors = {other: Tensor(shape, dtype, values=Values(factor)) for other in gradient}
        return case.with_tensors(factors | {name: Tensor(shape, dtype, values=values)})

    if gradient:
        yield filled((64, 64) if dtype == "bfloat16" else (128, 128), Values("moderate"))
        yield filled((64, 64), Values("moderate"), "sparse")
        return
    spec = case.tensors[name].values
    domain = (spec.low, spec.high) if isinstance(spec, Values) else (None, None)
    # An op that picks among values has no answer for NaN.
    limits = (-LARGEST, LARGEST) if op.within.moves and "special" not in op.within.patterns else (None, None)
    if dtype == "bfloat16":
        yield filled((256, 256), Values("sweep", 0, *limits))
    else:
        yield filled((512, 512), Values("sweep", 0, *(limits if domain == (None, None) else domain)))
        near = _neighbourhoods(leaves((case.calls[0].args, case.calls[0].kwargs, domain)))
        yield filled((-(-len(near) // 1024) * 32, 32), near)


def _neighbourhoods(arguments: Iterable[Any]) -> tuple[float, ...]:
    """The float32 numbers around the landmarks and the numbers among the arguments, of either sign."""
    given = [abs(leaf) for leaf in arguments if type(leaf) in (int, float) and leaf]
    points = torch.tensor(sorted({1.0, *LANDMARKS, *given}), dtype=torch.float32)
    near = (points.view(torch.int32)[:, None] + torch.arange(-REACH, REACH + 1)).int().view(torch.float32).flatten()
    return tuple(torch.cat((near, -near)).tolist())


def _with_zeros(case: Case, dtype: str) -> Case:
    """A gradient's factors from -2 to 2, so that each meets a zero in each of the others."""
    names = enumerate(case.tensors)
    return case.with_tensors({name: Tensor((64, 64), dtype, values=Values("small", seed)) for seed, name in names})
