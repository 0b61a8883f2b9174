"""Causes: errors are known by where they are raised, and what ships has a title and a blame."""

from collections import Counter

import pytest

from ttconform.cases import Case, CaseFile, Known, Scope, Seen, Sharded, Tensor, Where
from ttconform.cases.files import reading, writing
from ttconform.config import causes
from ttconform.config.settings import SHIPPED
from ttconform.faults.known import KnownFaults

EMPTY = Tensor((0,), "bfloat16", "row_major")
SHARDED = Tensor((2, 1, 1), "bfloat16", memory=Sharded("height", (2, 1), (32, 32)))
PERMUTE = Case.of("permute", EMPTY.but(shape=(0, 1)), (1, 0))


def excuses(folder, dry, witness, case, scope=Scope()):  # noqa: B008
    own, other = dry(witness, Where.SCREEN), dry(case, Where.SCREEN)
    assert own.verdict.is_fault and own.verdict is other.verdict and own.place
    record = CaseFile(witness, seen=Seen.of(own, dry.stack, dry=True, scope=scope), known=Known(scope))
    (folder / "fault.toml").write_text(writing.dumps(record))
    return KnownFaults([folder]).excuse(dry, case, other, Where.SCREEN).is_whole


def test_an_exception_is_known_in_any_op_by_its_place_and_inside_its_trigger(tmp_path, dry):
    witness, case = Case.of("max", SHARDED, -1), Case.of("sum", SHARDED, -1)
    assert excuses(tmp_path, dry, witness, case)
    assert not excuses(tmp_path, dry, witness, case, Scope(memory=("width",)))


def test_a_crash_is_known_by_its_innermost_frame(tmp_path, dry):
    assert excuses(tmp_path, dry, PERMUTE, Case.of("concat", (EMPTY.but(shape=(1,)), EMPTY), 0))
    assert not excuses(tmp_path, dry, PERMUTE, Case.of("add", EMPTY, EMPTY))


def test_a_crash_of_valid_calls_covers_an_invalid_one_but_not_the_reverse(tmp_path, dry):
    valid, invalid = (Case.of("permute", EMPTY.but(shape=(0, 1, 2)), order) for order in ((2, 1, 0), (2, 0, 0)))
    assert excuses(tmp_path, dry, valid, invalid)
    assert not excuses(tmp_path, dry, invalid, valid)


def test_a_cause_is_named_proposed_listed_and_reported(ttconform):
    (folder := ttconform.folder / "regressions").mkdir()
    first, second = folder / "first.toml", folder / "second.toml"
    first.write_text(writing.dumps(CaseFile(Case.of("max", SHARDED, -1))))
    second.write_text(writing.dumps(CaseFile(Case.of("sum", SHARDED, -1))))
    dry = ("--tt-device", "dry")
    proposed = ttconform("accept", first, "--title", "FillPad refuses <two> batches.", *dry)
    assert proposed.returncode == 0 and "It may be a known cause; if so, add --cause " in proposed.stdout
    assert reading.read(first)[1].known.blame == "fill_pad_program_factory.cpp"
    assert ttconform("accept", second, "--cause", "frist", *dry).returncode == 2
    assert ttconform("accept", second, "--cause", "first", *dry).returncode == 0
    (row,) = (line for line in ttconform("faults").stdout.splitlines() if "FillPad refuses <two>" in line)
    assert row.endswith("| 2 |")
    report = ttconform("issue", second).stdout
    assert "FillPad refuses <two> batches." in report and "fill_pad_program_factory.cpp" in report


@pytest.fixture(scope="module")
def shipped():
    return causes.read(strict=True)


def test_every_shipped_cause_has_a_title_a_blame_and_a_file_of_its_name(shipped):
    assert [
        name for name, cause in shipped.items() if not (cause.title and cause.blame and name in cause.witnesses)
    ] == []
    names = Counter(path.stem for path in SHIPPED.glob("*/*.toml"))
    assert len(names) == names.total() >= len(shipped) > 0


def test_no_two_shipped_causes_share_their_blame_and_their_trigger(shipped):
    pairs = Counter((cause.blame, cause.witnesses[name].known.scope) for name, cause in shipped.items())
    assert [pair for pair, count in pairs.items() if count > 1] == []
