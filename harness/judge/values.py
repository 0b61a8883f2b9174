"""The verdict on the values of a call's results."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from msgspec.structs import replace

from ttconform.cases import BLOCK_FLOATS, FORMATS, BoundCall, Call, Check, Element, Judgement, Result, Symptom, Verdict
from ttconform.ops import plan as planning
from ttconform.ops.declaration import Op
from ttconform.oracles import Problem
from ttconform.oracles.bounds.compare import decides
from ttconform.oracles.bounds.tolerance import Tolerance


def tolerances(
    op: Op, call: Call, bound: BoundCall, values: Mapping[str, torch.Tensor], dtypes: Sequence[str]
) -> list[Tolerance]:
    """For each result, torch's values and how far from them it may lie."""
    (args, kwargs), found = planning.arguments(planning.as_given(op, call, bound), values), []
    for index, (expected, dtype) in enumerate(zip(_answers(op, args, kwargs), dtypes, strict=True)):
        dtype = bound.x.dtype if op.results.judged_as or dtype not in FORMATS else dtype
        expected = expected.trunc() if FORMATS[dtype].range else expected
        problem = Problem(bound, args, kwargs, lambda *a, i=index, **k: _answers(op, a, k)[i], expected, dtype)
        found.append(Tolerance.of(op.within, problem))
    return found


def judge_values(
    op: Op, call: Call, bound: BoundCall, results: Sequence[Result], values: Mapping[str, torch.Tensor]
) -> Judgement:
    got, dtypes = [torch.from_numpy(result.values).double() for result in results], [r.spec.dtype for r in results]
    args, kwargs = planning.arguments(planning.as_given(op, call, bound), values)
    plain = {*dtypes, *(tensor.dtype for tensor in bound.inputs)}.isdisjoint(BLOCK_FLOATS)
    if op.results.judged_as:
        got = op.results.judged_as(got, *args, **kwargs)
    elif op.within.moves and plain and all(map(torch.equal, got, _answers(op, args, kwargs))):
        return Judgement(Symptom(Verdict.PASS, op.name))  # as is usual, so the bounds need not be worked out
    held, error = tolerances(op, call, bound, values, dtypes), 0.0
    worsts = filter(None, (tolerance.worst(result) for result, tolerance in zip(got, held, strict=True)))
    worst = max(worsts, key=lambda found: found.ulps, default=None)
    for index, (result, tolerance) in enumerate(zip(got, held, strict=True)):
        found = tolerance.compare(result)
        if found.misses:
            message = f"result {index}: {found.message}" if len(got) > 1 else found.message
            if op.results.judged_as and op.results.judged_as.__doc__:
                message += f". {op.results.judged_as.__doc__}"
            return Judgement(
                Symptom(Verdict.WRONG, op.name, Check.VALUES, str(found.severity)),
                message,
                misses=replace(found.misses, result=index),
                statistic=replace(found.excess.statistic, result=index) if found.excess else None,
                worst=worst,
                loss=found.loss,
                element=Element(found.element, index) if found.element else None,
            )
        error = max(error, found.error)
    unchecked = Symptom(Verdict.UNCHECKED, op.name)
    if held and not any(decides(tolerance.expected, tolerance.bound, tolerance.moves) for tolerance in held):
        return Judgement(unchecked, "nothing amiss, but no element has a defined answer")
    for index, tolerance in enumerate(held):
        if passed := tolerance.lets_through():
            message = (
                f"nothing amiss, but {' or '.join(passed)} would pass too{f' in result {index}' * (len(held) > 1)}"
            )
            return Judgement(unchecked, message, error=error, worst=worst, weak=True)
    return Judgement(Symptom(Verdict.PASS, op.name), error=error, worst=worst)


def _answers(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    results = planning.reference_of(op, args, kwargs)
    return [
        result.double()
        for result in (op.results.judged_as(results, *args, **kwargs) if op.results.judged_as else results)
    ]
