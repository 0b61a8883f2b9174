"""Error models: how far each element of a result may lie from float64 of the inputs as stored.

A model gives the error of the arithmetic. `bound` adds that of storing the result. docs/judging.md derives them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, Bound, Compute
from ttconform.cases.model import leaves, map_leaves
from ttconform.oracles.formats import TINY, storing, ulp, working_precision

PLAIN = ("ramp", "noise", "small", "positive", "negative")  # the patterns that every model holds for
# Significant bits of its two operands that the matrix engine multiplies at each fidelity.
FIDELITY = {"LoFi": (5, 7), "HiFi2": (10, 7), "HiFi3": (10, 11), "HiFi4": (10, 11)}


@dataclass(frozen=True)
class Problem:
    """One result of one call. Tensors in `args` and `kwargs` are float64 or int64."""

    call: Bound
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


@dataclass(frozen=True)
class Model:
    slack: Callable[[Problem], torch.Tensor]  # infinite where no answer is defined
    patterns: tuple[str, ...] = PLAIN  # the values for which it holds
    moves: bool = False  # the op only moves values, so NaN and infinities have to arrive

    def inside(self, low: float | None = None, high: float | None = None, *, place: int = 0, **_: object) -> "Model":
        """The same where the input at that place is in its documented range. Elsewhere nothing is promised."""

        def slack(problem: Problem) -> torch.Tensor:
            error = self.slack(problem)
            for x in problem.inputs[place : place + 1]:
                within = (x >= (-math.inf if low is None else low)) & (x <= (math.inf if high is None else high))
                error = error.where(within if broadcasts(x, problem.expected) else within.all(), math.inf)
            return error

        return Model(slack, self.patterns, self.moves)

    def bound(self, problem: Problem) -> torch.Tensor:
        slack = self.slack(problem).nan_to_num(math.inf, math.inf).expand_as(problem.expected)
        return slack + storing(problem.expected, slack, problem.dtype)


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


def engine_error(problem: Problem, config: Compute, *, terms: int, passes: int = 1) -> float:
    """The relative error of the matrix engine over a sum of so many products, in so many passes through memory."""
    stored = max(working_precision(tensor.dtype) for tensor in problem.call.inputs)
    operands = sum(2.0 ** (1 - bits) for bits in FIDELITY[config.fidelity] if bits < stored)
    operands += 2.0**-10 * (config.fidelity == "HiFi3")  # the product of the two low parts is left out
    # The accumulator is rounded once for each 16 terms and each fidelity phase, and as often again in a spill.
    phases = list(FIDELITY).index(config.fidelity) + 1
    roundings = (phases + 1) * -(-terms // 16)
    between = 2.0**-10 if config.fp32 and problem.precision == 24 else 2.0**-7
    if config.fp32:
        return passes * (operands + between) + 2.0**-10 + roundings * 2.0**-23
    # Independent roundings add in quadrature, until the sum is so large that its terms start to vanish.
    return passes * (operands + between) + (math.sqrt(roundings) + roundings**2 / 2**13) * 2.0**-8


def accumulation(
    terms: Callable[[Problem], int],
    *,
    default: Callable[[Problem], Compute] = lambda _: Compute(),
    passes: Callable[[Problem], int] = lambda _: 1,
    scaled: bool = False,
) -> Model:
    """A sum of `terms` values or products. The error scales with the same op on absolute values.

    `default` is the compute configuration that ttnn uses when the call names none. A `scaled` sum, such as a
    mean, has weights that are not whole, so it is never exact.
    """

    def slack(problem: Problem) -> torch.Tensor:
        scale = problem.on(torch.abs).abs()
        if all(FORMATS[dtype].range for dtype in problem.dtypes):
            # A partial sum may overflow even where the whole does not.
            return torch.zeros_like(scale).where(scale < 2**31, math.inf)
        count = passes(problem)
        error = scale * engine_error(problem, problem.config(default(problem)), terms=terms(problem), passes=count)
        numbers = [leaf for leaf in leaves(problem.kwargs) if isinstance(leaf, float)]
        if not scaled and all(_small_integers(torch.as_tensor(values)) for values in (*problem.inputs, *numbers)):
            error = error.where(scale > (256 if count == 1 else 32), 0)  # then nothing is ever rounded
        coarse = [FORMATS[dtype].precision for dtype in problem.dtypes if dtype in BLOCK_FLOATS]
        if coarse and scale.numel():
            error = error + count * ulp(scale.max(), min(coarse)) * (count > 1 or problem.dtype in BLOCK_FLOATS)
        return error + TINY

    return Model(slack, (*PLAIN, "small", "sparse", "sparse", "wide"))


def _small_integers(values: torch.Tensor) -> bool:
    return bool(((values == values.double().round()) & (values.abs() <= 31)).all())


def normalisation(
    terms: Callable[[Problem], int],
    *,
    default: Callable[[Problem], Compute],
    passes: int,
    scale: Callable[[Problem], torch.Tensor] = lambda problem: problem.expected.abs(),
    approximate: float = 2.0**-7,
) -> Model:
    """A value divided by a sum over its row, in so many passes, with an error in proportion to `scale`.

    `approximate` is the further relative error of the function that the row goes through, in approximate mode.
    """

    def slack(problem: Problem) -> torch.Tensor:
        config = problem.config(default(problem))
        relative = engine_error(problem, config, terms=terms(problem), passes=passes)
        error = scale(problem) * relative + problem.expected.abs() * approximate * config.approximate
        if problem.dtype in BLOCK_FLOATS and error.numel():
            error = error + ulp(problem.expected.abs().max(), FORMATS[problem.dtype].precision)
        return error + 2.0**-100

    return Model(slack)
