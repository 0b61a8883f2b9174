"""Probes: values on which an op rounds little or not at all, however long its sums are.

Each is built on a comb: a tensor that is zero but for a few teeth in every sum.
"""

import itertools
import math
from collections.abc import Iterable

import torch
from msgspec.structs import replace

from ttconform.cases import FORMATS, TILE, Tensor, Values
from ttconform.cases.dtypes import tiles
from ttconform.oracles.bounds.models import ProbeValues, Problem

MOST_COMBS = 16
MOST_ELEMENTS = 2**24  # in all the probes that one set of combs makes, if those are more than two
MOST_TIED = 256  # keys, which bfloat16 counts exactly
ZEROS = Values(scale=0)
DIGITS = 20  # the mean square of that pattern


def of_sums(problem: Problem, factors: tuple[int, ...], terms: int, room: int) -> list[ProbeValues]:
    """No partial sum passes `room`: a walk of n steps of 1 stays within 8 roots of n."""
    (first, *others), roomy = factors, room > 16
    addends = _digits(problem, set(range(len(problem.call.inputs))) - set(factors))
    signs = {place: Values("signs", 1 + place) for place in (*factors, *addends)} | (addends if roomy else {})
    room -= (7 if roomy else 1) * bool(addends)
    teeth = max(room, (room // 8) ** 2)
    found = [signs | {first: comb} for comb in combs(problem, first, terms, teeth, exact=True, each_term=bool(others))]
    if len(others) == 1 and terms > teeth:
        found += [signs | {others[0]: comb} for comb in combs(problem, others[0], terms, teeth, exact=True)[:2]]
    if teeth := max(room // 7, (room // 8) ** 2 // DIGITS):  # values that differ, so that a swap of two shows
        probe = signs | {first: combs(problem, first, terms, teeth, exact=True)[0]}
        found.append(probe | {factors[-1]: replace(probe[factors[-1]], pattern="digits")})
    return found


def of_norms(problem: Problem, terms: int) -> list[ProbeValues]:
    """Losing one of two teeth makes the other two fifths larger. Then all of a row is alike, so each weight shows."""
    inputs = problem.call.inputs
    residual = problem.call.kwargs.get("residual_input_tensor")
    others = _digits(problem, range(1, len(inputs))) | {p: ZEROS for p, x in enumerate(inputs) if p and x is residual}
    sparse = [replace(comb, scale=2 ** (comb.period.bit_length() // 2)) for comb in combs(problem, 0, terms, 2)]
    return [others | {0: values} for values in (*sparse, *[Values("signs", 3)] * (terms > 2))]


def of_losses(problem: Problem, terms: int) -> list[ProbeValues]:
    """One side is zero, and the other has so few teeth that each is a good share of the sum."""
    return [{place: comb, 1 - place: ZEROS} for place in (0, 1) for comb in combs(problem, place, terms, 8)]


def of_softmaxes(problem: Problem, terms: int, height: float) -> list[ProbeValues]:
    """Two equal winners in a row, at this `height`, and no mask."""
    masks = dict.fromkeys(range(1, len(problem.call.inputs)), ZEROS)
    return [masks | {0: replace(comb, low=1, high=1, scale=height)} for comb in combs(problem, 0, terms, 2)]


def of_attention(problem: Problem, keys: int, scale: float) -> list[ProbeValues]:
    """Each query picks the keys whose signs are most like its own. Then keys tie, and few values count.

    Over many keys the sum of the weights would round, so there only the teeth of a comb tie.
    """
    masks = dict.fromkeys(range(3, len(problem.call.inputs)), ZEROS)
    picking = Values("signs", 1, scale=2.0 ** min(max(math.ceil(math.log2(8 / (abs(scale) or 1))), 0), 20))
    found = [masks | {0: picking, 1: Values("signs", 2), 2: Values("digits", 3)}]
    if keys > MOST_TIED:
        sharp, terms = replace(picking, scale=4 * picking.scale), keys * problem.call.inputs[1].shape[-1]
        few, covering = combs(problem, 1, terms, 12, exact=True)[0], combs(problem, 1, terms, TILE)
        return found + [found[0] | {0: sharp, 1: comb} for comb in (few, *covering)]
    return found + [masks | {0: ZEROS, 2: replace(comb, pattern="digits")} for comb in combs(problem, 2, keys, 1)]


def combs(
    problem: Problem, place: int, terms: int, teeth: int, *, exact: bool = False, each_term: bool = False
) -> list[Values]:
    """With so many `teeth` in each sum of so many `terms`. Together they reach every tile, or `each_term` too.

    Unless the sum has to stay `exact`, it may get more teeth.
    """
    tensor = problem.call.inputs[place]
    tile = _tile_numbers(tensor)
    most = max(2, min(MOST_COMBS, MOST_ELEMENTS // sum(each.volume for each in problem.call.inputs)))
    if not exact:  # where there are few sums, each needs more teeth for all tiles to be reached
        teeth = max(teeth, math.ceil(1.5 * int(tile.max()) * terms / tensor.volume / most))
    if terms <= teeth:
        return [Values("signs")]
    periods = (period for period in itertools.count(-(-terms // teeth)) if math.gcd(period, tensor.volume) == 1)
    period = max(
        itertools.islice(periods, 1 + min(terms // teeth // 8, 24)), key=lambda step: len(tile[::step].unique())
    )
    marks = [tile]
    for axis in [axis for axis in (-1, -2) if each_term and tensor.shape[axis:][:1] == (terms,)][:1]:
        marks.append(torch.arange(tensor.volume) // math.prod(tensor.shape[axis:][1:]) % terms + tile.max() + 1)
    return [
        Values("signs", seed, period=period) for seed in itertools.islice(_covering(torch.stack(marks), period), most)
    ]


def _covering(marks: torch.Tensor, period: int) -> Iterable[int]:
    """Offsets of a comb, each the one that reaches most of the marks that no earlier one has."""
    open_, offsets = torch.ones(int(marks.max()) + 1), torch.arange(marks.shape[1]) % period
    while open_.any():
        yield (best := int(torch.bincount(offsets, open_[marks].sum(0)).argmax()))
        open_[marks[:, best::period]] = 0


def _tile_numbers(tensor: Tensor) -> torch.Tensor:
    *batch, height, width = (1, 1, *tensor.shape)
    numbers = torch.arange(math.prod(batch) * tiles(height) * tiles(width)).reshape(-1, tiles(height), tiles(width))
    return numbers[:, torch.arange(height) // TILE][..., torch.arange(width) // TILE].flatten()


def _digits(problem: Problem, places: Iterable[int]) -> ProbeValues:
    """For those of these inputs that may hold any number."""
    inputs = problem.call.inputs
    return {
        place: Values("digits", 7 + place)
        for place in places
        if isinstance(values := inputs[place].values, Values)
        and values.low is values.high is None
        and not FORMATS[inputs[place].dtype].range
    }
