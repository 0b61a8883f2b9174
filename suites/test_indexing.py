"""Ops that read or write where a tensor of indices says."""

from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, Tensor, op
from ttconform.cases import BoundCall, Shape
from ttconform.cases.arguments import LAYOUT_CONSTANTS, layout_of
from ttconform.limits import interleaved, takes
from ttconform.oracles import Model, exact, ulps
from ttconform.oracles.bounds.indexing import added
from ttconform.oracles.references import general
from ttconform.strategies import chance, cuts, dims, layouts, pick, scalars, shapes, sizes, tensors
from ttconform.strategies.arguments import indices
from ttconform.vocabulary import EXACT_FLOATS, WHOLE


def part_of(draw: DrawFn, shape: Shape) -> Shape:
    return tuple(max(draw(cuts(size)), min(size, 1)) if chance(draw, 2) else size for size in shape)


UNSIGNED = Limit("index tensor values", lambda call: call.inputs[1].dtype not in ("uint32", "uint16"))


@op(general.gather, within=exact, options=("memory_config", "out"), limits=[UNSIGNED])
def test_gather(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, min_size=1, large=False), dtypes=(*EXACT_FLOATS, *WHOLE), layout="tile"))
    dim, shape = draw(dims(x.rank)), list(part_of(draw, x.shape))
    shape[dim] = pick(draw, (shape[dim], shape[dim], 1, 33))
    return x, dim, indices(draw, tuple(shape), x.shape[dim], "tile", ("uint32", "uint16"))


def gathered_rows(x: Any, index: Any) -> Any:
    general.require(x.dim() == 3 and index.dim() == 2 and len(index) == len(x), "indices for each batch")
    return x.gather(1, index.unsqueeze(-1).expand(-1, -1, x.shape[2]))


@op(gathered_rows, within=exact, effort=1 / 4)
def test_tosa_gather(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=3, max_rank=3, min_size=1, large=False), dtypes=EXACT_FLOATS, layout="tile"))
    return x, indices(draw, (x.shape[0], draw(sizes(min_size=1))), x.shape[1], "tile")


@op(general.scatter_add, within=added, limits=[interleaved("must be interleaved")], effort=1 / 2)
def test_scatter_add(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, min_size=1, large=False), dtypes=EXACT_FLOATS))
    dim, shape = draw(dims(x.rank)), part_of(draw, x.shape)
    return x, dim, indices(draw, shape, x.shape[dim], x.layout, WHOLE), draw(tensors(shape, like=x))


def scattered_rows(x: Any, index: Any, src: Any, how: str = "amax") -> Any:
    general.require(x.dim() == 3 and (*index.shape, x.shape[2]) == src.shape, "a row for each index")
    general.require(index.shape[0] == x.shape[0], "indices for each batch")
    return x.scatter_reduce(1, index.unsqueeze(-1).expand(src.shape), src, how, include_self=False)


# Where an index is repeated, any of its rows may win.
any_row = Model(lambda p: (p.expected - scattered_rows(*p.args, "amin")).abs(), moves=True)  # type: ignore[call-arg]


@op(scattered_rows, within=any_row, layout=None, effort=1 / 4)
def test_tosa_scatter(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=3, max_rank=3, min_size=1, large=False), dtypes=EXACT_FLOATS))
    shape = (x.shape[0], max(draw(cuts(x.shape[1])) // 2, 1))
    return x, indices(draw, shape, x.shape[1], "row_major"), draw(tensors((*shape, x.shape[2]), like=x))


def unlisted_index_fill(call: BoundCall) -> bool:
    return call.args[1] < 0 or call.inputs[1].rank != 1 or isinstance(call.args[3], int) != (call.x.dtype == "int32")


@op(torch.index_fill, within=exact, limits=[Limit("must be a 1D tensor", unlisted_index_fill)], effort=1 / 2)
def test_index_fill(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, min_size=1), dtypes=(*EXACT_FLOATS, "int32"), layout="row_major"))
    dim = draw(dims(x.rank)) % x.rank
    return x, dim, indices(draw, (pick(draw, (1, 2, 3, 33)),), x.shape[dim], draw(layouts())), draw(scalars(x.dtype))


