"""Tensors, and their attributes."""

import functools
from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from ttconform.cases import BLOCK_FLOATS, DTYPES, FORMATS, Compute, Grid, Shape, Sharded, Tensor, Values
from ttconform.cases.sharding import capacity, fitted
from ttconform.cases.tensors import SHARDINGS
from ttconform.strategies.choices import chance, pick
from ttconform.strategies.geometry import shapes

WEIGHTS = {"bfloat16": 12, "float32": 8, "bfloat8_b": 5, "int32": 4, "uint32": 2, "uint16": 2}
LAYOUTS = ("tile", "tile", "tile", "row_major", "row_major")
MEMORIES = ("dram", "dram", "l1")
EVERYDAY = ("ramp", "noise", "noise", "small", "positive", "negative")


def _weighted(among: Sequence[str]) -> list[str]:
    return [dtype for dtype in among for _ in range(WEIGHTS.get(dtype, 1))]


def dtypes(among: Sequence[str] = DTYPES) -> st.SearchStrategy[str]:
    """ttnn's dtypes by name, the common ones most often."""
    return st.sampled_from(_weighted(among))


@functools.cache
def layouts() -> st.SearchStrategy[str]:
    return st.sampled_from(LAYOUTS)


@functools.cache
def memories() -> st.SearchStrategy[str]:
    """Interleaved DRAM or L1. See `sharded_memories` for the rest."""
    return st.sampled_from(MEMORIES)


@st.composite
def value_patterns(draw: st.DrawFn, /, among: Sequence[str] = EVERYDAY, **domain: Any) -> Values:
    """A pattern and its seed. `low`, `high` and `whole` confine the values."""
    return Values(pick(draw, among), pick(draw, range(256)), **domain)


@st.composite
def tensors(
    draw: st.DrawFn,
    /,
    shape: Shape | st.SearchStrategy[Shape] | None = None,
    *,
    dtypes: Sequence[str] = DTYPES,
    layout: str | None = None,
    memory: str | None = None,
    like: Tensor | None = None,
    **domain: Any,
) -> Tensor:
    """A tensor of the given or any shape. `like` lends dtype and layout; `low`, `high` and `whole` confine values."""
    size = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    if like:
        dtype, layout = like.dtype, layout or like.layout
    else:
        dtype = pick(draw, _weighted([name for name in dtypes if layout != "row_major" or name not in BLOCK_FLOATS]))
    layout = layout or ("tile" if dtype in BLOCK_FLOATS else draw(layouts()))
    values = Values(pick(draw, EVERYDAY), pick(draw, range(256)), **domain)
    return Tensor(size, dtype, layout, memory or draw(memories()), values)


@st.composite
def sharded_memories(draw: st.DrawFn, tensor: Tensor, grid: Grid, *, like: Sharded | None = None) -> Sharded:
    """A height, width or block sharding that fits the tensor and the grid.

    `like` lends its kind, and mostly its cores: many ops take shards only if all their tensors lie on the same ones.
    """
    spec = like or Sharded(
        pick(draw, SHARDINGS),
        (1, 1),
        (1, 1),
        pick(draw, ("row_major", "row_major", "col_major")),
        "dram" if chance(draw, 6) else "l1",
    )
    counts = (1, 2, 2, 2, 3, 4, 7, 200)
    same_cores = like and not chance(draw, 4)
    spec = fitted(
        spec, tensor, grid, capacity(spec, spec.grid) if same_cores else (pick(draw, counts), pick(draw, counts))
    )
    if tensor.layout == "row_major" and spec.sharded != "height" and not chance(draw, 4):
        # Most kernels move rows in units of 16 bytes. Rounding up to that leaves the last shard ragged.
        unit = pick(draw, (16, 32, 64)) // FORMATS[tensor.dtype].size
        wider = (spec.shard[0], -(-spec.shard[1] // unit) * unit)
        spec = fitted(Sharded(spec.sharded, spec.grid, wider, spec.orientation, spec.buffer), tensor, grid)
    return spec


@st.composite
def scalars(draw: st.DrawFn, dtype: str, *, zero: bool = True) -> int | float:
    """A number that the dtype holds exactly; for the 32-bit ones, some that need every bit."""
    span = FORMATS[dtype].range
    numbers: list[int | float] = (
        [1, 2, 3, 7, -1, -5, 100, 2**24 + 1, -(2**24) - 3] if span else [1.0, 2.0, 0.5, -1.0, 7.0, -2.5, 96.0]
    )
    numbers += [0 if span else 0.0] * zero + [1 + 2.0**-23, -3.1415927410125732] * (dtype == "float32")
    return pick(draw, [number for number in numbers if not span or span[0] <= number <= span[1]])


@st.composite
def compute_configs(draw: st.DrawFn) -> Compute:
    fidelity: Any = pick(draw, ("HiFi4", "HiFi4", "HiFi4", "HiFi2", "HiFi3", "LoFi"))
    return Compute(fidelity, fp32=not chance(draw, 3), approximate=chance(draw, 4))
