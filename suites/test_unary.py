"""Functions of one tensor. A domain is the function's own, or the range that its docstring supports."""

import functools
import math

import torch
from hypothesis import strategies as st

import ttconform
from ttconform.cases import FLOATS, Config
from ttconform.oracles import Model, Problem, exact, selected, stepwise, ulps
from ttconform.oracles.bounds.formats import HUGE, TINY, ulp, working_precision
from ttconform.oracles.references import formulas
from ttconform.strategies import scalars
from ttconform.vocabulary import (
    ANY,
    EXACT_FLOATS,
    PLACED,
    conditioned,
    faithful,
    in_place,
    powered,
    rounded,
    special,
    whole,
)

unary = functools.partial(ttconform.unary, among=FLOATS[:3], effort=1 / 4)
POSITIVE, UNIT, SHARE = {"low": 2**-126}, {"low": -1, "high": 1}, {"low": 0, "high": 1}
SIGNED = (*FLOATS[:3], "int32")
classified = Model(whole.slack, selected.patterns)
sorting_out = Model(exact.slack, exact.patterns)

test_abs = unary("abs", torch.abs, within=selected, among=SIGNED)
test_identity = unary("identity", torch.clone, within=selected, among=ANY)
test_sign = unary("sign", torch.sign, within=whole)
test_signbit = unary("signbit", torch.signbit, within=whole, among=SIGNED)
test_ceil = unary("ceil", torch.ceil, within=whole)
test_floor = unary("floor", torch.floor, within=whole)
test_trunc = unary("trunc", torch.trunc, within=whole)
test_frac = unary("frac", torch.frac, within=whole)


def decimal_error(problem: Problem) -> torch.Tensor:
    """torch too multiplies by a power of ten first, which rounds and may overflow."""
    decimals = problem.kwargs.get("decimals", 0)
    scaled = ulps(1, nudge=1) if decimals else whole
    return (scaled.inside(-(2.0**120), 2.0**120) if decimals > 0 else scaled).slack(problem)


decimal = Model(decimal_error, whole.patterns)
test_round = unary("round", torch.round, within=decimal, kwargs={"decimals": (0, 1, 2, -1)})
test_fill = unary("fill", torch.fill, within=exact, among=ANY, args=[scalars])
test_square = unary("square", torch.square, within=rounded, among=ANY)
test_deg2rad = unary("deg2rad", torch.deg2rad, within=faithful)
test_rad2deg = unary("rad2deg", torch.rad2deg, within=faithful)
test_bitwise_not = unary("bitwise_not", torch.bitwise_not, within=whole, among=["int32"], domain={"low": 1 - 2**31})

test_eqz = unary("eqz", lambda x: x == 0, within=classified, among=ANY)
test_nez = unary("nez", lambda x: x != 0, within=classified, among=ANY)
test_gtz = unary("gtz", lambda x: x > 0, within=classified, among=SIGNED)
test_ltz = unary("ltz", lambda x: x < 0, within=classified, among=SIGNED)
test_gez = unary("gez", lambda x: x >= 0, within=classified, among=SIGNED)
test_lez = unary("lez", lambda x: x <= 0, within=classified, among=SIGNED)
test_logical_not = unary("logical_not", torch.logical_not, within=classified, among=ANY)
test_logical_not_ = in_place(test_logical_not)
test_isfinite = unary("isfinite", torch.isfinite, within=sorting_out)
test_isinf = unary("isinf", torch.isinf, within=sorting_out)
test_isnan = unary("isnan", torch.isnan, within=sorting_out)
test_isneginf = unary("isneginf", torch.isneginf, within=sorting_out)
test_isposinf = unary("isposinf", torch.isposinf, within=sorting_out)

