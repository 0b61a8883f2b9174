"""Element-by-element comparison."""

import math
from typing import NamedTuple

import torch

from ttconform.cases import Misses, Severity, Shape
from ttconform.cases.scope import GROSS
from ttconform.oracles.bounds.formats import HUGE, OVERFLOW
from ttconform.oracles.bounds.statistics import Excess

MOST_INDICES = 2048
AGAINST_TORCH = "it gives {got}, torch gives {expected} (allowed: {bound:.2g} off)"


class Comparison(NamedTuple):
    error: float  # the largest, as a share of its bound
    severity: Severity | None = None  # if any element is wrong
    message: str = ""
    misses: Misses | None = None
    excess: Excess | None = None  # if no single element is wrong, but a statistic is
    element: Shape | None = None  # the one that the message names
    loss: float = 0.0  # the largest error far past its bound, as a share of the expected value


def acceptable(got: torch.Tensor, expected: torch.Tensor, bound: torch.Tensor, moves: bool) -> torch.Tensor:
    """Which elements are right. NaN may turn into an infinity on its way through a compute engine."""
    right = ((got - expected).abs() <= bound) | (got == expected) | bound.isinf()
    right |= expected.isnan() & (~got.isfinite() | (not moves))
    overflows = (expected.abs() + bound > OVERFLOW) & ~(expected.isinf() & moves)
    return right | (overflows & ((got * expected.sign() >= HUGE) | (got.isnan() & (not moves))))


def decides(expected: torch.Tensor, bound: torch.Tensor, moves: bool) -> bool:
    """Whether any result could be wrong. An empty one is decided by its shape."""
    return not expected.numel() or bool((~bound.isinf() & (~expected.isnan() | moves)).any())


def compare(
    got: torch.Tensor, expected: torch.Tensor, bound: torch.Tensor, *, moves: bool, told: str = AGAINST_TORCH
) -> Comparison:
    if not got.numel():
        return Comparison(0.0)
    distance = (got - expected).abs()
    if bool((distance <= bound).all()):
        return Comparison(float(distance.div_(bound).nan_to_num_(0.0).max()))
    wrong = ~acceptable(got, expected, bound, moves)
    share = (distance / bound).nan_to_num(math.inf, math.inf)
    if not wrong.any():
        return Comparison(float(share.where(share <= 1, 0).max()))
    misses = misses_of(wrong)
    far = wrong & ~(distance <= 4 * bound)
    kinds = {
        Severity.NON_FINITE: wrong & ~got.isfinite(),
        Severity.GROSS: wrong & ~(distance <= torch.maximum(expected.abs() * GROSS, 4 * bound).clamp(max=OVERFLOW)),
        Severity.PRECISION: wrong,
    }
    kind, worst = next((kind, mask) for kind, mask in kinds.items() if mask.any())
    first = tuple(worst.nonzero()[0].tolist())
    message = f"{misses.count} of {got.numel()} values differ; at {list(first)} "
    message += told.format(got=_number(got[first]), expected=_number(expected[first]), bound=float(bound[first]))
    loss = float((distance / expected.abs()).nan_to_num(1.0, 1.0).where(far, 0).max())
    return Comparison(math.inf, kind, message, misses, element=first, loss=loss)


def misses_of(wrong: torch.Tensor) -> Misses:
    indices = wrong.flatten().nonzero().flatten()
    return Misses(tuple(wrong.shape), len(indices), tuple(indices[:: -(-len(indices) // MOST_INDICES)].tolist()))


def _number(value: torch.Tensor) -> str:
    """With the digits that tell two float32s apart, or two 32-bit integers."""
    return f"{float(value):.{10 if 1e9 <= abs(value) < 2**32 else 9}g}"
