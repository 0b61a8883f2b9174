"""The verdict on a call that did not return, or that should not have."""

from ttconform.cases import BoundCall, Check, Judgement, Stop, Symptom, Trouble, Verdict
from ttconform.ops.plan import Planned
from ttconform.promises import exclusions

UPLOAD = "to_device"  # the op that is blamed when a tensor does not reach the device


def stopped(stop: Stop, planned: Planned, bound: BoundCall, doc: str, chip: str) -> Judgement:
    name, verdict, text = planned.op.name, stop.verdict, stop.text
    (stage, tensor), unbound = stop.stage, stop.trouble is Trouble.UNBOUND
    is_lacking = verdict in (Verdict.UNSUPPORTED, Verdict.UNCHECKED)
    if not stop.by_op and (is_lacking or (planned.invalid and stage is Check.CALL and verdict is Verdict.REFUSED)):
        text = text if is_lacking else f"an invalid call, but what raised was not the op: {text}"
        return Judgement(
            Symptom(verdict if is_lacking else Verdict.UNCHECKED, name, Check.UNMADE, stop.condition),
            text,
            unbound=unbound,
        )
    if tensor:
        name, text = UPLOAD, f"the upload of {tensor} fails: {text}"
        special = any(spec.dtype in exclusions.SPECIAL_DTYPES for spec in bound.tensors)
        if verdict is Verdict.REFUSED and (special or any(limit.excludes(bound) for limit in exclusions.GENERAL)):
            verdict = Verdict.UNSUPPORTED
    elif planned.invalid and stage is Check.CALL and verdict is Verdict.REFUSED:
        return Judgement(Symptom(Verdict.PASS, name), f"an invalid call, and ttnn raised: {text}")
    elif planned.invalid and verdict is Verdict.REFUSED:
        return accepted(planned)
    elif verdict is Verdict.REFUSED:
        why = exclusions.exclusion(planned.op, bound, doc, chip)
        if why and (
            stage is Check.CALL or any(result.dtype in exclusions.SPECIAL_DTYPES for result in planned.results)
        ):
            verdict, text = Verdict.UNSUPPORTED, f"{text} (excluded by the documentation: {why})"
        elif stage is not Check.CALL:
            verdict, text = Verdict.WRONG, f"the result cannot be read back: {text}"
    elif planned.invalid and verdict.is_fault:
        stage, text = Check.INVALID_CALL, f"{text} (the call is invalid: it needs {planned.invalid})"
    return Judgement(Symptom(verdict, name, stage, stop.condition), text, unbound=unbound, place=stop.place)


def accepted(planned: Planned) -> Judgement:
    message = f"no error, though the call needs {planned.invalid}" + (f" ({planned.why})" if planned.why else "")
    return Judgement(Symptom(Verdict.ACCEPTED, planned.op.name, Check.INVALID_CALL, planned.invalid), message)
