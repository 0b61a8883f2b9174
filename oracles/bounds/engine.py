"""The arithmetic of the matrix engine: what it cuts off its operands, and how its accumulator rounds."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from ttconform.cases import Compute
from ttconform.oracles.bounds.errors import ZERO, Error
from ttconform.oracles.bounds.formats import ulp, working_precision
from ttconform.oracles.bounds.models import Problem

Tensor = torch.Tensor
# Significant bits of its two operands that the matrix engine multiplies at each fidelity.
FIDELITY = {"LoFi": (5, 7), "HiFi2": (10, 7), "HiFi3": (10, 11), "HiFi4": (10, 11)}
FACE = 16  # products that it adds up at once, before the accumulator is rounded
ULP = 0.75 * 2.0**-7  # of a 16-bit accumulator, as a share of its value, on average
TIES = 1 / 8  # the share of its roundings that are ties, since it keeps three more bits. They go away from zero.
RELOAD = 2.0**-13  # lost for each face, since a float32 partial sum comes back from memory cut to 11 bits
TAILS = 1.5  # an element whose partial sums stray far has more noise than the average


@dataclass(frozen=True)
class Engine:
    config: Compute
    wide: bool  # every tensor of the call is float32
    adding: bool = False  # a step adds a finished tile to the sum, so it has no phases

    @classmethod
    def of(cls, problem: Problem, default: Compute) -> "Engine":
        return cls(problem.config(default), problem.precision == 24)

    @property
    def phases(self) -> int:
        return 1 if self.adding else list(FIDELITY).index(self.config.fidelity) + 1

    @property
    def stored(self) -> float:
        """The share of a value that one pass through memory may cost."""
        return 2.0**-10 if self.config.fp32 and self.wide else 2.0**-7

    def cut(self, *operands: Tensor, fidelity: str = "") -> float:
        """The most that a product falls short by, as a share: of these operands, or of any."""
        held = 24 if self.config.fp32 else 8
        widths = [min(bits, held) for bits in FIDELITY[fidelity or self.config.fidelity]]
        if operands:
            lost = sum(max(_lost(operand, bits) for operand in operands) for bits in widths)
        else:
            lost = sum(2.0 ** (1 - bits) for bits in widths if bits < held)
        return lost + 2.0**-10 * (self.config.fidelity == "HiFi3")  # which leaves out the product of the low parts

    def signed_sum(
        self,
        total: Tensor,
        spread: Tensor,
        steps: Tensor | int,
        *operands: Tensor,
        passes: int = 1,
        products: bool = False,
    ) -> Error:
        """Of terms in no order, whose squares add up to `spread` squared.

        A sum of `products` may spill to memory on its way, and its later passes only add. Those of others multiply.
        """
        steps = ZERO + steps
        cut = self.cut(*operands) + (passes - 1) * self.cut() * (not products)
        aligned = 2.0**-9  # the products of a face are rounded to 11 bits of the largest
        variance = (passes * (self.stored / 4) ** 2 + (cut / 3.5) ** 2 + 2.0**-20) * spread.square()
        partial = total.square() * (1 / 3 + 1 / steps.clamp(min=1)) + spread.square() / 6  # its mean square
        if self.config.fp32:
            slope, outward, drift = products * steps * RELOAD, ZERO, ZERO
            inward, variance = cut + slope, variance + products * steps / 2 * 2.0**-20 / 12 * partial
        else:
            few_bits = bool(operands) and not any(_lost(operand, 4) for operand in operands)
            ties = steps * (1 / 2 if few_bits else TIES) * ULP / 4
            # The later phases round too, until what they add is too small to count.
            slope = outward = torch.maximum(ties * (1 + ties), (self.phases * ties).clamp(max=2.0**-5))
            inward = cut + ((self.phases - 1) * steps * 2.0**-9).clamp(max=self.cut(*operands, fidelity="LoFi"))
            variance = variance + min(self.phases, len(operands) + 1 if operands else 3) * steps * ULP**2 / 12 * partial
            # Where the terms have a mean, all steps are alike, and may all round the same way.
            drift = (total.abs() - 4 * spread).clamp(min=0) * steps * ULP / 4
        # A bias follows the partial sums, which stray from the straight line to the total.
        deviation = TAILS * (variance + (slope * spread).square() / 3).sqrt()
        return (
            Error.share(total, outward + aligned + passes * self.stored / 2, inward + aligned + passes * self.stored)
            + Error.either(drift)
            + Error.noise(deviation)
        )

    def positive_sum(self, terms: Tensor, steps: int, *, varied: bool) -> Error:
        """Along the last axis, as a share of the sum. The terms are taken as the multiplier leaves them."""
        if self.config.fp32:
            return Error.either(ZERO + 2.0**-10)
        length = terms.shape[-1]
        width = -(-length // steps)
        added = F.pad(terms, (0, -length % width)).unflatten(-1, (-1, width)).sum(-1)
        added = (added / added.sum(-1, keepdim=True)).nan_to_num(0.0)
        last_place = added.cumsum(-1) * ULP
        # What the later phases add may be too small to count.
        counted = (added > 2.0**-8 / steps).sum(-1, keepdim=True)
        vanished = (self.phases > 1) * (counted * 2.0**-9).clamp(max=2.0**-6 if varied else 2.0**-4).double()
        if not varied:
            worst = torch.minimum(added, last_place * 2 / 3).sum(-1, keepdim=True)
            return Error(worst, worst + vanished)
        deviation = torch.minimum(added, last_place / 12**0.5).norm(dim=-1, keepdim=True)
        ties = torch.minimum(added, last_place * TIES / 2).sum(-1, keepdim=True)
        # Steps that are small or alike round the same way. How, depends on where the sum passes a power of two.
        total = terms.sum(-1, keepdim=True)
        drifts = torch.stack([_drift(added * scale) for scale in (total, total / length)]).nan_to_num(0.0)
        up, down = ((2 * (side.amax(0) - 2 * deviation)).clamp(min=0) for side in (drifts, -drifts))
        return Error(ties + up, vanished + down) + Error.noise(deviation, (-1,))

    def worst_case(self, problem: Problem, *, terms: int, passes: int = 1, products: bool = False) -> float:
        """The error of a sum of so many products, as a share of the sum of their sizes."""
        given = max(working_precision(tensor.dtype) for tensor in problem.call.inputs)
        operands = sum(2.0 ** (1 - bits) for bits in FIDELITY[self.config.fidelity] if bits < given)
        each_pass = operands + 2.0**-10 * (self.config.fidelity == "HiFi3") + self.stored
        # The accumulator is rounded once for each face and each fidelity phase, and as often again in a spill.
        roundings = (self.phases + 1) * -(-terms // FACE)
        if self.config.fp32:
            return passes * each_pass + 2.0**-10 + roundings * 2.0**-23 + products * terms / FACE * RELOAD
        # Independent roundings add in quadrature, until the sum is so large that its terms start to vanish.
        return passes * each_pass + (math.sqrt(roundings) + roundings**2 / 2**13) * 2.0**-8


def _lost(values: Tensor, bits: int) -> float:
    """The largest share of any of them that lies past so many significant bits."""
    sizes = values.double().abs()
    return float((sizes.fmod(ulp(sizes, bits)) / sizes).nan_to_num(0.0).max()) if sizes.numel() else 0.0


def _drift(added: Tensor) -> Tensor:
    """What rounding each step to the last place of the sum so far adds, as a share of the sum."""
    last_place = ulp(added.cumsum(-1), 8)
    return ((added / last_place).round() * last_place - added).sum(-1, keepdim=True) / added.sum(-1, keepdim=True)
