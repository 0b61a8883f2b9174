"""Faults of every verdict shrink, and those that need earlier calls get them."""

from collections import Counter

import pytest
from places import shipped
from scripted import ops_of, scripted

from ttconform.cases import (
    Case,
    CaseFile,
    Check,
    Grid,
    Judgement,
    MemoryConfig,
    Sharded,
    Symptom,
    Tensor,
    Values,
    Verdict,
    Where,
)
from ttconform.cases.files import reading, writing
from ttconform.faults.files import File
from ttconform.faults.known import KnownFaults
from ttconform.faults.triage import Triage
from ttconform.mutate import neighbours
from ttconform.ops.declaration import examples
from ttconform.ops.plan import is_valid
from ttconform.ops.registry import declared
from ttconform.search.selection import Selector
from ttconform.shrink import moves
from ttconform.shrink.descent import shrink
from ttconform.shrink.history import with_history

NOISY = Tensor((3, 5, 70, 33), "float32", "row_major", "l1", Values("noise", 9))


def shrunk(probe, case):
    judgement = probe(case, Where.NEW_PROCESS)
    small, found, *_ = shrink(probe, case, judgement)
    assert found.symptom == judgement.symptom and judgement.verdict.is_fault
    return small


@pytest.mark.parametrize(
    ("case", "holds", "smallest"),
    [
        (
            Case.of("permute", NOISY, (3, 1, 0, 2), memory_config=MemoryConfig("l1")),
            lambda c: list(c.calls[0].args[1]) != sorted(c.calls[0].args[1]),
            Case.of("permute", Tensor((1, 1), "bfloat16"), (1, 0)),
        ),
        (
            Case.of("reshape", NOISY, (330, 105)),
            lambda c: len(c.calls[0].args[1]) == 2 and min(c.calls[0].args[1]) > 1,
            Case.of("reshape", Tensor((4,), "bfloat16"), (2, 2)),
        ),
        (
            Case.of("add", NOISY, NOISY),
            lambda c: c.tensors["y"].volume > 32,
            Case.of("add", Tensor((1,), "bfloat16"), Tensor((33,), "bfloat16")),
        ),
    ],
    ids=["permute", "reshape", "add"],
)
def test_the_reducer_keeps_calls_valid_and_gets_near_the_minimum(case, holds, smallest):
    path = list(
        moves.descend(case, moves.EVERYTHING, lambda c: all(t.rank for t in c.tensors.values()) and holds(c), Grid())
    )
    assert all(map(is_valid, path))
    assert moves.elements(path[-1]) <= 3 * moves.elements(smallest)
    assert {(t.dtype, t.layout, t.memory, t.values) for t in path[-1].tensors.values()} == {
        ("bfloat16", "tile", "dram", Values())
    }


def test_a_crash_shrinks(dry):
    empty = NOISY.but(shape=(3, 5, 70, 0))
    assert [t.shape for t in shrunk(dry, Case.of("add", empty, empty)).tensors.values()] in (
        [(0,), (0,)],
        [(0,), (1,)],
        [(1,), (0,)],
    )


def test_a_refusal_shrinks(dry):
    weight = Tensor((8, 224, 160), "bfloat16", memory=Sharded("width", (5, 1), (1792, 32)))
    small = shrunk(dry, Case.of("rms_norm", weight.but(memory="l1"), weight=weight.but(memory="dram"), epsilon=0.5))
    assert moves.elements(small) == 66 and "epsilon" not in small.calls[0].kwargs


def test_a_fault_of_one_value_keeps_that_value(sim):
    small = shrunk(sim, Case.of("softplus", Tensor((40, 64), "float32", values=Values("extreme"))))
    assert small.tensors["x"].volume == 1 and small.tensors["x"].values[0] < -1e6


def handled(probe, tmp_path, case, judgement, earlier):
    triage = Triage(probe, KnownFaults([]), tmp_path / "regressions", tmp_path / "out")
    triage.handle(case, judgement, tuple(earlier))
    (finding,) = triage.findings()
    return finding, reading.parse(finding.text).case


def test_a_fault_that_needs_an_earlier_call_is_saved_with_it(sim, tmp_path):
    twice = File.read(shipped("where_twice")).record.case
    first, second = (Case(twice.tensors, (call,)).tidied() for call in twice.calls)
    other = Case.of("neg", Tensor((32, 32), "bfloat16"))
    earlier = [other, other, first, other]
    sim.devices.restart(screen=True)
    assert {sim(case, Where.SEQUENCE).verdict for case in earlier} == {Verdict.PASS}
    finding, saved = handled(sim, tmp_path, second, sim(second, Where.SEQUENCE), earlier)
    assert (finding.status, [call.op for call in saved.calls]) == ("new", ["where", "where"])
    assert sim(saved, Where.NEW_PROCESS).verdict is Verdict.WRONG


