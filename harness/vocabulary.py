"""Short declarations for the element-wise ops and their gradients."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st
from typing_extensions import Unpack

from ttconform.cases import FLOATS, Tensor
from ttconform.limits import BINARY
from ttconform.ops.declaration import Draw, Op, Rules, declare
from ttconform.ops.declaration import Reference as Reference
from ttconform.oracles import Model, ulps
from ttconform.oracles.bounds.elementwise import differentiated
from ttconform.oracles.references.gradients import gradient
from ttconform.strategies import broadcast_pairs, broadcast_shapes, chance, dtypes, pick, scalars, shapes, tensors

# With int32, which few docstrings promise, but which ttnn answers all the same.
NUMBERS = (*FLOATS, "int32")
EXACT_FLOATS = FLOATS[:2]  # those whose values share no exponent
WHOLE = ("int32", "uint32", "uint16")
ANY = (*FLOATS[:3], *WHOLE)
FACTORS, SLOPES = (2.0, -0.5, 3.0), (0.5, 2.0, 0.125)
PLACED = ("memory_config",)
ELEMENTWISE = ("memory_config", "output_tensor")
CONFIGURABLE = ("memory_config", "compute_kernel_config")
OPERANDS = {"unary": 1, "binary": 1, "backward": 2}
# The usual error models: no rounding, one rounding, and a function that is good to its last place or so.
whole, rounded, faithful = ulps(0), ulps(0.5), ulps(1, float32=4)
conditioned = ulps(1, float32=4, nudge=1)  # one with a root or a steep tail, which magnify an input's last place
special = ulps(1, float32=16, nudge=1)  # the error, gamma and Bessel functions
powered = ulps(1, float32=8, inputs=1)  # the exponent multiplies the error of the base's logarithm

Domain = Mapping[str, Any] | None  # `low`, `high` and `whole`
Choices = Sequence[Any] | Callable[[str], st.SearchStrategy[Any]]  # the values of an argument, or a strategy by dtype


def _further(draw: st.DrawFn, dtype: str, args: Sequence[Choices], kwargs: Mapping[str, Choices]) -> tuple[Any, ...]:
    """One of each argument's choices. A keyword is given every other time."""

    def one(choices: Choices) -> Any:
        return draw(choices(dtype)) if callable(choices) else pick(draw, choices)

    return *map(one, args), {key: one(choices) for key, choices in kwargs.items() if chance(draw, 2)}


def _confined(within: Model, domains: Mapping[int, Domain]) -> Model:
    for place, domain in domains.items():
        within = within.inside(place=place, **domain) if domain else within
    return within


def _of_family(family: str, name: str, draw: Draw, reference: Reference, within: Model, *options: str) -> Op:
    return declare(name, draw, reference, within, family=family, options=options, operand=OPERANDS.get(family, 0))


def unary(
    name: str,
    reference: Reference,
    *,
    within: Model,
    among: Sequence[str] = FLOATS,
    domain: Domain = None,
    args: Sequence[Choices] = (),
    kwargs: Mapping[str, Choices] = {},
    feeds: bool = False,
    **rules: Unpack[Rules],
) -> Op:
    """An op of one tensor. `domain` confines its values; with `feeds`, its results are passed on to other ops."""

    def draw_one(draw: st.DrawFn) -> Any:
        x = draw(tensors(dtypes=among, **domain or {}))
        return x, *_further(draw, x.dtype, args, kwargs)

    def makes(result: Tensor) -> Tensor | None:
        return result if result.dtype in EXACT_FLOATS and result.layout == "tile" else None

    plain = _of_family("unary", name, draw_one, reference, _confined(within, {0: domain}), *ELEMENTWISE)
    return plain.but(makes=makes if feeds else None).but(**rules)


