"""The error models of the ops that work element by element."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS
from ttconform.oracles.bounds.formats import HUGE, TINY, block_step, ulp, working_precision
from ttconform.oracles.bounds.models import PLAIN, Model, Problem, broadcasts, nothing

CANCELLED = 2.0**-44  # what float64 loses of a difference of terms up to 2**8


def ulps(
    count: float,
    *,
    float32: float | None = None,
    inputs: float = 0,
    nudge: float = 0,
    infinite: bool = False,
    bits: int = 24,
    cancels: bool = False,
) -> Model:
    """An element-wise op, to `count` units in the last place of its result, in its working format.

    `float32` is the count for that format, if it differs. `inputs` lets each input be off by so many units first,
    and `nudge` by so many of float32's, in which a kernel works: that is for a function that magnifies them, as any
    does near a root. With `infinite`, infinite inputs are judged too; the hardware defines them for sums and
    products alone. `bits` caps the working format's precision. `cancels` says that torch's own float64 formula is
    the first input times a difference, so that the reference itself is uncertain where that is tiny.
    """

    def slack(problem: Problem) -> torch.Tensor:
        expected, precision = problem.expected, min(problem.precision, bits)
        if all(FORMATS[dtype].range for dtype in problem.dtypes):
            return nothing(problem)
        units = float32 if precision == 24 and float32 is not None else count
        error = torch.zeros_like(expected)
        if cancels:
            first = problem.inputs[0].abs()
            error = error + CANCELLED * (first if broadcasts(first, expected) else first.max())
        for tensor, spec in zip(problem.inputs, problem.call.inputs, strict=True):
            # An input that is wider than the working format is cut to it.
            wider = working_precision(spec.dtype) > precision
            if cut := inputs + nudge * 2.0 ** (precision - 24) + (wider or bool(FORMATS[spec.dtype].range)):
                unit = ulp(tensor.double(), precision)
                step = (cut * unit + inputs * TINY) * (tensor != 0)  # a step that rounds may also flush
                # A test for equality changes only at the very value that the input is cut to.
                cuts = [to(tensor / unit) * unit for to in (torch.floor, torch.ceil) if wider]
                error = error + _swing(problem, tensor, [tensor + step, tensor - step, *cuts])
            if broadcasts(tensor, expected) and not _is_ordinary(tensor):
                defined = (tensor.abs() >= TINY) | (tensor == 0)
                defined = defined & (tensor.isfinite() | (expected.isinf() & infinite))
                error = error.where(defined, math.inf)
        return error + units * (ulp(expected.abs() + error, precision) + TINY)

    return Model(slack, (*PLAIN, "wide", "extreme", *["infinite"] * infinite))


def stepwise(count: float, *, inputs: float = 1, **options: Any) -> Model:
    """A formula of `count` steps, each good to an ulp of its dtype, or to four of float32.

    A rounding on the way counts as an error in an input. A block float may lose two more steps of its block.
    """
    model = ulps(count, float32=4 * count, inputs=inputs, **options)

    def slack(problem: Problem) -> torch.Tensor:
        steps = (block_step(problem.expected, dtype) for dtype in problem.dtypes & set(BLOCK_FLOATS))
        return model.slack(problem) + min(count, 2) * sum(steps)

    return Model(slack)


def composite(count: float, *, inputs: float = 1, **options: Any) -> Model:
    """For an op of several kernels, whose steps have bfloat16's precision at best.

    Those that are stored as block floats lose their small values to their large ones: nothing can be derived.
    """
    model = ulps(count, inputs=inputs, bits=8, **options)
    return Model(lambda problem: model.slack(problem) + (math.inf if problem.dtypes & set(BLOCK_FLOATS) else 0))


def term_added(model: Model) -> Model:
    """The first tensor plus a multiple of the second. In block floats that is stored on the way, twice at most."""

    def slack(problem: Problem) -> torch.Tensor:
        error, (x, y) = model.slack(problem), problem.inputs[:2]
        for dtype in problem.dtypes & set(BLOCK_FLOATS):
            swing = problem.on(lambda t: x * 0 if t is x else block_step(y, dtype) if t is y else t)  # noqa: B023
            error = error + 2 * swing.abs() + 3 * block_step(problem.expected - x, dtype)
        return error

    return Model(slack, model.patterns)


def two_terms(model: Model, first: Callable[..., torch.Tensor]) -> Model:
    """For an op that is by definition `first` of its inputs plus a function, so that the two cancel at a root."""

    def slack(problem: Problem) -> torch.Tensor:
        return model.slack(problem) + 4 * ulp(problem.expected - first(*problem.args), 24)

    return Model(slack, model.patterns)


def differentiated(model: Model) -> Model:
    """For a gradient, which is the first input times a derivative: that may overflow, or be flushed to 0."""

    def slack(problem: Problem) -> torch.Tensor:
        derivative = problem.on(lambda x: torch.ones_like(x) if x is problem.inputs[0] else x)
        return (model.slack(problem) + 4 * TINY * problem.inputs[0].abs()).where(derivative.abs() < HUGE, math.inf)

    return Model(slack, model.patterns)


def _is_ordinary(tensor: torch.Tensor) -> bool:
    least, most = torch.aminmax(tensor.abs())
    return bool(least >= TINY and most < math.inf)


def _swing(problem: Problem, tensor: torch.Tensor, others: list[torch.Tensor]) -> torch.Tensor:
    """How far the result moves when one of the others stands for that input."""
    moved = [problem.on(lambda x, other=other: other if x is tensor else x) for other in others]  # type: ignore[misc]
    swings = ((result - problem.expected).abs().where(result != problem.expected, 0) for result in moved)
    return functools.reduce(torch.maximum, swings)
