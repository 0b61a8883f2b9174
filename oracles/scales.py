"""The sizes that the errors of sums and norms are in proportion to."""

import math

import torch

from ttconform.oracles import networks, references
from ttconform.oracles.models import Problem


def folded(problem: Problem) -> int:
    """Elements that go into each of the result's."""
    return max(problem.inputs[0].numel() // problem.expected.numel(), 1)


def softmax_dim(problem: Problem) -> int:
    return int(problem.call.get(1, "dim", -1))


def softmax_scale(problem: Problem) -> torch.Tensor:
    """An error in x - max(x) is an absolute one, so the exponential turns it into a relative one that grows with it."""
    x, dim, expected = problem.inputs[0].double(), softmax_dim(problem), problem.expected
    reach = (x.amax(dim, keepdim=True) - x + x.abs() * (problem.call.x.dtype == "float32")) / 4
    return expected * (1 + reach + (reach * expected).sum(dim, keepdim=True))


def centred_scale(x: torch.Tensor, axes: list[int], epsilon: float) -> torch.Tensor:
    """Centring leaves an error in proportion to the values, which counts against their spread, and in it."""
    spread = references.variance(x, axes, True, False) + epsilon
    blur = (references.mean(x * x, axes, True) / spread).sqrt()
    return ((1 + networks.standardised(x, axes, epsilon).abs()) * blur).where(blur < 32, math.inf)
