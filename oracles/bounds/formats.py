"""What each number format can hold."""

import math

import torch
import torch.nn.functional as F

from ttconform.cases.dtypes import BLOCK, BLOCK_FLOATS, FORMATS

TINY = 2.0**-126  # the least normal number; the compute engines flush anything smaller to zero
HUGE = 2.0**126  # the hardware promises no infinity on overflow, only a number as large as this
OVERFLOW = 2.0**128 * (1 - 2.0**-8)
EXPONENT = 0x7FF << 52  # its bits in a float64


def ulp(values: torch.Tensor, precision: int) -> torch.Tensor:
    """The spacing of floats with so many significant bits, at each value."""
    sizes = values.double().abs().clamp_(TINY, 2.0**128).nan_to_num_(1.0)
    return sizes.view(torch.int64).bitwise_and_(EXPONENT).view(torch.float64).mul_(2.0 ** (1 - precision))


def block_step(sizes: torch.Tensor, dtype: str) -> torch.Tensor:
    """The spacing at each value of a block-float tensor: that of the largest of the 16 that share its exponent."""
    rows = torch.atleast_1d(sizes.abs().nan_to_num(math.inf, math.inf))
    blocks = F.pad(rows, (0, -rows.shape[-1] % BLOCK)).unflatten(-1, (-1, BLOCK))
    largest = blocks.amax(-1, keepdim=True)
    # Rounding may carry the largest into the next binade, which doubles the step of the whole block.
    step = ulp(largest * (1 + 2.0**-7), FORMATS[dtype].precision).where(largest < OVERFLOW, math.inf)
    return step.expand_as(blocks).flatten(-2)[..., : rows.shape[-1]].reshape(sizes.shape)


def storing(expected: torch.Tensor, slack: torch.Tensor, dtype: str) -> torch.Tensor:
    """The error that storing a result in `dtype` may add, when it is already off by up to `slack`."""
    spec = FORMATS[dtype]
    if spec.range:
        # A result that the dtype cannot hold has no right answer.
        return torch.zeros_like(expected).where((expected >= spec.range[0]) & (expected <= spec.range[1]), math.inf)
    if dtype in BLOCK_FLOATS:
        return block_step(expected.abs() + slack, dtype) + TINY
    # To nearest, under any rule for ties, and perhaps by way of float32. An exact value has to stay exact.
    step = ulp(expected, spec.precision)
    half = step * (0.5 + 2.0 ** (spec.precision - 25) * (spec.precision < 24))
    if not bool((slack > 0).all()):
        half = half.where((slack > 0) | ((expected / step).frac() != 0), 0)
    return half.add_(expected.abs().sub_(slack).ge(TINY).logical_not_(), alpha=TINY)


def working_precision(dtype: str) -> int:
    """Significant bits while it is computed on: block floats are unpacked to bfloat16."""
    return 24 if dtype == "float32" or FORMATS[dtype].range else 8
