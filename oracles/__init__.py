"""torch references, number formats, error bounds and comparison."""

from ttconform.oracles.models import (
    Model,
    Problem,
    accumulation,
    composite,
    exact,
    normalisation,
    regrouped,
    selected,
    ulps,
)

__all__ = ["Model", "Problem", "accumulation", "composite", "exact", "normalisation", "regrouped", "selected", "ulps"]
