"""ttnn's number formats."""

from typing import NamedTuple

TILE = 32
BLOCK = 16  # values of a row that share an exponent in a block-float format


class Format(NamedTuple):
    torch: str  # the torch dtype that holds its values exactly
    size: int  # bytes a value, rounded up
    precision: int = 0  # significant bits of a float, the leading one included
    range: tuple[int, int] | None = None  # of an integer


FORMATS = {
    "bfloat16": Format("bfloat16", 2, precision=8),
    "float32": Format("float32", 4, precision=24),
    "int32": Format("int32", 4, range=(-(2**31), 2**31 - 1)),
    "bfloat8_b": Format("float32", 1, precision=7),
    "uint32": Format("uint32", 4, range=(0, 2**32 - 1)),
    "uint16": Format("uint16", 2, range=(0, 2**16 - 1)),
    "bfloat4_b": Format("float32", 1, precision=3),
    "uint8": Format("uint8", 1, range=(0, 255)),
    "int8": Format("int8", 1, range=(-128, 127)),
    "fp8_e4m3": Format("float32", 1, precision=4),
}
DTYPES = tuple(FORMATS)  # simplest first
BLOCK_FLOATS = ("bfloat8_b", "bfloat4_b")
FLOATS = ("bfloat16", "float32", *BLOCK_FLOATS)


def tiles(size: int) -> int:
    return -(-size // TILE)
