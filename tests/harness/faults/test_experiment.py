"""Wrong values are excused only if the case is right without the known fault's trigger."""

from collections import Counter

import pytest
from msgspec.structs import replace
from scripted import scripted

from ttconform.cases import (
    Call,
    Case,
    CaseFile,
    Check,
    Judgement,
    Known,
    Scope,
    Seen,
    Sharded,
    Symptom,
    Tensor,
    Verdict,
    Where,
)
from ttconform.cases.arguments import Reference
from ttconform.cases.files import reading, writing
from ttconform.faults.known import KnownFaults
from ttconform.faults.triage import Triage
from ttconform.ops.plan import traits
from ttconform.search.avoidance import KEPT, LEAD, Avoidance

X = Tensor((33, 40), "bfloat16")
DIRTY, SHARDED = X.but(padding=7.0), X.but(memory=Sharded("height", (2, 1), (32, 64)))
TRIGGERS = {
    "padding": (DIRTY, Scope(needs=("dirty padding",)), lambda x: x.padding != 0),
    "shards": (SHARDED, Scope(memory=("height",)), lambda x: isinstance(x.memory, Sharded)),
    "dtype": (X.but(dtype="bfloat8_b"), Scope(dtype=("bfloat8_b",)), lambda x: x.dtype == "bfloat8_b"),
    "layout": (X.but(layout="row_major"), Scope(layout=("row_major",)), lambda x: x.layout == "row_major"),
    "tiles": (X.but(dtype="bfloat8_b"), Scope(layout=("tile",)), lambda x: x.layout == "tile"),
    "edge": (X, Scope(edge=("ragged",)), lambda x: any(size % 32 for size in x.shape[-2:])),
}


def wrong(op="neg", detail="gross", loss=0.0):
    return Judgement(Symptom(Verdict.WRONG, op, Check.VALUES, detail), loss=loss)


def device(is_wrong, **how):
    """`is_wrong` is asked about the first tensor of each case."""
    return scripted(lambda case, *_: wrong(case.calls[-1].op, **how) if is_wrong(case.tensors["x"]) else None)


def known(folder, *faults, detail="gross", ops=()):
    for number, (x, scope) in enumerate(faults):
        seen = Seen.of(wrong(detail=detail), scripted().stack, dry=False, scope=scope)
        record = CaseFile(Case.of("neg", x), seen=seen, known=Known(scope, ops=ops))
        (folder / f"{number}.toml").write_text(writing.dumps(record))
    return KnownFaults([folder])


def excuse(files, probe, x, op="neg"):
    """For a case that is not the witness."""
    case = Case.of(op, x.but(shape=(1, *x.shape)))
    return files.excuse(probe, case, probe(case, Where.DEVICE))


@pytest.mark.parametrize(("x", "scope", "is_wrong"), TRIGGERS.values(), ids=TRIGGERS)
def test_a_trigger_excuses_its_own_fault_and_not_a_broken_kernel(tmp_path, x, scope, is_wrong):
    files = known(tmp_path, (x, scope))
    assert excuse(files, device(is_wrong), x).is_whole
    broken = excuse(files, device(lambda _: True), x)
    assert not broken.file and [is_wrong(fault.case.tensors["x"]) for fault in broken.left] == [False]


def test_a_trigger_in_an_earlier_result_is_taken_away_from_the_last_call_alone(tmp_path):
    files, probe = known(tmp_path, TRIGGERS["edge"][:2]), scripted(is_ragged)
    cut = Call("slice", (Reference("x"), (0, 0), (8, 4)), result="r0")
    case = Case({"x": X}, (cut, Call("neg", (Reference("r0"),))))
    assert files.excuse(probe, case, probe(case, Where.DEVICE)).is_whole


def is_ragged(case, *_):
    last = len(case.calls) - 1
    return replace(wrong(), call=last) if "ragged" in traits(case, last).edge else None


