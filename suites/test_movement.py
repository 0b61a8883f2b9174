"""Ops that move elements."""

import math
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, Tensor, op
from ttconform.cases import TILE, BoundCall
from ttconform.limits import interleaved
from ttconform.oracles import Model, Problem, exact
from ttconform.oracles.references import general
from ttconform.strategies import chance, cuts, dims, permutations, pick, reshape_targets, scalars, shapes, tensors


@op(torch.permute, within=exact)
def test_permute(draw: DrawFn) -> Any:
    x = draw(tensors())
    return x, draw(permutations(x.rank))


def from_transposed(result: Tensor) -> Any:
    return (
        (result.but(shape=(*result.shape[:-2], *result.shape[:-3:-1])), -2, -1)
        if result.rank > 1 and result.dtype == "bfloat16"
        else None
    )


@op(torch.transpose, within=exact, makes=from_transposed)
def test_transpose(draw: DrawFn) -> Any:
    x = draw(tensors())
    first, second = draw(dims(x.rank)), draw(dims(x.rank))
    if x.rank > 1 and (first - second) % x.rank == 0 and not chance(draw, 8):
        second = -1 if first % x.rank < x.rank - 1 else -2
    return x, first, second


@op(torch.reshape, within=exact)
def test_reshape(draw: DrawFn) -> Any:
    x = draw(tensors())
    target = list(draw(reshape_targets(x.shape)))
    if x.volume and chance(draw, 6):
        target[pick(draw, range(len(target)))] = -1
    return x, tuple(target)


@op(
    general.reshape_on_device,
    within=exact,
    limits=[
        Limit(
            "The X dimension of input and output tensor must have same size",
            lambda c: c.x.shape[-1:] != (c.get(4, "X"),),
        )
    ],
)
def test_reshape_on_device(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=4, max_rank=4)))
    return x, *draw(reshape_targets(x.shape, min_rank=4, max_rank=4, keep_last=True))


def slice_out_of_bounds(call: BoundCall) -> bool:
    spans = zip(call.get(1, "slice_start"), call.get(2, "slice_end"), call.x.shape, strict=True)
    return not all(0 <= start < size and 0 < end <= size for start, end, size in spans)


def from_larger(result: Tensor) -> Any:
    """What is cut off stays behind in the result's padding."""
    larger = result.but(shape=(*result.shape[:-2], *(size + 3 for size in result.shape[-2:])))
    return (
        (larger, (0,) * result.rank, result.shape)
        if result.dtype in ("bfloat16", "float32", "int32") and result.rank <= 4
        else None
    )


@op(
    general.sliced,
    within=exact,
    options=("memory_config", "output_tensor"),
    limits=[
        Limit("Values along each dim must be in", slice_out_of_bounds),
        Limit(
            "is not supported for ``bfloat8_b``",
            lambda c: c.x.dtype == "bfloat8_b" and set(c.get(3, "slice_step") or ()) - {1},
        ),
    ],
    makes=from_larger,
)
def test_slice(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, min_size=1)))
    starts = [draw(cuts(size - 1)) * chance(draw, 2) for size in x.shape]
    if chance(draw, 2):  # whole tiles, which ttnn can copy as they are
        starts[-2:] = [start - start % TILE for start in starts[-2:]]
    ends = [size - draw(cuts(size - start - 1)) * chance(draw, 2) for size, start in zip(x.shape, starts, strict=True)]
    return (x, starts, ends, [pick(draw, (1, 1, 2, 3)) for _ in x.shape]) if chance(draw, 4) else (x, starts, ends)


@op(torch.cat, within=exact)
def test_concat(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1)))
    dim, parts = draw(dims(x.rank)), [x]
    for _ in range(pick(draw, (1, 1, 1, 1, 2, 3, 0))):
        shape = list(x.shape)
        shape[dim] = pick(draw, (shape[dim], shape[dim], shape[dim], 1, 2, shape[dim] // 2, shape[dim] + 1))
        parts.append(draw(tensors(tuple(shape), like=x)))
    return parts, {"dim": dim}


def pads_outer_dimension(call: BoundCall) -> bool:
    return call.x.rank > 4 and any(map(any, call.get(1, "padding")[:-3]))


@op(
    general.padded,
    within=exact,
    options=("memory_config", "use_multicore"),
    limits=[
        Limit("can only apply padding to the lower 3 dimensions", pads_outer_dimension),
        Limit(
            "does not support front padding",
            lambda c: c.x.layout == "tile" and any(front for front, _ in c.get(1, "padding")),
        ),
    ],
)
def test_pad(draw: DrawFn) -> Any:
    x, fronts = draw(tensors(shapes(min_rank=1))), chance(draw, 3)
    amounts = [(0, 0, 1, 2, 4, 15, 31, 32, 33) if axis >= x.rank - 2 else (0, 0, 0, 0, 1, 2) for axis in range(x.rank)]
    return x, [(pick(draw, some) * fronts, pick(draw, some)) for some in amounts], draw(scalars(x.dtype))


@op(
    general.split,
    within=exact,
    limits=[
        Limit(
            "zero-volume tensors are not supported",
            lambda c: not c.x.volume or (isinstance(sizes := c.get(1, "split_size"), tuple) and 0 in sizes),
        )
    ],
)
def test_split(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1)))
    dim = draw(dims(x.rank))
    size = x.shape[dim]
    if chance(draw, 3):
        first = max(draw(cuts(size)), min(size, 1))
        return x, [part for part in (first, size - first) if part] or [0], {"dim": dim}
    even = math.ceil(size / pick(draw, (2, 2, 3, 4)))
    return x, max(even, draw(cuts(size)) * chance(draw, 3), 1), {"dim": dim}


@op(general.repeated, within=exact)
def test_repeat(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(max_rank=6)))
    return x, [pick(draw, (1, 1, 1, 2, 2, 3)) for _ in range(max(x.rank + chance(draw, 6), 1))]


def any_writer(problem: Problem) -> torch.Tensor:
    """Where an index is repeated, any of its values may win."""
    x, dim, index, src = (*problem.args, *problem.kwargs.values())
    low, high = (torch.scatter_reduce(x, dim, index, src, how, include_self=False).double() for how in ("amin", "amax"))
    return (high - low).where(high != low, 0)


@op(
    general.scatter,
    within=Model(any_writer, exact.patterns, moves=True),
    limits=[interleaved("must be interleaved")],
)
def test_scatter(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1), dtypes=("bfloat16", "float32", "int32", "bfloat8_b")))
    dim = draw(dims(x.rank))
    shape = tuple(max(draw(cuts(size)), min(size, 1)) if chance(draw, 2) else size for size in x.shape)
    index = tensors(shape, dtypes=("int32", "uint32", "uint16"), layout=x.layout, low=0, high=max(x.shape[dim] - 1, 0))
    return x, dim, draw(index), draw(tensors(shape, like=x))
