"""The models of ops that divide each row by a sum over it: the norms and the softmaxes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, Compute, Values
from ttconform.oracles.bounds import probes
from ttconform.oracles.bounds.engine import FACE, FIDELITY, Engine
from ttconform.oracles.bounds.errors import ZERO, Error
from ttconform.oracles.bounds.formats import ulp
from ttconform.oracles.bounds.inputs import is_patterned, is_varied
from ttconform.oracles.bounds.models import Model, ProbeValues, Problem

Tensor = torch.Tensor
ROOT = 2.0**-7  # the relative errors of approximate mode
EXPONENTIAL = 0.04
TABLE = 2.0**-4  # how far below the reciprocal, or its root, ttnn's older approximation of it may lie
FLOOR = Error.either(ZERO + 2.0**-100)


@dataclass(frozen=True)
class Rows:
    """`values` has the elements of the result, in their order, and each row lies along `axes`."""

    values: Tensor
    axes: Sequence[int]
    blur: Tensor = ZERO  # the sizes of what was rounded to get each value
    steps: int = 0  # in which a row is added up, if that is not by faces

    @property
    def length(self) -> int:
        return math.prod(self.values.shape[axis] for axis in self.axes)

    @property
    def depth(self) -> int:
        """Only the last two axes lie within a tile. Along the others, one element is added at a time."""
        rank = self.values.dim()
        deep = math.prod(self.values.shape[axis] for axis in self.axes if axis % rank < rank - 2)
        return self.steps or max(-(-self.length // FACE), deep)

    def flat(self, tensor: Tensor) -> Tensor:
        """With each row along the last axis."""
        moved = tensor.double().expand(self.values.shape).movedim(tuple(self.axes), self._last)
        return moved.flatten(self._last[0])

    def placed(self, error: Error, result: Tensor) -> Error:
        """An error of the flat rows, as one of the result."""
        moved = self.values.movedim(tuple(self.axes), self._last)

        def back(tensor: Tensor) -> Tensor:
            whole = tensor.expand(*moved.shape[: self._last[0]], self.length).reshape(moved.shape)
            return whole.movedim(self._last, tuple(self.axes)).reshape(result.shape)

        same = self.values.shape == result.shape
        return error.rearranged(back, tuple(self.axes) if same else None)

    @property
    def _last(self) -> tuple[int, ...]:
        return tuple(range(-len(self.axes), 0))


@dataclass(frozen=True)
class Affine:
    """What a norm adds to a row's mean square, and then does to its result."""

    epsilon: float
    weight: Tensor | None = None
    bias: Tensor | None = None


def norm(
    parts: Callable[[Problem], tuple[Rows, Affine]], default: Compute, *, centred: bool = True, low_root: float = 0
) -> Model:
    """Each row over the root of its mean square. In approximate mode the result may be a share `low_root` too small."""

    def error(problem: Problem) -> Error:
        (rows, affine), engine, source = parts(problem), Engine.of(problem, default), problem.call.x
        x, varied, cut = rows.flat(rows.values), is_varied(source), engine.cut()
        blur = (rows.flat(rows.blur) + x.abs() * (source.dtype == "float32")) * engine.stored
        shift = _mean_error(problem, engine, x, rows.depth) if centred else Error()
        x = x - _mean(x) * centred
        squares = x.square()
        root = torch.rsqrt(_mean(squares) + affine.epsilon)
        z, total = x * root, engine.positive_sum(squares, rows.depth, varied=varied)
        # Squaring and summing both cut their operands. Over varied values a cut takes half its worst, or less.
        short = (total.below + cut * (1 if varied else 2)).clamp(max=1)
        scatter = cut / 2 * (squares / squares.sum(-1, keepdim=True)).nan_to_num(0.0).norm(dim=-1, keepdim=True)
        both = 3 * engine.stored + ROOT * engine.config.approximate
        outward = torch.rsqrt(1 - short) - 1 + both
        inward = 1 - torch.rsqrt(1 + total.above + (shift.reach * root).square())
        inward = inward + both + cut + low_root * engine.config.approximate
        found = Error.share(z, outward, inward) + Error.noise(z.abs() * (total.deviation + scatter) / 2, (-1,))
        found += Error.either(root * (blur + centred * _mean(blur) + z.abs() * _mean(z.abs() * blur)))
        found += Error.either(shift.bias * root) + Error.noise(shift.deviation * root, (-1,))
        found = rows.placed(found, problem.expected)
        weighed = problem.expected - (0 if affine.bias is None else affine.bias)
        if affine.weight is not None:
            found = found.times(affine.weight.double()) + Error.share(weighed, engine.stored, engine.stored + cut)
        if affine.bias is not None:
            found += Error.either((weighed.abs() + affine.bias.abs()) * engine.stored)
        return (found + FLOOR).of_inputs(varied=varied)

    return Model.of(error, probes=lambda problem: probes.of_norms(problem, parts(problem)[0].length))


