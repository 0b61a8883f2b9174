"""Reductions, and the ops that order a dimension."""

from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, op
from ttconform.cases import BoundCall, Compute, Tensor
from ttconform.limits import SHARDED_REDUCTION, reduced_axes
from ttconform.oracles import Problem, accumulation, regrouped, selected
from ttconform.oracles.bounds.formats import ulp
from ttconform.oracles.bounds.models import Model
from ttconform.oracles.bounds.sums import folded
from ttconform.oracles.references import general
from ttconform.strategies import chance, cuts, dims, pick, reduced_dims, shapes, tensors
from ttconform.vocabulary import CONFIGURABLE

REDUCIBLE = ("bfloat16", "float32", "bfloat8_b", "int32")
picked = Model(regrouped.slack, selected.patterns, moves=True)


def reduced_layout(call: BoundCall) -> str | None:
    """The docstring's exception for row-major inputs leaves their result's layout open."""
    return "tile" if call.x.layout == "tile" else None


def reduction(draw: DrawFn) -> tuple[Tensor, Any, bool]:
    x = draw(tensors(shapes(min_size=1), dtypes=REDUCIBLE))
    return x, draw(reduced_dims(x.rank)), chance(draw, 2)


summed = accumulation(folded, passes=lambda problem: max(len(reduced_axes(problem.call)), 1), factors={0: None})


@op(
    general.total,
    within=summed,
    options=CONFIGURABLE,
    layout=reduced_layout,
    limits=SHARDED_REDUCTION,
    family="reduction",
)
def test_sum(draw: DrawFn) -> Any:
    x, dim, keepdim = reduction(draw)
    if chance(draw, 24) and x.rank:
        x = x.but(shape=(0, *x.shape[1:]))
    return x, dim, keepdim, {"scalar": pick(draw, (2.0, 0.5, -1.0))} if x.dtype != "int32" and chance(draw, 8) else {}


def as_the_engine_holds_it(problem: Problem) -> torch.Tensor:
    """The matrix engine cuts float32 to 11 bits, or to 8 without float32 accumulation."""
    bits = 11 if problem.config(Compute()).fp32 else 8
    return regrouped.slack(problem) + ulp(problem.expected, bits) * (problem.call.x.dtype == "float32")


@op(
    general.largest,
    within=Model(as_the_engine_holds_it, selected.patterns, moves=True),
    options=CONFIGURABLE,
    layout=reduced_layout,
    limits=SHARDED_REDUCTION,
    family="reduction",
)
def test_max(draw: DrawFn) -> Any:
    return reduction(draw)


test_min = test_max.but("min", reference=general.smallest, effort=1 / 2)


def argmax_excluded(call: BoundCall) -> bool:
    dim, x = call.get(1, "dim"), call.x
    by_rows = x.layout == "row_major" and (dim is None or dim % max(x.rank, 1) == x.rank - 1)
    return (dim is None and not by_rows) or x.dtype not in (
        "bfloat16",
        "float32",
        *("int32", "uint32", "uint16") * by_rows,
    )


@op(
    torch.argmax,
    within=selected,
    dtype="uint32",
    layout="row_major",
    judged_as=general.argmax_keys,
    limits=[Limit("Not supported:", argmax_excluded)],
)
def test_argmax(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_size=1), dtypes=("bfloat16", "float32", "int32", "uint32", "uint16")))
    return x, {"keepdim": chance(draw, 2)} | ({} if chance(draw, 6) else {"dim": draw(dims(x.rank))})


@op(general.sort, within=selected, dtype=lambda call: (call.x.dtype, None), judged_as=general.sort_keys)
def test_sort(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(large=False), dtypes=("bfloat16", "float32", "uint16")))
    return x, {"dim": draw(dims(x.rank)), "descending": chance(draw, 2)}


@op(
    general.topk,
    within=picked,
    dtype=lambda call: (call.x.dtype, None),
    judged_as=general.topk_keys,
    limits=[
        Limit(
            "N*C*H must be a multiple of 32",
            lambda c: c.x.rank and c.x.volume // max(c.x.shape[c.get(2, "dim", -1)], 1) % 32,
        ),
        Limit("padding is currently only supported for", lambda c: c.x.dtype == "bfloat8_b" and c.x.padded),
    ],
)
def test_topk(draw: DrawFn) -> Any:
    x = draw(
        tensors(shapes(min_rank=1, min_size=1, large=False), dtypes=("bfloat16", "float32", "bfloat8_b"), layout="tile")
    )
    dim = draw(dims(x.rank))
    return x, max(draw(cuts(x.shape[dim])), 1), {"dim": dim, "largest": not chance(draw, 3)}
