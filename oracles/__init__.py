"""torch references, number formats, error bounds and comparison."""

from ttconform.oracles.elementwise import composite, ulps
from ttconform.oracles.models import (
    Model,
    Problem,
    accumulation,
    exact,
    normalisation,
    regrouped,
    selected,
)

__all__ = ["Model", "Problem", "accumulation", "composite", "exact", "normalisation", "regrouped", "selected", "ulps"]
