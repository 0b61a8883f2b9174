"""Changes of layout and dtype."""

from typing import Any

from hypothesis.strategies import DrawFn

from ttconform import Limit, Tensor, op
from ttconform.cases import BLOCK_FLOATS, FLOATS, TILE, BoundCall
from ttconform.cases.arguments import LAYOUT_CONSTANTS, dtype_of
from ttconform.limits import takes
from ttconform.oracles import Model, exact, selected
from ttconform.oracles.bounds.indexing import filled
from ttconform.oracles.references.general import bitcast, tilized_with_padding, unchanged, unpadded
from ttconform.strategies import chance, cuts, dtypes, pick, scalars, shapes, tensors

TILIZING = ("memory_config", "dtype", "use_multicore")
UNTILIZING = ("memory_config", "use_multicore")


def must_be(layout: str) -> Limit:
    return takes(f"Input tensor must be on TT accelerator device, in {layout.upper()} layout", layout=layout)


BFLOAT16 = takes("and have BFLOAT16 data type", dtypes=["bfloat16"])


def asked_layout(call: BoundCall) -> str:
    return "tile" if call.get(1, "layout") == LAYOUT_CONSTANTS["tile"] else "row_major"


def from_other_layout(result: Tensor) -> Any:
    other = result.but(layout="row_major" if result.layout == "tile" else "tile")
    return (other, LAYOUT_CONSTANTS[result.layout]) if result.dtype in ("bfloat16", "float32") else None


@op(unchanged, within=exact, layout=asked_layout, makes=from_other_layout)
def test_to_layout(draw: DrawFn) -> Any:
    x = draw(tensors(memory="host" if chance(draw, 5) else None))
    layout = pick(draw, ("row_major",) * 5 + ("tile",) if x.layout == "tile" else ("tile",) * 5 + ("row_major",))
    cast = x.on_device and x.dtype in FLOATS and layout == "tile" != x.layout and chance(draw, 4)
    return x, LAYOUT_CONSTANTS[layout], {"dtype": f"ttnn.{draw(dtypes(FLOATS))}"} if cast else {}


def cast_dtype(call: BoundCall) -> str:
    return dtype_of(call.args[-1]) or ""


@op(
    unchanged,
    within=exact,
    options=("memory_config", "output_tensor"),
    dtype=cast_dtype,
    layout=lambda call: "tile" if cast_dtype(call) in BLOCK_FLOATS else call.x.layout,
    limits=[
        Limit(
            "The output tensor will be in the same layout",
            lambda c: c.x.layout != "tile" and cast_dtype(c) in BLOCK_FLOATS,
        ),
    ],
)
def test_typecast(draw: DrawFn) -> Any:
    x = draw(tensors(memory="host" if chance(draw, 8) else None))
    among = [
        name
        for name in (*FLOATS, "int32", "uint32", "uint16", "uint8")
        if x.layout == "tile" or name not in BLOCK_FLOATS
    ]
    return x, f"ttnn.{draw(dtypes(among))}"


PAIRS = (("float32", "uint32"), ("bfloat16", "uint16"), ("int32", "uint32"))
NORMAL = {"float32": (0x00800000, 0x7F000000), "bfloat16": (0x0080, 0x7F00)}  # the bits of positive normal numbers


@op(
    bitcast,
    within=Model(exact.slack, selected.patterns[:-1]),
    options=("memory_config", "output_tensor"),
    dtype=cast_dtype,
    limits=[Limit("Supported pairs", lambda c: {c.x.dtype, cast_dtype(c)} not in map(set, PAIRS))],
    family="unary",
    effort=1 / 2,
)
def test_bitcast(draw: DrawFn) -> Any:
    source, target = pick(draw, PAIRS)[:: pick(draw, (1, -1))]
    low, high = NORMAL.get(target, (None, None))
    return draw(tensors(dtypes=[source], low=low, high=high)), f"ttnn.{target}"


@op(unchanged, within=exact, options=TILIZING, layout="tile", limits=[must_be("row_major"), BFLOAT16])
def test_tilize(draw: DrawFn) -> Any:
    x = draw(tensors(layout="row_major"))
    aligned = x.shape[:-2] + tuple(size + -size % TILE for size in x.shape[-2:])
    return x if chance(draw, 4) else x.but(shape=aligned)


@op(
    unchanged,
    within=exact,
    options=("memory_config", "use_multicore"),
    layout="tile",
    limits=[must_be("row_major"), takes("BFLOAT16 or UINT32 data type", dtypes=["bfloat16", "uint32"])],
)
def test_tilize_with_zero_padding(draw: DrawFn) -> Any:
    return draw(tensors(layout="row_major"))


WHOLE_TILES = Limit(
    "in TILE layout", lambda c: any(size % TILE for size in (1, 1, *c.get(1, "output_tensor_shape"))[-2:])
)


@op(
    tilized_with_padding,
    within=filled,
    options=TILIZING,
    layout="tile",
    limits=[must_be("row_major"), BFLOAT16, WHOLE_TILES],
)
def test_tilize_with_val_padding(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=2), layout="row_major"))
    padded = [size + -size % TILE + pick(draw, (0, 0, 0, TILE)) for size in x.shape[-2:]]
    return x, (*x.shape[:-2], *padded), draw(scalars(x.dtype))


def from_tiles(result: Tensor) -> Tensor | None:
    return (
        result.but(layout="tile") if result.layout == "row_major" and result.dtype in ("bfloat16", "float32") else None
    )


@op(
    unchanged,
    within=exact,
    options=UNTILIZING,
    layout="row_major",
    limits=[must_be("tile"), BFLOAT16],
    makes=from_tiles,
)
def test_untilize(draw: DrawFn) -> Any:
    return draw(tensors(layout="tile"))


@op(
    unpadded,
    within=exact,
    options=UNTILIZING,
    layout="row_major",
    limits=[
        must_be("tile"),
        takes("BFLOAT8_B, INT32, or UINT32 data type", dtypes=[*FLOATS[:3], "int32", "uint32"]),
    ],
)
def test_untilize_with_unpadding(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1, min_size=1), layout="tile"))
    return x, tuple(size - 1 - draw(cuts(size - 1)) * chance(draw, 2) for size in x.shape)
