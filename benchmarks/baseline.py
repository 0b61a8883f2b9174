"""Plain Hypothesis: the same strategies, oracles and crash recovery under `@given`.

Every case goes straight to the device, and Hypothesis shrinks. Once a fault is shrunk and confirmed, its symptom
is passed over and the test starts again, so the baseline too goes on past a finding.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

import hypothesis
from watch import Watch

from ttconform.cases import Case, Judgement, Symptom, Where
from ttconform.judge.devices import Results
from ttconform.judge.probe import Probe
from ttconform.ops.declaration import Op
from ttconform.ops.plan import plan
from ttconform.search.coverage import stored
from ttconform.search.loop import MOST_STORED
from ttconform.search.strategy import cases_of

SETTINGS = hypothesis.settings(
    max_examples=10**9,
    deadline=None,
    database=None,
    phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
    report_multiple_bugs=False,
    suppress_health_check=list(hypothesis.HealthCheck),
)


class Expired(BaseException):
    """Hypothesis would take an ordinary exception for a failure."""


@dataclass
class Shrunk:
    first: Case
    last: Case
    judgement: Judgement
    started: float
    seconds: float = 0


def _placed(case: Case, probe: Probe) -> Results:
    return [step.results for step in plan(case)] if probe.is_dry else probe.placed(case)


def _run(case: Case, probe: Probe, *, forget: bool = False) -> Judgement:
    """The search passes over the same cases. Nothing is remembered but by Hypothesis."""
    dtypes = {tensor.dtype for tensor in case.tensors.values()}
    hypothesis.assume(stored(case) <= MOST_STORED and dtypes.issubset(probe.facts.dtypes))
    return probe.devices.observe(case, Where.DEVICE if forget else Where.SEQUENCE, _placed(case, probe), None).judgement


def without_shrinking(op: Op, watch: Watch, seed: int, until: float) -> None:
    @hypothesis.seed(seed)
    @SETTINGS
    @hypothesis.given(cases_of(op, watch.probe.facts))
    def test(case: Case) -> None:
        if time.monotonic() > until:
            raise Expired
        _run(case, watch.probe)

    watch.probe.devices.restart(screen=True)
    with contextlib.suppress(Expired):
        test()


def faults(op: Op, watch: Watch, seed: int, until: float, limit: float) -> Iterator[Shrunk]:
    """Search until the first time, and shrink until the second at most."""
    probe, passed_over = watch.probe, set[Symptom]()
    found: list[Shrunk] = []

    def check(case: Case) -> None:
        if time.monotonic() > (limit if found else until):
            raise Expired
        judgement = _run(case, probe, forget=bool(found))
        if not found and judgement.verdict.is_fault and judgement.symptom not in passed_over:
            found.append(Shrunk(case, case, judgement, time.monotonic()))
            watch.enter("shrinking")
        if found and judgement.symptom == found[0].judgement.symptom:
            found[0].last = case
            raise AssertionError

    probe.devices.restart(screen=True)
    while time.monotonic() < until:
        found.clear()
        watch.enter("search")
        test = hypothesis.given(cases_of(op, probe.facts))(lambda case: check(case))
        try:
            with contextlib.suppress(AssertionError, hypothesis.errors.Flaky):
                hypothesis.seed(seed * 1000 + len(passed_over))(SETTINGS(test))()
        except Expired:
            break
        for fault in found:
            passed_over.add(fault.judgement.symptom)
            if probe(fault.last, Where.NEW_PROCESS).symptom == fault.judgement.symptom:
                fault.seconds = time.monotonic() - fault.started
                yield fault
    watch.enter("search")
