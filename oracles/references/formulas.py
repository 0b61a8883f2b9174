"""Element-wise references that torch spells otherwise or lacks. Standalone scripts quote them."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F

from ttconform.oracles.references.general import require

Tensor = torch.Tensor


def of_tensors(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """For a function of torch's that takes no scalar as its second operand."""
    return lambda a, b: function(a, torch.as_tensor(b, dtype=a.dtype))


def gated(gate: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    def product(x: Tensor, dim: int = -1) -> Tensor:
        require(x.dim() > 0 and x.shape[dim] % 2 == 0, "an even size to split")
        half = x.shape[dim] // 2
        return x.narrow(dim, 0, half) * gate(x.narrow(dim, half, half).double())

    return product


def selu(x: Tensor, scale: float = 1.0507, alpha: float = 1.67326) -> Tensor:
    return scale * F.elu(x, alpha)


def xielu(x: Tensor, alpha_p: float = 0.8, alpha_n: float = 0.8) -> Tensor:
    return torch.where(x > 0, alpha_p * x * x, alpha_n * (torch.expm1(x.clamp(max=-1e-6)) - x)) + x / 2


def rdiv(x: Tensor, value: float, rounding_mode: str | None = None) -> Tensor:
    return torch.div(torch.tensor(value, dtype=torch.float64), x, rounding_mode=rounding_mode)


def div_no_nan(a: Tensor, b: Tensor | float) -> Tensor:
    divisor = torch.as_tensor(b, dtype=torch.float64)
    return torch.where(divisor == 0, 0, a / divisor.where(divisor != 0, 1))


def bias_gelu(a: Tensor, b: Tensor | float, approximate: str = "none") -> Tensor:
    return F.gelu(a + b, approximate=approximate)


def rotated(x: Tensor) -> Tensor:
    require(x.dim() > 0 and x.shape[-1] % 2 == 0, "an even last size")
    return torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)


def polyval(x: Tensor, coeffs: Sequence[float]) -> Tensor:
    """The highest power comes first."""
    require(len(coeffs) > 0, "a coefficient")
    result = torch.zeros_like(x)
    for coefficient in coeffs:
        result = result * x + coefficient
    return result


def prelu(x: Tensor, weight: Tensor | float) -> Tensor:
    slopes = torch.atleast_1d(torch.as_tensor(weight, dtype=torch.float64))
    return F.prelu(x.double(), slopes)


def clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    return torch.clamp(x, min, max)


def loss(power: int) -> Callable[..., Tensor]:
    def reduced(reference: Tensor, prediction: Tensor, reduction: str = "NONE") -> Tensor:
        errors = (reference - prediction).double().abs() ** power
        return errors.mean() if reduction.endswith("MEAN") else errors.sum() if reduction.endswith("SUM") else errors

    return reduced


def bcast(a: Tensor, b: Tensor, math_op: str, dim: str) -> Tensor:
    axes = dim.rpartition(".")[2]
    if a.dim() != 4 or b.shape[2:] != (1 if "H" in axes else a.shape[2], 1 if "W" in axes else a.shape[3]):
        raise NotImplementedError("the second tensor is one row or column as long as the first's")
    b = b.expand(a.shape)
    return a + b if math_op.endswith("ADD") else a - b if math_op.endswith("SUB") else a * b


def nextafter(a: Tensor, b: Tensor, stored: str) -> Tensor:
    dtype = torch.float32 if stored == "float32" else torch.bfloat16
    return torch.nextafter(a.to(dtype), torch.where(b > a, torch.inf, torch.where(b < a, -torch.inf, a)).to(dtype))


def link(x: Tensor, kind: str, *given: float) -> Tensor:
    """One op of a chain, by the name of its `UnaryOpType`."""
    functions: dict[str, Callable[..., Tensor]] = {
        "ADD_UNARY_SFPU": torch.add,
        "MUL_UNARY_SFPU": torch.mul,
        "LEAKY_RELU": F.leaky_relu,
        "SILU": F.silu,
        **{name.upper(): getattr(torch, name) for name in ("relu", "neg", "abs", "square", "exp", "tanh")},
    }
    if (name := kind.removeprefix("ttnn.UnaryOpType.")) not in functions:
        raise NotImplementedError(f"a chain may have {', '.join(functions)}")
    return functions[name](x.double(), *given)


def chain(x: Tensor, links: Sequence[Sequence[Any]]) -> Tensor:
    require(len(links) > 0, "an op in the chain")
    for given in links:
        x = link(x, *given)
    return x


def softcap(x: Tensor, beta: float) -> Tensor:
    return beta * torch.tanh(x.double() / beta)


def situ_glu(gate: Tensor, up: Tensor, beta1: float, beta2: float) -> Tensor:
    return softcap(gate, beta1) * torch.sigmoid(gate.double()) * softcap(up, beta2)


def clamped_silu_glu(gate: Tensor, up: Tensor, limit: float) -> Tensor:
    return F.silu(gate.double().clamp(max=limit)) * up.clamp(-limit, limit)
