"""The `_bw` ops, against torch's autograd over the forward reference."""

import functools
import operator
from typing import Any

import torch
import torch.nn.functional as F
from hypothesis.strategies import DrawFn

import ttconform
from ttconform import Limit, op
from ttconform.cases import Compute
from ttconform.oracles import Model, Problem, accumulation, regrouped, selected, stepwise
from ttconform.oracles.references import formulas, general
from ttconform.oracles.references.formulas import of_tensors
from ttconform.oracles.references.gradients import gradient, product_gradient
from ttconform.strategies import chance, dims, pick, shapes, tensors
from ttconform.vocabulary import EXACT_FLOATS, FACTORS, SLOPES

POSITIVE, UNIT = {"low": 2**-126}, {"low": -1, "high": 1}
RENAMED = Limit("variant (", lambda call: "approximate" in call.kwargs)
# A derivative that is constant between kinks is right to a rounding, and is judged at the kinks too.
linear = functools.partial(ttconform.backward, within=stepwise(1, inputs=0), effort=1 / 8)
# Any other is a formula of a few steps.
smooth = functools.partial(linear, within=stepwise(4))
# Beside a pole, an ulp of the input would excuse any result.
singular = functools.partial(linear, within=stepwise(4, inputs=0, nudge=1))
# torch's own formula has a difference of terms near 1, as 1 - tanh(x)**2 is.
cancelling = functools.partial(linear, within=stepwise(4, cancels=True))

test_abs_bw = linear("abs", torch.abs)
test_neg_bw = linear("neg", torch.neg)
test_assign_bw = linear("assign", torch.clone)
test_sign_bw = linear("sign", torch.sign)
test_ceil_bw = linear("ceil", torch.ceil)
test_floor_bw = linear("floor", torch.floor)
test_round_bw = linear("round", torch.round)
test_trunc_bw = linear("trunc", torch.trunc)
test_frac_bw = linear("frac", torch.frac)
test_fill_bw = linear("fill", lambda x: x * 0)
test_fill_zero_bw = linear("fill_zero", lambda x: x * 0)
test_deg2rad_bw = linear("deg2rad", torch.deg2rad)
test_rad2deg_bw = linear("rad2deg", torch.rad2deg)
test_relu_bw = linear("relu", torch.relu)
test_relu6_bw = linear("relu6", F.relu6)
test_leaky_relu_bw = linear("leaky_relu", F.leaky_relu, kwargs={"negative_slope": SLOPES})
test_threshold_bw = linear("threshold", F.threshold, args=[FACTORS, FACTORS])
test_hardshrink_bw = linear("hardshrink", F.hardshrink, kwargs={"lambd": (1.0, 2.0)})
test_softshrink_bw = linear("softshrink", F.softshrink, kwargs={"lambd": (1.0, 2.0)})
test_hardsigmoid_bw = linear("hardsigmoid", F.hardsigmoid)
test_hardtanh_bw = linear("hardtanh", lambda x, min=-1, max=1: F.hardtanh(x, min, max), kwargs={"max": (2.0, 7.0)})
# torch's own releases differ at the limits.
test_clamp_bw = smooth("clamp", formulas.clamp, args=[(-1.0, 0.5), (2.0, 7.0, None)])
test_clip_bw = smooth("clip", formulas.clamp, args=[(-1.0, 0.5, None), (2.0, 7.0)])
test_div_no_nan_bw = linear("div_no_nan", formulas.div_no_nan, args=[(*FACTORS, 0.0)])

