"""The probe runs a case once, and what it remembers never changes what a later search sees."""

import pytest
from scripted import scripted

from ttconform.cases import Case, Judgement, Symptom, Tensor, Verdict, Where

CASE, OTHER = (Case.of(op, Tensor((2, 3), "bfloat16")) for op in ("exp", "neg"))


@pytest.mark.parametrize(("where", "runs"), [(Where.DEVICE, 1), (Where.NEW_PROCESS, 1), (Where.SEQUENCE, 2)])
def test_a_case_is_run_again_only_in_a_sequence(where, runs):
    probe = scripted()
    assert probe(CASE, where) == probe(CASE, where)
    assert probe.devices.runs == [(CASE, where)] * runs


def test_a_new_process_has_run_only_what_it_is_told_to():
    before = []
    probe = scripted(lambda case, earlier, _: before.append(earlier) if case == CASE else None)
    probe(OTHER, Where.SEQUENCE)
    probe(CASE, Where.NEW_PROCESS)
    probe(CASE, Where.NEW_PROCESS, after=(OTHER, OTHER))
    assert before == [(), (OTHER, OTHER)]


@pytest.mark.parametrize("where", [Where.DEVICE, Where.NEW_PROCESS])
def test_an_earlier_search_leaves_no_trace_in_the_process(where):
    used, fresh = scripted(), scripted()
    used(CASE, where)
    for probe in (used, fresh):
        probe.begin()
        probe(OTHER, Where.SEQUENCE)
        probe(CASE, where)
    assert used.devices.history == fresh.devices.history


def test_an_error_of_the_device_is_not_remembered():
    errors = [Judgement(Symptom(Verdict.DEVICE_ERROR, "exp"))]
    probe = scripted(lambda *_: errors and errors.pop())
    assert [probe(CASE, Where.NEW_PROCESS).verdict for _ in range(2)] == [Verdict.DEVICE_ERROR, Verdict.PASS]
