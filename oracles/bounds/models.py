"""Error models: how far each element of a result may lie from float64 of the inputs as stored.

A model gives the error of the arithmetic, to which that of storing the result is added. docs/judging.md derives them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, BoundCall, Compute, Values
from ttconform.cases.arguments import leaves, map_leaves
from ttconform.oracles.bounds.errors import Error
from ttconform.oracles.bounds.formats import storing, ulp, working_precision

PLAIN = ("ramp", "noise", "small", "positive", "negative")  # the patterns that every model holds for
ProbeValues = dict[int, Values]  # new values for a call's inputs, by their places


@dataclass(frozen=True)
class Problem:
    """One result of one call. Tensors in `args` and `kwargs` are float64 or int64."""

    call: BoundCall
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    reference: Callable[..., torch.Tensor]  # gives this result
    expected: torch.Tensor
    dtype: str

    @property
    def inputs(self) -> list[torch.Tensor]:
        return [leaf for leaf in leaves((self.args, self.kwargs)) if isinstance(leaf, torch.Tensor)]

    @property
    def dtypes(self) -> set[str]:
        return {self.dtype, *(tensor.dtype for tensor in self.call.inputs)}

    @property
    def precision(self) -> int:
        """Of the coarsest format that the call involves."""
        return min(map(working_precision, self.dtypes))

    def config(self, default: Compute) -> Compute:
        return next((value for value in self.call.kwargs.values() if isinstance(value, Compute)), default)

    def on(self, change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """The reference on changed inputs."""
        args, kwargs = map_leaves(lambda x: change(x) if isinstance(x, torch.Tensor) else x, (self.args, self.kwargs))
        return self.reference(*args, **kwargs).double()

    def bound(self, slack: torch.Tensor) -> torch.Tensor:
        """For each element, with the error of storing it added to that of the arithmetic."""
        slack = slack.nan_to_num(math.inf, math.inf).expand_as(self.expected)
        return slack + storing(self.expected, slack, self.dtype)


@dataclass(frozen=True)
class Model:
    slack: Callable[[Problem], torch.Tensor]  # infinite where no answer is defined
    patterns: tuple[str, ...] = PLAIN  # the values for which it holds
    moves: bool = False  # the op only moves values, so NaN and infinities have to arrive
    error: Callable[[Problem], Error] | None = None  # the slack in its parts, for the statistics of a whole result
    probes: Callable[[Problem], list[ProbeValues]] = lambda _: []  # it is given shapes, and zeros for values

    @classmethod
    def of(
        cls,
        error: Callable[[Problem], Error],
        patterns: tuple[str, ...] = PLAIN,
        probes: Callable[[Problem], list[ProbeValues]] = lambda _: [],
    ) -> "Model":
        return cls(lambda problem: error(problem).reach, patterns, error=error, probes=probes)

    @classmethod
    def chosen(cls, choose: Callable[[Problem], "Model"]) -> "Model":
        """For an op whose arithmetic depends on its arguments."""
        return cls.of(lambda p: choose(p).parts(p), probes=lambda p: choose(p).probes(p))

    def parts(self, problem: Problem) -> Error:
        return self.error(problem) if self.error else Error.either(self.slack(problem))

    def inside(self, low: float | None = None, high: float | None = None, *, place: int = 0, **_: object) -> "Model":
        """The same where the input at that place is in its documented range. Elsewhere nothing is promised."""

        def slack(problem: Problem) -> torch.Tensor:
            error = self.slack(problem)
            for x in problem.inputs[place : place + 1]:
                within = (x >= (-math.inf if low is None else low)) & (x <= (math.inf if high is None else high))
                error = error.where(within if broadcasts(x, problem.expected) else within.all(), math.inf)
            return error

        return Model(slack, self.patterns, self.moves)


def nothing(problem: Problem) -> torch.Tensor:
    return torch.zeros((), dtype=torch.float64)


def regrouping(problem: Problem) -> torch.Tensor:
    """A block-float value may share an exponent with any other on its way, or with a fill value."""
    coarse = [FORMATS[dtype].precision for dtype in problem.dtypes if dtype in BLOCK_FLOATS]
    fills = [torch.tensor(leaf) for leaf in problem.args if isinstance(leaf, float)]
    sizes = [tensor.abs().max() for tensor in (*problem.inputs, problem.expected, *fills) if tensor.numel()]
    return ulp(max(sizes).double(), min(coarse)) if coarse and sizes else nothing(problem)


exact = Model(nothing, (*PLAIN, "wide", "extreme", "infinite", "special"), moves=True)
regrouped = Model(regrouping, exact.patterns, moves=True)
selected = Model(nothing, (*PLAIN, "wide", "extreme", "infinite"), moves=True)


def broadcasts(tensor: torch.Tensor, result: torch.Tensor) -> bool:
    sizes = zip(reversed(tensor.shape), reversed(result.shape), strict=False)
    return tensor.dim() <= result.dim() and all(own in (1, full) for own, full in sizes)