def test_the_simpler_case_is_the_finding(tmp_path):
    probe, files = device(lambda _: True), known(tmp_path, TRIGGERS["padding"][:2])
    triage = Triage(probe, files, tmp_path / "new", tmp_path / "out")
    triage.handle(Case.of("neg", DIRTY.but(shape=(2, 40))), wrong())
    (finding,) = triage.findings()
    assert not finding.known and reading.parse(finding.text).case.tensors["x"].padding == 0


def test_a_case_with_two_known_faults_is_excused_by_both(tmp_path):
    (*padding, dirty), (*shards, sharded) = TRIGGERS["padding"], TRIGGERS["shards"]
    files, both = known(tmp_path, padding, shards), SHARDED.but(padding=7.0)
    assert excuse(files, device(lambda x: dirty(x) or sharded(x)), both).is_whole
    assert not excuse(files, device(lambda _: True), both).file


def test_triggers_that_cover_every_case_between_them_do_not_excuse_each_other(tmp_path):
    halves = ((X.but(layout=layout), Scope(layout=(layout,))) for layout in ("tile", "row_major"))
    assert not excuse(known(tmp_path, *halves), device(lambda _: True), X).is_whole


def test_a_trigger_that_cannot_be_left_needs_a_pass_nearby(tmp_path):
    files = known(tmp_path, (X, Scope()))
    assert excuse(files, device(lambda x: x.shape[-1] == 40), X).is_whole
    assert not excuse(files, device(lambda _: True), X).is_whole


@pytest.mark.parametrize(("least", "excused"), [(88.0, True), (0.0, False)])
def test_a_fault_of_a_large_scalar_needs_a_pass_with_a_small_one(tmp_path, least, excused):
    files, case = known(tmp_path, (X, Scope()), ops=("add",)), Case.of("add", X, 96.0)

    def fault(case, *_):
        call = case.calls[-1]
        return wrong(call.op) if call.op == "neg" or call.args[1] > least else None

    probe = scripted(fault)
    assert files.excuse(probe, case, probe(case, Where.DEVICE)).is_whole is excused


def test_an_op_that_is_wrong_everywhere_is_untested_while_its_witness_fails(tmp_path):
    files, probe = known(tmp_path, (X, Scope(everywhere=True))), device(lambda _: True)
    assert excuse(files, probe, X).is_whole and files.untested(probe, "neg")
    assert not files.untested(probe, "abs") and not files.untested(device(lambda _: False), "neg")


@pytest.mark.parametrize(
    ("how", "excused"),
    [({"detail": "precision", "loss": 2**-9}, True), ({"detail": "precision", "loss": 2**-7}, False), ({}, False)],
)
def test_a_loss_of_precision_has_a_ceiling_and_excuses_no_gross_error(tmp_path, how, excused):
    files = known(tmp_path, (DIRTY, Scope(needs=("dirty padding",), ceiling=2**-8)), detail="precision")

    def fault(case, *_):
        x = case.tensors["x"]
        return (wrong(detail="precision") if x == DIRTY else wrong(**how)) if x.padding else None

    assert excuse(files, scripted(fault), DIRTY).is_whole is excused


@pytest.mark.parametrize(("route", "excused"), [(("Neg", "Abs"), True), (("Neg",), False)])
def test_a_route_speaks_for_every_op_that_takes_it(tmp_path, route, excused):
    files = known(tmp_path, (DIRTY, Scope(needs=("dirty padding",), route=route)), ops=("@all",))
    assert excuse(files, device(lambda x: x.padding != 0), DIRTY, "abs").is_whole is excused


def test_the_search_avoids_a_trigger_only_while_it_tells_the_outcome():
    scope, inside, outside = TRIGGERS["padding"][1], Case.of("neg", DIRTY), Case.of("neg", X)
    avoidance = Avoidance(scripted(), Counter({scope: LEAD}))
    assert [avoidance.skips(inside) for _ in range(2 * KEPT)].count(False) == 2
    assert not avoidance.skips(outside)
    avoidance.passed(inside)
    assert not any(avoidance.skips(inside) for _ in range(KEPT))
