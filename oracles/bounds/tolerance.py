"""What the values of one result are held to, and whether that is enough to tell a wrong result."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, Severity, Statistic, Worst
from ttconform.oracles.bounds.compare import Comparison, acceptable, compare, misses_of
from ttconform.oracles.bounds.errors import ZERO, Error
from ttconform.oracles.bounds.formats import HUGE, TINY, block_step, storing, ulp
from ttconform.oracles.bounds.models import Model, Problem, broadcasts
from ttconform.oracles.bounds.statistics import Excess, Statistics

SPOILINGS = {"zeros": 0.0, "an eighth too much": 1.125}  # what a pass has to be able to rule out, as factors


@dataclass(frozen=True)
class Tolerance:
    problem: Problem
    bound: torch.Tensor  # for each element, storing included
    moves: bool = False
    error: Error | None = None  # of the arithmetic, if the model tells its bias from its noise

    @classmethod
    def of(cls, model: Model, problem: Problem) -> "Tolerance":
        if not problem.expected.numel():
            return cls(problem, problem.expected)
        error = model.error(problem) if model.error else None
        if error and error.exact:
            return cls(problem, torch.zeros_like(problem.expected), model.moves)
        return cls(problem, problem.bound(error.reach if error else model.slack(problem)), model.moves, error)

    @property
    def expected(self) -> torch.Tensor:
        return self.problem.expected

    def compare(self, got: torch.Tensor) -> Comparison:
        found = compare(got, self.expected, self.bound, moves=self.moves)
        return found if found.misses or not (excess := self._excess(got)) else self._described(excess)

    def limits(self, statistic: Statistic) -> tuple[float, float] | None:
        return self._statistics.limits(statistic) if self._statistics else None

    def lets_through(self) -> list[str]:
        """The spoilings of the reference that would pass, though the result's dtype tells them from it."""
        expected, whole = self.expected, bool(FORMATS[self.problem.dtype].range)
        size = expected.abs()
        if bool(((size > 8 * (self.bound + whole)) & (size < HUGE)).any()):
            return []  # as is usual, one element is enough
        passed = []
        for name, factor in SPOILINGS.items():
            spoiled = expected * factor if factor else torch.zeros_like(expected)
            spoiled = spoiled.trunc() if whole else spoiled
            shows = not acceptable(spoiled, expected, self.problem.bound(ZERO + TINY), self.moves).all()
            if shows and acceptable(spoiled, expected, self.bound, self.moves).all() and not self._excess(spoiled):
                passed.append(name)
        return passed

    def worst(self, got: torch.Tensor) -> Worst | None:
        """A sum may cancel to nearly nothing, so its last place is no smaller than that of the result's RMS."""
        expected, dtype = self.expected, self.problem.dtype
        judged = self._judged & got.isfinite() & (expected.abs() >= TINY)
        if self.moves or FORMATS[dtype].range or not judged.any():
            return None
        size = expected.abs().where(judged, 0)
        size = size.clamp(min=float(size.square().mean().sqrt())) if self.error else size
        step = block_step(size, dtype) if dtype in BLOCK_FLOATS else ulp(size, FORMATS[dtype].precision)
        ulps = ((got - expected).abs() / step).where(judged, -1)
        index = tuple(map(int, torch.unravel_index(ulps.argmax(), ulps.shape)))
        inputs = self.problem.inputs
        if self.error or not all(broadcasts(x, expected) for x in inputs):
            inputs = []
        values = torch.tensor([float(x.expand(expected.shape)[index]) for x in inputs], dtype=torch.float64)
        return Worst(float(ulps[index]), dtype, index, tuple(values.tolist()) if values.isfinite().all() else ())

    @cached_property
    def _judged(self) -> torch.Tensor:
        return self.expected.abs() + self.bound < HUGE

    @cached_property
    def _statistics(self) -> Statistics | None:
        if not (error := self.error) or not self.expected.numel():
            return None
        dtype, size = self.problem.dtype, self.expected.abs()
        if dtype in BLOCK_FLOATS and error.alike is not None:
            # It may be cut off, by half a step on average. It grows only by rounding, where ties go away from zero.
            step = block_step(size + error.bias + error.deviation, dtype)
            outward, inward = torch.maximum(step / 16, size * 2.0**-7), torch.minimum(step * 0.6, size)
            rounding = Error.share(self.expected.sign(), outward, inward) + Error.noise(step / 2)
        else:
            # However coarse the step, rounding moves no value by more than itself.
            reach = error.reach.expand_as(size)
            rounding = Error.either(torch.minimum(storing(self.expected, reach, dtype), size + reach + TINY))
        return Statistics(self.expected, replace(error + rounding, alike=error.alike), self._judged)

    def _excess(self, got: torch.Tensor) -> Excess | None:
        return self._statistics.first_excess(got, self.expected) if self._statistics else None

    def _described(self, excess: Excess) -> Comparison:
        statistic, region, value, least, most = excess
        box = tuple(map(slice, statistic.start, statistic.stop))
        inside = torch.zeros_like(self._judged)
        inside[box] = True
        where = ", ".join(f"{side.start}:{side.stop}" for side in box)
        where = f"the {region}" + f" at [{where}]" * (not inside.all())
        what = "the slope against torch's values" if statistic.name == "slope" else f"the {statistic.name} error"
        allowed = f"up to {most:.3g}" if statistic.name == "RMS" else f"{least:.4g} to {most:.4g}"
        centre = float(statistic.name == "slope")
        gross = abs(value - centre) > 4 * abs((most if value > most else least) - centre)
        message = f"in {where}, {what} is {value:.4g} (allowed: {allowed})"
        severity = Severity.GROSS if gross else Severity.PRECISION
        return Comparison(torch.inf, severity, message, misses_of(inside), excess)
