"""The references of the `moreh_` ops, which restate torch's training ops. Standalone scripts quote them.

Where a formula takes `term`, that is applied to whatever it adds. With `torch.abs` nothing cancels, which gives the
scale of its error.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F

from ttconform.oracles.references.general import axes, counted, matmul, require, total, unchanged
from ttconform.oracles.references.networks import standardised

Tensor = torch.Tensor
Term = Callable[[Tensor], Tensor]
Dims = int | Sequence[int] | None


def shaped(tensor: Tensor | None, shape: Sequence[int], default: float = 0) -> Tensor:
    """These ops document no shapes, so a side argument has a meaning only in its usual one."""
    if tensor is not None and tensor.shape != tuple(shape):
        raise NotImplementedError(f"this argument has the shape {list(shape)}")
    return torch.full(tuple(shape), default, dtype=torch.float64) if tensor is None else tensor.double()


def needed(tensor: Tensor | None, name: str) -> Tensor:
    if tensor is None:
        raise NotImplementedError(f"without {name}, nothing gives the result's shape")
    return tensor


def as_tiles(result: Tensor) -> Tensor:
    """These ops make no tiled tensor of fewer than two dimensions."""
    return torch.atleast_2d(result)  # type: ignore[no-any-return]


def arange(start: int, end: int, step: int, device: object, untilize_out: bool = False) -> Tensor:
    return counted(start, end, step) if untilize_out else as_tiles(counted(start, end, step))


def wanted(gradients: Sequence[Tensor], outputs: Sequence[Tensor | None], flags: Sequence[bool] = ()) -> list[Tensor]:
    """The gradients for which the call brings a tensor."""
    given = [output is not None for output in outputs]
    if not any(given) or list(flags or given) != given:
        raise NotImplementedError("each required output needs a tensor, and no other has one")
    pairs = [(gradient, output) for gradient, output in zip(gradients, outputs, strict=True) if output is not None]
    if any(gradient.numel() == output.numel() and gradient.shape != output.shape for gradient, output in pairs):
        raise NotImplementedError("an output of the right size has the gradient's shape too")
    return [gradient for gradient, _ in pairs]


def norm(x: Tensor, p: float, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return torch.linalg.vector_norm(x.double(), p, axes(x, dim), keepdim)  # type: ignore[no-any-return]


def spread(reduced: Tensor, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    """What belongs to the result of a reduction, at each element of its input."""
    return shaped(reduced, total(x, dim, keepdim).shape).reshape(total(x, dim, True).shape).expand(x.shape)


def sum_backward(grad: Tensor, input: Tensor | None = None, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return spread(grad, needed(input, "input"), dim, keepdim)


def mean_backward(grad: Tensor, input_grad: Tensor | None = None, dim: Dims = None, keepdim: bool = False) -> Tensor:
    shares = spread(grad, needed(input_grad, "input_grad"), dim, keepdim)
    return shares * grad.numel() / max(shares.numel(), 1)


def norm_backward(x: Tensor, y: Tensor, grad: Tensor, p: float, dim: Dims = None, keepdim: bool = False) -> Tensor:
    return x.sign() * (x.abs() / spread(y, x, dim, keepdim)) ** (p - 1) * spread(grad, x, dim, keepdim)


def softmax_backward(y: Tensor, grad: Tensor, dim: int, term: Term = unchanged) -> Tensor:
    product = y * shaped(grad, y.shape)
    return term(product) + term(-y) * term(product).sum(dim, keepdim=True)


def softmin_backward(y: Tensor, grad: Tensor, dim: int, term: Term = unchanged) -> Tensor:
    return softmax_backward(y, -grad, dim, term)


def logsoftmax_backward(y: Tensor, grad: Tensor, dim: int, term: Term = unchanged) -> Tensor:
    return term(shaped(grad, y.shape)) + y.exp() * term(-grad).sum(dim, keepdim=True)


def product(
    a: Tensor, b: Tensor, transpose_input: bool = False, transpose_other: bool = False, bias: Tensor | None = None
) -> Tensor:
    if min(a.dim(), b.dim()) < 2:
        raise NotImplementedError("these ops multiply matrices")
    result = matmul(a, b, transpose_input, transpose_other)
    return result + shaped(bias, (1, result.shape[-1]))


def bmm(a: Tensor, b: Tensor) -> Tensor:
    if a.dim() != 3 or b.dim() != 3:
        raise NotImplementedError("ttnn says nothing of other ranks")
    return torch.bmm(a, b)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return product(x, weight, transpose_other=True, bias=bias)


def factor_gradients(grad: Tensor, a: Tensor, b: Tensor) -> list[Tensor]:
    grad = shaped(grad, product(a, b).shape)
    return [matmul(grad, b.mT).sum_to_size(a.shape), matmul(a.mT, grad).sum_to_size(b.shape)]


def matmul_backward(
    grad: Tensor,
    a: Tensor,
    b: Tensor,
    are_required_outputs: Sequence[bool] = (True, True),
    input_a_grad: Tensor | None = None,
    input_b_grad: Tensor | None = None,
) -> list[Tensor]:
    return wanted(factor_gradients(grad, a, b), (input_a_grad, input_b_grad), are_required_outputs)


def bmm_backward(
    grad: Tensor, a: Tensor, b: Tensor, input_grad: Tensor | None = None, mat2_grad: Tensor | None = None, **flags: Any
) -> list[Tensor]:
    shaped(b, (len(a), *b.shape[-2:]))
    return matmul_backward(grad, a, b, input_a_grad=input_grad, input_b_grad=mat2_grad, **flags)


def linear_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    are_required_outputs: Sequence[bool] = (True, True, True),
    bias: Tensor | None = None,
    input_grad: Tensor | None = None,
    weight_grad: Tensor | None = None,
    bias_grad: Tensor | None = None,
) -> list[Tensor]:
    if weight.dim() != 2 or (bias is None) != (bias_grad is None):
        raise NotImplementedError("the weights are a matrix, and a bias comes with its gradient")
    shaped(bias_grad, (1, len(weight)))  # ttnn also knows a bias of one number
    of_x, of_weight = factor_gradients(grad, x, weight.mT)
    gradients = of_x, of_weight.mT, grad.double().sum_to_size(shaped(bias, (1, len(weight))).shape)
    return wanted(gradients, (input_grad, weight_grad, bias_grad), are_required_outputs)


def row(x: Tensor) -> Tensor:
    return shaped(x, (1, 1, 1, x.numel()))


def dot(a: Tensor, b: Tensor) -> Tensor:
    return matmul(row(a), row(b), transpose_b=True)


def dot_backward(
    grad: Tensor, a: Tensor, b: Tensor, input_grad: Tensor | None = None, other_grad: Tensor | None = None
) -> list[Tensor]:
    grad = shaped(grad, dot(a, b).shape)
    return wanted((grad * b, grad * a), (input_grad, other_grad))


def last_axes(x: Tensor, count: int) -> list[int]:
    require(0 < count <= x.dim(), "dimensions to normalise")
    return list(range(-count, 0))


def layer_norm(
    x: Tensor, count: int, eps: float = 1e-5, gamma: Tensor | None = None, beta: Tensor | None = None
) -> Tensor:
    shape = x.shape[-count:]
    return standardised(x, last_axes(x, count), eps) * shaped(gamma, shape, 1) + shaped(beta, shape)


def by_groups(x: Tensor, groups: int) -> Tensor:
    """[N, C, H, W] as [N, groups, the rest]."""
    if x.dim() != 4:
        raise NotImplementedError("an image is [N, C, H, W]")
    require(groups > 0 and x.shape[1] % groups == 0, "channels that fill the groups")
    return x.double().reshape(len(x), groups, math.prod(x.shape[1:]) // groups)


def by_channel(tensor: Tensor | None, x: Tensor, default: float = 0) -> Tensor:
    return shaped(tensor, (1, 1, 1, x.shape[1]), default).reshape(-1, 1, 1)


def group_norm(
    x: Tensor, groups: int, eps: float = 1e-5, gamma: Tensor | None = None, beta: Tensor | None = None
) -> Tensor:
    return standardised(by_groups(x, groups), [-1], eps).reshape(x.shape) * by_channel(gamma, x, 1) + by_channel(
        beta, x
    )


def norm_gradients(
    grad: Tensor, weighted: Tensor, x: Tensor, mean: Tensor, rstd: Tensor, term: Term
) -> tuple[Tensor, Tensor]:
    """Each row of `x` was normalised. Gives its gradient, and that of a weight on each element."""
    unit = (term(x) + term(-mean)) * term(rstd)
    inward = term(-weighted).mean(-1, keepdim=True) + unit * (term(-weighted) * unit).mean(-1, keepdim=True)
    return (term(rstd) * (term(weighted) + inward)).reshape(grad.shape), term(grad) * unit.reshape(grad.shape)


def layer_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    rstd: Tensor,
    count: int,
    gamma: Tensor | None = None,
    input_grad: Tensor | None = None,
    gamma_grad: Tensor | None = None,
    beta_grad: Tensor | None = None,
    term: Term = unchanged,
) -> list[Tensor]:
    first, shape = last_axes(x, count)[0], x.shape[-count:]
    mean, rstd = (shaped(tensor, x.shape[:first]).unsqueeze(-1) for tensor in (mean, rstd))
    weighted = shaped(grad, x.shape) * shaped(gamma, shape, 1)
    of_x, of_gamma = norm_gradients(grad, weighted.flatten(first), x.flatten(first), mean, rstd, term)
    gradients = of_x, of_gamma.sum_to_size(shape), term(grad).sum_to_size(shape)
    return wanted(gradients, (input_grad, gamma_grad, beta_grad))


def group_norm_backward(
    grad: Tensor,
    x: Tensor,
    mean: Tensor,
    rstd: Tensor,
    groups: int,
    are_required_outputs: Sequence[bool] = (True, False, False),
    gamma: Tensor | None = None,
    input_grad: Tensor | None = None,
    gamma_grad: Tensor | None = None,
    beta_grad: Tensor | None = None,
    term: Term = unchanged,
) -> list[Tensor]:
    rows = by_groups(x, groups)
    mean, rstd = (shaped(tensor, (1, 1, len(x), groups))[0, 0].unsqueeze(-1) for tensor in (mean, rstd))
    weighted = by_groups(shaped(grad, x.shape) * by_channel(gamma, x, 1), groups)
    of_x, of_gamma = norm_gradients(grad, weighted, rows, mean, rstd, term)
    of_channels = (tensor.sum((0, 2, 3)).reshape(1, 1, 1, -1) for tensor in (of_gamma, term(grad)))
    return wanted((of_x, *of_channels), (input_grad, gamma_grad, beta_grad), are_required_outputs)


def class_weights(target: Tensor, x: Tensor, weight: Tensor | None, ignore_index: int) -> Tensor:
    """The factor of each element of `x` in its sample's loss."""
    if x.dim() < 2 or target.shape != x.shape[:1] + x.shape[2:] or not ((target >= 0) & (target < x.shape[1])).all():
        raise NotImplementedError("a target names one class for each sample")
    factors = F.one_hot(target, x.shape[1]) * -shaped(weight, x.shape[1:2], 1) * (target != ignore_index).unsqueeze(-1)
    return factors.movedim(-1, 1)


