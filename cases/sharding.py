"""The geometry of sharded memory."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from ttconform.cases.dtypes import TILE
from ttconform.cases.tensors import Memory, Sharded, Tensor


class Grid(NamedTuple):
    """What a chip offers to shard over."""

    x: int = 8
    y: int = 8
    dram: int = 8

    def limit(self, buffer: str) -> tuple[int, int]:
        return (self.dram, 1) if buffer == "dram" else (self.x, self.y)

    def holds(self, memory: Memory) -> bool:
        if isinstance(memory, str):
            return True
        x, y = self.limit(memory.buffer)
        return memory.grid[0] <= x and memory.grid[1] <= y


def kind(memory: Memory) -> str:
    return memory if isinstance(memory, str) else memory.sharded


def buffer(memory: Memory) -> str:
    return memory if isinstance(memory, str) else memory.buffer


def shard_counts(spec: Sharded, tensor: Tensor) -> tuple[int, int]:
    """How many shards the tensor needs, down and across."""
    height, width = tensor.plane
    return -(-height // spec.shard[0]), -(-width // spec.shard[1])


def misfit(spec: Sharded, tensor: Tensor) -> str | None:
    """Why the tensor cannot be sharded so, if it cannot."""
    if min(*spec.grid, *spec.shard) < 1:
        return "grid and shard sizes must be at least 1"
    if tensor.layout == "tile" and (spec.shard[0] % TILE or spec.shard[1] % TILE):
        return f"the shards of a tiled tensor must be multiples of {TILE}"
    height, width = tensor.plane
    if spec.sharded == "height" and spec.shard[1] != width:
        return f"a height shard must be {width} wide, as the stored tensor is"
    if spec.sharded == "width" and spec.shard[0] != height:
        return f"a width shard must be {height} high, as the stored tensor is"
    down, across = shard_counts(spec, tensor)
    if spec.sharded == "block":
        x, y = (across, down) if spec.orientation == "row_major" else (down, across)
        return None if x <= spec.grid[0] and y <= spec.grid[1] else f"these shards need a grid of [{x}, {y}]"
    return None if down * across <= math.prod(spec.grid) else f"these shards need {down * across} cores"


def capacity(spec: Sharded, cores: tuple[int, int]) -> tuple[int, int]:
    """How many shards of this kind so many cores hold, down and across."""
    x, y = cores
    blocks = (y, x) if spec.orientation == "row_major" else (x, y)
    return {"height": (x * y, 1), "width": (1, x * y), "block": blocks}[spec.sharded]


def fitted(spec: Sharded, tensor: Tensor, grid: Grid, counts: tuple[int, int] | None = None) -> Sharded:
    """The nearest valid spec for the tensor, on as few cores as it needs.

    `counts` asks for that many shards, down and across, in place of the spec's own shard shape.
    """
    unit = TILE if tensor.layout == "tile" else 1
    most_x, most_y = grid.limit(spec.buffer)
    by_rows = spec.orientation == "row_major"
    most = capacity(spec, (most_x, most_y))

    def side(axis: int) -> int:
        size = max(tensor.plane[axis], 1)
        wanted = -(-size // counts[axis]) if counts else min(spec.shard[axis], size)
        return -(-max(wanted, -(-size // most[axis])) // unit) * unit

    spec = replace(spec, shard=(side(0), side(1)))
    down, across = (max(count, 1) for count in shard_counts(spec, tensor))
    if spec.sharded == "block":
        return replace(spec, grid=(across, down) if by_rows else (down, across))
    rows = -(-down * across // most_x)
    return replace(spec, grid=(-(-down * across // rows), rows))


def in_shards(tensor: Tensor, spec: Sharded, grid: Grid, counts: tuple[int, int] | None = None) -> Tensor:
    """In the nearest shards that fit. With no columns it has no height shards, and so on: it is then interleaved."""
    spec = fitted(spec, tensor, grid, counts)
    return tensor.but(memory=spec.buffer if misfit(spec, tensor) else spec)
