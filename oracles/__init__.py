"""torch references, number formats, error bounds and comparison."""

from ttconform.oracles.bounds.elementwise import composite, stepwise, ulps
from ttconform.oracles.bounds.models import Model, Problem, exact, regrouped, selected
from ttconform.oracles.bounds.norms import normalisation
from ttconform.oracles.bounds.sums import accumulation
