"""The element-wise ops that get a full search, for the data paths that the others share."""

from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, binary, op, unary
from ttconform.cases import FLOATS, BoundCall
from ttconform.limits import BINARY
from ttconform.oracles import selected, ulps
from ttconform.oracles.references import general
from ttconform.strategies import broadcast_shapes, chance, pick, scalars, shapes, tensors
from ttconform.vocabulary import ELEMENTWISE, NUMBERS, conditioned, in_place, powered

test_exp = unary("exp", lambda x: torch.exp(x.double()), within=ulps(0.5, float32=2), feeds=True)
test_neg = unary("neg", torch.neg, within=selected, among=NUMBERS)
test_reciprocal = unary("reciprocal", lambda x: 1 / x.double(), within=ulps(0.5, float32=2), feeds=True)
test_softplus = unary(
    "softplus", general.softplus, within=conditioned, kwargs={"beta": (0.5, 2.0), "threshold": (2.0, 10.0)}
)
test_add = binary("add", torch.add, within=ulps(0.5, infinite=True), among=(*NUMBERS, "uint32", "uint16"))
test_add_ = in_place(test_add)
test_div = binary(
    "div",
    general.divided,
    within=ulps(1, float32=2),
    zero=False,
    dtype=lambda call: call.x.dtype if call.x.dtype in FLOATS or call.kwargs.get("rounding_mode") else "float32",
    limits=[
        Limit("only accepts `None` or `ttnn.float32`", lambda c: c.x.dtype == "int32" and c.dtypes - {"float32"}),
    ],
)


@op(general.power, within=powered, options=ELEMENTWISE, limits=BINARY, family="binary", operand=1)
def test_pow(draw: DrawFn) -> Any:
    if chance(draw, 3):
        x = draw(tensors(dtypes=FLOATS, low=2**-6, high=2**6))
        exponent = tensors(broadcast_shapes(x.shape), like=x, low=-8, high=8)
        return x, pick(draw, (0.5, 2.5, -1.5)) if chance(draw, 2) else draw(exponent)
    x = draw(tensors(dtypes=(*NUMBERS, "uint32")))
    return x, pick(draw, (2, 3, 1, 0, 5, -1, -2) if x.dtype in FLOATS else (2, 3, 1, 0, 5))


def where_dtype(call: BoundCall) -> str | None:
    dtypes = {tensor.dtype for tensor in call.inputs}
    return dtypes.pop() if len(dtypes) == 1 < len(call.inputs) else None


@op(general.where, within=selected, options=ELEMENTWISE, dtype=where_dtype, layout=None, family="ternary")
def test_where(draw: DrawFn) -> Any:
    full = draw(shapes())
    mask = draw(tensors(broadcast_shapes(full), dtypes=(*NUMBERS, "uint32"), low=0, high=1, whole=True))
    branches = tensors(broadcast_shapes(full) if chance(draw, 2) else full, like=mask)
    return mask, *(draw(scalars(mask.dtype) if chance(draw, 6) else branches) for _ in range(2))
