"""What the declarations of the `moreh_` ops share."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from hypothesis.strategies import DrawFn
from typing_extensions import Unpack

from ttconform import Limit, Op, Rules, Tensor, declare
from ttconform.cases import BoundCall, Compute, Shape
from ttconform.oracles import Model, Problem, accumulation, normalisation
from ttconform.oracles.bounds.engine import Engine
from ttconform.strategies import chance, pick, shapes, tensors
from ttconform.vocabulary import CONFIGURABLE, Reference

HELPERS = "https://github.com/tenstorrent/tt-metal/blob/main/ttnn/cpp/ttnn/operations/moreh/moreh_helper_functions.hpp"
DEFAULT = Compute(fp32=False, approximate=True)
POWERS = (2.0, 2.0, 1.0, 3.0, 2.5)  # the orders of a norm


def unusual(call: BoundCall) -> bool:
    """Their docstrings list no formats, so what their common check takes by default stands for a promise."""
    tiled = all(tensor.layout == "tile" for tensor in call.tensors)
    return not tiled or {tensor.dtype for tensor in call.tensors} - {"int32"} != {"bfloat16"}


USUAL = Limit("tiled bfloat16", unusual, HELPERS)


def moreh(name: str, draw: Callable[[DrawFn], Any], reference: Reference, within: Model, **rules: Unpack[Rules]) -> Op:
    plain = declare(name, draw, reference, within, options=CONFIGURABLE, limits=[USUAL], sharding=False, effort=1 / 4)
    return plain.but(**rules)


moreh_backward = functools.partial(moreh, effort=1 / 8)


def default(_: Problem) -> Compute:
    return DEFAULT


summing = functools.partial(accumulation, default=default)
normalising = functools.partial(normalisation, default=default)


def formula(terms: Callable[[Problem], int], passes: int, summed: int | None = None) -> Model:
    """Of a reference that takes `term`, worked out in so many passes through memory."""
    return normalising(
        terms, passes=passes, summed=summed, scale=lambda p: p.reference(*p.args, **p.kwargs, term=torch.abs)
    )


def root_share(problem: Problem, values: torch.Tensor, order: float, norm: torch.Tensor, depth: float) -> torch.Tensor:
    """The relative error of a norm whose powers are added up in `depth` steps.

    A power is the exponential of a logarithm, whose error is in proportion to that logarithm.
    """
    engine = Engine.of(problem, DEFAULT)
    of_sum = depth * 2.0**-9 * (not engine.config.fp32) + 3 * engine.stored + 2 * engine.cut()
    logarithms = sum(size.log().abs().nan_to_num(0, 0) for size in (norm, values.abs().max()))
    return of_sum / min(abs(order) or 1, 2) + engine.stored * (2 + logarithms) + engine.cut()  # type: ignore[return-value]


def tiled(draw: DrawFn, shape: Shape | None = None, ranks: tuple[int, int] = (2, 6), **domain: Any) -> Tensor:
    sizes = shapes(min_rank=ranks[0], max_rank=ranks[1], min_size=1) if shape is None else shape
    return draw(tensors(sizes, dtypes=["bfloat16"], layout="tile", **domain))


def some(draw: DrawFn, shapes_by_key: Mapping[str, Shape]) -> dict[str, Any]:
    """Optional tensors, each every other time."""
    return {key: tiled(draw, shape) for key, shape in shapes_by_key.items() if chance(draw, 2)}


def outputs(draw: DrawFn, shapes_by_key: Mapping[str, Shape], *, flagged: bool = True) -> dict[str, Any]:
    """Tensors for one or more gradients, and the flags that say which."""
    sure = pick(draw, list(shapes_by_key))
    given: dict[str, Any] = {
        k: tiled(draw, shape) for k, shape in shapes_by_key.items() if k == sure or chance(draw, 2)
    }
    return given | {"are_required_outputs": [key in given for key in shapes_by_key]} if flagged else given
