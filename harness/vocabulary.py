"""Short declarations for the element-wise ops."""

from collections.abc import Callable, Sequence
from typing import Any

from hypothesis import strategies as st

from ttconform.cases import FLOATS, Tensor
from ttconform.declaration import Op
from ttconform.oracles import Model
from ttconform.strategies import broadcast_pairs, chance, dtypes, scalars, tensors

# With int32, which few docstrings promise, but which ttnn answers all the same.
NUMBERS = (*FLOATS, "int32")
ELEMENTWISE = ("memory_config", "output_tensor")


def unary(
    name: str,
    reference: Callable[..., Any],
    *,
    within: Model,
    among: Sequence[str] = FLOATS,
    domain: dict[str, Any] | None = None,
    feeds: bool = False,
    **rules: Any,
) -> Op:
    """An op of one tensor. `domain` confines its values; with `feeds`, its results are passed on to other ops."""

    def draw_one(draw: st.DrawFn) -> Tensor:
        return draw(tensors(dtypes=among, **domain or {}))

    def makes(result: Tensor) -> Tensor | None:
        return result if result.dtype in FLOATS[:2] and result.layout == "tile" else None

    return Op(name, draw_one, reference, within, **{"options": ELEMENTWISE, "makes": makes if feeds else None, **rules})


def binary(
    name: str,
    reference: Callable[..., Any],
    *,
    within: Model,
    among: Sequence[str] = NUMBERS,
    scalar: bool = True,
    zero: bool = True,
    **rules: Any,
) -> Op:
    """An op of two tensors that broadcast, or of a tensor and a scalar. `zero` lets that scalar be 0."""

    def draw_two(draw: st.DrawFn) -> tuple[Tensor, Any]:
        first, second = draw(broadcast_pairs())
        a = draw(tensors(first, dtypes=among))
        if scalar and chance(draw, 5):
            return a, draw(scalars(a.dtype, zero=zero))
        b = draw(tensors(second, like=a))
        if a.dtype in FLOATS and a.layout == "tile" and chance(draw, 6):
            b = b.but(dtype=draw(dtypes([dtype for dtype in among if dtype in FLOATS])))
        return a, b

    return Op(name, draw_two, reference, within, **{"options": (*ELEMENTWISE, "dtype"), **rules})
