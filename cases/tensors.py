"""A tensor as plain data: its shape and format, where it lies, and what it holds."""

import math
from typing import Any, Final, Literal

from msgspec.structs import replace

from ttconform.cases.canonical import Data, fields
from ttconform.cases.dtypes import BLOCK_FLOATS, TILE, tiles

Shape = tuple[int, ...]
SHARDINGS: Final = ("height", "width", "block")
OFF_DEVICE = ("host", "torch")
EVERYDAY_PATTERNS = ("ramp", "small", "sparse", "signs", "digits", "noise", "positive", "negative", "moderate")
HARD_PATTERNS = ("wide", "extreme", "infinite", "special", "sweep")


class Sharded(Data, frozen=True):
    sharded: Literal["height", "width", "block"]
    grid: tuple[int, int]  # cores: x, y
    shard: tuple[int, int]  # elements: height, width
    orientation: Literal["row_major", "col_major"] = "row_major"
    buffer: Literal["l1", "dram"] = "l1"


Memory = str | Sharded  # "dram", "l1", "host" (a ttnn tensor there) or "torch" (not yet a ttnn tensor)


class Values(Data, frozen=True):
    """A named pattern. Values outside low..high are redrawn inside it; `whole` keeps to integers.

    Then one element in `period` is multiplied by `scale`, and the others become 0.
    """

    pattern: str = "ramp"
    seed: int = 0
    low: float | None = None
    high: float | None = None
    whole: bool = False
    period: int = 1
    scale: float = 1

    @property
    def is_vast(self) -> bool:
        """Its limits are past what integers can be drawn between."""
        return any(abs(limit or 0) >= 2**62 for limit in (self.low, self.high))

    def written(self) -> Any:
        return self.pattern if (own := fields(self)).keys() <= {"pattern"} else own


class Tensor(Data, frozen=True):
    shape: Shape
    dtype: str
    layout: str = "tile"
    memory: Memory = "dram"
    values: Values | tuple[int | float, ...] = Values()
    padding: int | float = 0

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def volume(self) -> int:
        return math.prod(self.shape)

    @property
    def plane(self) -> tuple[int, int]:
        """Rows and columns as stored, tile padding included: what a shard spec divides."""
        *batch, height, width = (1, 1, *self.shape)
        if self.layout == "tile":
            height, width = tiles(height) * TILE, tiles(width) * TILE
        return math.prod(batch) * height, width

    @property
    def padded(self) -> bool:
        return math.prod(self.plane) > self.volume

    @property
    def on_device(self) -> bool:
        return self.memory not in OFF_DEVICE

    def but(self, **changes: Any) -> "Tensor":
        """A copy with these changes, tiled if it is block-float and clean if it has no padding."""
        new = replace(self, **changes)
        if new.dtype in BLOCK_FLOATS and new.layout != "tile":
            new = replace(new, layout="tile")
        return new if new.padding == 0 or new.padded else replace(new, padding=0)
