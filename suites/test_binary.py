"""Element-wise ops of two and three tensors, with their scalar and in-place forms."""

import functools
from typing import Any

import torch
from hypothesis.strategies import DrawFn
from msgspec.structs import replace
from typing_extensions import Unpack

import ttconform
from ttconform import Limit, Op, Rules, op
from ttconform.cases import FLOATS, BoundCall, Tensor, Values
from ttconform.limits import BINARY, takes
from ttconform.oracles import Model, Problem, stepwise, ulps
from ttconform.oracles.bounds.elementwise import CANCELLED, term_added, two_terms
from ttconform.oracles.bounds.formats import ulp
from ttconform.oracles.references import formulas, general
from ttconform.oracles.references.formulas import of_tensors
from ttconform.strategies import broadcast_shapes, chance, pick, scalars, shapes, sizes, tensors
from ttconform.vocabulary import (
    ELEMENTWISE,
    EXACT_FLOATS,
    FACTORS,
    PLACED,
    WHOLE,
    Reference,
    faithful,
    in_place,
    rounded,
    whole,
)

binary = functools.partial(ttconform.binary, effort=1 / 4)
ternary = functools.partial(ttconform.ternary, effort=1 / 2)
EVERY = (*FLOATS, *WHOLE)
SHORT = {"low": -(2**15), "high": 2**15 - 1}
EXPONENTS = {"low": -126, "high": 126}  # past these, 2**b is out of range, in torch too

test_subtract = binary("subtract", torch.sub, within=rounded, among=EVERY, effort=1 / 2)
test_subtract_ = in_place(test_subtract)
test_rsub = binary("rsub", torch.rsub, within=rounded, among=EVERY)
test_rsub_ = in_place(test_rsub)
test_multiply = binary("multiply", torch.mul, within=rounded, among=EVERY, options=ELEMENTWISE, effort=1 / 2)
test_multiply_ = in_place(test_multiply)
test_divide = binary("divide", general.divided, within=faithful, among=FLOATS, zero=False, options=ELEMENTWISE)
test_divide_ = in_place(test_divide)
test_squared_difference = binary("squared_difference", lambda a, b: (a - b) ** 2, within=ulps(2), among=EVERY)
test_squared_difference_ = in_place(test_squared_difference)
test_maximum = binary("maximum", of_tensors(torch.maximum), within=whole, scalar=(1, 7, 100, 0, -5))
test_minimum = binary("minimum", of_tensors(torch.minimum), within=whole, scalar=(1, 7, 100, 0, -5))
scaled = functools.partial(binary, among=FLOATS, scalar=False, args=[FACTORS], options=ELEMENTWISE)
test_addalpha = scaled("addalpha", lambda a, b, alpha: a + alpha * b, within=term_added(ulps(1, inputs=1)))
test_subalpha = scaled("subalpha", lambda a, b, alpha: a - alpha * b, within=term_added(ulps(1, inputs=1)))

test_div_no_nan = binary("div_no_nan", formulas.div_no_nan, within=faithful, among=EXACT_FLOATS, options=PLACED)
stepped = ulps(1, nudge=1)  # the result jumps, so an input's last place may decide it


def wrapping(problem: Problem) -> torch.Tensor:
    """A remainder that rounds up to the divisor may be given as 0."""
    divisor = torch.as_tensor(problem.args[1]).double().abs()
    return stepped.slack(problem) + divisor * (problem.expected.abs() > divisor * (1 - 2.0 ** (1 - problem.precision)))


def flooring(problem: Problem) -> Any:
    """The quotient may be rounded before its floor is taken. One that is flushed to 0 has lost its sign."""
    quotient = problem.args[0] / problem.args[1]
    return stepwise(1).slack(problem) + ((quotient < 0) & (quotient > -(2.0**-125)))


