"""What a standalone script has to know of a case's ops."""

import math
import re

import torch
from msgspec.structs import replace

from ttconform.cases import BLOCK_FLOATS, FORMATS, Call, Case, CaseFile, Check, Statistic, Tensor, Verdict, Where
from ttconform.cases.values import materialise, widened
from ttconform.judge.probe import Probe
from ttconform.judge.results import as_tensor
from ttconform.judge.values import tolerances
from ttconform.ops import plan as planning
from ttconform.ops.plan import Planned
from ttconform.oracles.bounds.compare import acceptable
from ttconform.oracles.bounds.formats import HUGE
from ttconform.promises.exclusions import exclusion
from ttconform.reports.scripts import script

OF_VALUES = (Check.VALUES, Check.OUTPUT, Check.DAMAGE)  # the checks that need them


def script_of(record: CaseFile, probe: Probe) -> str:
    """The probe runs no kernel here. Raises Unquotable if a reference that the script needs has no source."""
    case, seen, expected = record.case.tidied(), record.seen, []
    by_values = not seen or (seen.verdict is Verdict.WRONG and seen.check in OF_VALUES)
    values = {name: _stored(tensor, probe) for name, tensor in case.tensors.items() if by_values}
    placed = probe.placed(case) if not seen or seen.verdict is Verdict.WRONG else None
    for index, (call, planned) in enumerate(zip(case.calls, planning.plan(case), strict=False)):
        op, bound, results = planned.op, planned.call, planned.results
        if planned.invalid:
            expected.append(script.Expectation(planned.invalid, l1_small=op.promise.l1_small))
            break
        doc, comparison = (
            probe.facts.docs.get(op.name, ""),
            _comparison(call, planned, values, seen.statistic if seen and seen.call == index else None)
            if by_values
            else None,
        )
        promised = [
            {
                "dtype": planning.result_dtype(op, bound, place),
                "layout": planning.result_layout(op, bound, place),
                "memory": planning.asked_memory(op, bound),
            }
            for place in range(len(results))
        ]
        expected.append(
            script.Expectation(
                excluded=exclusion(op, bound, doc, probe.facts.chip) or "",
                results=results,
                placed=placed[index] if placed else (),
                single=len(results) == 1 and _returns_a_tensor(op.name, doc),
                updates=op.writes.updates,
                promised=promised,
                comparison=comparison if not seen or index == seen.call else None,
                l1_small=op.promise.l1_small,
            )
        )
    return script.render(replace(record, case=case), expected)


def _returns_a_tensor(op: str, doc: str) -> bool:
    """If in doubt, a script takes a list too."""
    returns = doc.partition("Returns:")[2].strip().partition("\n")[0]
    return bool(re.match(r"(ttnn|torch)\.Tensor:", returns)) and not op.endswith(("_bw", "split", "chunk"))


def _comparison(
    call: Call, planned: Planned, values: dict[str, torch.Tensor], statistic: Statistic | None
) -> script.Comparison:
    """Adds the call's result to `values`."""
    op, results = planned.op, planned.results
    given = planning.as_given(op, call, planned.call)
    args, kwargs = planning.arguments(given, values)
    answer = op.reference(*args, **kwargs)
    held = tolerances(op, call, planned.call, values, [result.dtype for result in results])
    found = [(tolerance.expected, tolerance.bound) for tolerance in held]
    ordinary = all((tensor.abs() < HUGE).all() for tensor in (*values.values(), *(t for pair in found for t in pair)))
    listed = not isinstance(answer, torch.Tensor)
    if call.result and results:
        dtype = results[0].dtype
        values[call.result] = widened((answer[0] if listed else answer).to(getattr(torch, FORMATS[dtype].torch)), dtype)
    limits = held[statistic.result].limits(statistic) if statistic and 0 <= statistic.result < len(held) else None
    test = None if ordinary else acceptable
    return script.Comparison(
        op.reference,
        given,
        found,
        listed,
        op.writes.of(call),
        op.results.judged_as,
        op.writes.consumes,
        test,
        op.within.moves,
        limits if limits and all(map(math.isfinite, limits)) else None,
    )


def _stored(tensor: Tensor, probe: Probe) -> torch.Tensor:
    """Only ttnn can tell how it rounds to the formats that torch lacks."""
    if tensor.dtype in (*BLOCK_FLOATS, "fp8_e4m3") and tensor.volume and tensor.memory != "torch":
        case = Case.of("to_torch", tensor.but(memory="host"))
        for step in probe.devices.outcome(case, Where.SCREEN, [()]).steps:
            return as_tensor(step.stored["x"])
    return widened(materialise(tensor), tensor.dtype)
