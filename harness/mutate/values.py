"""Other values and dirty padding on the same structure, which needs no new kernel."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from ttconform.cases import BLOCK_FLOATS, FORMATS, Case, Values
from ttconform.mutate import edits
from ttconform.ops.declaration import Op

Pick = Callable[[Sequence[Any]], Any]


def revalued(case: Case, op: Op, choose: Pick, pattern: str | None = None) -> Case:
    chained = any(call.result for call in case.calls)
    patterns = ("noise", "positive", "small") if chained else op.within.patterns
    pattern, dirty = pattern if pattern in patterns else choose(patterns), choose((False, True, True))
    changed = {}
    for name in edits.inputs(case):
        tensor = case.tensors[name]
        if isinstance(tensor.values, Values):
            own = pattern if choose((True, True, False)) else choose(patterns)
            tensor = tensor.but(values=replace(tensor.values, pattern=own, seed=choose(range(256))))
        padding = choose(_dirt(tensor.dtype)) if dirty and tensor.padded and tensor.memory != "torch" else 0
        changed[name] = edits.retyped(tensor.but(padding=padding), tensor.dtype)
    return case.with_tensors(changed)


def _dirt(dtype: str) -> tuple[float, ...]:
    if span := FORMATS[dtype].range:
        return (min(span[1], 2**24), 1, max(span[0], -(2**24)))
    # In a block float, dirt that is larger than the data would spoil the input itself.
    return (1, -1) if dtype in BLOCK_FLOATS else (math.nan, math.inf, -math.inf, 2.0**100, -4096.0, 1)
