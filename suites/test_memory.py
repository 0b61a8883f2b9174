"""Copies, and changes of where a tensor lies."""

import functools
from typing import Any

from hypothesis.strategies import DrawFn

from ttconform import Limit, Tensor, declare, op
from ttconform.cases import FLOATS, BoundCall, Grid, MemoryConfig, Sharded
from ttconform.limits import takes
from ttconform.oracles import exact
from ttconform.oracles.bounds.indexing import filled
from ttconform.oracles.references.general import copied, unchanged
from ttconform.strategies import chance, memories, scalars, shapes, sharded_memories, tensors

COMMON = Grid()  # what every chip has
copy = functools.partial(declare, reference=unchanged, within=exact, effort=1 / 2)


def any_tensor(draw: DrawFn) -> Tensor:
    return draw(tensors())


def sharded(draw: DrawFn) -> Tensor:
    x = draw(tensors(shapes(min_rank=1, min_size=1)))
    return x.but(memory=draw(sharded_memories(x, COMMON)))


def asked(call: BoundCall) -> Any:
    return next(leaf.memory for leaf in (*call.args, *call.kwargs.values()) if isinstance(leaf, MemoryConfig))


def to_anywhere(draw: DrawFn) -> Any:
    x = sharded(draw) if chance(draw, 2) else draw(tensors())
    memory: Any = draw(sharded_memories(x, COMMON) if x.volume and chance(draw, 2) else memories())
    return x, {"memory_config": MemoryConfig(memory)}


def to_shards(draw: DrawFn) -> Any:
    x = sharded(draw)
    return x.but(memory=draw(memories())), MemoryConfig(x.memory)


def to_other_shards(draw: DrawFn) -> Any:
    x = sharded(draw)
    return x, MemoryConfig(draw(sharded_memories(x, COMMON)))


def placed(x: Any, memory_config: object) -> Any:
    return x


def starts(sharded: bool, quote: str) -> Limit:
    return Limit(quote, lambda call: isinstance(call.x.memory, Sharded) != sharded or not call.is_sharded)


test_clone = copy("clone", any_tensor, options=("memory_config", "dtype"))
test_move = copy("move", any_tensor, consumes=True, limits=[takes("Tensor of shape [W, Z, Y, X]", ranks=[4])])
test_reallocate = copy("reallocate", any_tensor, consumes=True, effort=1 / 4)
test_from_device = copy("from_device", any_tensor, options=(), memory=lambda _: "host", effort=1 / 4)
resharding = functools.partial(copy, shards=True, family="resharding", effort=1)
test_to_memory_config = resharding("to_memory_config", to_anywhere, options=("dtype",))
test_interleaved_to_sharded = resharding(
    "interleaved_to_sharded",
    to_shards,
    reference=placed,
    options=(),
    dtype=lambda call: next(iter(call.dtypes), call.x.dtype),
    memory=asked,
    limits=[starts(False, "from interleaved")],
)
test_sharded_to_interleaved = resharding(
    "sharded_to_interleaved",
    lambda draw: (sharded(draw), {"memory_config": MemoryConfig(draw(memories()))}),
    options=(),
    limits=[starts(True, "from sharded")],
)
test_reshard = resharding(
    "reshard", to_other_shards, reference=placed, options=(), memory=asked, limits=[starts(True, "from one sharded")]
)


def source_and_target(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=4, max_rank=4) if chance(draw, 2) else shapes()))
    y = draw(tensors(x.shape, like=x))
    return x, draw(tensors(x.shape, dtypes=FLOATS, layout="tile")) if x.dtype in FLOATS and x.layout == "tile" else y


into = functools.partial(copy, reference=copied, in_place=2, options=(), dtype=lambda call: call.inputs[-1].dtype)
FOUR = takes("Tensor of shape [W, Z, Y, X]", ranks=[4])
EQUAL = Limit("shape", lambda call: len({(tensor.shape, tensor.layout) for tensor in call.inputs}) > 1)
test_copy = into("copy", source_and_target, limits=[FOUR, EQUAL])
test_assign = into("assign", source_and_target, limits=[FOUR, EQUAL, takes("BFLOAT16 data type", dtypes=["bfloat16"])])


@op(unchanged, within=filled, limits=[takes("of a tiled input tensor", layout="tile")])
def test_fill_implicit_tile_padding(draw: DrawFn) -> Any:
    """The fill has to leave the tensor's own elements alone."""
    x = draw(tensors(layout="tile"))
    return x, draw(scalars(x.dtype))
