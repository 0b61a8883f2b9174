"""From what a device did to a verdict."""

from collections.abc import Mapping
from typing import Any

import torch
from msgspec.structs import replace

from ttconform import plan as planning
from ttconform.cases import (
    FORMATS,
    Bound,
    Call,
    Case,
    Judgement,
    Outcome,
    Result,
    Sharded,
    Step,
    Symptom,
    Tensor,
    Verdict,
)
from ttconform.cases.sharding import buffer, kind, shard_counts
from ttconform.declaration import Op
from ttconform.oracles import Problem, exact
from ttconform.oracles.compare import compare, decides
from ttconform.oracles.formats import TINY
from ttconform.plan import Planned
from ttconform.stops import UPLOAD, accepted, stopped


def judge(case: Case, outcome: Outcome, docs: Mapping[str, str], chip: str = "") -> Judgement:
    """Each call is judged on the tensors that it really received. The first that is not sound decides."""
    specs, values = dict(case.tensors), dict[str, torch.Tensor]()
    error, unchecked = 0.0, ""
    for index, (call, planned) in enumerate(zip(case.calls, planning.plan(case), strict=False)):
        bound = Bound.of(call, specs)
        if index == len(outcome.steps):
            assert outcome.stop
            return replace(stopped(outcome.stop, planned, bound, docs.get(call.op, ""), chip), call=index)
        step = outcome.steps[index]
        values |= {name: as_tensor(array) for name, array in step.stored.items()}
        if planned.op.updates:
            held = [Result(specs[name], step.changed.get(name, _array(values.get(name)))) for name in call.names]
            step = replace(step, results=[*step.results, *held])
        judgement = _answered(call, planned, bound, step, values)
        if judgement.verdict.is_fault:
            return replace(judgement, call=index)
        error, unchecked = max(error, judgement.error), unchecked or judgement.message
        values |= {name: as_tensor(array) for name, array in step.changed.items() if array is not None}
        if call.result and step.results:
            specs[call.result] = step.results[0].spec
            if step.results[0].values is not None:
                values[call.result] = as_tensor(step.results[0].values)
    return Judgement(Symptom(Verdict.UNCHECKED if unchecked else Verdict.PASS, call.op), unchecked, index, error=error)


def as_tensor(array: Any) -> torch.Tensor:
    """A device's values as a reference takes them."""
    tensor = torch.from_numpy(array)
    return tensor.double() if tensor.is_floating_point() else tensor


def _array(values: torch.Tensor | None) -> Any:
    return None if values is None else values.numpy()


def _answered(call: Call, planned: Planned, bound: Bound, step: Step, values: dict[str, torch.Tensor]) -> Judgement:
    op = planned.op

    def wrong(check: str, message: str) -> Judgement:
        return Judgement(Symptom(Verdict.WRONG, op.name, check), message)

    for name, array in step.garbled.items():
        text = f"{name} does not read back as it was uploaded: {_difference(array, values[name])}"
        return Judgement(Symptom(Verdict.WRONG, UPLOAD, "upload"), text)
    if planned.invalid:
        return accepted(planned)
    if len(step.results) != len(planned.results):
        return wrong("count", f"{len(step.results)} results, torch gives {len(planned.results)}")
    for index, (result, predicted) in enumerate(zip(step.results, planned.results, strict=True)):
        for check, got, promised in _attributes(op, bound, index, result.spec, predicted):
            if promised is not None and got != promised:
                whose = "torch gives" if check == "shape" else "it should be"
                return wrong(check, f"result {index} has {check} {got}, {whose} {promised}")
        if result.values is not None and result.values.shape != predicted.shape:
            return wrong(
                "shape", f"result {index} reads back as {list(result.values.shape)}, not {list(predicted.shape)}"
            )
    if any(result.values is None for result in step.results) or not values.keys() >= set(call.names):
        return Judgement(Symptom(Verdict.UNCHECKED, op.name), "nothing amiss, but this device computes no values")

    judgement = _values(op, call, bound, step, values)
    if judgement.verdict.is_fault:
        return judgement
    written = op.written(call)
    for name, index in written.items():
        held = step.changed.get(name, values[name].numpy())
        if told := _difference(held, torch.from_numpy(step.results[index].values)):
            return wrong("output tensor", f"{name} does not hold the result: {told}")
    for name in sorted(step.changed.keys() - written - set(call.names[: op.consumes])):
        if told := _difference(step.changed[name], values[name]):
            return wrong("damage", f"{name} was changed: {told}")
    return judgement if step.guards_intact else wrong("guard", "a tensor beside the result was overwritten")