def nll_loss(
    x: Tensor,
    target: Tensor,
    reduction: str,
    weight_tensor: Tensor | None = None,
    ignore_index: int = -100,
    term: Term = unchanged,
) -> Tensor:
    losses = term(class_weights(target, x, weight_tensor, ignore_index) * x).sum(1)
    return as_tiles(losses.sum() if reduction == "sum" else losses)


def nll_loss_unreduced_backward(
    target: Tensor,
    grad: Tensor,
    input_grad_tensor: Tensor | None = None,
    weight_tensor: Tensor | None = None,
    ignore_index: int = -100,
) -> Tensor:
    factors = class_weights(target, needed(input_grad_tensor, "input_grad_tensor"), weight_tensor, ignore_index)
    return factors * shaped(grad, target.shape).unsqueeze(1)


def nll_loss_backward(
    target: Tensor, grad: Tensor, reduction_mean: bool, divisor_tensor: Tensor | None = None, **given: Any
) -> Tensor:
    if reduction_mean == (divisor_tensor is None):
        raise NotImplementedError("a mean comes with its divisor, and a sum has none")
    share = shaped(grad, (1,)) / shaped(divisor_tensor, (1,), 1)
    return nll_loss_unreduced_backward(target, share.expand(target.shape), **given)


def sgd(
    param: Tensor,
    grad: Tensor,
    momentum_buffer_in: Tensor | None = None,
    *,
    momentum_initialized: bool,
    lr: float = 1e-3,
    momentum: float = 0,
    dampening: float = 0,
    weight_decay: float = 0,
    nesterov: bool = False,
    term: Term = unchanged,
) -> list[Tensor]:
    carries = momentum_buffer_in is not None
    if carries != momentum_initialized or ((carries or nesterov) and not momentum) or (nesterov and dampening):
        raise NotImplementedError("torch's optimiser has no such state")
    step = buffer = term(shaped(grad, param.shape)) + term(weight_decay * param)
    if carries:
        buffer = term(momentum * shaped(momentum_buffer_in, param.shape)) + term((1 - dampening) * step)
    step = step + momentum * buffer if nesterov else buffer
    return [term(param) + term(-lr * step), *[buffer] * bool(momentum)]