def binary(
    name: str,
    reference: Reference,
    *,
    within: Model,
    among: Sequence[str] = NUMBERS,
    scalar: bool | Sequence[Any] = True,
    zero: bool = True,
    domain: Domain = None,
    second: Domain = None,
    args: Sequence[Choices] = (),
    kwargs: Mapping[str, Choices] = {},
    **rules: Unpack[Rules],
) -> Op:
    """An op of two tensors that broadcast, or of a tensor and a scalar.

    `scalar` may list the scalars, and `zero` lets one be 0. `domain` and `second` confine the two tensors.
    """

    def draw_two(draw: st.DrawFn) -> Any:
        first, other = draw(broadcast_pairs())
        a = draw(tensors(first, dtypes=among, **domain or {}))
        if scalar and chance(draw, 5):
            b: Any = draw(scalars(a.dtype, zero=zero)) if scalar is True else pick(draw, scalar)
        else:
            b = draw(tensors(other, like=a, **second or {}))
            if a.dtype in FLOATS and a.layout == "tile" and chance(draw, 6):
                b = b.but(dtype=draw(dtypes([dtype for dtype in among if dtype in FLOATS])))
        return a, b, *_further(draw, a.dtype, args, kwargs)

    rules["limits"] = (*BINARY, *rules.get("limits", ()))
    within = _confined(within, {0: domain, 1: second})
    return _of_family("binary", name, draw_two, reference, within, *ELEMENTWISE, "dtype").but(**rules)


def in_place(op: Op) -> Op:
    """The form `<name>_` of a unary or binary op, which writes into its first tensor."""

    def draw_fitting(draw: st.DrawFn) -> Any:
        a, *rest = op.draw(draw)
        return a, *(b.but(shape=draw(broadcast_shapes(a.shape))) if isinstance(b, Tensor) else b for b in rest)

    plain = _of_family(op.search.family, f"{op.name}_", draw_fitting, op.reference, op.within)
    return plain.but(in_place=True, limits=op.promise.limits, effort=op.search.effort / 2, operand=op.search.operand)


def ternary(
    name: str,
    reference: Reference,
    *,
    within: Model,
    among: Sequence[str] = FLOATS[:3],
    kwargs: Mapping[str, Choices] = {},
    **rules: Unpack[Rules],
) -> Op:
    """An op of three tiled tensors that broadcast."""

    def draw_three(draw: st.DrawFn) -> Any:
        full = draw(shapes())
        a = draw(tensors(broadcast_shapes(full) if chance(draw, 4) else full, dtypes=among, layout="tile"))
        others = tensors(broadcast_shapes(full) if chance(draw, 2) else full, like=a)
        return a, draw(others), draw(others), *_further(draw, a.dtype, (), kwargs)

    return _of_family("ternary", name, draw_three, reference, within, *ELEMENTWISE).but(**rules)


def backward(
    name: str,
    forward: Reference,
    *,
    within: Model,
    inputs: int = 1,
    scalar: Sequence[Any] = (),
    domain: Domain = None,
    args: Sequence[Choices] = (),
    kwargs: Mapping[str, Choices] = {},
    **rules: Unpack[Rules],
) -> Op:
    """The op `<name>_bw`, which takes a gradient and the arguments of `forward`. torch's autograd is its oracle.

    It has so many `inputs` of one shape. The last may be one of `scalar` instead, and `domain` confines the first.
    """

    def draw_all(draw: st.DrawFn) -> Any:
        grad = draw(tensors(dtypes=("bfloat16",) * 2 + ("float32",), layout=None if chance(draw, 3) else "tile"))
        given = [draw(tensors(grad.shape, like=grad, **(domain or {} if not place else {}))) for place in range(inputs)]
        last = [pick(draw, scalar)] if scalar and chance(draw, 3) else given[-1:]
        return grad, *given[:-1], *last, *_further(draw, grad.dtype, args, kwargs)

    within = _confined(differentiated(within), {1: domain})
    return (
        _of_family("backward", f"{name}_bw", draw_all, gradient(forward), within, *PLACED).but(layout=None).but(**rules)
    )
