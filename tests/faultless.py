"""What a device with no fault would answer."""

from ttconform.cases import Outcome, Result, Step
from ttconform.cases.values import materialise, widened
from ttconform.judge.values import tolerances
from ttconform.ops import plan as planning


def ideal(case):
    """The outcome that a faultless device would give, and the bound on its first result."""
    planned, call = planning.plan(case)[0], case.calls[0]
    values = {name: widened(materialise(tensor), tensor.dtype) for name, tensor in case.tensors.items()}
    answers = planning.reference_of(
        planned.op, *planning.arguments(planning.as_given(planned.op, call, planned.call), values)
    )
    results = [
        Result(spec, answer.double().numpy().copy()) for spec, answer in zip(planned.results, answers, strict=True)
    ]
    bound = tolerances(planned.op, call, planned.call, values, [spec.dtype for spec in planned.results])[0].bound
    stored = {name: array.numpy() for name, array in values.items()}
    changed = {name: results[index].values for name, index in planned.op.writes.of(call).items()}
    return Outcome(
        [Step(stored, results=results[:1] if planned.op.writes.updates else results, changed=changed)]
    ), bound
