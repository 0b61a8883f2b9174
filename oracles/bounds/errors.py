"""The error of an op's arithmetic, in parts: what may push every element the same way, and what averages out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch

Tensor = torch.Tensor
Axes = tuple[int, ...] | None  # of the result; None for all of them
ZERO = torch.zeros((), dtype=torch.float64)
DEVIATIONS = 6.5  # that one element may lie off: once in 10**10, were its noise normal


class Noise(NamedTuple):
    deviation: Tensor
    shared: Axes = ()  # along these, elements may all err the same way


@dataclass(frozen=True)
class Error:
    """Each tensor broadcasts to the result."""

    above: Tensor = ZERO  # the most bias in either direction
    below: Tensor = ZERO
    noises: tuple[Noise, ...] = ()
    traded: Tensor = ZERO  # a further bias, which sums to nothing along `axis`
    axis: int = -1
    most: Tensor = ZERO + math.inf  # the worst case, which no element passes whatever the parts add up to
    alike: Axes = None  # along these, the inputs are so alike that all noise may be shared
    exact: bool = False  # nothing is rounded, not even to store the result

    @classmethod
    def either(cls, size: Tensor) -> "Error":
        return cls(size, size)

    @classmethod
    def noise(cls, deviation: Tensor, shared: Axes = ()) -> "Error":
        return cls(noises=(Noise(deviation, shared),))

    @classmethod
    def share(cls, of: Tensor, outward: Tensor | float, inward: Tensor | float) -> "Error":
        """A bias in proportion to a signed value: away from zero, or toward it."""
        return cls(ZERO + outward, ZERO + inward).times(of)

    def __add__(self, other: "Error") -> "Error":
        """At most one of them may have a traded part."""
        axis = self.axis if other.traded is ZERO else other.axis
        traded = other.traded if self.traded is ZERO else self.traded
        return Error(self.above + other.above, self.below + other.below, self.noises + other.noises, traded, axis)

    def times(self, factor: Tensor) -> "Error":
        size, positive = factor.abs(), factor >= 0
        above, below = self.above + self.traded, self.below + self.traded
        noises = tuple(Noise(deviation * size, shared) for deviation, shared in self.noises)
        return Error(above.where(positive, below) * size, below.where(positive, above) * size, noises)

    def rearranged(self, move: Callable[[Tensor], Tensor], shared: Axes) -> "Error":
        """With its elements in other places, where whatever noise they share lies along these axes."""
        noises = tuple(Noise(move(noise.deviation), noise.shared and shared) for noise in self.noises)
        return Error(move(self.above + self.traded), move(self.below + self.traded), noises)

    def of_inputs(self, *, varied: bool) -> "Error":
        return replace(self, alike=() if varied else None)

    @property
    def bias(self) -> Tensor:
        return torch.maximum(self.above, self.below) + self.traded

    @property
    def deviation(self) -> Tensor:
        return sum((noise.deviation.square() for noise in self.noises), ZERO).sqrt()

    @property
    def reach(self) -> Tensor:
        """How far one element may lie off."""
        return torch.minimum(self.bias + DEVIATIONS * self.deviation, self.most)
