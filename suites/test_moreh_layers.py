"""The `moreh_` products, norms and losses, with their gradients."""

import functools
import math
from typing import Any

from hypothesis.strategies import DrawFn
from typing_extensions import Unpack

from ttconform import Rules, Tensor
from ttconform.cases import Compute
from ttconform.oracles import Problem, composite
from ttconform.oracles.bounds import norms
from ttconform.oracles.bounds.norms import Affine, Rows
from ttconform.oracles.references import training
from ttconform.strategies import broadcast_shapes, chance, pick, sizes, tensors
from ttconform.suites.moreh import DEFAULT, formula, moreh, moreh_backward, normalising, outputs, some, summing, tiled
from ttconform.vocabulary import PLACED

COMPUTED = ("compute_kernel_config",)


def factors(draw: DrawFn, ranks: tuple[int, int] = (2, 6), *, broadcast: bool = True) -> tuple[Tensor, Tensor]:
    a = tiled(draw, ranks=ranks)
    batch = draw(broadcast_shapes(a.shape[:-2])) if broadcast else a.shape[:-2]
    return a, tiled(draw, (*batch, a.shape[-1], draw(sizes(min_size=1))))


def multiplication(draw: DrawFn) -> Any:
    operands = list(factors(draw))
    given = some(draw, {"bias": (1, operands[1].shape[-1])})
    for index, key in enumerate(("transpose_input", "transpose_other")):
        if chance(draw, 3):
            *batch, rows, columns = operands[index].shape
            operands[index], given[key] = operands[index].but(shape=(*batch, columns, rows)), True
    return *operands, given


def layer(draw: DrawFn) -> Any:
    x, width = tiled(draw), draw(sizes(min_size=1))
    return x, tiled(draw, (width, x.shape[-1])), some(draw, {"bias": (1, width)})


def vectors(draw: DrawFn) -> tuple[Tensor, Tensor]:
    x = tiled(draw, (1, 1, 1, draw(sizes(min_size=1))))
    return x, tiled(draw, x.shape)


def longest(problem: Problem) -> int:
    """No sum in a product or its gradient has more terms."""
    return max(max(math.prod(tensor.shape[:-1]), tensor.shape[-1]) for tensor in problem.call.inputs)


def inner_size(problem: Problem) -> int:
    return problem.call.x.shape[-2 if problem.kwargs.get("transpose_input") else -1]


coarse = functools.partial(summing, default=lambda _: Compute("LoFi", fp32=False))  # unlike the other moreh ops
products = coarse(inner_size, passes=lambda _: 2, factors={0: -2, 1: -1})
multiplying = functools.partial(moreh, within=products, options=(*COMPUTED, *PLACED, "output"), family="moreh_matmul")
batched = functools.partial(factors, ranks=(3, 3), broadcast=False)
test_moreh_matmul = multiplying("moreh_matmul", multiplication, training.product, effort=1 / 2)
test_moreh_bmm = multiplying("moreh_bmm", batched, training.bmm, effort=1 / 8)
test_moreh_linear = multiplying("moreh_linear", layer, training.linear, effort=1 / 8)
test_moreh_dot = multiplying(
    "moreh_dot", vectors, training.dot, within=summing(inner_size, factors={0: None, 1: None}), effort=1 / 8, family=""
)


def product_backward(name: str, operands: Any, reference: Any, keys: tuple[str, ...], **rules: Unpack[Rules]) -> Any:
    def arguments(draw: DrawFn) -> Any:
        a, b = operands(draw)
        return tiled(draw, (*a.shape[:-1], b.shape[-1])), a, b, outputs(draw, {keys[0]: a.shape, keys[1]: b.shape})

    return backward_product(name, arguments, reference, outputs=keys, **rules)


def layer_backward(draw: DrawFn) -> Any:
    x, weight, _ = layer(draw)
    given = outputs(draw, {"input_grad": x.shape, "weight_grad": weight.shape, "bias_grad": (1, weight.shape[0])})
    bias = {"bias": tiled(draw, given["bias_grad"].shape)} if "bias_grad" in given else {}
    return tiled(draw, (*x.shape[:-1], weight.shape[0])), x, weight, given | bias


def dot_backward(draw: DrawFn) -> Any:
    a, b = vectors(draw)
    return tiled(draw, (1,) * 4), a, b, outputs(draw, {"input_grad": a.shape, "other_grad": a.shape}, flagged=False)


backward_product = functools.partial(
    moreh_backward,
    within=coarse(longest, passes=lambda p: p.call.x.rank, factors=dict.fromkeys(range(3))),
    options=COMPUTED,
    family="moreh_matmul",
)
test_moreh_matmul_backward = product_backward(
    "moreh_matmul_backward", factors, training.matmul_backward, ("input_a_grad", "input_b_grad")
)
test_moreh_bmm_backward = product_backward(
    "moreh_bmm_backward", batched, training.bmm_backward, ("input_grad", "mat2_grad")
)
test_moreh_linear_backward = backward_product(
    "moreh_linear_backward",
    layer_backward,
    training.linear_backward,
    outputs=("input_grad", "weight_grad", "bias_grad"),
)
test_moreh_dot_backward = moreh_backward(
    "moreh_dot_backward",
    dot_backward,
    training.dot_backward,
    composite(1),
    options=(),
    outputs=("input_grad", "other_grad"),
)


