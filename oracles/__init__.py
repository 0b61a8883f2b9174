"""torch references, number formats, error bounds and comparison."""

from ttconform.oracles.elementwise import composite, stepwise, ulps
from ttconform.oracles.models import Model, Problem, exact, regrouped, selected
from ttconform.oracles.norms import normalisation
from ttconform.oracles.sums import accumulation

__all__ = [
    "Model",
    "Problem",
    "accumulation",
    "composite",
    "exact",
    "normalisation",
    "regrouped",
    "selected",
    "stepwise",
    "ulps",
]
