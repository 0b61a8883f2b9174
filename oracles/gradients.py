"""The references of the `_bw` ops. Standalone scripts quote them."""

from collections.abc import Callable
from typing import Any

import torch

from ttconform.oracles.references import require


def gradient(forward: Callable[..., torch.Tensor]) -> Callable[..., list[torch.Tensor]]:
    """Given the gradient of `forward`'s result and its arguments, the gradient of each tensor among them."""

    def backward(grad: torch.Tensor, *args: Any, **kwargs: Any) -> list[torch.Tensor]:
        given = [arg.double().clone().requires_grad_() if torch.is_tensor(arg) else arg for arg in args]
        result = forward(*given, **kwargs)
        require(result.shape == grad.shape, "a gradient of the result's shape")
        wanted = [arg for arg in given if torch.is_tensor(arg)]
        return list(torch.autograd.grad(result, wanted, grad.double(), materialize_grads=True))

    return backward
