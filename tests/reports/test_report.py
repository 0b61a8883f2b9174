"""What report.html holds, and the matrix as Markdown and CSV."""

import csv
import html
import re

import pytest
from records import finding, searched, written

from ttconform import cli
from ttconform.cases import Known, Misses, Scope, Sharded, Status, Tally, Tensor
from ttconform.reports.html.picture import picture
from ttconform.reports.text.misses import where


def matrix(folder):
    rows = csv.DictReader((folder / "support.csv").read_text().splitlines())
    return {(row["op"], row["dtype"], row["layout"], row["memory"]): row for row in rows}


def test_a_run_leaves_a_report_of_its_findings(ttconform):
    ttconform("run", "--tt-device", "dry", "--tt-op", "reshape_on_device", "--tt-cases", 40, "--tt-known", "off")
    out, found = ttconform.folder / "ttconform-out", ttconform.summary()["findings"]
    page = html.unescape((out / "report.html").read_text())
    assert found
    assert all(one["message"] in page for one in found)
    assert page.count("ttnn.open_device(") == len(found)
    assert "The X dimension of input and output tensor must have same size" in page
    assert "device values were not checked" in page
    assert str(ttconform.folder) not in page
    assert not re.search(r"\b(src|href)=\"[^#]", page)
    observed = {row["observed"] for row in matrix(out).values()}
    assert {"fault", "not-tried"} <= observed
    assert "pass" not in observed
    assert f"<title>Failed: {len(found)} new fault" in page


def test_an_op_that_takes_no_tensor_has_cells(dry, tmp_path):
    cells = matrix(written(tmp_path, searched(dry, "zeros", 20, tmp_path)))
    tried = [place for place, row in cells.items() if row["observed"] != "not-tried"]
    assert {layout for _, _, layout, _ in tried} == {"tile", "row_major"}


@pytest.mark.parametrize(
    ("findings", "fields", "code", "title"),
    [
        ([finding("exp", status=Status.KNOWN)], {}, 0, "Passed: no new fault"),
        ([], {"untested": {"neg": "no memory"}}, 0, "Passed: no new fault, 1 op not tested"),
        ([finding("exp")], {}, 1, "Failed: 1 new fault"),
        ([finding("exp", status=Status.FLAKY)], {}, 1, "Failed: 1 new fault"),
        ([], {"failed": ["bad.toml"]}, 1, "Failed: 1 failed test"),
        ([], {"problems": ["a lost worker"]}, 3, "Not fully tested: errors of the runner"),
        ([], {"interrupted": True}, 3, "Not fully tested: interrupted"),
        ([finding("exp")], {"problems": ["a lost worker"]}, 3, "Failed: 1 new fault, errors of the runner"),
    ],
)
def test_the_title_agrees_with_the_exit_code(tmp_path, findings, fields, code, title):
    run = written(tmp_path / "run", Tally(op="exp", cases={"pass": 1}, findings=findings), **fields)
    assert f"<title>{title} ·" in (run / "report.html").read_text()
    folders = ("--tt-out", str(tmp_path / "out"), "--tt-regressions", str(tmp_path / "regressions"))
    assert cli.main(["merge", str(run), *folders]) == code


def test_a_finding_is_given_its_cause_and_the_ops_of_its_family(tmp_path):
    from ttconform.faults.known import KnownFaults
    from ttconform.plugin import naming

    (tmp_path / "cause.toml").write_text(finding("neg", known=Known(Scope(), "It is off.", "unary.cpp")).text)
    witness = finding("gcd", known=Known(Scope(), cause="cause", ops=("@unary", "lcm")))
    naming.add([witness], KnownFaults([tmp_path]))
    assert (witness.title, witness.blame) == ("It is off.", "unary.cpp")
    assert {"gcd", "lcm", "exp"} <= set(witness.ops) and "add" not in witness.ops


def test_the_matrix_keeps_its_states_apart(tmp_path):
    support = {
        "bfloat16 tile dram documented": {"pass": 3},
        "bfloat16 tile l1 undocumented": {"pass": 1},
        "bfloat16 tile height+l1 documented": {"pass": 2, "unchecked": 1},
        "bfloat16 tile width documented": {"not-simulated": 1},
        "bfloat16 tile block undocumented": {"unsupported": 1},
        "float32 tile dram documented": {"pass": 9},
        "float32 tile l1 documented": {"no-memory": 1},
    }
    known = finding("exp", status=Status.KNOWN, cell="float32 tile dram documented")
    fixed = finding("exp", 1, status=Status.FIXED, cell="bfloat16 tile dram documented")
    written(tmp_path, Tally(op="exp", support=support, findings=[known, fixed]), left_out=["neg"])
    assert "| `exp` | `✓+USr` | `·····` | `✗?···` |" in (tmp_path / "support.md").read_text()
    cells = matrix(tmp_path)
    assert [cells["exp", "bfloat16", "tile", "l1"][key] for key in ("observed", "documented")] == ["pass", "no"]
    assert {row["observed"] for (op, *_), row in cells.items() if op == "neg"} == {"not-tried"}


def test_text_stays_text_in_the_tables(tmp_path):
    written(tmp_path, Tally(op="=cmd|x"))
    assert {op for op, *_ in matrix(tmp_path)} == {"'=cmd|x"}
    assert "| `=cmd\\|x` |" in (tmp_path / "support.md").read_text()


def missing(shape, indices):
    return Misses(shape, len(indices), tuple(indices))


@pytest.mark.parametrize(
    ("misses", "words"),
    [
        (missing((2, 3), range(6)), "every element"),
        (missing((), [0]), "the only element"),
        (missing((40, 8), range(256, 320)), "64 of 320 elements, filling the last tile row"),
        (missing((3, 2, 2), range(4, 12)), "8 of 12 elements, filling every batch but the first"),
        (missing((2, 40), [39, 79]), "2 of 80 elements, filling the last column (in the last tile column)"),
        (missing((4, 4), [0, 5]), "2 of 16 elements, within rows 0 to 1, columns 0 to 1"),
        (missing((3, 3), [2, 5, 6, 7, 8]), "5 of 9 elements: all but rows 0 to 1, columns 0 to 1"),
        (missing((2, 2), [0, 3]), "2 of 4 elements, scattered"),
        (Misses((64, 128), 4096, tuple(range(0, 4096, 2))), "going by a sample, in the first tile row"),
    ],
)
def test_where_the_wrong_elements_lie(misses, words):
    assert where(misses).endswith(words)


def test_shards_are_named_and_drawn():
    result = Tensor((6, 4), "bfloat16", "row_major", Sharded("height", (3, 1), (2, 4)))
    misses = missing((6, 4), range(8, 16))
    assert "the second shard" in where(misses, result)
    [panel] = picture(misses, result).panels
    assert (panel.wrong, panel.shards) == ("M0 2h4v1H0zM0 3h4v1H0z", "M0 2H32M0 4H32")