def second(attribute: str) -> Any:
    return lambda call: getattr(call.inputs[1], attribute)


def replaced_rows(index: Any, x: Any, rows: Any, dim: int = 0) -> Any:
    if len(index.unique()) < index.numel():
        raise NotImplementedError("where an index is repeated, torch leaves the result open")
    return x.index_copy(dim, index.flatten(), rows)


@op(replaced_rows, within=exact, dtype=second("dtype"), layout=second("layout"), effort=1 / 4)
def test_indexed_fill(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=4, max_rank=4, min_size=1, large=False), dtypes=EXACT_FLOATS, layout="row_major"))
    x, count = x.but(shape=(pick(draw, (2, 3, 5)), *x.shape[1:])), pick(draw, (1, 2))
    index = Tensor((1, 1, 1, count), "uint32", "row_major", values=(x.shape[0] - 1, 0)[:count])
    return index, x, draw(tensors((count, *x.shape[1:]), like=x))


def embedded_layout(call: BoundCall) -> str | None:
    return layout_of(call.kwargs.get("layout"))


@op(general.embedding, within=exact, dtype=second("dtype"), layout=embedded_layout)
def test_embedding(draw: DrawFn) -> Any:
    weight = draw(
        tensors(shapes(min_rank=2, max_rank=2, min_size=1, large=False), dtypes=["bfloat16"] * 4 + ["float32"])
    )
    shape = (pick(draw, (1, 2, 3)), pick(draw, (32, 64, 1, 7, 33, 160)))[chance(draw, 6) :]
    index = indices(draw, shape, weight.shape[0], draw(layouts()))
    return index, weight, {"layout": LAYOUT_CONSTANTS[draw(layouts())]} if chance(draw, 2) else {}


@op(general.embedding_bw, within=added, dtype=lambda call: call.inputs[2].dtype, layout=None, effort=1 / 4)
def test_embedding_bw(draw: DrawFn) -> Any:
    batch, length, rows, width = (pick(draw, options) for options in ((1, 2), (32, 64), (32, 96, 40), (32, 64, 96)))
    weight = draw(tensors((rows, width), dtypes=["bfloat16"]))
    grad = draw(tensors((1, 1, batch * length, width), dtypes=["bfloat16"], layout="tile"))
    return indices(draw, (batch, length), rows, "row_major"), weight, grad


@op(
    lambda x, skip_negative_entries=False: x + (x >= 0 if skip_negative_entries else 1),
    within=ulps(0),
    options=(),
    in_place=True,
    limits=[takes("and 1 to 4 dimensions", dtypes=WHOLE[:2], layout="row_major", ranks=range(1, 5))],
    effort=1 / 4,
)
def test_plus_one(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, max_rank=4, large=False), dtypes=WHOLE[:2], layout="row_major"))
    return x, {"skip_negative_entries": True} if x.dtype == "int32" and chance(draw, 2) else {}


test_index_fill_new = test_index_fill.but("index_fill_new", effort=1 / 8)


@op(
    general.nonzero,
    within=Model(exact.slack, ("sparse", "sparse", *exact.patterns)),
    dtype="uint32",
    layout="row_major",
    judged_as=general.nonzero_keys,
    limits=[takes("should be 1D and in row major layout", layout="row_major", ranks=[1])],
    effort=1 / 4,
)
def test_nonzero(draw: DrawFn) -> Any:
    ranks = shapes(min_rank=1 if chance(draw, 6) else 4, max_rank=4, large=False)  # it takes only 4, whatever it says
    return draw(tensors(ranks, dtypes=(*EXACT_FLOATS, *WHOLE), layout=None if chance(draw, 4) else "row_major"))
