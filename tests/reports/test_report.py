"""report.html, in a real browser where there is one, and the matrix as Markdown and CSV."""

import csv
import html
import json
import os
import re
import shutil
import subprocess

import pytest

from ttconform.cases import (
    Case,
    CaseFile,
    Check,
    Finding,
    Label,
    Misses,
    Sharded,
    Stack,
    Status,
    Symptom,
    Tally,
    Tensor,
    Verdict,
)
from ttconform.cases.files import writing
from ttconform.reports import files
from ttconform.reports.html.picture import picture
from ttconform.reports.record import Record
from ttconform.reports.text.misses import where

HOSTILE = '</pre></script><img src=x onerror="document.title=1">|`'
STACK = Stack("0.76.0", "sim", "blackhole")
# Loads the report, uses it as a person would, and leaves what it saw in its own body.
DRIVER = """<body><iframe src="report.html" width="1300" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const shown = (selector) => all(selector).filter((element) => element.checkVisibility()).length;
  const choose = (section, name, value) => {
    const field = page.querySelector(`#${section} [name=${name}]`);
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  document.body.textContent = JSON.stringify((() => { STEPS })());
};
</script>"""


@pytest.fixture
def browse(tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser:
        pytest.skip("no chromium on PATH")

    def run(folder, steps):
        (folder / "driver.html").write_text(DRIVER.replace("STEPS", steps))
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
        flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
        command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
        done = subprocess.run([*command, (folder / "driver.html").as_uri()], capture_output=True, text=True, check=True)
        return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))

    return run


def finding(op, number=0, *, status=Status.NEW, verdict=Verdict.WRONG, **fields):
    text = writing.dumps(CaseFile(Case.of(op, Tensor((2, 40, 40), "bfloat16"), number)))
    fields = {"message": "", "file": f"/r/{op}-{number}.toml", **fields}
    return Finding(status=status, text=text, symptom=Symptom(verdict, op, Check.VALUES), **fields)


def written(folder, *tallies, **fields):
    files.write(Record(stack=STACK, seed=0, profile="ci", tallies=list(tallies), **fields), folder)
    return folder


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


def test_a_large_report_works_in_a_browser(tmp_path, browse):
    misses = Misses((2, 40, 40), 320, tuple(range(1600 + 32 * 40, 3200)))
    keys = [
        f"{d} {layout} {m} documented"
        for d in ("bfloat16", "float32")
        for layout in ("tile", "row_major")
        for m in ("dram", "l1", "height")
    ]
    tallies = [Tally(op=f"op{n}", support={key: {"pass": 1} for key in keys}, error=n / 400) for n in range(400)]
    tallies[7].support["int32 tile l1 undocumented"] = {"pass": 1}
    tallies[0].findings = [
        finding(f"op{n % 400}", n, status=Status.KNOWN, misses=misses, script="pass") for n in range(998)
    ]
    tallies[1].findings = [
        finding("op1", verdict=Verdict.REFUSED, file="/r/a.toml"),
        finding("op2", message=HOSTILE, script=HOSTILE, said={Label.NEEDS: HOSTILE}, file='/r/"><b>.toml'),
    ]
    seen = browse(
        written(tmp_path, *tallies, problems=[HOSTILE]),
        """
        const seen = { images: all("img").length, title: page.title, script: all(".listing pre")[0].textContent };
        seen.order = all(".finding").slice(0, 3).map((one) => one.dataset.status + " " + one.dataset.verdict);
        const box = all(".wrong")[1].getAttribute("d");
        seen.wrong = [all(".wrong")[0].getAttribute("d"), box.split("M").length - 1];
        const clipboard = { writeText: (text) => (seen.copied = text) };
        Object.defineProperty(frames[0].navigator, "clipboard", { value: clipboard });
        all(".listing button")[0].click();
        choose("findings", "status", "new");
        seen.new = shown(".finding");
        choose("findings", "text", "ONERROR");
        seen.searched = shown(".finding");
        choose("support", "dtype", "int32");
        choose("support", "memory", "l1");
        choose("support", "state", "pass-undocumented");
        seen.rows = all(".matrix > div:not([hidden]) > b").map((name) => name.textContent);
        const displayed = (element) => frames[0].getComputedStyle(element).display !== "none";
        seen.marks = all(".matrix > div:not([hidden], .head) i")
          .filter((mark) => displayed(mark) && displayed(mark.parentNode)).map((mark) => mark.textContent);
        seen.worst = all(".errors code")[0].textContent;
        return seen;
        """,
    )
    assert seen == {
        "images": 0,
        "title": f"ttconform: {STACK}",
        "script": HOSTILE,
        "copied": HOSTILE,
        "order": ["new wrong", "new refused", "known wrong"],
        "wrong": ["", 8],
        "new": 2,
        "searched": 1,
        "rows": ["op", "op7"],
        "marks": ["+"],
        "worst": "op399",
    }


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
