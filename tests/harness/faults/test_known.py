"""Known faults: what an accepted file excuses, and for how long."""

import pytest
from msgspec.structs import replace
from places import shipped
from scripted import ops_of, scripted

from ttconform.cases import (
    Case,
    CaseFile,
    Check,
    Judgement,
    Known,
    Manifestation,
    MemoryConfig,
    Scope,
    Seen,
    Symptom,
    Tensor,
    Verdict,
    Where,
)
from ttconform.cases.files import reading, writing
from ttconform.config.settings import SHIPPED
from ttconform.faults.files import File
from ttconform.faults.known import KnownFaults
from ttconform.faults.triage import Triage

X = Tensor((2, 3), "bfloat16")
FAULTY, SOUND = Case.of("permute", X, (0, 0)), Case.of("reshape", X, (7,))
# An op of the user's own, so that no shipped file speaks for it. ttnn has no such limit, so every call is `accepted`.
OWN_OP = """
from ttconform import Tensor, op
from ttconform.oracles import exact
from ttconform.strategies import pick

def short_only(x):
    if x.shape[0] > 2:
        raise ValueError("at most two rows")
    return x.abs()

@op(short_only, within=exact, options=())
def test_abs(draw):
    return Tensor((2, pick(draw, (2, 32))), "bfloat16")
"""


def known(tmp_path, dry, scope, case=FAULTY, fixed_in=None):
    seen = Seen.of(dry(FAULTY, Where.SEQUENCE), dry.stack, dry=True, scope=scope)
    (tmp_path / "fault.toml").write_text(
        writing.dumps(CaseFile(case, seen=seen, known=Known(scope, fixed_in=fixed_in)))
    )
    return KnownFaults([tmp_path])


@pytest.mark.parametrize(
    ("tensor", "excused"),
    [
        (X.but(shape=(5, 9)), True),
        (X.but(dtype="float32"), False),
        (X.but(memory="l1"), False),
        (X.but(shape=(32, 32)), False),
    ],
)
def test_a_file_excuses_its_symptom_inside_its_scope(tmp_path, dry, tensor, excused):
    files = known(tmp_path, dry, Scope(("bfloat16",), ("tile",), ("dram",), ("ragged",)))
    case = Case.of("permute", tensor, (1, 1))
    assert files.excuse(dry, case, dry(case, Where.SEQUENCE)).is_whole is excused


@pytest.mark.parametrize(("ops", "excused"), [((), False), (("neg",), False), (("sin",), True), (("@unary",), True)])
def test_it_speaks_for_the_ops_that_it_names(tmp_path, dry, ops, excused):
    own, other = (Case.of(op, X, output_tensor=X.but(shape=(1, 1))) for op in ("cos", "sin"))
    seen = Seen.of(dry(own, Where.SEQUENCE), dry.stack, dry=True, scope=Scope())
    (tmp_path / "fault.toml").write_text(writing.dumps(CaseFile(own, seen=seen, known=Known(Scope(), ops=ops))))
    assert KnownFaults([tmp_path]).excuse(dry, other, dry(other, Where.SEQUENCE)).is_whole is excused


@pytest.mark.parametrize(
    ("own", "dtype", "excused"), [(FAULTY, "bfloat16", True), (FAULTY, "float32", False), (SOUND, "bfloat16", False)]
)
def test_another_sign_of_its_cause_has_its_own_scope_and_ends_with_its_case(tmp_path, dry, own, dtype, excused):
    record = known(tmp_path, dry, Scope(), own).files[file := tmp_path / "fault.toml"].record
    sign = Manifestation(
        ops=("@binary",), verdict=Verdict.CRASH, check=Check.CALL, detail="SIGFPE", scope=Scope(("bfloat16",))
    )
    file.write_text(writing.dumps(replace(record, known=Known(Scope(), also=(sign,)))))
    case = Case.of("add", *[Tensor((0,), dtype, "row_major")] * 2)
    assert KnownFaults([tmp_path]).excuse(dry, case, dry(case, Where.SEQUENCE)).is_whole is excused


def test_it_excuses_no_other_symptom(tmp_path, dry):
    case = Case.of("permute", Tensor((0, 1), "bfloat16", "row_major"), (1, 0))
    assert dry(case, Where.SEQUENCE).verdict.is_fault
    assert not known(tmp_path, dry, Scope()).excuse(dry, case, dry(case, Where.SEQUENCE)).file


def test_it_excuses_nothing_once_its_own_case_passes(tmp_path, dry):
    assert not known(tmp_path, dry, Scope(), SOUND).excuse(dry, FAULTY, dry(FAULTY, Where.SEQUENCE)).file


@pytest.mark.parametrize(("release", "excused"), [("0.79.0", True), ("0.80.0", False), ("0.100.1", False)])
def test_it_excuses_nothing_from_the_release_that_fixed_it(tmp_path, dry, release, excused):
    files = known(tmp_path, dry, Scope(), fixed_in="0.80.0")
    judgement = dry(FAULTY, Where.SEQUENCE)
    assert files.excuse(scripted(lambda *_: judgement, release), FAULTY, judgement).is_whole is excused


