"""Wrong values are put down to a known fault only if the case is right without that fault's trigger."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ttconform.cases import Case, Judgement, Scope, Severity, Verdict, Where
from ttconform.cases.verdicts import MISPLACED
from ttconform.judge.probe import Probe
from ttconform.mutate import controls, neighbours, ranges
from ttconform.ops.plan import traits
from ttconform.shrink.trials import Trials

TRIES = 8  # controls that the device runs before the experiment is given up


class Fault(NamedTuple):
    case: Case
    judgement: Judgement


class Result(NamedTuple):
    cleared: bool  # if the failed controls are known faults too
    failed: Sequence[Fault] = ()


def is_triggered(probe: Probe, scope: Scope, case: Case, call: int) -> bool:
    return scope.holds(traits(case, call)) and (
        scope.route is None or not probe.operations(case).isdisjoint(scope.route)
    )


def reaches_values(probe: Probe, case: Case) -> bool:
    """The screen shows nothing that would keep its values from being judged."""
    symptom = probe(case, Where.SCREEN).symptom
    return symptom.verdict in (Verdict.PASS, Verdict.UNCHECKED) or symptom.check in MISPLACED


def run(probe: Probe, fault: Fault, scope: Scope, earlier: Sequence[Scope] = ()) -> Result:
    """The first control that can be judged decides. It stays outside the `earlier` triggers too."""
    case, judgement = Case(fault.case.tensors, fault.case.calls[: fault.judgement.call + 1]).tidied(), fault.judgement
    if scope.values is not None and ranges.operand(case, judgement.call):
        rests = (Fault(rest, _judged(probe, rest)) for rest in ranges.rest(case, judgement, scope.values))
        return Result(True, [rest for rest in rests if rest.judgement.verdict.is_fault])

    def outside(others: Iterator[Case], scopes: Sequence[Scope]) -> Iterator[Fault]:
        runnable = (
            other
            for other in neighbours.usable(case, others, probe.facts)
            if not any(is_triggered(probe, one, other, len(other.calls) - 1) for one in scopes)
            and reaches_values(probe, other)
        )
        return (Fault(other, _judged(probe, other)) for other in itertools.islice(runnable, TRIES))

    weak = False
    for control in outside(controls.simpler(case), (*earlier, scope)):
        weak |= control.judgement.weak
        if control.judgement.verdict.is_fault or control.judgement.verdict is Verdict.PASS:
            return Result(True, [control] * control.judgement.verdict.is_fault)
    # The trigger cannot be taken away. A small loss has its ceiling; else the op has to be right somewhere near.
    near = (control.judgement.verdict for control in outside(controls.nearby(case), ()))
    return Result(weak or judgement.symptom.detail == Severity.PRECISION.value or Verdict.PASS in near)


def _judged(probe: Probe, case: Case) -> Judgement:
    """A fault has to recur in a new process."""
    found = Trials(probe, Where.DEVICE)(case)
    return Trials(probe, Where.NEW_PROCESS)(case) if found.verdict.is_fault else found