def _mean(x: Tensor) -> Tensor:
    return x.mean(-1, keepdim=True)


def _mean_error(problem: Problem, engine: Engine, x: Tensor, steps: int) -> Error:
    if not all(map(is_patterned, problem.call.inputs[:1])):
        return Error.either(_mean(x.abs()) * engine.worst_case(problem, terms=FACE * steps, passes=2))
    counted = (x != 0).sum(-1, keepdim=True).clamp(max=steps)
    return engine.signed_sum(_mean(x), x.norm(dim=-1, keepdim=True) / x.shape[-1], counted, passes=2)


def softmax(
    logits: Callable[[Problem], Rows],
    default: Callable[[Problem], Compute],
    *,
    factor: Callable[[Problem], float] = lambda _: 1,
    logarithm: bool = False,
) -> Model:
    """Of rows along one axis, which are the first input times `factor`, and perhaps a mask."""

    def error(problem: Problem) -> Error:
        rows, engine, source = logits(problem), Engine.of(problem, default(problem)), problem.call.x
        x, varied, cut = rows.flat(rows.values), is_varied(source), engine.cut()
        gap = x.amax(-1, keepdim=True) - x
        terms, weights = torch.exp(-gap), torch.softmax(x, -1)
        # An absolute error of a logit is a relative one of its term.
        slip = (gap + rows.flat(rows.blur) + x.abs() * (source.dtype == "float32")) * engine.stored
        if rows.blur is not ZERO:
            given, times = rows.flat(problem.inputs[0]), ZERO + factor(problem)
            slip = slip + (given * times).abs() * engine.cut(given, times)
        off = (slip + cut + 2 * engine.stored + EXPONENTIAL * engine.config.approximate).where(weights > 0, 0)
        lost = (weights * torch.exp(-off)).sum(-1, keepdim=True)
        total = engine.positive_sum(terms, rows.depth, varied=varied)
        # The sum may take the terms as the multiplier's second operand, and the division as its first.
        short = total.below + 2.0 ** (1 - FIDELITY[engine.config.fidelity][1]) / (1 + varied)
        outward = 1 / (1 - short.clamp(max=1)) - 1 + 2 * engine.stored
        inward = total.above + 2 * engine.stored + cut + TABLE * engine.config.approximate
        if logarithm:
            size = slip - lost.log() + (2 * x.abs() + 2 * weights.log().abs()) * engine.stored
            found = Error(size + outward, size + inward) + Error.noise(total.deviation, (-1,))
            return (rows.placed(found, problem.expected) + FLOOR).of_inputs(varied=varied)
        found = Error.share(weights, outward, inward) + Error.noise(weights * total.deviation, (-1,))
        # What one term gains the others lose, since the row is divided by the sum of the terms as they are.
        traded = rows.placed(Error.either(weights * (torch.exp(off) / lost - 1)), problem.expected).above
        found = rows.placed(found, problem.expected) + FLOOR
        return replace(found, traded=traded, axis=rows.axes[0]).of_inputs(varied=varied)

    def probed(problem: Problem) -> list[ProbeValues]:
        return probes.of_softmaxes(problem, logits(problem).length, 16 / (factor(problem) or 1))

    return Model.of(error, probes=probed)


def normalisation(
    terms: Callable[[Problem], int],
    *,
    default: Callable[[Problem], Compute],
    passes: int,
    scale: Callable[[Problem], Tensor] = lambda problem: problem.expected.abs(),
    approximate: float = ROOT,
    summed: int | None = None,
) -> Model:
    """The worst case of any formula over sums of `terms`, in so many passes, with an error in proportion to `scale`.

    `approximate` is the further relative error of the function that the row goes through, in approximate mode.
    `summed` is the place of an input whose zeros add nothing to any sum, which gives the op probes.
    """

    def slack(problem: Problem) -> Tensor:
        engine, count = Engine.of(problem, default(problem)), terms(problem)
        if summed is not None and isinstance(values := problem.call.inputs[summed].values, Values):
            count = min(count, FACE * (count // values.period + 1))  # each tooth of a comb is a step of its own
        relative = engine.worst_case(problem, terms=count, passes=passes)
        error = scale(problem) * relative + problem.expected.abs() * approximate * engine.config.approximate
        if problem.dtype in BLOCK_FLOATS and error.numel():
            error = error + ulp(problem.expected.abs().max(), FORMATS[problem.dtype].precision)
        return error + FLOOR.above

    def probed(problem: Problem) -> list[ProbeValues]:
        return [] if summed is None else [{summed: comb} for comb in probes.combs(problem, summed, terms(problem), 4)]

    return Model(slack, probes=probed)
