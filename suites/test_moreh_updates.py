"""The `moreh_` optimisers, and its ops that make or move elements."""

import functools
import math
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit
from ttconform.cases import DEVICE, TILE
from ttconform.oracles import Model, Problem, composite, exact, ulps
from ttconform.oracles.bounds.formats import TINY
from ttconform.oracles.references import training
from ttconform.strategies import chance, dtypes, pick, shapes, sizes, tensors
from ttconform.strategies.arguments import indices, window
from ttconform.suites.moreh import HELPERS, POWERS, formula, moreh_backward, root_share, summing, tiled
from ttconform.vocabulary import CONFIGURABLE, PLACED

moreh = moreh_backward
SHARES = (0.5, 0.75, 0.25)  # exact in bfloat16, and so is 1 less each


def descent(draw: DrawFn) -> Any:
    param, style = tiled(draw), pick(draw, ("plain", "first", "damped", "nesterov"))
    given: dict[str, Any] = {"lr": pick(draw, SHARES), "momentum_initialized": style in ("damped", "nesterov")}
    given |= {"momentum_buffer_in": tiled(draw, param.shape)} if given["momentum_initialized"] else {}
    keys = ["momentum"] * (style != "plain") + ["dampening"] * (style == "damped") + ["weight_decay"] * chance(draw, 2)
    given |= {key: pick(draw, SHARES) for key in keys} | ({"nesterov": True} if style == "nesterov" else {})
    return param, tiled(draw, param.shape), given


def adaptive_descent(draw: DrawFn) -> Any:
    param = tiled(draw)
    given = {key: pick(draw, SHARES) for key in ("lr", "beta1", "beta2", *["weight_decay"] * chance(draw, 2))}
    moments = tiled(draw, param.shape), tiled(draw, param.shape, low=1)
    return param, tiled(draw, param.shape), *moments, given | {"step": pick(draw, (1, 2, 7))}


test_moreh_sgd = moreh("moreh_sgd", descent, training.sgd, formula(lambda _: 1, 5), options=["compute_kernel_config"])
adam = functools.partial(moreh, draw=adaptive_descent, within=formula(lambda _: 1, 10), family="moreh_adam")
test_moreh_adam = adam("moreh_adam", reference=training.adam)
test_moreh_adamw = adam("moreh_adamw", reference=training.adamw)


def gradients(draw: DrawFn) -> Any:
    ranks = (2, 6) if chance(draw, 4) else (4, 4)  # it refuses fewer than 4
    grads = [tiled(draw, ranks=ranks) for _ in range(pick(draw, (1, 2, 3)))]
    return grads, pick(draw, (1.0, 64.0)), pick(draw, POWERS)


def clipping_error(problem: Problem) -> torch.Tensor:
    """Every result is in proportion to the norm, which adds up each gradient a tile at a time."""
    whole = training.clip_grad_norm(*problem.args, **problem.kwargs)[0].sum()
    values, order = torch.cat([x.flatten() for x in problem.inputs]), problem.call.get(2, "norm_type", 2)
    depth = max(math.prod(x.plane) for x in problem.call.inputs) / TILE**2 + 4 + len(problem.inputs)
    return problem.expected.abs() * (root_share(problem, values, order, whole, depth) + 2.0**-6) + TINY


test_moreh_clip_grad_norm = moreh(
    "moreh_clip_grad_norm",
    gradients,
    training.clip_grad_norm,
    Model(clipping_error),
    options=["compute_kernel_config"],
    updates=True,
)
test_moreh_abs_pow = moreh(
    "moreh_abs_pow",
    lambda draw: (tiled(draw), pick(draw, (2.0, 3.0, 1.0, 0.5, 2.5))),
    lambda x, p: x.double().abs() ** p,
    composite(8),
    options=(*CONFIGURABLE, "output"),
)


def steps(draw: DrawFn) -> Any:
    start, step = pick(draw, (0, 5, -40)), pick(draw, (1, 1, 3, -2))
    given = {"dtype": f"ttnn.{draw(dtypes(('bfloat16', 'float32', 'int32')))}", "untilize_out": chance(draw, 3)}
    return start, start + step * draw(sizes(min_size=1)), step, DEVICE, given


test_moreh_arange = moreh(
    "moreh_arange",
    steps,
    training.arange,
    ulps(1),
    options=PLACED,
    limits=[Limit("a range leads toward its end", lambda c: (c.args[1] - c.args[0]) * c.args[2] < 0, "torch.arange")],
    dtype="bfloat16",
    layout=lambda call: "row_major" if call.kwargs.get("untilize_out") else "tile",
)


def items(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=2, max_rank=5, min_size=1, large=False), dtypes=("bfloat16", "int32")))
    first, count = pick(draw, range(x.rank - 1)), pick(draw, (1, 2, 4, 33))
    dims = range(first, pick(draw, range(first + 1, x.rank)))
    return x, [indices(draw, (count,), x.shape[dim], "row_major", ("int32",)) for dim in dims], list(dims)


def patches(draw: DrawFn) -> Any:
    given, least = window(draw, (2, 3, 1))
    size = [max(pick(draw, (4, 5, 9, 16)), side) for side in least]
    places = math.prod((side - low) // step + 1 for side, low, step in zip(size, least, given["stride"], strict=True))
    shape = (pick(draw, (1, 2)), pick(draw, (1, 3)) * math.prod(given["kernel_size"]), places)
    return draw(tensors(shape, dtypes=("bfloat16", "float32"), layout="row_major")), None, size, given


def not_in_rows(call: Any) -> bool:
    return any(tensor.layout != "row_major" for tensor in call.inputs)


FORMATS = Limit(
    "bfloat16 or int32", lambda c: c.x.dtype not in ("bfloat16", "int32") or c.inputs[1].dtype != "int32", HELPERS
)
INNERMOST = Limit("the last dimension is not indexed", lambda call: call.x.rank - 1 in call.args[2], HELPERS)
test_moreh_getitem = moreh("moreh_getitem", items, training.getitem, exact, options=PLACED, limits=[FORMATS, INNERMOST])
test_moreh_fold = moreh(
    "moreh_fold",
    patches,
    training.fold,
    summing(lambda _: 32, passes=lambda p: math.prod(p.kwargs["kernel_size"])),
    options=PLACED,
    limits=[Limit("row-major", not_in_rows, HELPERS)],
)