def adam(
    param: Tensor,
    grad: Tensor,
    average: Tensor,
    squares: Tensor,
    *,
    lr: float = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    step: int = 0,
    weight_decay: float = 0,
    term: Term = unchanged,
) -> list[Tensor]:
    if step < 1 or max(beta1, beta2) >= 1:
        raise NotImplementedError("torch's optimiser counts its steps from 1, and its betas are below 1")
    grad = shaped(grad, param.shape)
    slope = term(grad) + term(weight_decay * param)
    average = term(beta1 * shaped(average, param.shape)) + (1 - beta1) * slope
    kept = beta2 * shaped(squares, param.shape)
    # A scale that divided by the larger sum of squares would be too small.
    root = ((kept + (1 - beta2) * (grad + weight_decay * param) ** 2) / (1 - beta2**step)).sqrt() + eps
    return [term(param) + term(-lr * average / (1 - beta1**step) / root), average, kept + (1 - beta2) * slope**2]


def adamw(
    param: Tensor,
    grad: Tensor,
    average: Tensor,
    squares: Tensor,
    *,
    lr: float = 1e-3,
    weight_decay: float = 0.01,
    **given: Any,
) -> list[Tensor]:
    stepped, *moments = adam(param, grad, average, squares, lr=lr, **given)
    return [stepped + given.get("term", unchanged)(-lr * weight_decay * param), *moments]


def clip_grad_norm(gradients: Sequence[Tensor], max_norm: float, norm_type: float = 2.0) -> list[Tensor]:
    if min(max_norm, norm_type) <= 0 or len(set(map(id, gradients))) != len(gradients):
        raise NotImplementedError("distinct gradients are clipped to a positive norm")
    whole = norm(torch.cat([gradient.flatten() for gradient in gradients]), norm_type)
    return [as_tiles(whole), *(gradient * (max_norm / (whole + 1e-6)).clamp(max=1) for gradient in gradients)]


def getitem(x: Tensor | None, indices: Sequence[Tensor], dims: Sequence[int]) -> Tensor:
    if not dims or dims[0] < 0 or list(dims) != list(range(dims[0], dims[0] + len(indices))):
        raise NotImplementedError("each of some adjacent dimensions has a tensor of indices")
    places: list[Any] = [slice(None)] * dims[0] + [*(shaped(index, (indices[0].numel(),)).long() for index in indices)]
    return needed(x, "input")[tuple(places)]


def fold(x: Tensor, output: None, output_size: Sequence[int], kernel_size: Sequence[int], **window: Any) -> Tensor:
    return F.fold(x.double(), tuple(output_size), tuple(kernel_size), **window)