def modulo(name: str, reference: Reference, *, within: Model, **rules: Unpack[Rules]) -> Op:
    """Any divisor is judged. Those drawn are at least 1/4 in size, so a huge quotient needs a huge operand."""
    plain = binary(name, reference, within=within, among=(*FLOATS[:3], "int32"), zero=False, **rules)

    def away_from_zero(draw: DrawFn) -> Any:
        a, b, keywords = plain.draw(draw)
        if isinstance(b, Tensor) and isinstance(b.values, Values):
            b = b.but(values=replace(b.values, **pick(draw, ({"low": 0.25}, {"high": -0.25}))))
        return a, b, keywords

    return plain.but(draw=away_from_zero)


test_fmod = modulo("fmod", lambda a, b: torch.fmod(a.double(), b), within=stepped, options=PLACED)
test_remainder = modulo("remainder", lambda a, b: a.double().remainder(b), within=Model(wrapping, stepped.patterns))
test_floor_div = modulo(
    "floor_div",
    lambda a, b: (a.double() / b).floor(),
    within=Model(flooring, stepped.patterns),
    options=PLACED,
)

floats = functools.partial(binary, among=FLOATS[:3])
test_atan2 = floats("atan2", torch.atan2, within=ulps(2, float32=4), scalar=False, options=PLACED)
test_nextafter = floats(
    "nextafter", formulas.nextafter, within=whole, among=EXACT_FLOATS, scalar=False, options=PLACED, typed=True
)
test_hypot = floats("hypot", torch.hypot, within=faithful, scalar=False, options=PLACED)
test_xlogy = floats("xlogy", torch.xlogy, within=faithful, scalar=(2.0, 0.5, 7.0), second={"low": 2**-126})
fused = functools.partial(binary, among=EXACT_FLOATS)
test_ldexp = fused("ldexp", lambda a, b: a * 2.0 ** torch.as_tensor(b).double(), within=stepwise(2), second=EXPONENTS)
test_ldexp_ = in_place(test_ldexp)
above_larger = two_terms(stepwise(2), of_tensors(torch.maximum))
test_logaddexp = fused("logaddexp", of_tensors(torch.logaddexp), within=above_larger)
test_logaddexp_ = in_place(test_logaddexp)
test_logaddexp2 = fused("logaddexp2", of_tensors(torch.logaddexp2), within=above_larger)
test_logaddexp2_ = in_place(test_logaddexp2)
# The reference cancels in the tail, where the sum lies from -6 to -9 whatever the first input is.
tailed = Model(lambda problem: stepwise(2).slack(problem) + CANCELLED)
test_bias_gelu = fused("bias_gelu", formulas.bias_gelu, within=tailed)
test_bias_gelu_ = in_place(test_bias_gelu)

compare = functools.partial(binary, within=whole, among=EVERY)
test_eq = compare("eq", torch.eq)
test_eq_ = in_place(test_eq)
test_ne = compare("ne", torch.ne)
test_ne_ = in_place(test_ne)
test_gt = compare("gt", torch.gt)
test_gt_ = in_place(test_gt)
test_ge = compare("ge", torch.ge)
test_ge_ = in_place(test_ge)
test_lt = compare("lt", torch.lt)
test_lt_ = in_place(test_lt)
test_le = compare("le", torch.le)
test_le_ = in_place(test_le)
test_logical_and = compare("logical_and", of_tensors(torch.logical_and))
test_logical_and_ = in_place(test_logical_and)
test_logical_or = compare("logical_or", of_tensors(torch.logical_or))
test_logical_or_ = in_place(test_logical_or)
test_logical_xor = compare("logical_xor", of_tensors(torch.logical_xor))
test_logical_xor_ = in_place(test_logical_xor)
test_isclose = binary(
    "isclose",
    torch.isclose,
    within=ulps(0, inputs=1),
    among=FLOATS[:3],
    scalar=False,
    kwargs={"rtol": (0.25, 2**-6), "atol": (0.5, 1.0)},
    options=PLACED,
    limits=[
        Limit("The only allowed mixed-dtype pair", lambda c: {t.dtype for t in c.inputs} - {c.x.dtype, *EXACT_FLOATS})
    ],
)

