"""pytest as people know it, in a checkout and through `ttconform run`."""

import contextlib
import os
import pty
import re
from xml.etree import ElementTree

import pytest
from places import ROOT

DRY = "--tt-device=dry"
CASE = """format = 1
[tensors.x]
shape = [2, 2]
dtype = "bfloat16"
[[calls]]
op = "permute"
args = ["$x", {dims}]
"""
FAULT, SOUND = CASE.format(dims=[0, 0]), CASE.format(dims=[1, 0])
OWN_OP = """
import torch
from ttconform import Tensor, op
from ttconform.oracles import exact

@op(torch.clone, within=exact, name="{name}")
def test_mine(draw):
    return Tensor((32, 32), "bfloat16")
"""


def write(shell, name, text):
    (path := shell.folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def node_ids(result):
    return [line for line in result.stdout.splitlines() if "::" in line]


def test_an_unrelated_run_is_left_alone(ttconform):
    write(ttconform, "regressions/case.toml", FAULT)
    write(
        ttconform,
        "conftest.py",
        "import pytest\n"
        "def pytest_addoption(parser):\n"
        "    parser.addoption('--tt-arch'), parser.addoption('--device-id')\n"
        "@pytest.fixture\n"
        "def device(): return 'theirs'\n",
    )
    write(
        ttconform,
        "test_theirs.py",
        "import sys\n"
        "def test_it(device):\n"
        "    assert device == 'theirs'\n"
        "    loaded = {name for name in sys.modules if name.startswith(('torch', 'ttnn', 'ttconform', 'msgspec'))}\n"
        "    assert loaded == {'ttconform', 'ttconform.plugin', 'ttconform.config', 'ttconform.config.options'}\n",
    )
    result = ttconform.call("pytest", "-q", "--tt-arch=wormhole_b0", "--device-id=0")
    assert (result.returncode, "ttconform" in result.stdout) == (0, False), result.stdout
    assert result.stdout.splitlines()[-1].startswith("1 passed")


def test_each_op_is_one_item_with_a_readable_id_whatever_lies_in_the_folder(ttconform):
    write(ttconform, "conftest.py", "raise SystemExit('not for ttconform')")
    write(ttconform, "pytest.ini", "[pytest]\naddopts = --no-such-option\npython_files = nothing.py\n")
    write(ttconform, "regressions/mine.toml", SOUND)
    result = ttconform("run", DRY, "--collect-only", "-q")
    assert result.returncode == 0, result.stdout + result.stderr
    ids = node_ids(result)
    assert len(ids) == len(set(ids))
    assert {"ttconform/suites/test_movement.py::test_permute", "regressions/mine.toml::replay"} <= set(ids)
    form = r"ttconform/suites/test_\w+\.py::test_\w+|(ttconform/)?regressions/[\w./-]+\.toml::replay"
    assert all(re.fullmatch(form, each) for each in ids)
    assert "dry device" in result.stdout.splitlines()[0]


def test_in_a_checkout_bare_pytest_is_the_run(ttconform):
    """Also when the folders that it is given exist, which pytest takes for test paths at first."""
    folders = ("--tt-out", ttconform.folder, "--tt-regressions", ttconform.folder, "-p", "no:cacheprovider")
    selection = ("-k", "test_permute or test_exp", "--tt-op", "ttnn.permute", "--tt-cases", 1, "--tt-known=off")
    result = ttconform.call("pytest", DRY, "-v", *selection, *folders, cwd=ROOT)
    lines = result.stdout.splitlines()
    assert re.search(r"^suites/test_movement.py::test_permute ", result.stdout, re.MULTILINE), result.stdout
    assert all(line.startswith("ttconform: ttnn") and "dry device" in line for line in (lines[0], lines[-1]))
    assert ttconform.summary(".")["ops"] == ["permute"]


def test_failures_known_faults_and_bad_files_as_ci_reads_them(ttconform):
    fault = write(ttconform, "regressions/mine_a.toml", FAULT.replace("[0, 0]", "[1, 1]"))
    write(ttconform, "regressions/mine_b.toml", "format = [")
    write(ttconform, "regressions/mine_c.toml", SOUND)
    first = ttconform("run", DRY, "-k", "mine_b or mine_c", "-x", "-q")
    assert (first.returncode, "1 failed" in first.stdout, "skipped" in first.stdout) == (1, True, False)
    assert "Traceback" not in first.stdout and "mine_b.toml" in first.stdout

    assert ttconform("accept", DRY, fault).returncode == 0
    write(ttconform, "regressions/mine_b.toml", fault.read_text())
    page = write(ttconform, "page.md", "an earlier step\n")
    again = ttconform("run", DRY, "--lf", "--junitxml=junit.xml", env={"GITHUB_STEP_SUMMARY": str(page)})
    assert again.returncode == 0, again.stdout
    (case,) = ElementTree.parse(ttconform.folder / "junit.xml").iter("testcase")
    assert "mine_b" in case.get("classname")
    assert case.find("skipped").get("type") == "pytest.xfail"
    assert page.read_text().startswith("an earlier step\n## ttconform: no new fault")
    assert "1 known" in page.read_text()
    assert {path.name for path in ttconform.folder.iterdir()} == {
        "regressions",
        "ttconform-out",
        "junit.xml",
        "page.md",
    }


def test_an_unknown_op_is_a_usage_error_also_in_a_worker(ttconform):
    result = ttconform("run", DRY, "--tt-op=permut", "-n", 1)
    assert result.returncode == 4
    assert re.search("'permut' is not a declared op.*permute", result.stderr)
    assert "Traceback" not in result.stdout + result.stderr
    assert not (ttconform.folder / "ttconform-out/summary.json").exists()


@pytest.mark.parametrize("option", ["--tt-shard=0/2", "--tt-shard=3/2", "--tt-shard=1", "--tt-budget=nan"])
def test_a_bad_option_is_a_usage_error(ttconform, option):
    result = ttconform("run", option)
    assert (result.returncode, option.partition("=")[0] in result.stderr) == (4, True)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_device_that_will_not_open_exits_3(ttconform, workers):
    write(ttconform, "broken/ttnn/__init__.py", "raise ImportError('libtt_metal.so is missing')")
    environment = {"PYTHONPATH": str(ttconform.folder / "broken"), "TTCONFORM_CACHE": str(ttconform.folder / "cache")}
    result = ttconform("run", DRY, "--tt-known=off", "-n", workers, "--junitxml=junit.xml", env=environment)
    assert result.returncode == 3
    assert "error: ttnn cannot be imported: ImportError: libtt_metal.so is missing" in result.stdout
    assert "Traceback" not in result.stdout + result.stderr
    suite = ElementTree.parse(ttconform.folder / "junit.xml").find("testsuite")
    assert (suite.get("errors"), suite.get("failures")) == ("1", "0")


def test_a_run_that_judged_nothing_is_not_green(ttconform):
    write(ttconform, "test_own.py", OWN_OP.format(name="no_such_op"))
    result = ttconform("run", DRY, "test_own.py", "--tt-profile=nightly")
    assert (result.returncode, "error: no case could be judged" in result.stdout) == (3, True), result.stdout
    seed = ttconform.summary()["seed"]
    assert seed and f"seed {seed}" in result.stdout.splitlines()[0]


def test_a_broken_op_exits_3_though_the_controller_was_given_no_option(ttconform):
    write(ttconform, "test_own.py", OWN_OP.format(name="clone").replace("return Tensor(", "return 1 / 0, Tensor("))
    result = ttconform.call("pytest", "-n", 1, env={"TTCONFORM_CACHE": str(ttconform.folder / "cache")})
    assert result.returncode == 3, result.stdout + result.stderr
    assert "error: test_mine: ZeroDivisionError" in result.stdout
    assert re.match("ttconform: ttnn .* (simulator|dry device|card)", result.stdout.splitlines()[-1])


def test_a_budget_holds_for_all_ops_and_a_terminal_shows_the_workers_progress(ttconform):
    ours, theirs = pty.openpty()
    arguments = ("run", DRY, "--tt-budget=0.1", "--tt-known=off", "-n", 1, "-rs")
    run = ttconform.start("ttconform", *arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while part := terminal.read(4096):
            shown += part
    assert run.wait() in (0, 1, 3)  # its one case may be of any kind
    (op,) = ttconform.summary()["ops"]
    assert f"\x1b7\x1b[?7l {op}: 1 ".encode() in shown
    assert b"the time budget ran out before this op" in shown
