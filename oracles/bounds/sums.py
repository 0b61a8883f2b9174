"""The model of sums, and of sums of products."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, Compute
from ttconform.cases.arguments import leaves, map_leaves
from ttconform.oracles.bounds import probes
from ttconform.oracles.bounds.engine import FACE, FIDELITY, Engine
from ttconform.oracles.bounds.errors import ZERO, Axes, Error
from ttconform.oracles.bounds.formats import TINY, ulp
from ttconform.oracles.bounds.inputs import is_centred, is_patterned
from ttconform.oracles.bounds.models import PLAIN, Model, ProbeValues, Problem

Tensor = torch.Tensor


def folded(problem: Problem) -> int:
    """Elements that go into each of the result's."""
    return max(problem.inputs[0].numel() // problem.expected.numel(), 1)


def accumulation(
    terms: Callable[[Problem], int],
    *,
    default: Callable[[Problem], Compute] = lambda _: Compute(),
    passes: Callable[[Problem], int] = lambda _: 1,
    scaled: bool = False,
    weight: Callable[[Problem], float] = lambda _: 1,
    factors: Mapping[int, int | None] | None = None,
) -> Model:
    """A sum of `terms` values or products, in so many `passes` through memory.

    `default` is the compute configuration that ttnn uses when the call names none. A `scaled` sum, such as a
    mean, has weights that are not whole, so it is never exact; none is larger than `weight`. `factors` are the places
    among the inputs of those whose elements, or products, are summed. Name them if no two results share a partial sum,
    each with the axis of the result, if any, along which none shares an element of it.
    """
    model = Sum(terms, default, passes, scaled, weight, factors or {})
    return Model.of(model.error, (*PLAIN, "small", "sparse", "sparse", "wide"), model.probes)


@dataclass(frozen=True)
class Sum:
    terms: Callable[[Problem], int]
    default: Callable[[Problem], Compute]
    passes: Callable[[Problem], int]
    scaled: bool
    weight: Callable[[Problem], float]
    factors: Mapping[int, int | None]

    def error(self, problem: Problem) -> Error:
        numbers = [leaf for leaf in leaves(problem.kwargs) if isinstance(leaf, float)]
        unsigned = replace(problem, kwargs=map_leaves(lambda x: abs(x) if isinstance(x, float) else x, problem.kwargs))
        total, sizes = problem.expected, unsigned.on(torch.abs).abs()
        if all(FORMATS[dtype].range for dtype in problem.dtypes):
            # A partial sum may overflow even where the whole does not.
            return Error.either(torch.zeros_like(sizes).where(sizes < 2**31, math.inf))
        engine, passes, terms = Engine.of(problem, self.default(problem)), self.passes(problem), self.terms(problem)
        worst = sizes * engine.worst_case(problem, terms=terms, passes=passes, products=self._products)
        places, stores = self.factors or range(len(problem.inputs)), max(passes - self.scaled, 1)
        centred = [is_centred(problem.call.inputs[place]) for place in places]
        error, peak = Error.either(worst), (sizes + total.abs()) / 2  # no partial sum is larger
        if all(map(is_patterned, problem.call.inputs)) or (self.factors and any(centred)):
            weight = self.weight(problem) * max([1, *map(abs, numbers)])
            spread = torch.minimum((unsigned.on(torch.square).abs() * weight).sqrt(), sizes)
            steps, operands = _steps(problem, terms), [problem.inputs[place] for place in places]
            error = engine.signed_sum(total, spread, steps, *operands, passes=stores, products=self._products)
            if self.scaled:  # the weight is rounded, and cut, alike for every term
                error += Error.share(total, engine.stored / 2, engine.stored + engine.cut())
            peak = torch.minimum(peak, total.abs() + 3.5 * spread)
        bits = self._block_bits(problem)
        if not self.scaled and all(_small_integers(torch.as_tensor(x)) for x in (*problem.inputs, *numbers)):
            rounded = peak > self._room(problem)
            if not rounded.any() and not (bits and peak.max() >= 2**bits):
                return Error(exact=True)
            error, worst = error.times(rounded.double()), worst * rounded
        if bits:
            error += Error.either(stores * total.abs() * 2.0**-bits) + Error.noise(stores * ulp(peak.max(), bits) / 4)
            worst = worst + passes * ulp(sizes.max(), bits)
        return replace(error + Error.either(ZERO + TINY), most=worst + TINY, alike=self._alike(problem, centred))

    @property
    def _products(self) -> bool:
        return len(self.factors) > 1

    def _alike(self, problem: Problem, centred: list[bool]) -> Axes:
        """A factor that has a mean makes sums alike, unless another factor differs between them."""
        if self.factors and all(centred):
            return ()
        axes = {axis for axis, differs in zip(self.factors.values(), centred, strict=False) if differs} - {None}
        if not axes or any(problem.inputs[place].dim() < 2 for place in self.factors):
            return None
        return tuple(axis for axis in range(-problem.expected.dim(), 0) if axis not in axes)

    def probes(self, problem: Problem) -> list[ProbeValues]:
        room = self._room(problem)
        if bits := self._block_bits(problem):
            room = min(room, 2**bits - 1)
        return probes.of_sums(problem, tuple(self.factors) or (0,), self.terms(problem), 48 if self.scaled else room)

    def _room(self, problem: Problem) -> int:
        """The largest whole number that is never rounded. A later pass of a reduction multiplies earlier sums."""
        if self.passes(problem) == 1 or self._products:
            return 256
        return int(2 ** min(8, *FIDELITY[problem.config(self.default(problem)).fidelity]))

    def _block_bits(self, problem: Problem) -> int:
        """Of the block float, if any, that partial sums may be stored in."""
        dtypes = problem.dtypes if self.passes(problem) > 1 else {problem.dtype}
        return min((FORMATS[dtype].precision for dtype in dtypes if dtype in BLOCK_FLOATS), default=0)


def _steps(problem: Problem, terms: int) -> Tensor:
    """How often the accumulator is added to. Zeros add nothing."""
    steps = ZERO + -(-terms // FACE)
    if all(x.count_nonzero() * FACE > x.numel() for x in problem.inputs):
        return steps
    share = problem.on(lambda x: (x != 0).double()) / problem.on(lambda x: torch.ones_like(x).double())
    return torch.minimum(steps, share.abs().nan_to_num(1.0) * terms)


def _small_integers(values: Tensor) -> bool:
    return bool(((values == values.double().round()) & (values.abs() <= 31)).all())
