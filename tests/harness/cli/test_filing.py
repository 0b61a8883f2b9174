"""`ttconform shrink`, `issue` and `accept` on files that a person wrote."""

import re
from pathlib import Path

import pytest

from ttconform import cli
from ttconform.cases import Case, CaseFile, Label, Seen, Tensor, Verdict
from ttconform.cases.files import reading, writing
from ttconform.shrink.moves import elements

LARGE = Tensor((8, 224, 160), "bfloat16")
DRY = ("--tt-device", "dry")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, record, *options):
        Path("case.toml").write_text(writing.dumps(record))
        return cli.main([name, "case.toml", *options]), *capsys.readouterr()

    return run


@pytest.mark.release
def test_a_large_case_shrinks_to_a_few_elements(command):
    record = CaseFile(Case.of("rms_norm", LARGE, weight=LARGE))
    code, out, _ = command("shrink", record, "--quiet", *DRY)
    [saved] = Path("regressions").iterdir()
    shrunk = reading.read(saved)[1]
    assert (code, out) == (0, f"{saved}\n")
    assert elements(shrunk.case) < 100
    assert shrunk.seen.verdict is Verdict.REFUSED
    assert reading.read(Path("case.toml"))[1] == record

    assert cli.main(["accept", str(saved)]) == 0
    accepted = saved.read_text()
    assert reading.read(saved)[1].known.scope == shrunk.seen.scope
    assert "already saved" in command("shrink", record, *DRY)[1]
    assert saved.read_text() == accepted


@pytest.mark.parametrize("name", ["shrink", "issue"])
@pytest.mark.parametrize(("shape", "code"), [((7,), 1), ((6,), 125)])
def test_a_case_with_no_fault(command, name, shape, code):
    done = command(name, CaseFile(Case.of("reshape", Tensor((2, 3), "bfloat16"), shape)), *DRY)
    assert done[:2] == (code, "")
    assert "no fault to" in done[2]
    assert not Path("regressions").exists()


@pytest.mark.parametrize("name", ["shrink", "issue", "script"])
def test_a_bad_file(command, name):
    code, out, err = command(name, CaseFile(Case.of("no_such_op", LARGE)), *DRY)
    assert (code, out, err.count("\n")) == (2, "", 1)


def test_a_plain_file_is_run_for_its_report(command):
    code, out, _ = command("issue", CaseFile(Case.of("permute", Tensor((2, 3), "bfloat16"), (0, 0))), *DRY)
    assert code == 0
    assert "accepts an invalid call" in out
    assert "An exception that the caller can catch" in out
    assert "No card: seen on ttnn's mock blackhole device" in out


def test_a_files_text_stays_text_in_a_report(command):
    text = "```\n# @someone <img src=x> ````"
    seen = Seen(
        verdict=Verdict.WRONG, op="neg", message=text, matters={Label.NOTE: text}, ttnn="0.76.0", device=text, chip=text
    )
    code, out, _ = command("issue", CaseFile(Case.of("neg", Tensor((2,), "bfloat16")), seen=seen))
    assert code == 0
    assert "@someone" in out
    assert not re.search("[@<]", re.sub(r"(`+)[^`].*?(?<!`)\1(?!`)", "", out, flags=re.DOTALL))