def layers(draw: DrawFn) -> Any:
    x = tiled(draw, ranks=(2, 5))
    count = pick(draw, (1, 1, *range(1, x.rank + 1)))
    return x, count, some(draw, dict.fromkeys(("gamma", "beta"), x.shape[-count:]))


def groups(draw: DrawFn) -> Any:
    x = tiled(draw, ranks=(4, 4))
    count = pick(draw, [count for count in (1, 2, 3, x.shape[1]) if x.shape[1] % count == 0])
    return x, count, some(draw, dict.fromkeys(("gamma", "beta"), (1, 1, 1, x.shape[1])))


def by_layers(problem: Problem) -> tuple[Rows, Affine]:
    (x, count), given = problem.args, problem.kwargs
    return Rows(x, training.last_axes(x, count)), Affine(1e-5, given.get("gamma"), given.get("beta"))


def by_groups(problem: Problem) -> tuple[Rows, Affine]:
    (x, count), given = problem.args, problem.kwargs
    gamma, beta = training.by_channel(given.get("gamma"), x, 1), training.by_channel(given.get("beta"), x)
    return Rows(training.by_groups(x, count), [-1]), Affine(1e-5, gamma, beta)


def layer_size(problem: Problem) -> int:
    return math.prod(problem.call.x.shape[-problem.args[-1] :])


def group_size(problem: Problem) -> int:
    return math.prod(problem.call.x.shape[1:]) // int(problem.args[-1])


test_moreh_layer_norm = moreh("moreh_layer_norm", layers, training.layer_norm, norms.norm(by_layers, DEFAULT))
test_moreh_group_norm = moreh("moreh_group_norm", groups, training.group_norm, norms.norm(by_groups, DEFAULT))
NORM_GRADIENTS = ("input_grad", "gamma_grad", "beta_grad")


def norm_backward(draw: DrawFn, x: Tensor, count: int, rows: Any, weights: Any, *, flagged: bool) -> Any:
    given = outputs(draw, dict(zip(NORM_GRADIENTS, (x.shape, weights, weights), strict=True)), flagged=flagged)
    statistics = tiled(draw, rows), tiled(draw, rows, low=0.125, high=4)
    return tiled(draw, x.shape), x, *statistics, count, given | some(draw, {"gamma": weights})


def layers_backward(draw: DrawFn) -> Any:
    x = tiled(draw, ranks=(2, 5))
    count = pick(draw, (1, *range(1, x.rank)))
    return norm_backward(draw, x, count, x.shape[:-count], x.shape[-count:], flagged=False)


def groups_backward(draw: DrawFn) -> Any:
    x, count, _ = groups(draw)
    return norm_backward(draw, x, count, (1, 1, x.shape[0], count), (1, 1, 1, x.shape[1]), flagged=True)


def norm_terms(problem: Problem, row: int) -> int:
    """The input's gradient sums along a row, and a weight's across all that it weighs."""
    return row if problem.expected.shape == problem.call.x.shape else problem.call.x.volume // problem.expected.numel()


backward_norm = functools.partial(moreh_backward, options=COMPUTED, outputs=NORM_GRADIENTS)
test_moreh_layer_norm_backward = backward_norm(
    "moreh_layer_norm_backward",
    layers_backward,
    training.layer_norm_backward,
    formula(lambda problem: norm_terms(problem, layer_size(problem)), 6, summed=0),
)
test_moreh_group_norm_backward = backward_norm(
    "moreh_group_norm_backward",
    groups_backward,
    training.group_norm_backward,
    formula(lambda problem: norm_terms(problem, group_size(problem)), 6, summed=0),
)


def classes(draw: DrawFn) -> tuple[Tensor, Tensor, dict[str, Any]]:
    """Scores, a class for each sample, and how the classes count."""
    x = tiled(draw, ranks=(2, 4))
    target = draw(tensors(x.shape[:1] + x.shape[2:], dtypes=["int32"], layout="tile", low=0, high=x.shape[1] - 1))
    return x, target, some(draw, {"weight_tensor": x.shape[1:2]}) | ({"ignore_index": 1} if chance(draw, 2) else {})


def loss(draw: DrawFn) -> Any:
    x, target, given = classes(draw)
    return x, target, pick(draw, ("none", "sum")), given


def loss_backward(draw: DrawFn) -> Any:
    x, target, given = classes(draw)
    divisor = {"divisor_tensor": tiled(draw, (1,), low=1)} if chance(draw, 2) else {}
    return target, tiled(draw, (1,)), bool(divisor), {"input_grad_tensor": x} | given | divisor


def unreduced_backward(draw: DrawFn) -> Any:
    x, target, given = classes(draw)
    return target, tiled(draw, target.shape), {"input_grad_tensor": x} | given


test_moreh_nll_loss = moreh(
    "moreh_nll_loss", loss, training.nll_loss, formula(lambda p: p.inputs[1].numel() // p.expected.numel(), 4, summed=0)
)
backward_loss = functools.partial(
    moreh_backward,
    within=normalising(lambda _: 1, passes=3),
    options=COMPUTED,
    dtype=lambda call: call.inputs[1].dtype,
    outputs=["input_grad_tensor"],
)
test_moreh_nll_loss_backward = backward_loss("moreh_nll_loss_backward", loss_backward, training.nll_loss_backward)
test_moreh_nll_loss_unreduced_backward = backward_loss(
    "moreh_nll_loss_unreduced_backward", unreduced_backward, training.nll_loss_unreduced_backward
)
