"""The probes that follow a case: the same call, on values that leave a wrong result nowhere to hide."""

import itertools
from collections.abc import Iterator
from typing import Any

import torch
from msgspec.structs import replace

from ttconform.cases import FORMATS, Case, Tensor, Values
from ttconform.cases.arguments import map_leaves
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.ops import plan as planning
from ttconform.ops.plan import Planned
from ttconform.oracles import Problem
from ttconform.oracles.bounds.models import ProbeValues


def probes(case: Case, *, weak: bool = False) -> Iterator[Case]:
    """Of its last call alone, so they need no new kernel. If an op has none, a `weak` case is followed by noise."""
    planned = planning.plan(case)[-1]
    inputs = planned.call.inputs
    if not planned.has_elements or not all(x.volume and not FORMATS[x.dtype].range for x in inputs[:1]):
        return
    found = planned.op.within.probes(_outline(planned)) if planned.results and all(x.volume for x in inputs) else []
    if weak and not found:
        patterned = {place: x.values for place, x in enumerate(inputs) if isinstance(x.values, Values)}
        found = [{place: replace(values, pattern="noise", period=1, scale=1) for place, values in patterned.items()}]
    cases = dict.fromkeys(_with(planned, probe) for probe in found)
    yield from (probe for probe in cases if probe != case and planning.is_valid(probe))


def _outline(planned: Planned) -> Problem:
    """The problem of the call's first result, with zeros for all values."""

    def zeros(leaf: Any) -> Any:
        return torch.zeros((), dtype=torch.float64).expand(leaf.shape) if isinstance(leaf, Tensor) else leaf

    call, result = planned.call, planned.results[0]
    kwargs = {key: value for key, value in call.kwargs.items() if key not in OUTPUT_KEYS}
    args, kwargs = map_leaves(zeros, (call.args, kwargs))
    return Problem(call, args, kwargs, planned.op.reference, zeros(result), result.dtype)


def _with(planned: Planned, probe: ProbeValues) -> Case:
    places = itertools.count()

    def revalued(leaf: Any) -> Any:
        return leaf.but(values=probe.get(next(places), leaf.values)) if isinstance(leaf, Tensor) else leaf

    args = map_leaves(revalued, planned.call.args)
    given = planned.call.kwargs.items()
    kwargs = {key: value if key in OUTPUT_KEYS else map_leaves(revalued, value) for key, value in given}
    return Case.of(planned.op.name, *args, **kwargs)
