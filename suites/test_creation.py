"""Ops that make a tensor."""

import functools
import math
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, declare, op
from ttconform.cases import BLOCK_FLOATS, DEVICE, FLOATS, TILE, BoundCall, Constant
from ttconform.cases.arguments import LAYOUT_CONSTANTS, dtype_of, layout_of
from ttconform.oracles import exact
from ttconform.oracles.references import general
from ttconform.strategies import chance, dtypes, layouts, pick, scalars, shapes, tensors
from ttconform.vocabulary import ANY


def asked_layout(call: BoundCall) -> str | None:
    asked = layout_of(call.kwargs.get("layout")) or (call.x.layout if call.inputs else None)
    return None if call.dtypes & set(BLOCK_FLOATS) else asked


def attributes(draw: DrawFn) -> dict[str, Any]:
    dtype = draw(dtypes(ANY))
    layout = "tile" if dtype in BLOCK_FLOATS else draw(layouts())
    return {"dtype": Constant.of(dtype), "layout": LAYOUT_CONSTANTS[layout], "device": DEVICE}


def of_a_shape(draw: DrawFn) -> Any:
    return draw(shapes(min_rank=1)), attributes(draw)


def with_a_value(draw: DrawFn) -> Any:
    shape, given = of_a_shape(draw)
    return shape, draw(scalars(given["dtype"].name)), given


def misshapen(call: BoundCall) -> bool:
    sizes = (1, 1, *(call.x.shape if call.inputs else call.args[0]))[-2:]
    if asked_layout(call) == "tile" or call.dtypes & set(BLOCK_FLOATS):
        return any(size % TILE for size in sizes)
    return bool(sizes[1] % 2) and dtype_or_default(call) in ("bfloat16", "uint16", None)


def dtype_or_default(call: BoundCall) -> str | None:
    return next(iter(call.dtypes), call.x.dtype if call.inputs else None)


def place(call: BoundCall) -> str:
    return "dram" if "device" in call.kwargs else "host"


SHAPED = [Limit(quote, misshapen) for quote in ("dimension to be multiple of 32", "dimensions to be multiples of 32")]
made = functools.partial(
    declare, within=exact, limits=SHAPED, dtype=dtype_or_default, layout=asked_layout, family="creation", effort=1 / 4
)
test_full = made("full", with_a_value, general.filled, memory=place)
test_moreh_full = made("moreh_full", with_a_value, general.filled, memory=place)
test_ones = made("ones", of_a_shape, lambda shape, **_: general.filled(shape, 1), memory=place)
test_zeros = made("zeros", of_a_shape, lambda shape, **_: general.filled(shape, 0), memory=place)


def a_range(draw: DrawFn) -> Any:
    given, start, step = attributes(draw), pick(draw, (0, 0, 1, 100)), pick(draw, (1, 1, 2, 7, -1))
    count = pick(draw, (1, 2, 31, 32, 33, 64, 100))
    return (
        start,
        start + step * count - step // 2,
        step,
        given | {"dtype": f"ttnn.{draw(dtypes((*FLOATS[:2], 'int32')))}"},
    )


def leads_away(call: BoundCall) -> bool:
    start, end, step = call.args if call.args[1:] else (0, call.args[0], 1)
    return bool((end - start) * step < 0)


AWAY = Limit("a range leads toward its end", leads_away, "torch.arange")
test_arange = made("arange", a_range, general.counted, memory=place, limits=[AWAY])


def a_list(draw: DrawFn) -> Any:
    given, shape = attributes(draw), pick(draw, ((1,), (7,), (2, 3), (1, 33), (17, 2), (2, 1, 3, 4)))
    numbers = [draw(scalars(given["dtype"].name)) for _ in range(5)]
    return [numbers[index % 5] for index in range(math.prod(shape))], shape, given


test_from_buffer = made("from_buffer", a_list, general.from_buffer, memory=place)


def a_template(draw: DrawFn) -> Any:
    x = draw(tensors(dtypes=ANY))
    return x, {key: value for key, value in attributes(draw).items() if key != "device"} if chance(draw, 3) else {}


def a_template_and_value(draw: DrawFn) -> Any:
    x, given = a_template(draw)
    return x, draw(scalars(dtype_of(given.get("dtype")) or x.dtype)), given


def is_not_tiled(call: BoundCall) -> bool:
    return "row_major" in (call.x.layout, asked_layout(call))


test_full_like = made("full_like", a_template_and_value, lambda x, value, **_: general.filled(x.shape, value))
test_moreh_full_like = test_full_like.but("moreh_full_like", limits=[Limit("only supports TILE_LAYOUT", is_not_tiled)])
test_ones_like = made("ones_like", a_template, lambda x, **_: torch.ones_like(x))
test_zeros_like = made("zeros_like", a_template, lambda x, **_: torch.zeros_like(x))


def corner(n: int, c: int, h: int, w: int, rows: int, columns: int, _: Any, high: float = 1, low: float = 0) -> Any:
    general.require(0 <= rows <= h and 0 <= columns <= w, "a corner inside the tensor")
    result = general.filled((n, c, h, w), low)
    result[..., :rows, :columns] = high
    return result


def a_corner(draw: DrawFn) -> Any:
    n, c, h, w = (pick(draw, options) for options in ((1, 2), (1, 3), (32, 64), (32, 96)))
    return n, c, h, w, pick(draw, (1, 17, h)), pick(draw, (1, 17, w)), draw(tensors((32, 32), dtypes=["bfloat16"]))


CORNER = [Limit("Width count of output", lambda c: c.x.dtype != "bfloat16" or any(n % TILE for n in c.args[2:4]))]
test_fill_ones_rm = declare("fill_ones_rm", a_corner, corner, exact, limits=CORNER, layout="row_major", effort=1 / 8)


@op(corner, within=exact, limits=CORNER, layout="row_major", effort=1 / 8)
def test_fill_rm(draw: DrawFn) -> Any:
    return *a_corner(draw), draw(scalars("bfloat16")), draw(scalars("bfloat16"))
