"""The model of attention: scores, their softmax, and a mean of the values under those weights."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
import torch.nn.functional as F

from ttconform.cases import TILE, Compute
from ttconform.cases.dtypes import tiles
from ttconform.oracles.bounds import probes
from ttconform.oracles.bounds.engine import FACE, Engine
from ttconform.oracles.bounds.errors import DEVIATIONS, ZERO, Error
from ttconform.oracles.bounds.inputs import is_centred, is_patterned, is_varied
from ttconform.oracles.bounds.models import Model, Problem
from ttconform.oracles.bounds.norms import EXPONENTIAL, FLOOR

Tensor = torch.Tensor
DEFAULT = Compute("HiFi2", fp32=False, approximate=True)


class Heads(NamedTuple):
    """How a call lays out its queries, [batch, head, query, width], and which keys they see."""

    queries: Tensor
    mask: Tensor = ZERO  # added to the scores
    restore: Callable[[Tensor], Tensor] = lambda result: result


def attention(heads: Callable[[Problem], Heads]) -> Model:
    """The inputs are queries, keys and values, in that order."""

    def error(problem: Problem) -> Error:
        (q, mask, restore), specs = heads(problem), problem.call.inputs
        k, v = (x.double().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in problem.inputs[1:3])
        engine, scale = Engine(problem.config(DEFAULT), wide=False), _scale(problem)
        scores = q @ k.mT * scale
        weights, seen = torch.softmax(scores + mask, -1), (scores + mask).isfinite()
        result, varied = weights @ v, is_varied(specs[0]) and is_varied(specs[1])
        slip = _slip(problem, engine, q, k, scores, mask).where(seen, 0)
        found = _reweighed(scores + mask, slip, v, shuffled=is_patterned(specs[2]))
        # Scores that are all too small make the weights more even.
        centred = (scores - (weights * scores).sum(-1, keepdim=True)).where(seen, 0)
        found += Error.share((weights * centred) @ v, engine.stored / 2, engine.stored + engine.cut(q, k))
        # The keys come a tile at a time, and each tile's products are added to those before.
        counting = (weights > 2.0**-16 / weights.shape[-1]).double() @ (v != 0).double()
        spread = (weights.square() @ v.square()).sqrt() if is_patterned(specs[2]) else weights @ v.abs()
        found += replace(engine, adding=True).signed_sum(
            result, spread, counting.clamp(max=tiles(k.shape[-2])) + 1, passes=2
        )
        found += _divided(weights, result, engine.cut(), varied=varied) + FLOOR
        found = found.rearranged(lambda part: restore(part.expand_as(result)), (-1,))
        independent = varied and is_centred(specs[2])
        if independent and not is_centred(specs[0]):
            return replace(found, alike=(-3, -2))  # queries with a mean weigh the keys alike, and so err alike
        return found.of_inputs(varied=independent)

    return Model.of(error, probes=lambda p: probes.of_attention(p, p.call.inputs[1].shape[-2], _scale(p)))


def _scale(problem: Problem) -> float:
    given = problem.kwargs.get("scale")
    return float(problem.call.x.shape[-1] ** -0.5 if given is None else given)


def _slip(problem: Problem, engine: Engine, q: Tensor, k: Tensor, scores: Tensor, mask: Tensor) -> Tensor:
    """How far the logarithm of each weight may be off, apart from what all of a query's share."""
    scale, unit = abs(_scale(problem)), q.abs().max()
    logits = scores + mask
    gap = logits.amax(-1, keepdim=True) - logits
    exponential = 3 * (EXPONENTIAL + engine.cut()) + 2 * gap * engine.stored
    signs = math.frexp(float(unit))[0] in (0, 0.5) and bool((q.abs() == unit).all() & (k.abs() == (k != 0)).all())
    if (not unit or (signs and q.shape[-1] <= 256)) and not mask.nan_to_num(0, 0, 0).any():
        return exponential - 3 * EXPONENTIAL * (gap == 0)  # exact scores that tie get the same exponential
    sizes = q.abs() @ k.abs().mT * scale
    if all(map(is_patterned, problem.call.inputs[:2])):
        spread = (q.square() @ k.square().mT).sqrt() * scale
        product = DEVIATIONS * engine.signed_sum(scores, spread, -(-q.shape[-1] // FACE), q, k).deviation
    else:
        product = sizes * engine.worst_case(problem, terms=q.shape[-1])
    return (exponential.square() + (product + (logits.abs() + mask.abs()) * engine.stored).square()).sqrt()


def _reweighed(logits: Tensor, slip: Tensor, v: Tensor, *, shuffled: bool) -> Error:
    """A weight that is off draws the result toward that key's value, or away. `shuffled` values are in no order."""
    weights = torch.softmax(logits, -1)
    result = weights @ v
    # Where scores are far off, a key may also gain what the winners lose.
    slip = (slip.square() + (weights * slip.square()).sum(-1, keepdim=True) * (slip.amax(-1, True) > 1)).sqrt()
    off = (torch.log_softmax(logits, -1) + slip).clamp(max=0).exp() * -torch.expm1(-slip)
    if not shuffled:
        return Error.either((off.sum(-1, keepdim=True) * _distance(off, v, result)).sqrt())
    # A query's few heaviest keys scale its whole row.
    squares = weights.square() / weights.square().sum(-1, keepdim=True)
    together = (slip.clamp(max=DEVIATIONS) * (squares - weights)).norm(dim=-1, keepdim=True)
    apart = _distance(off.square(), v, result).sqrt()
    return Error.noise(apart / DEVIATIONS) + Error.noise(result.abs() * together / DEVIATIONS, (-1,))


def _divided(weights: Tensor, result: Tensor, cut: float, *, varied: bool) -> Error:
    """By the sum of the weights, which is kept for each column of a tile until the end."""
    terms = F.pad(weights / weights.amax(-1, keepdim=True), (0, -weights.shape[-1] % TILE))
    columns = terms.unflatten(-1, (-1, TILE)).mT
    total = Engine(DEFAULT, wide=False, adding=True).positive_sum(columns, columns.shape[-1], varied=varied)
    shares = columns.sum(-1, keepdim=True) / terms.sum(-1)[..., None, None]
    above, below = ((shares * side).sum(-2) for side in (total.above, total.below))
    # The products are cut as well as the sum, and over varied weights by as much.
    outward = 1 / (1 - below.clamp(max=1)) - 1 + cut * (not varied)
    deviation = (shares * (total.deviation + cut / 3.5)).norm(dim=-2) + 2.0**-8
    return Error.share(result, outward, above) + Error.noise(result.abs() * deviation, (-1,))


def _distance(weights: Tensor, v: Tensor, result: Tensor) -> Tensor:
    """The weighted sum of the squares of each value less the result."""
    total = weights @ v.square() - 2 * result * (weights @ v) + result.square() * weights.sum(-1, keepdim=True)
    return total.clamp(min=0)
