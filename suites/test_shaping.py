"""Ops that give elements another shape, mostly by way of those in test_movement.py."""

import functools
from typing import Any

import torch
from hypothesis.strategies import DrawFn

import ttconform
from ttconform import Limit
from ttconform.cases import TILE, BoundCall, Sharded
from ttconform.oracles import exact
from ttconform.strategies import broadcast_shapes, chance, cuts, dims, pick, reshape_targets, shapes, tensors
from ttconform.vocabulary import ANY, EXACT_FLOATS, PLACED

op = functools.partial(ttconform.op, within=exact, options=(), effort=1 / 4)


@op(lambda x, dim=None: x.squeeze() if dim is None else x.squeeze(dim))
def test_squeeze(draw: DrawFn) -> Any:
    x = draw(tensors(broadcast_shapes(draw(shapes()))))
    return x, {"dim": draw(dims(x.rank))} if x.rank and not chance(draw, 4) else {}


@op(torch.unsqueeze)
def test_unsqueeze(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(max_rank=7)))
    return x, draw(dims(x.rank + 1))


@op(lambda x: x.reshape(*[1] * (4 - x.dim()), *x.shape), effort=1 / 8, limits=[Limit("", lambda c: c.x.rank > 4)])
def test_unsqueeze_to_4D(draw: DrawFn) -> Any:
    return draw(tensors(shapes(max_rank=4)))


def is_no_view(call: BoundCall) -> bool:
    old, new = ((1, 1, *shape)[-2:] for shape in (call.x.shape, call.args[1]))
    return old[1] != new[1] or (call.x.layout == "tile" and old != new and bool(old[0] % TILE or new[0] % TILE))


@op(torch.reshape, limits=[Limit("the last dimension must not change", is_no_view)])
def test_view(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, min_size=1)))
    return x, draw(reshape_targets(x.shape, min_rank=2, keep_last=True))


def is_no_narrow_view(call: BoundCall) -> bool:
    x, dim, start, length = call.x, call.get(1, "dim") % call.x.rank, call.get(2, "start"), call.get(3, "length")
    inside_tiles = x.layout == "tile" and dim >= x.rank - 2 and (start % TILE or length % TILE)
    if length < 1 or inside_tiles or set(x.shape[:dim]) - {1}:
        return True
    if not isinstance(x.memory, Sharded):
        return bool(x.memory != "dram" or start)
    # The region has to consist of whole shards.
    rows = x.plane[0] // x.shape[dim] if dim < x.rank - 2 else 1
    return any(edge * rows % x.memory.shard[dim == x.rank - 1] for edge in (start % x.shape[dim], length))


@op(torch.narrow, limits=[Limit("narrow can only be performed on the first", is_no_narrow_view)])
def test_narrow(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=2, min_size=1), memory="dram"))
    dim = next((axis for axis, size in enumerate(x.shape) if size > 1), 0)
    start = draw(cuts(x.shape[dim] - 1)) * chance(draw, 3)
    return x, dim, start, max(draw(cuts(x.shape[dim] - start)), 1)


@op(lambda x, shape: x.expand(shape), options=PLACED)
def test_expand(draw: DrawFn) -> Any:
    full = draw(shapes(min_rank=1, large=False))
    return draw(tensors(broadcast_shapes(full), dtypes=ANY)), full


@op(torch.chunk)
def test_chunk(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1), dtypes=ANY))
    return x, pick(draw, (2, 2, 3, 1, 4)), draw(dims(x.rank))


@op(torch.stack)
def test_stack(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(max_rank=6, large=False), dtypes=ANY))
    return [x, *(draw(tensors(x.shape, like=x)) for _ in range(pick(draw, (1, 1, 2, 0))))], draw(dims(x.rank + 1))


@op(lambda x, shifts, dim=(): torch.roll(x, shifts, dim), effort=1 / 2)
def test_roll(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, large=False), dtypes=ANY))
    shifts = [pick(draw, (1, -1, 2, 16, 32, 33, 0)) for _ in range(2)]
    axes = [draw(dims(x.rank)) for _ in shifts]
    return x, *pick(draw, [(shifts[0], axes[0])] * 3 + [(shifts, axes), (shifts[0],)])


@op(lambda x, repeats, dim: torch.repeat_interleave(x, repeats, dim), options=PLACED, effort=1 / 2)
def test_repeat_interleave(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, large=False), dtypes=ANY))
    return x, pick(draw, (2, 2, 3, 1)), draw(dims(x.rank))


def triangle(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=2), dtypes=(*EXACT_FLOATS, "bfloat8_b")))
    return x, {"diagonal": pick(draw, (1, -1, 31, -32, 5))} if chance(draw, 2) else {}


test_tril = op(torch.tril, name="tril", within=exact, options=PLACED, family="binary")(triangle)
test_triu = op(torch.triu, name="triu", within=exact, options=PLACED, family="binary")(triangle)
