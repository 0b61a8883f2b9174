"""The error as a whole: its slope against the reference, its mean and its RMS, in each tile, row and column."""

import math
import operator
from collections.abc import Iterator
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F

from ttconform.cases import TILE, Shape, Statistic
from ttconform.oracles.bounds.errors import Error

Tensor = torch.Tensor
Axes = tuple[int, ...]
CHANCE = 1e-6  # that noise alone takes a statistic past its limit, in any region of one kind


class Excess(NamedTuple):
    """A statistic that is past its limit."""

    statistic: Statistic
    region: str
    value: float
    least: float
    most: float


class Limits(NamedTuple):
    """Of one statistic, in each region of one kind. It is a sum over the region's axes, divided by `unit`."""

    name: Literal["slope", "mean", "RMS"]
    region: str
    axes: Axes
    least: Tensor
    most: Tensor
    unit: Tensor

    def shown(self, sums: Tensor, place: Shape) -> float:
        share = float(sums[place] / self.unit[place])
        return 1 + share if self.name == "slope" else math.sqrt(share) if self.name == "RMS" else share

    def at(self, place: Shape) -> tuple[float, float]:
        return self.shown(self.least, place), self.shown(self.most, place)


class Statistics:
    """Of the `judged` elements of one result, held as [..., tile rows, rows, tile columns, columns]."""

    def __init__(self, expected: Tensor, error: Error, judged: Tensor) -> None:
        self._shape, self._judged, self._error = tuple(expected.shape), judged, error
        self._expected, self._ones = self._tiled(expected), self._tiled(torch.ones_like(expected))
        self._limits = list(self._all_limits())

    def first_excess(self, got: Tensor, expected: Tensor) -> Excess | None:
        error = self._tiled(got - expected)
        terms = {"slope": error * self._expected, "mean": error, "RMS": error.square()}
        for limits in self._limits:
            sums = terms[limits.name].sum(limits.axes, keepdim=True)
            if (past := (sums < limits.least) | (sums > limits.most)).any():
                place = tuple(past.nonzero()[0].tolist())
                statistic = Statistic(limits.name, *self._box(place, limits.axes))
                return Excess(statistic, limits.region, limits.shown(sums, place), *limits.at(place))
        return None

    def limits(self, statistic: Statistic) -> tuple[float, float] | None:
        """None if it is over no region of this result."""
        if len(statistic.start) != len(self._shape) or any(map(operator.ge, statistic.start, self._shape)):
            return None
        *batch, row, column = (0, 0, *statistic.start)[-max(len(self._shape), 2) :]
        corner = (*batch, *divmod(row, TILE), *divmod(column, TILE))
        for limits in self._limits:
            place = tuple(index * (axis not in limits.axes) for axis, index in enumerate(corner, -len(corner)))
            if (limits.name, *self._box(place, limits.axes)) == (statistic.name, statistic.start, statistic.stop):
                return limits.at(place)
        return None

    def _tiled(self, values: Tensor) -> Tensor:
        plane = torch.atleast_2d(values.where(self._judged, 0))
        height, width = (min(size, TILE) for size in plane.shape[-2:])
        padded = F.pad(plane, (0, -plane.shape[-1] % width, 0, -plane.shape[-2] % height))
        return padded.reshape(*plane.shape[:-2], -1, height, padded.shape[-1] // width, width)

    def _axes(self, axes: Axes | None) -> set[int]:
        """Axes of the result, as those of its tiles that are longer than 1."""
        rank = len(self._shape)
        from_end = [axis % max(rank, 1) - max(rank, 1) for axis in (range(-max(rank, 2), 0) if axes is None else axes)]
        own = {part for axis in from_end for part in {-1: (-2, -1), -2: (-4, -3)}.get(axis, (axis - 2,))}
        return {axis for axis in own if self._ones.shape[axis] > 1}

    def _regions(self) -> dict[Axes, str]:
        """By the axes that each sums over. One element is a region only if it is the whole."""
        whole = self._axes(None)
        kinds = {"whole result": whole, "tile": whole & {-3, -1}, "row": whole & {-2, -1}, "column": whole & {-4, -3}}
        found = {tuple(sorted(axes)): name for name, axes in reversed(kinds.items()) if axes}
        return dict(sorted(found.items(), key=lambda item: list(kinds).index(item[1]))) or {(-1,): "whole result"}

    def _all_limits(self) -> Iterator[Limits]:
        error, expected = self._error, self._expected
        above, below, traded = map(self._tiled, (error.above, error.below, error.traded))
        noises = [
            (self._tiled(deviation), self._axes(shared) | self._axes(error.alike)) for deviation, shared in error.noises
        ]
        size, positive = expected.abs(), expected >= 0
        outward, inward = size * (above.where(positive, below) + traded), size * (below.where(positive, above) + traded)
        bias, weighed = (torch.maximum(above, below) + traded).square(), [(size * d, shared) for d, shared in noises]
        for axes, region in self._regions().items():

            def total(values: Tensor, axes: Axes = axes) -> Tensor:
                return values.sum(axes, keepdim=True)

            count = total(self._ones)
            deviations = math.sqrt(2 * math.log(count.numel() / CHANCE))
            reach = deviations * _deviation(weighed, axes)
            yield Limits("slope", region, axes, -total(inward) - reach, total(outward) + reach, total(size.square()))
            reach = deviations * _deviation(noises, axes) + total(traded) * (not self._axes((error.axis,)) <= set(axes))
            yield Limits("mean", region, axes, -total(below) - reach, total(above) + reach, count)
            # The length of a normal vector passes its mean by no more than so many of its largest deviation.
            groups = [_summed(deviation.square(), shared & set(axes)) for deviation, shared in noises]
            usual = sum((total(group) for group in groups), 0 * count).sqrt()
            largest = sum((group.amax(axes, keepdim=True) for group in groups), 0 * count).sqrt()
            most = (total(bias).sqrt() + usual + deviations * largest).square()
            yield Limits("RMS", region, axes, 0 * count, most, count)

    def _box(self, place: tuple[int, ...], axes: Axes) -> tuple[Shape, Shape]:
        sizes = self._ones.shape
        last = tuple(sizes[axis] - 1 if axis in axes else place[axis] for axis in range(-len(sizes), 0))
        start, end = ((*at[:-4], at[-4] * TILE + at[-3], at[-2] * TILE + at[-1]) for at in (place, last))
        kept = slice(len(start) - len(self._shape), None)
        return start[kept], tuple(min(index + 1, size) for index, size in zip(end[kept], self._shape, strict=True))


def _summed(values: Tensor, axes: set[int]) -> Tensor:
    return values.sum(sorted(axes), keepdim=True) if axes else values


def _deviation(noises: list[tuple[Tensor, set[int]]], axes: Axes) -> Tensor:
    """Of the sum over these axes. Shared noise adds up, and the rest adds in quadrature."""
    variances = (_summed(each, shared & set(axes)).square().sum(axes, keepdim=True) for each, shared in noises)
    return sum(variances, torch.zeros(())).sqrt()