bitwise = functools.partial(binary, within=whole, among=WHOLE, options=ELEMENTWISE)
test_bitwise_and = bitwise("bitwise_and", torch.bitwise_and)
test_bitwise_or = bitwise("bitwise_or", torch.bitwise_or)
test_bitwise_xor = bitwise("bitwise_xor", torch.bitwise_xor)
shift = functools.partial(bitwise, scalar=(1, 0, 5, 16, 31), second={"low": 0, "high": 31})
test_bitwise_left_shift = shift("bitwise_left_shift", torch.bitwise_left_shift)
test_bitwise_right_shift = shift("bitwise_right_shift", torch.bitwise_right_shift)
test_logical_left_shift = shift("logical_left_shift", torch.bitwise_left_shift, among=WHOLE[:2])
test_logical_right_shift = shift("logical_right_shift", lambda a, b: (a & 0xFFFFFFFF) >> b, among=WHOLE[:2])
test_gcd = bitwise("gcd", torch.gcd, among=["int32"], scalar=False)
test_lcm = bitwise("lcm", torch.lcm, among=["int32"], scalar=False, domain=SHORT, second=SHORT)

three_steps = ulps(1, inputs=2)
test_addcmul = ternary("addcmul", torch.addcmul, within=term_added(three_steps), kwargs={"value": FACTORS})
test_addcdiv = ternary("addcdiv", torch.addcdiv, within=term_added(three_steps), kwargs={"value": FACTORS})
test_mac = ternary("mac", lambda a, b, c: a * b + c, within=stepwise(1), among=EXACT_FLOATS, options=PLACED)


def interpolated(problem: Problem) -> torch.Tensor:
    """A scalar weight may be off by float32's last place too."""
    a, b, weight = problem.args
    return three_steps.slack(problem) + ulp((b - a).double(), 24) * torch.as_tensor(weight).abs()


@op(
    lambda a, b, w: a + w * (b - a),
    within=Model(interpolated, three_steps.patterns),
    options=ELEMENTWISE,
    family="ternary",
    effort=1 / 2,
)
def test_lerp(draw: DrawFn) -> Any:
    a = draw(tensors(dtypes=FLOATS[:3], layout="tile"))
    others = tensors(broadcast_shapes(a.shape), like=a)
    return a, draw(others), draw(scalars(a.dtype) if chance(draw, 3) else others)


@op(
    lambda a, b: a.unsqueeze(-1) * b.unsqueeze(-2),
    within=ulps(1, float32=0.5, inputs=1),  # bfloat16 may go through matmul, whose HiFi2 drops a factor's last bit
    layout=None,
    limits=BINARY,
    effort=1 / 4,
)
def test_outer(draw: DrawFn) -> Any:
    a = draw(tensors(shapes(min_rank=1, max_rank=3, large=False), dtypes=(*EXACT_FLOATS, "int32")))
    return a, draw(tensors((*draw(broadcast_shapes(a.shape[:-1])), draw(sizes(min_size=1))), like=a))


def unlike_batches(call: BoundCall) -> bool:
    a, b = (((1, 1, *tensor.shape)[-4:-2]) for tensor in call.inputs)
    return b not in (a, (1, 1))


@op(
    formulas.bcast,
    within=ulps(2, bits=8),  # the matrix engine rounds a product in each of four phases
    options=ELEMENTWISE,
    limits=[
        takes("must have BFLOAT16 data type", dtypes=["bfloat16"], ranks=[4]),
        Limit("W1=1 and Z1=1", unlike_batches),
    ],
    effort=1 / 4,
)
def test_bcast(draw: DrawFn) -> Any:
    a, axes = (
        draw(tensors(shapes(min_rank=4, max_rank=4), dtypes=["bfloat16"], layout="tile")),
        pick(draw, ("W", "H", "HW")),
    )
    shape = (*pick(draw, (a.shape[:2], (1, 1))), 1 if "H" in axes else a.shape[2], 1 if "W" in axes else a.shape[3])
    return (
        a,
        draw(tensors(shape, like=a)),
        f"ttnn.BcastOpMath.{pick(draw, ('ADD', 'SUB', 'MUL'))}",
        f"ttnn.BcastOpDim.{axes}",
    )
