"""Activation functions."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from hypothesis.strategies import DrawFn

import ttconform
from ttconform import Limit, declare, op
from ttconform.cases import FLOATS
from ttconform.oracles import selected, stepwise, ulps
from ttconform.oracles.bounds.elementwise import two_terms
from ttconform.oracles.references import formulas
from ttconform.strategies import broadcast_shapes, chance, pick, scalars, shapes, tensors
from ttconform.vocabulary import ANY, ELEMENTWISE, EXACT_FLOATS, PLACED, SLOPES, conditioned, faithful, rounded, whole

unary = functools.partial(ttconform.unary, among=FLOATS[:3], effort=1 / 4)
LIMITS = (6, 1, 100)
differenced = ulps(1, float32=4, nudge=1, cancels=True)

test_relu = unary("relu", torch.relu, within=selected, among=ANY)
test_relu6 = unary("relu6", lambda x: x.clamp(0, 6), within=selected, among=ANY)
test_relu_max = unary("relu_max", lambda x, top: x.clamp(0, top), within=selected, among=ANY, args=[LIMITS])
test_relu_min = unary("relu_min", lambda x, least: x.clamp(min=least), within=selected, among=ANY, args=[LIMITS])
test_leaky_relu = unary("leaky_relu", F.leaky_relu, within=rounded, args=[SLOPES])
test_hardtanh = unary("hardtanh", F.hardtanh, within=whole, kwargs={"min_val": (-2.0, 0.5), "max_val": (2.0, 7.0)})
test_threshold = unary("threshold", F.threshold, within=whole, args=[scalars, scalars])
test_heaviside = unary("heaviside", formulas.of_tensors(torch.heaviside), within=whole, args=[scalars])
test_hardshrink = unary("hardshrink", F.hardshrink, within=whole, kwargs={"lambd": (1.0, 2.0, 0.25)})
test_softshrink = unary("softshrink", F.softshrink, within=rounded, kwargs={"lambd": (1.0, 2.0, 0.25)})
test_hardsigmoid = unary("hardsigmoid", F.hardsigmoid, within=conditioned)
test_hardswish = unary("hardswish", F.hardswish, within=ulps(2, float32=4, nudge=1))
test_hardmish = unary("hardmish", lambda x: x * (x + 2).clamp(0, 2) / 2, within=faithful)
test_softsign = unary("softsign", F.softsign, within=faithful)
test_elu = unary("elu", F.elu, within=faithful, kwargs={"alpha": SLOPES})
test_celu = unary("celu", F.celu, within=faithful, kwargs={"alpha": SLOPES})
test_selu = unary("selu", formulas.selu, within=faithful, kwargs={"scale": SLOPES, "alpha": SLOPES})
test_xielu = unary("xielu", formulas.xielu, within=differenced, among=EXACT_FLOATS, kwargs={"alpha_p": SLOPES})
test_sigmoid = unary("sigmoid", torch.sigmoid, within=faithful)
test_sigmoid_accurate = unary("sigmoid_accurate", torch.sigmoid, within=faithful)
test_log_sigmoid = unary("log_sigmoid", F.logsigmoid, within=conditioned)
test_silu = unary("silu", F.silu, within=conditioned)
test_swish = unary("swish", F.silu, within=conditioned)
test_gelu = unary("gelu", F.gelu, within=differenced)
test_mish = unary("mish", F.mish, within=conditioned)
test_tanhshrink = unary("tanhshrink", F.tanhshrink, within=differenced)
test_softcap = unary("softcap", formulas.softcap, within=faithful, args=[(30.0, 2.0, 0.5)])


def between_limits(draw: DrawFn) -> Any:
    x = draw(tensors(dtypes=(*FLOATS[:3], "int32")))
    limits = tensors(broadcast_shapes(x.shape), like=x) if x.dtype in FLOATS and chance(draw, 3) else scalars(x.dtype)
    return x, {key: draw(limits) for key in pick(draw, [("min", "max"), ("min", "max"), ("min",), ("max",)])}


test_clamp = declare(
    "clamp", between_limits, formulas.clamp, whole, options=ELEMENTWISE, family="unary", effort=1 / 2, operand=1
)
test_clip = declare("clip", between_limits, formulas.clamp, whole, family="unary", effort=1 / 4, operand=1)


@op(formulas.prelu, within=stepwise(1, inputs=0), family="binary", effort=1 / 4, operand=1)
def test_prelu(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=2, min_size=1), dtypes=EXACT_FLOATS))
    return x, draw(tensors(x.shape[1:2], like=x)) if chance(draw, 2) else pick(draw, SLOPES)


@op(formulas.rotated, within=selected, options=ELEMENTWISE, family="unary", effort=1 / 4)
def test_alt_complex_rotate90(draw: DrawFn) -> Any:
    *batch, width = draw(shapes(min_rank=1))
    return draw(tensors((*batch, width + width % 2), dtypes=FLOATS))


def halves(draw: DrawFn) -> Any:
    *batch, width = draw(shapes(min_rank=4, max_rank=4) if not chance(draw, 6) else shapes(min_rank=1))
    return draw(tensors((*batch, width + -width % 64), dtypes=EXACT_FLOATS)), -1


GATE_LIMITS = [
    Limit("should be divisible by 64", lambda call: not call.x.rank or call.x.shape[-1] % 64),
    Limit("Supported only for last dimension", lambda call: call.get(1, "dim", -1) not in (-1, 3)),
]
gate = functools.partial(declare, draw=halves, within=stepwise(3), limits=GATE_LIMITS, family="gate", effort=1 / 8)
test_glu = gate("glu", reference=formulas.gated(torch.sigmoid))
test_reglu = gate("reglu", reference=formulas.gated(torch.relu))
test_geglu = gate("geglu", reference=formulas.gated(F.gelu), within=stepwise(3, cancels=True))
test_swiglu = gate("swiglu", reference=formulas.gated(F.silu))
split_gate = functools.partial(ttconform.binary, within=stepwise(4), among=FLOATS[:3], scalar=False, effort=1 / 8)
test_situ_glu = split_gate("situ_glu", formulas.situ_glu, args=[(4.0, 0.5), (25.0, 2.0)], options=PLACED)
test_clamped_silu_glu = split_gate("clamped_silu_glu", formulas.clamped_silu_glu, args=[(7.0, 0.5)], options=PLACED)


@op(
    lambda x, alpha, beta: x + torch.sin(alpha * x) ** 2 / beta,
    within=two_terms(stepwise(2), lambda x, *_: x),
    options=ELEMENTWISE,
    limits=[
        Limit("must all be TILE layout", lambda c: {t.dtype for t in c.inputs} - set(EXACT_FLOATS) or c.x.rank < 2),
        Limit("alpha.shape == beta.shape", lambda c: {t.shape for t in c.inputs[1:]} != {c.x.shape[-1:]}),
    ],
    family="ternary",
    effort=1 / 4,
)
def test_snake_beta(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=2), dtypes=EXACT_FLOATS, layout="tile"))
    return x, *(draw(tensors(x.shape[-1:], like=x, low=0.25, high=4)) for _ in range(2))