def _attributes(op: Op, call: Bound, index: int, got: Tensor, predicted: Tensor) -> list[tuple[str, Any, Any]]:
    asked = planning.asked_memory(op, call)
    return [
        ("dtype", got.dtype, planning.result_dtype(op, call, index)),
        ("shape", list(got.shape), list(predicted.shape)),
        ("layout", got.layout, planning.result_layout(op, call, index)),
        ("memory", _place(asked if _same_shards(got, asked) else got.memory), asked and _place(asked)),
    ]


def _same_shards(got: Tensor, asked: Any) -> bool:
    """ttnn may name a sharding by another kind that cuts the tensor the same way, as all do on one core."""
    if not (isinstance(got.memory, Sharded) and isinstance(asked, Sharded) and got.memory.buffer == asked.buffer):
        return False
    own, wanted = ([count > 1 for count in shard_counts(spec, got)] for spec in (got.memory, asked))
    return own == wanted or not any(own) or "block" in (got.memory.sharded, asked.sharded)


def _place(memory: Any) -> str:
    return memory if isinstance(memory, str) else f"{kind(memory)}-sharded {buffer(memory)}"


def expectations(
    op: Op, call: Call, bound: Bound, values: Mapping[str, torch.Tensor], dtypes: list[str]
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """For each result, torch's values and how far from them each element may lie."""
    (args, kwargs), found = planning.arguments(planning.as_given(op, call, bound), values), []
    for index, (expected, dtype) in enumerate(zip(_answers(op, args, kwargs), dtypes, strict=True)):
        dtype = bound.x.dtype if op.judged_as or dtype not in FORMATS else dtype
        expected = expected.trunc() if FORMATS[dtype].range else expected
        problem = Problem(bound, args, kwargs, lambda *a, i=index, **k: _answers(op, a, k)[i], expected, dtype)
        found.append((expected, op.within.bound(problem) if expected.numel() else expected))
    return found


def _answers(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[torch.Tensor]:
    results = planning.reference_of(op, args, kwargs)
    return [result.double() for result in (op.judged_as(results, *args, **kwargs) if op.judged_as else results)]


def _values(op: Op, call: Call, bound: Bound, step: Step, values: Mapping[str, torch.Tensor]) -> Judgement:
    results = [torch.from_numpy(result.values).double() for result in step.results]
    args, kwargs = planning.arguments(planning.as_given(op, call, bound), values)
    if op.judged_as:
        results = op.judged_as(results, *args, **kwargs)
    elif op.within.moves and all(map(torch.equal, results, _answers(op, args, kwargs))):
        return Judgement(Symptom(Verdict.PASS, op.name))  # as is usual, so the bounds need not be worked out
    error = 0.0
    wanted = expectations(op, call, bound, values, [result.spec.dtype for result in step.results])
    for index, (got, (expected, allowed)) in enumerate(zip(results, wanted, strict=True)):
        found = compare(got, expected, allowed, moves=op.within.moves)
        if found.misses:
            message = f"result {index}: {found.message}" if len(results) > 1 else found.message
            if op.judged_as and op.judged_as.__doc__:
                message += f". {op.judged_as.__doc__}"
            symptom = Symptom(Verdict.WRONG, op.name, "values", found.kind)
            return Judgement(symptom, message, misses=replace(found.misses, result=index))
        error = max(error, found.error)
    if wanted and not any(decides(expected, allowed, op.within.moves) for expected, allowed in wanted):
        return Judgement(Symptom(Verdict.UNCHECKED, op.name), "nothing amiss, but no element has a defined answer")
    return Judgement(Symptom(Verdict.PASS, op.name), error=error)


def _difference(array: Any, expected: torch.Tensor) -> str:
    if array is None:
        return "it was freed"
    got = torch.from_numpy(array).double()
    if got.shape != expected.shape:
        return f"its shape is {list(got.shape)}"
    flushed = expected.double().abs().where(got == 0, 0)  # an op that rewrites a tile may zero its subnormals
    message = compare(got, expected.double(), flushed.where(flushed < TINY, 0), moves=exact.moves).message
    return message.partition(" (allowed")[0].replace("it gives", "it holds").replace("torch gives", "in place of")
