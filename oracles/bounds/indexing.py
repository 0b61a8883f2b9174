"""Error models of the ops that fill padding, or write where indices say."""

import torch

from ttconform.cases import BLOCK_FLOATS, Values
from ttconform.cases.dtypes import BLOCK, FORMATS
from ttconform.oracles.bounds.formats import ulp
from ttconform.oracles.bounds.models import PLAIN, Model, ProbeValues, Problem, exact, nothing
from ttconform.oracles.bounds.probes import combs


def beside_the_fill(problem: Problem) -> torch.Tensor:
    """In a block float, the values of a ragged last block share their exponent with the fill that was asked for."""
    if problem.dtype not in BLOCK_FLOATS:
        return nothing(problem)
    width = (1, *problem.expected.shape)[-1]
    step = ulp(torch.tensor(problem.args[-1]) * (1 + 2.0**-7), FORMATS[problem.dtype].precision)
    return (step * (torch.arange(width) >= width - width % BLOCK)).reshape(problem.expected.shape[-1:])


def added_up(problem: Problem) -> torch.Tensor:
    """Each addition to an element rounds it once, unless the terms are whole and every sum of them fits."""
    terms = [x for x in problem.inputs if x.is_floating_point()]
    count = problem.on(lambda x: torch.ones_like(x) if x.is_floating_point() else x)
    scale = problem.on(torch.abs)
    fits = (scale <= 2**8) & all(torch.equal(x, x.round()) for x in terms)
    return ((count - 1) * scale * 2.0 ** (1 - problem.precision)).where(~fits, 0)


def few_addends(problem: Problem) -> list[ProbeValues]:
    """Signs, so sparse that they add up exactly even if every index is the same."""
    terms = max(problem.call.inputs[-1].shape, default=1)
    return [{0: Values("digits"), 2: comb} for comb in combs(problem, 2, terms, 128)]


filled = Model(beside_the_fill, exact.patterns, moves=True)
added = Model(added_up, (*PLAIN, "small", "sparse", "sparse"), probes=few_addends)
