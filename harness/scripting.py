"""What a standalone script has to know of a case's ops."""

import torch
from msgspec.structs import replace

from ttconform import plan as planning
from ttconform.cases import FORMATS, CaseFile, Tensor
from ttconform.cases.values import materialise, widened
from ttconform.judge import expectations
from ttconform.reports import script


def script_of(record: CaseFile) -> str:
    """Its bounds are those of the values as written; its expected results come from the values as stored."""
    case, expected = record.case.tidied(), []
    values = {name: widened(materialise(tensor), tensor.dtype) for name, tensor in case.tensors.items()}
    for call, planned in zip(case.calls, planning.plan(case), strict=False):
        op, bound, results = planned.op, planned.call, planned.results
        promised = [
            {
                "dtype": planning.result_dtype(op, bound, index),
                "layout": planning.result_layout(op, bound, index),
                "memory": planning.asked_memory(op, bound),
            }
            for index in range(len(results))
        ]
        found = expectations(op, call, bound, values, [result.dtype for result in results]) if results else []
        if call.result and found:
            values[call.result] = _stored(found[0][0], results[0])
        given = planning.as_given(call)
        expected.append(
            script.Expectation(
                op.reference, given, planned.invalid, results, promised, found, op.judged_as, op.in_place, op.l1_small
            )
        )
    return script.render(replace(record, case=case), expected)


def _stored(values: torch.Tensor, spec: Tensor) -> torch.Tensor:
    return widened(values.to(getattr(torch, FORMATS[spec.dtype].torch)), spec.dtype)