test_square_bw = smooth("square", torch.square)
test_sqrt_bw = smooth("sqrt", torch.sqrt, domain=POSITIVE)
test_rsqrt_bw = smooth("rsqrt", torch.rsqrt, domain=POSITIVE)
test_reciprocal_bw = smooth("reciprocal", torch.reciprocal)
test_rdiv_bw = smooth("rdiv", formulas.rdiv, args=[FACTORS])
test_pow_bw = smooth("pow", torch.pow, args=[(2.0, 3.0, 0.5, 1.0, 0.0)])
test_rpow_bw = smooth("rpow", lambda x, base: base**x, args=[(2.0, 0.5, 3.0)])
test_exp_bw = smooth("exp", torch.exp)
test_exp2_bw = smooth("exp2", torch.exp2)
test_expm1_bw = cancelling("expm1", torch.expm1)
test_log_bw = smooth("log", torch.log, domain=POSITIVE)
test_log2_bw = smooth("log2", torch.log2, domain=POSITIVE)
test_log10_bw = smooth("log10", torch.log10, domain=POSITIVE)
test_log1p_bw = singular("log1p", torch.log1p, domain={"low": -1})
test_logit_bw = smooth("logit", torch.logit, domain={"low": 0, "high": 1})
test_logiteps_bw = smooth("logiteps", lambda x, eps=0.0: torch.logit(x, eps), kwargs={"eps": [0.25]})
test_sin_bw = smooth("sin", torch.sin)
test_cos_bw = smooth("cos", torch.cos)
test_tan_bw = smooth("tan", torch.tan, domain={"low": -1.45, "high": 1.45})
test_asin_bw = smooth("asin", torch.asin, domain=UNIT)
test_acos_bw = smooth("acos", torch.acos, domain=UNIT)
test_atan_bw = smooth("atan", torch.atan)
test_sinh_bw = smooth("sinh", torch.sinh)
test_cosh_bw = smooth("cosh", torch.cosh)
test_tanh_bw = cancelling("tanh", torch.tanh)
test_asinh_bw = smooth("asinh", torch.asinh)
test_acosh_bw = smooth("acosh", torch.acosh, domain={"low": 1})
test_atanh_bw = singular("atanh", torch.atanh, domain=UNIT)
test_erf_bw = smooth("erf", torch.erf)
test_erfc_bw = smooth("erfc", torch.erfc)
test_erfinv_bw = singular("erfinv", torch.erfinv, domain=UNIT)
test_i0_bw = smooth("i0", torch.i0, domain={"low": -10, "high": 10})
test_lgamma_bw = singular("lgamma", torch.lgamma)
# At a pole torch's derivative is merely large. The logarithm leaves it undefined.
test_digamma_bw = singular("digamma", lambda x: torch.digamma(x) + 0 * torch.log(x - x.floor().clamp(max=0)))
test_polygamma_bw = singular("polygamma", lambda x, n: torch.polygamma(n, x), args=[(1, 2)])
test_multigammaln_bw = smooth("multigammaln", lambda x: torch.mvlgamma(x, 4), domain={"low": 2.51})

test_elu_bw = smooth("elu", F.elu, kwargs={"alpha": SLOPES})
test_celu_bw = smooth("celu", F.celu, kwargs={"alpha": SLOPES})
test_selu_bw = smooth("selu", formulas.selu)
test_softsign_bw = cancelling("softsign", F.softsign)
test_softplus_bw = smooth("softplus", general.softplus, kwargs={"beta": (0.5, 2.0)})
test_hardswish_bw = smooth("hardswish", F.hardswish)
test_sigmoid_bw = cancelling("sigmoid", torch.sigmoid)
test_log_sigmoid_bw = smooth("log_sigmoid", F.logsigmoid)
test_silu_bw = smooth("silu", F.silu)
test_gelu_bw = cancelling("gelu", F.gelu, kwargs={"approximate": ("tanh", "none")}, limits=[RENAMED])
test_tanhshrink_bw = cancelling("tanhshrink", F.tanhshrink)

test_add_bw = linear("add", torch.add, inputs=2, scalar=FACTORS)
test_sub_bw = linear("sub", torch.sub, inputs=2, scalar=FACTORS)
test_rsub_bw = linear("rsub", torch.rsub, inputs=2)
test_mul_bw = linear("mul", torch.mul, inputs=2, scalar=FACTORS)
test_addalpha_bw = linear("addalpha", lambda a, b, alpha: a + alpha * b, inputs=2, args=[FACTORS])
test_subalpha_bw = linear("subalpha", lambda a, b, alpha: a - alpha * b, inputs=2, args=[FACTORS])
test_max_bw = linear("max", torch.maximum, inputs=2)
test_min_bw = linear("min", torch.minimum, inputs=2)
test_div_bw = smooth("div", torch.div, inputs=2, scalar=FACTORS)
test_fmod_bw = smooth("fmod", torch.fmod, inputs=2, scalar=FACTORS)
test_remainder_bw = smooth("remainder", torch.remainder, inputs=2, scalar=FACTORS)
# The logarithm leaves the origin undefined, where torch's own releases differ.
test_atan2_bw = smooth("atan2", lambda a, b: torch.atan2(a, b) + 0 * torch.log(a * a + b * b), inputs=2)
test_hypot_bw = smooth("hypot", torch.hypot, inputs=2)
test_xlogy_bw = smooth("xlogy", torch.xlogy, inputs=2)
test_ldexp_bw = smooth("ldexp", lambda a, b: a * 2**b, inputs=2, within=stepwise(4).inside(-80, 80, place=2))
test_logaddexp_bw = smooth("logaddexp", torch.logaddexp, inputs=2)
test_logaddexp2_bw = smooth("logaddexp2", of_tensors(torch.logaddexp2), inputs=2)
test_squared_difference_bw = smooth("squared_difference", lambda a, b: (a - b) ** 2, inputs=2)
test_bias_gelu_bw = cancelling("bias_gelu", formulas.bias_gelu, inputs=2, scalar=FACTORS)
test_lerp_bw = smooth("lerp", lambda a, b, w: a + w * (b - a), inputs=3, scalar=FACTORS)
test_addcmul_bw = smooth("addcmul", lambda a, b, c, alpha: a + alpha * b * c, inputs=3, args=[FACTORS])
test_addcdiv_bw = smooth("addcdiv", lambda a, b, c, alpha: a + alpha * b / c, inputs=3, args=[FACTORS])

