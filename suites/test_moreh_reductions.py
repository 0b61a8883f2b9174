"""The `moreh_` reductions, scans and softmaxes, with their gradients."""

import functools
import math
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform.cases import Shape
from ttconform.oracles import Model, Problem, accumulation, selected
from ttconform.oracles.bounds import norms, probes
from ttconform.oracles.bounds.norms import Rows
from ttconform.oracles.bounds.sums import folded
from ttconform.oracles.references import general, training
from ttconform.strategies import chance, dims, pick, reduced_dims
from ttconform.suites.moreh import (
    POWERS,
    default,
    formula,
    moreh,
    moreh_backward,
    normalising,
    root_share,
    summing,
    tiled,
)
from ttconform.vocabulary import CONFIGURABLE, PLACED


def reduction(draw: DrawFn) -> Any:
    x = tiled(draw)
    dim: Any = draw(reduced_dims(x.rank))
    from_start = isinstance(dim, int) and not chance(draw, 8)  # most of these ops refuse a negative one
    return x, {"dim": dim % x.rank if from_start else dim, "keepdim": not chance(draw, 4)}


def reduced_shape(shape: Shape, over: dict[str, Any]) -> Shape:
    return tuple(general.total(torch.zeros(shape, device="meta"), **over).shape)


def sum_of(draw: DrawFn) -> Any:
    x, over = reduction(draw)
    return x.but(dtype="int32") if chance(draw, 4) else x, over


def norm_of(draw: DrawFn) -> Any:
    x, over = reduction(draw)
    return x, pick(draw, (*POWERS, math.inf)), over


def steps(problem: Problem) -> int:
    """Each dimension is reduced by itself."""
    return len(general.axes(problem.inputs[0], problem.kwargs.get("dim"))) + 1


def norm_error(problem: Problem) -> torch.Tensor:
    """Within a tile, the powers are added up at the end. Zeros add nothing."""
    x, order = problem.inputs[0], problem.call.get(1, "p")
    depth = min(
        Rows(torch.atleast_1d(x), general.axes(x, problem.kwargs.get("dim")) or [0]).depth,
        2 * int(x.count_nonzero()) / problem.expected.numel(),
    )
    return problem.expected * (steps(problem) - 1) * root_share(problem, x, order, problem.expected, depth + 4)


rooted = Model(norm_error, probes=lambda p: [{0: comb} for comb in probes.combs(p, 0, folded(p), 2)])
reducing = functools.partial(moreh, options=(*CONFIGURABLE, "output"), family="moreh_reduction")
test_moreh_sum = reducing(
    "moreh_sum", sum_of, general.total, summing(folded, passes=steps, factors={0: None}), effort=1 / 2
)
test_moreh_mean = reducing(
    "moreh_mean",
    reduction,
    general.mean,
    summing(folded, passes=steps, scaled=True, weight=lambda problem: 1 / folded(problem), factors={0: None}),
)
test_moreh_norm = reducing("moreh_norm", norm_of, training.norm, rooted)


def reduction_backward(draw: DrawFn, key: str) -> Any:
    x, over = reduction(draw)
    return tiled(draw, reduced_shape(x.shape, over)), over | {key: x}


def norm_backward(draw: DrawFn) -> Any:
    x, over = reduction(draw)
    shape = reduced_shape(x.shape, over)
    return x, tiled(draw, shape, low=1), tiled(draw, shape), pick(draw, POWERS), over


spreading = functools.partial(moreh_backward, family="moreh_spread")
test_moreh_sum_backward = spreading(
    "moreh_sum_backward", lambda draw: reduction_backward(draw, "input"), training.sum_backward, Model(selected.slack)
)
test_moreh_mean_backward = spreading(
    "moreh_mean_backward",
    lambda draw: reduction_backward(draw, "input_grad"),
    training.mean_backward,
    normalising(lambda _: 1, passes=2),
    options=["compute_kernel_config"],
    outputs=["input_grad"],
)
test_moreh_norm_backward = spreading(
    "moreh_norm_backward", norm_backward, training.norm_backward, normalising(lambda _: 1, passes=10)
)


def along(draw: DrawFn, **domain: Any) -> Any:
    x = tiled(draw, **domain)
    return x, draw(dims(x.rank)) % x.rank


def along_backward(draw: DrawFn, **domain: Any) -> Any:
    y, dim = along(draw, **domain)
    return y, tiled(draw, y.shape), dim


def length(problem: Problem) -> int:
    return int((problem.call.x.shape or (1,))[problem.args[-1]])


def softmax(name: str, reference: Any, sign: int = 1, *, logarithm: bool = False) -> Any:
    def rows(problem: Problem) -> Rows:
        return Rows(sign * torch.atleast_1d(problem.inputs[0]), [problem.call.get(1, "dim")])

    within = norms.softmax(rows, default, factor=lambda _: sign, logarithm=logarithm)
    logits = functools.partial(along, low=-16, high=16)
    return moreh(name, logits, reference, within, options=(*CONFIGURABLE, "output_tensor"), family="moreh_softmax")


def softmax_backward(name: str, reference: Any, low: float) -> Any:
    arguments = functools.partial(along_backward, low=low, high=float(low == 0))
    return moreh_backward(name, arguments, reference, formula(length, 4, summed=1), family="moreh_softmax_backward")


test_moreh_softmax = softmax("moreh_softmax", torch.softmax)
test_moreh_softmin = softmax("moreh_softmin", lambda x, dim: torch.softmax(-x, dim), -1)
test_moreh_logsoftmax = softmax("moreh_logsoftmax", torch.log_softmax, logarithm=True)
test_moreh_softmax_backward = softmax_backward("moreh_softmax_backward", training.softmax_backward, 0)
test_moreh_softmin_backward = softmax_backward("moreh_softmin_backward", training.softmin_backward, 0)
test_moreh_logsoftmax_backward = softmax_backward("moreh_logsoftmax_backward", training.logsoftmax_backward, -8)

scanning = functools.partial(
    moreh_backward, within=accumulation(lambda p: 16 * length(p)), options=PLACED, family="scan"
)
test_moreh_cumsum = scanning("moreh_cumsum", along, general.cumsum)
test_moreh_cumsum_backward = scanning("moreh_cumsum_backward", along, lambda x, dim: general.cumsum(x, dim, True))
