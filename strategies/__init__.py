"""Hypothesis strategies for ttnn's tensors and arguments. They build valid values, the simplest first."""

from ttconform.strategies.attributes import (
    compute_configs,
    dtypes,
    layouts,
    memories,
    scalars,
    sharded_memories,
    tensors,
    value_patterns,
)
from ttconform.strategies.choices import chance, pick
from ttconform.strategies.geometry import (
    broadcast_pairs,
    broadcast_shapes,
    cuts,
    dims,
    permutations,
    reduced_dims,
    reshape_targets,
    shapes,
    sizes,
)
