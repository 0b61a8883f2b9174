"""The references of the ops on complex tensors, which ttnn keeps as two real ones. Standalone scripts quote them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ttconform.oracles.references.general import require

Tensor = torch.Tensor
Argument = Tensor | Mapping[str, Sequence[Tensor]]


def joined(argument: Argument) -> Tensor:
    if isinstance(argument, torch.Tensor):
        return argument.double()
    real, imaginary = argument["complex"]
    if real.shape != imaginary.shape:
        raise NotImplementedError("the parts of a complex tensor have one shape")
    return torch.complex(real.double(), imaginary.double())


def parts(result: Tensor) -> list[Tensor]:
    return [result.real, result.resolve_conj().imag] if result.is_complex() else [result]


def paired(real: Tensor, imaginary: Tensor) -> list[Tensor]:
    require(real.shape == imaginary.shape, "parts of one shape")
    return [real, imaginary]


def polar(z: Tensor) -> Tensor:
    """The real part is the radius, and the imaginary one the angle."""
    return z.real * torch.exp(1j * z.imag)


def on_parts(function: Callable[[Tensor], Tensor]) -> Callable[[Argument], list[Tensor]]:
    return lambda z: parts(function(joined(z)))


def gradient_on_parts(function: Callable[[Tensor], Tensor]) -> Callable[..., list[Tensor]]:
    def backward(grad: Any, argument: Argument) -> list[Tensor]:
        z = joined(argument).clone().requires_grad_()
        if joined(grad).shape != z.shape:
            raise NotImplementedError("a gradient has the shape of the result")
        return parts(torch.autograd.grad(function(z), z, joined(grad))[0])

    return backward
