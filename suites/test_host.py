"""Ops that convert tensors on the host, or carry them to and from the device."""

from typing import Any

from hypothesis.strategies import DrawFn

from ttconform import Limit, declare, op
from ttconform.cases import BLOCK_FLOATS, DEVICE, FLOATS, FORMATS, BoundCall, MemoryConfig
from ttconform.cases.arguments import LAYOUT_CONSTANTS, dtype_of
from ttconform.oracles import exact
from ttconform.oracles.references.general import of_rank, unchanged, uploaded
from ttconform.strategies import chance, dtypes, memories, pick, tensors

TORCH_DTYPES = ("bfloat16", "float32", "int32", "uint8")


def made_dtype(call: BoundCall) -> str | None:
    return dtype_of(call.get(1, "dtype"))


def made_layout(call: BoundCall) -> str:
    tiled = call.kwargs.get("layout") == LAYOUT_CONSTANTS["tile"] or made_dtype(call) in BLOCK_FLOATS
    return "tile" if tiled else "row_major"


def of_torch(draw: DrawFn) -> Any:
    x = draw(tensors(dtypes=TORCH_DTYPES, layout="row_major", memory="torch"))
    dtype = draw(dtypes(FLOATS if x.dtype in FLOATS else ("int32", "uint32", "uint16", "uint8", "int8")))
    layout = "tile" if dtype in BLOCK_FLOATS else pick(draw, ("tile", "row_major"))
    placed = {"device": DEVICE, "memory_config": MemoryConfig(draw(memories()))} if chance(draw, 3) else {}
    return x, f"ttnn.{dtype}", {"layout": LAYOUT_CONSTANTS[layout], **placed}


def made_memory(call: BoundCall) -> str:
    return "dram" if "device" in call.kwargs else "host"


test_from_torch = declare(
    "from_torch", of_torch, uploaded, exact, options=(), dtype=made_dtype, layout=made_layout, memory=made_memory
)
test_as_tensor = test_from_torch.but("as_tensor", effort=1 / 8)


def torch_dtype(call: BoundCall) -> str | None:
    """torch long had no unsigned dtypes of 16 and 32 bits, and ttnn's releases differ in what they give for them."""
    return None if call.x.dtype in ("uint16", "uint32", "fp8_e4m3") else FORMATS[call.x.dtype].torch


@op(of_rank, within=exact, options=(), dtype=torch_dtype, layout="row_major", memory=lambda _: "torch")
def test_to_torch(draw: DrawFn) -> Any:
    return draw(tensors(memory=pick(draw, ("host", "host", "dram", "l1"))))


@op(unchanged, within=exact, memory=lambda _: "dram")
def test_to_device(draw: DrawFn) -> Any:
    return draw(tensors(memory="host")), DEVICE


@op(
    unchanged,
    within=exact,
    options=(),
    dtype=made_dtype,
    memory=lambda _: "host",
    layout=lambda call: "tile" if made_dtype(call) in BLOCK_FLOATS else call.x.layout,
    limits=[Limit("BFLOAT8_B, BFLOAT4_B", lambda call: made_dtype(call) in BLOCK_FLOATS and call.x.layout != "tile")],
)
def test_to_dtype(draw: DrawFn) -> Any:
    return draw(tensors(memory="host")), f"ttnn.{draw(dtypes())}"
