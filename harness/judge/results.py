"""From what a device did to a verdict."""

from collections.abc import Mapping
from typing import Any

import torch
from msgspec.structs import replace

from ttconform.cases import BoundCall, Call, Case, Check, Judgement, Sharded, Symptom, Tensor, Verdict
from ttconform.cases.outcome import Outcome, Result, Step
from ttconform.cases.sharding import buffer, kind, shard_counts
from ttconform.cases.verdicts import MISPLACED
from ttconform.judge.stops import UPLOAD, accepted, stopped
from ttconform.judge.values import judge_values
from ttconform.ops import plan as planning
from ttconform.ops.declaration import Op
from ttconform.ops.plan import Planned
from ttconform.oracles import exact
from ttconform.oracles.bounds.compare import compare
from ttconform.oracles.bounds.formats import TINY


def judge(case: Case, outcome: Outcome, docs: Mapping[str, str], chip: str = "") -> Judgement:
    """Each call is judged on the tensors that it really received. The first that is not sound decides."""
    specs, values = dict(case.tensors), dict[str, torch.Tensor]()
    found = Judgement(Symptom(Verdict.PASS, ""))
    for index, planned in enumerate(planning.plan(case)):
        bound = BoundCall.of(call := planned.spelled, specs)
        if index == len(outcome.steps):
            assert outcome.stop
            return replace(stopped(outcome.stop, planned, bound, docs.get(call.op, ""), chip), call=index)
        step = outcome.steps[index]
        values |= {name: as_tensor(array) for name, array in step.stored.items()}
        if planned.op.writes.updates:
            held = [Result(specs[name], step.changed.get(name, _array(values.get(name)))) for name in call.names]
            step = replace(step, results=[*step.results, *held])
        judgement = _answered(call, planned, bound, step, values)
        if judgement.verdict.is_fault:
            return replace(judgement, call=index)
        found = replace(found if found.message else judgement, error=max(found.error, judgement.error))
        values |= {name: as_tensor(array) for name, array in step.changed.items() if array is not None}
        if call.result and step.results:
            specs[call.result] = step.results[0].spec
            if step.results[0].values is not None:
                values[call.result] = as_tensor(step.results[0].values)
    return replace(found, symptom=Symptom(found.verdict, call.op), call=index)


def as_tensor(array: Any) -> torch.Tensor:
    """A device's values as a reference takes them."""
    tensor = torch.from_numpy(array)
    return tensor.double() if tensor.is_floating_point() else tensor


def _array(values: torch.Tensor | None) -> Any:
    return None if values is None else values.numpy()


def _answered(call: Call, planned: Planned, bound: BoundCall, step: Step, values: dict[str, torch.Tensor]) -> Judgement:
    op = planned.op

    def wrong(check: Check, message: str) -> Judgement:
        return Judgement(Symptom(Verdict.WRONG, op.name, check), message)

    for name, array in step.garbled.items():
        text = f"{name} does not read back as it was uploaded: {_difference(array, values[name])}"
        return Judgement(Symptom(Verdict.WRONG, UPLOAD, Check.UPLOAD), text)
    if planned.invalid:
        return accepted(planned)
    if len(step.results) != len(planned.results):
        return wrong(Check.COUNT, f"{len(step.results)} results, torch gives {len(planned.results)}")
    misplaced = None
    for index, (result, predicted) in enumerate(zip(step.results, planned.results, strict=True)):
        for check, got, promised in _attributes(op, bound, index, result.spec, predicted):
            if promised is not None and got != promised:
                whose = "torch gives" if check is Check.SHAPE else "it should be"
                found = wrong(check, f"result {index} has {check} {got}, {whose} {promised}")
                if check not in MISPLACED:
                    return misplaced or found
                misplaced = misplaced or found
        if result.values is not None and result.values.shape != predicted.shape:
            return wrong(
                Check.SHAPE, f"result {index} reads back as {list(result.values.shape)}, not {list(predicted.shape)}"
            )
    if any(result.values is None for result in step.results) or not values.keys() >= set(call.names):
        told = "nothing amiss, but this device computes no values"
        return misplaced or Judgement(Symptom(Verdict.UNCHECKED, op.name), told)

    judgement = judge_values(op, call, bound, step.results, values)
    if judgement.verdict.is_fault:
        return judgement
    if misplaced:
        return misplaced
    written = op.writes.of(call)
    for name, index in written.items():
        held = step.changed.get(name, values[name].numpy())
        if told := _difference(held, torch.from_numpy(step.results[index].values)):
            return wrong(Check.OUTPUT, f"{name} does not hold the result: {told}")
    for name in sorted(step.changed.keys() - written - set(call.names[: op.writes.consumes])):
        if told := _difference(step.changed[name], values[name]):
            return wrong(Check.DAMAGE, f"{name} was changed: {told}")
    return judgement if step.guards_intact else wrong(Check.GUARD, "a tensor beside the result was overwritten")


def _attributes(op: Op, call: BoundCall, index: int, got: Tensor, predicted: Tensor) -> list[tuple[Check, Any, Any]]:
    asked = planning.asked_memory(op, call)
    return [
        (Check.DTYPE, got.dtype, planning.result_dtype(op, call, index)),
        (Check.SHAPE, list(got.shape), list(predicted.shape)),
        (Check.LAYOUT, got.layout, planning.result_layout(op, call, index)),
        (Check.MEMORY, _place(asked if _same_shards(got, asked) else got.memory), asked and _place(asked)),
    ]


def _same_shards(got: Tensor, asked: Any) -> bool:
    """ttnn may name a sharding by another kind that cuts the tensor the same way, as all do on one core."""
    if not (isinstance(got.memory, Sharded) and isinstance(asked, Sharded) and got.memory.buffer == asked.buffer):
        return False
    own, wanted = ([count > 1 for count in shard_counts(spec, got)] for spec in (got.memory, asked))
    return own == wanted or not any(own) or "block" in (got.memory.sharded, asked.sharded)


def _place(memory: Any) -> str:
    return memory if isinstance(memory, str) else f"{kind(memory)}-sharded {buffer(memory)}"


def _difference(array: Any, expected: torch.Tensor) -> str:
    if array is None:
        return "it was freed"
    got = torch.from_numpy(array).double()
    if got.shape != expected.shape:
        return f"its shape is {list(got.shape)}"
    flushed = expected.double().abs().where(got == 0, 0)  # an op that rewrites a tile may zero its subnormals
    told = "it holds {got}, in place of {expected}"
    return compare(got, expected.double(), flushed.where(flushed < TINY, 0), moves=exact.moves, told=told).message