def test_a_finding_fails_until_it_is_accepted_and_is_then_listed(ttconform):
    (ttconform.folder / "test_own.py").write_text(OWN_OP)
    run = ("pytest", "test_own.py", "--tt-device", "dry", "--tt-cases", "100")
    assert ttconform.call(*run).returncode == 1
    (file,) = (ttconform.folder / "regressions").iterdir()
    written = file.read_text()
    again = ttconform.call(*run)
    assert again.returncode == 1 and "2 failed" in again.stdout
    assert list(file.parent.iterdir()) == [file] and file.read_text() == written

    assert ttconform("accept", file, "--reason", "https://example.org/1").returncode == 0
    (file.parent / "broken.toml").write_text("format = 1\n")
    beside_a_bad_file = ttconform.call(*run)
    assert "broken.toml: calls" in beside_a_bad_file.stdout and "1 known faults" in beside_a_bad_file.stdout
    (file.parent / "broken.toml").unlink()
    assert ttconform.call(*run).returncode == 0
    assert [(finding["known"], finding["file"]) for finding in ttconform.summary()["findings"]] == [(True, str(file))]


def test_a_fix_is_reported_and_once_recorded_a_return_fails(ttconform, dry):
    """The fix is played by a case that passes, and the return by putting the faulty one back."""
    (folder := ttconform.folder / "regressions").mkdir()
    record = known(folder, dry, Scope(), SOUND).files[file := folder / "fault.toml"].record
    run = ("pytest", file, "--tt-device", "dry")
    fixed = ttconform.call(*run)
    assert fixed.returncode == 0 and "1 fixed; record that with" in fixed.stdout
    assert ttconform("accept", "--fixed", file, "--tt-device", "dry").returncode == 0
    recorded = reading.read(file)[1]
    assert recorded == replace(record, known=Known(Scope(), fixed_in=dry.stack.ttnn))

    # A symptom that no shipped file excuses.
    back = Case.of("abs", Tensor((3, 2), "bfloat16"))
    (ttconform.folder / "conftest.py").write_text(OWN_OP)
    seen = replace(recorded.seen, op="abs", detail="at most two rows")
    file.write_text(writing.dumps(replace(recorded, case=back, seen=seen)))
    returned = ttconform.call(*run)
    assert returned.returncode == 1 and "was recorded as fixed" in returned.stdout


def test_a_slow_call_that_cannot_be_judged_in_the_end_is_no_finding(tmp_path, dry):
    triage = Triage(dry, KnownFaults([]), tmp_path, tmp_path)
    slow = Judgement(Symptom(Verdict.HANG, "exp", Check.CALL), "no answer in time")
    assert triage.handle(Case.of("exp", X), slow).verdict is Verdict.UNCHECKED
    assert not triage.findings()


@pytest.mark.parametrize("waits", [True, False], ids=["hang", "slow"])
def test_a_hang_that_needs_an_earlier_case_is_told_from_slowness(tmp_path, waits):
    cause, victim = Case.of("neg", X), Case.of("exp", X)
    silent = Judgement(Symptom(Verdict.HANG, "exp", Check.CALL), "no answer in time")

    def stuck(case, earlier, where):
        ops = ops_of(*earlier, case)
        if ops[-1] == "exp" and "neg" in ops and (waits or where is not Where.NEW_PROCESS):
            return replace(silent, call=len(case.calls) - 1)
        return None

    triage = Triage(scripted(stuck), KnownFaults([]), tmp_path, tmp_path)
    assert triage.handle(victim, silent, (Case.of("abs", X), cause, Case.of("relu", X))).verdict.is_fault is waits
    found = [[call.op for call in reading.parse(finding.text).case.calls] for finding in triage.findings()]
    assert found == [["neg", "exp"]] * waits


def test_a_file_excuses_on_a_device_where_its_own_case_meets_another_fault_first(tmp_path, sim):
    """The shipped case is an empty tensor, for which the kernel does not compile."""
    case = Case.of("fill_implicit_tile_padding", Tensor((32, 32), "bfloat16"), 1.0, memory_config=MemoryConfig("l1"))
    triage = Triage(sim, KnownFaults([SHIPPED]), tmp_path, tmp_path)
    assert triage.handle(case, sim(case, Where.NEW_PROCESS)).symptom.check == "memory"
    assert triage.excused == 1 and not triage.new


def test_two_files_of_one_case_both_excuse(tmp_path, sim):
    """One records what the dry device makes of the case, and the other what the simulator does."""
    cases = {File.read(shipped(f"scatter-{name}")).record.case for name in ("ce6a3247", "c0b5ef9f")}
    x = Tensor((0, 1), "bfloat16")
    case = Case.of("scatter", x, 1, x.but(dtype="int32"), x)
    triage = Triage(sim, KnownFaults([SHIPPED]), tmp_path, tmp_path)
    triage.handle(case, sim(case, Where.NEW_PROCESS))
    assert (len(cases), triage.excused, triage.new) == (1, 1, [])