def test_an_earlier_call_that_is_faulty_itself_does_not_hide_a_later_fault(sim, tmp_path):
    """Sorting no elements runs what an earlier kernel left in L1. Either of these leaves enough."""
    wrong = Case.of("sort", Tensor((1, 2, 2, 2, 2, 1, 128, 96), "uint16"), dim=-1)
    earlier = [Case.of("exp", Tensor((32, 32), "bfloat16")), wrong]
    case = Case.of("sort", Tensor((1, 0, 17, 8), "bfloat16", memory="l1"), dim=2)
    sim.devices.restart(screen=True)
    assert [sim(other, Where.SEQUENCE).verdict for other in earlier] == [Verdict.PASS, Verdict.WRONG]
    joined, judgement = with_history(sim, tuple(earlier), case, sim(case, Where.SEQUENCE).symptom)
    assert ([call.op for call in joined.calls], judgement.verdict) == (["exp", "sort"], Verdict.UNDEFINED)


def test_a_fault_that_does_not_recur_is_reported_as_flaky(dry, tmp_path):
    earlier, case = Case.of("neg", NOISY), Case.of("exp", NOISY)
    finding, saved = handled(
        dry, tmp_path, case, Judgement(Symptom(Verdict.CRASH, "exp", Check.CALL, "memory fault")), [earlier]
    )
    assert (finding.status, finding.known) == ("flaky", False)
    assert [call.op for call in saved.calls] == ["neg", "exp"]
    assert reading.read(tmp_path / "out/flaky" / finding.file.rpartition("/")[2])[1].seen.call == 1


def test_wrong_shapes_of_two_causes_stay_two_findings(dry, tmp_path):
    triage = Triage(dry, KnownFaults([]), tmp_path / "regressions", tmp_path / "out")
    into_shards = MemoryConfig(Sharded("height", (1, 1), (32, 32)))
    for case in (
        Case.of("split", Tensor((1, 1, 2, 1), "bfloat16"), 1, dim=-2, memory_config=into_shards),
        Case.of("split", Tensor((64, 100), "bfloat16"), 50, dim=-1),
    ):
        triage.handle(case, dry(case, Where.SEQUENCE))
    assert [finding.symptom.check for finding in triage.findings()] == ["shape", "shape"]


def test_an_invalid_call_has_no_result_to_vary(dry):
    selector = Selector(declared()["reshape"], dry, iter(()), "", lambda *_: False, Counter())
    assert not list(selector.variants(Case.of("reshape", NOISY, (7,))))


@pytest.mark.parametrize("shape", [(0,), (0, 32), (32, 0), (0, 1, 3, 1)])
def test_sharded_forms_of_an_empty_tensor_can_be_saved(dry, shape):
    case = Case.of("neg", Tensor(shape, "bfloat16"))
    forms = list(neighbours.usable(case, neighbours.memories(case, ("height", "width", "block")), dry.facts))
    assert forms and all(reading.parse(writing.dumps(CaseFile(form))).case == form for form in forms)


def test_negative_arguments_never_become_sizes():
    case = Case.of("transpose", Tensor((1, 2), "float32"), -1, -2)
    assert not list(moves.smaller_inverses(case))


def test_a_fault_that_needs_the_traces_of_an_earlier_call_is_shrunk_with_that_call():
    symptom = Symptom(Verdict.WRONG, "exp", Check.VALUES, "gross")

    def stale(case, earlier, _):
        ops = ops_of(case)
        if "exp" in ops and "neg" in ops_of(*earlier) + ops[: ops.index("exp")]:
            return Judgement(symptom, "stale", ops.index("exp"))
        return None

    probe = scripted(stale)
    x = Tensor((3, 40, 40), "bfloat16")
    case = Case.of("neg", x).then(Case.of("exp", x)).then(Case.of("abs", x))
    least, judgement, *_ = shrink(probe, case, probe(case, Where.NEW_PROCESS))
    assert [call.op for call in least.calls] == ["neg", "exp"] and judgement.symptom == symptom
    assert all(tensor.volume == 1 for tensor in least.tensors.values())


def test_a_fault_of_another_kind_that_a_shrink_meets_is_a_finding_too(tmp_path):
    def by_size(case, *_):
        verdict = Verdict.CRASH if case.tensors["x"].volume > 64 else Verdict.UNDEFINED
        return Judgement(Symptom(verdict, "exp", Check.CALL))

    triage, case = Triage(scripted(by_size), KnownFaults([]), tmp_path, tmp_path), Case.of("exp", NOISY)
    triage.handle(case, by_size(case))
    assert [finding.symptom.verdict for finding in triage.findings()] == [Verdict.CRASH, Verdict.UNDEFINED]


def test_an_op_repairs_its_program_config_for_the_shrinker_and_the_mutators():
    case = next(case for case in examples(declared()["sparse_matmul"]) if case.tensors["y"].shape[-1] > 64)
    *_, least = moves.descend(case, (moves.smaller_sizes,), lambda _: True, Grid())
    assert least.tensors["y"].shape[-1] == 1 and is_valid(least)
    wider = case.with_tensors({"y": case.tensors["y"].but(shape=(*case.tensors["y"].shape[:-1], 200))})
    assert is_valid(wider) is None and list(neighbours.usable(case, [wider], scripted().facts))