test_sqrt = unary("sqrt", torch.sqrt, within=faithful, domain={"low": 0})
test_rsqrt = unary("rsqrt", torch.rsqrt, within=faithful, domain=POSITIVE)
test_cbrt = unary("cbrt", lambda x: x.sign() * x.double().abs() ** (1 / 3), within=faithful)
test_exp2 = unary("exp2", torch.exp2, within=faithful)
test_expm1 = unary("expm1", torch.expm1, within=faithful)
test_rpow = unary("rpow", lambda x, base: base ** x.double(), within=powered, args=[(2.0, 0.5, 3.0, 1.5)])
test_log = unary("log", torch.log, within=faithful, domain=POSITIVE)
test_log2 = unary("log2", torch.log2, within=faithful, domain=POSITIVE)
test_log10 = unary("log10", torch.log10, within=faithful, domain=POSITIVE)
test_log1p = unary("log1p", torch.log1p, within=faithful, domain={"low": 2**-24 - 1})
test_logit = unary("logit", torch.logit, within=conditioned, domain=SHARE, kwargs={"eps": (2**-6, 0.25)})
test_rdiv = unary("rdiv", formulas.rdiv, within=faithful, among=EXACT_FLOATS, args=[(1.0, 3.0, -2.5)])

test_sin = unary("sin", torch.sin, within=faithful)
test_cos = unary("cos", torch.cos, within=faithful)
test_tan = unary("tan", torch.tan, within=faithful, domain={"low": -1.45, "high": 1.45})
test_asin = unary("asin", torch.asin, within=faithful, domain=UNIT)
test_acos = unary("acos", torch.acos, within=faithful, domain=UNIT)
test_atan = unary("atan", torch.atan, within=faithful)
test_sinh = unary("sinh", torch.sinh, within=faithful, domain={"low": -9, "high": 9})
test_cosh = unary("cosh", torch.cosh, within=faithful, domain={"low": -9, "high": 9})
test_tanh = unary("tanh", torch.tanh, within=faithful)
test_asinh = unary("asinh", torch.asinh, within=faithful)
test_acosh = unary("acosh", torch.acosh, within=faithful, domain={"low": 1})
test_atanh = unary("atanh", torch.atanh, within=ulps(2, float32=4), domain=UNIT)

test_erf = unary("erf", torch.erf, within=special)
test_erfc = unary("erfc", torch.erfc, within=special)
test_erfinv = unary("erfinv", torch.erfinv, within=special, domain=UNIT)
test_i0 = unary("i0", torch.i0, within=special)
test_i1 = unary("i1", torch.special.i1, within=special, domain={"low": -10, "high": 10})
test_lgamma = unary("lgamma", torch.lgamma, within=special, among=EXACT_FLOATS)
test_digamma = unary("digamma", torch.digamma, within=special, among=EXACT_FLOATS, domain=POSITIVE)
composed = functools.partial(unary, among=EXACT_FLOATS, options=PLACED)
test_polygamma = composed(
    "polygamma",
    lambda x, k: torch.polygamma(k, x.where(x > -256, math.nan)),  # torch takes a step for each unit below 0
    within=special,
    domain={"low": 1, "high": 10},
    args=[(1, 2, 5)],
)
test_multigammaln = composed("multigammaln", lambda x: torch.mvlgamma(x, 4), within=stepwise(4), domain={"low": 1.6})
test_polyval = composed(
    "polyval",
    formulas.polyval,
    within=stepwise(4),
    args=[[(1.0, 2.0), (0.5, -1.0, 2.0), (2.0,), (1.0, 0.0, 3.0, 0.5)]],
)

LINKS = [(name,) for name in ("RELU", "NEG", "ABS", "SQUARE", "EXP", "TANH", "SILU")]
chains = st.lists(
    st.sampled_from([*LINKS, ("ADD_UNARY_SFPU", 1.5), ("MUL_UNARY_SFPU", -0.5), ("LEAKY_RELU", 0.125)]).map(
        lambda link: Config("UnaryWithParam", (f"ttnn.UnaryOpType.{link[0]}", *link[1:]))
    ),
    min_size=1,
    max_size=4,
)


def chain_error(problem: Problem) -> torch.Tensor:
    """Each link is `faithful`, and carries on the error of those before it."""
    x, precision = problem.inputs[0].double(), problem.precision
    error = ulp(x, precision) * (working_precision(problem.call.x.dtype) > precision)
    for link in problem.args[1]:
        x, *ends = (formulas.link(x + step, *link) for step in (0, error, -error))
        carried = torch.maximum(*((end - x).abs() for end in ends))
        own = (4 if precision == 24 else 1) * (ulp(x.abs() + carried, precision) + TINY)
        error = (carried + own).where(error.isfinite() & (x.abs() + carried < HUGE), math.inf)
    return error


test_unary_chain = unary(
    "unary_chain", formulas.chain, within=Model(chain_error), args=[lambda _: chains], effort=1 / 2
)
