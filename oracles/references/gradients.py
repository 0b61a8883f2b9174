"""The references of the `_bw` ops. Standalone scripts quote them."""

from collections.abc import Callable
from typing import Any

import torch

from ttconform.oracles.references.general import require


def gradient(forward: Callable[..., torch.Tensor]) -> Callable[..., list[torch.Tensor]]:
    """Given the gradient of `forward`'s result and its arguments, the gradient of each tensor among them."""

    def backward(grad: torch.Tensor, *args: Any, **kwargs: Any) -> list[torch.Tensor]:
        given = [arg.double().clone().requires_grad_() if torch.is_tensor(arg) else arg for arg in args]
        result = forward(*given, **kwargs)
        require(result.shape == grad.shape, "a gradient of the result's shape")
        wanted = [arg for arg in given if torch.is_tensor(arg)]
        return list(torch.autograd.grad(result, wanted, grad.double(), materialize_grads=True))

    return backward


def product_gradient(grad: torch.Tensor, x: torch.Tensor, dim: int | None = None) -> list[torch.Tensor]:
    """With no `dim` the product is one number, and so is its gradient, at any rank."""
    if dim is not None:
        return gradient(lambda x: x.prod(dim, True))(grad, x)
    if grad.numel() != 1:
        raise NotImplementedError("the gradient of a whole product has one element")
    return gradient(torch.prod)(grad.reshape(()), x)