picked_gradients = gradient(lambda mask, yes, no: torch.where(mask != 0, yes, no))


@op(lambda *given: picked_gradients(*given)[1:], within=selected, family="backward", effort=1 / 8)
def test_where_bw(draw: DrawFn) -> Any:
    grad = draw(tensors(dtypes=EXACT_FLOATS, layout="tile"))
    mask = draw(tensors(grad.shape, like=grad, low=0, high=1, whole=True))
    return grad, mask, *(draw(tensors(grad.shape, like=grad)) for _ in range(2))


@op(gradient(lambda a, b, dim: torch.cat((a, b), dim)), within=regrouped, family="backward", effort=1 / 4)
def test_concat_bw(draw: DrawFn) -> Any:
    a = draw(
        tensors(shapes(min_rank=4, max_rank=4) if pick(draw, (1, 1, 0)) else shapes(min_rank=1), dtypes=["bfloat16"])
    )
    dim, grown = draw(dims(a.rank)), pick(draw, (1, 2, 32))
    b, grad = (
        tuple(size if axis != dim % a.rank else grown + kept * size for axis, size in enumerate(a.shape))
        for kept in (0, 1)
    )
    return draw(tensors(grad, like=a)), a, draw(tensors(b, like=a)), dim


def product_error(problem: Problem) -> torch.Tensor:
    """Each factor rounds once, by up to 2**-8, unless it is a power of two. So do three further steps."""
    x, dim = problem.inputs[1], problem.kwargs.get("dim")
    inexact = (x.frexp().mantissa.abs() > 0.5).double()
    count = 3 + (inexact.sum() if dim is None else inexact.sum(dim, True))
    return problem.expected.abs() * ((1 + 2.0**-8) ** count - 1)


# Powers of two whose running product stays near 1, among so few factors that round that a long one stays accurate.
FACTORS_OF_ONE = (2.0, 0.5, -1.0, 1.5, 0.25, 4.0, 1.0, -0.5, 2.0, 0.671875, 1.0)


# With an `operand`, the known fault at a factor of 0 excuses no other element.
@op(product_gradient, within=Model(product_error), layout=None, family="backward", effort=1 / 4, operand=2)
def test_prod_bw(draw: DrawFn) -> Any:
    shape = tuple(pick(draw, sizes) for sizes in ((1, 2), (1, 3), (32, 1, 5, 33), (32, 2, 17, 64)))
    x = draw(tensors(shape, dtypes=["bfloat16"], layout="tile", low=0.5, high=2))
    dim = None if chance(draw, 4) else draw(dims(4))
    if dim is None or shape[dim] > 17 or chance(draw, 2):
        # With one zero the gradient is the product of the others there, and with more it is 0 throughout.
        factors = FACTORS_OF_ONE + (1.0,) * (x.volume // 8) * (dim is None)
        x = x.but(values=factors * pick(draw, (1, 7, 9)) + (0.0,) * chance(draw, 2))
    kept = tuple(1 if dim is None or axis == dim % 4 else size for axis, size in enumerate(shape))
    return draw(tensors(kept, dtypes=["bfloat16"], layout="tile")), x, {} if dim is None else {"dim": dim}


@op(
    gradient(general.repeated),
    within=accumulation(lambda _: 32, default=lambda _: Compute(fp32=False)),
    layout=None,
    family="backward",
    effort=1 / 4,
)
def test_repeat_bw(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=4, max_rank=4, min_size=1, large=False), dtypes=["bfloat16"], layout="tile"))
    axis, count = pick(draw, (0, 0, 1, 1, 2, 3)), pick(draw, (2, 3))
    counts = [count if axis == place else 1 for place in range(4)]
    return draw(tensors(tuple(map(operator.mul, x.shape, counts)), like=x)), x, counts
