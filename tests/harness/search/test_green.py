"""A run is green only over what it has judged."""

import json
import math
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from ttconform.cases import Stack, Tally
from ttconform.cases.verdicts import Worst
from ttconform.devices.toolchain import installed
from ttconform.reports import files
from ttconform.reports.record import Record

DRY = "--tt-device=dry"
STACK = Stack("0.76.0", "sim", "blackhole")
# ttnn takes no valid call of the first, and has no memory for one of the second. Their invalid calls pass.
OWN_OPS = """
from hypothesis import strategies as st
from ttconform import Case, Tensor, explore
from ttconform.cases import Sharded, Values

TILE, WHOLE = Tensor((32, 32), "bfloat16"), Tensor((32, 32), "int32")
HUGE = Tensor((1024, 1024), "bfloat16", memory=Sharded("height", (1, 1), (1024, 1024)))
INVALID = Case.of("permute", TILE, (0, 7))
def of(valid):
    return st.builds(lambda bad, seed: reseeded(INVALID if bad else valid, seed), st.booleans(), st.integers(0, 999))

def reseeded(case, seed):
    return case.with_tensors({"x": case.tensors["x"].but(values=Values(seed=seed))})

test_whole = explore(of(Case.of("matmul", WHOLE, WHOLE)))
test_huge = explore(of(Case.of("neg", HUGE)))
test_sound = explore(st.integers(0, 999).map(lambda seed: reseeded(Case.of("neg", TILE), seed)))
"""
CUMSUMS = """
from hypothesis import strategies as st
from ttconform import Case, Tensor, explore

test_mine = explore(st.sampled_from([Case.of("cumsum", Tensor((32, 32), "bfloat16"), dim) for dim in (0, 7)]))
"""
PLAIN = 'format = 1\n[tensors.x]\nshape = [2]\ndtype = "bfloat16"\n[[calls]]\nop = "cos"\nargs = ["$x"]\n'


def test_an_op_with_no_judged_valid_case_is_not_shown_as_passed(ttconform):
    """Through a worker, with reports above the working folder and a new folder for regression files."""
    (work := ttconform.folder / "work").mkdir()
    (work / "test_own.py").write_text(OWN_OPS)
    options = ("--tt-cases=8", "--tt-out", "../out", "--tt-regressions", "new", "--junitxml=../junit.xml", "-n", 1)
    done = ttconform("run", DRY, "test_own.py", "-k", "not test_hug", *options, cwd=work)
    summary, lines = ttconform.summary("out"), done.stdout.splitlines()
    assert done.returncode == 0, done.stdout + done.stderr
    assert list(summary["untested"]) == ["whole"] and summary["cases"]["pass"]
    assert summary["valid"] == {"unchecked": 8, "unsupported": 16 - summary["cases"]["pass"]}
    assert lines[-2].startswith("not tested: whole: its valid cases were")
    assert "1 op not tested" in lines[-1] and "new is new and empty" in done.stdout
    assert "Not tested: whole" in (ttconform.folder / "out/report.html").read_text()
    skipped = ElementTree.parse(ttconform.folder / "junit.xml").findall(".//testcase[skipped]")
    assert [case.get("name") for case in skipped] == ["test_whole"]


def test_a_named_op_that_has_no_memory_exits_3(ttconform, sim):
    (ttconform.folder / "test_own.py").write_text(OWN_OPS)
    done = ttconform("run", "--tt-device=sim", "test_own.py::test_huge", "--tt-cases=8", "--tt-known=off")
    assert (done.returncode, "Out of Memory" in done.stdout.splitlines()[-2]) == (3, True), done.stdout
    assert "huge was not tested" in ttconform.summary()["problems"][0]


@pytest.mark.parametrize(
    "naming",
    [
        ("--tt-op=neg", "--tt-op=sin"),
        ("-k", "neg or sin"),
        ("--pyargs", "ttconform.suites.test_elementwise::test_neg", "ttconform.suites.test_unary::test_sin"),
    ],
)
def test_a_named_op_that_the_budget_does_not_reach_exits_3(ttconform, naming):
    done = ttconform("run", DRY, *naming, "--tt-budget=0.1", "--tt-known=off")
    assert done.returncode == 3
    assert "sin was not tested: the time budget ran out before this op" in ttconform.summary()["problems"]
    assert re.search(r"(?m)^not tested: .*\bsin\b", done.stdout)


def test_an_op_whose_share_of_a_budget_ends_on_the_screen_still_runs_a_case(ttconform, sim):
    ttconform("run", "--tt-device=sim", "--tt-op=permute", "--tt-budget=0.1", "--tt-known=off")
    assert sum(ttconform.summary()["cases"].values()) == 1


@pytest.mark.release
def test_a_kernel_that_does_not_compile_is_never_green(ttconform, sim):
    """With the matched compiler that is a fault, and with one that stands in an error."""
    matched = sim.devices.device.target.matched
    root = ttconform.folder / "root"
    shutil.copytree(installed.root(), root, copy_function=os.symlink)
    kernels = list(root.glob("ttnn/**/accumulation/**/kernels/compute/*.cpp"))
    assert kernels
    for kernel in kernels:
        kernel.unlink()
        kernel.write_text("this is no C++")
    env = {"TT_METAL_RUNTIME_ROOT": str(root), "TT_METAL_CACHE": str(ttconform.folder / "kernels")}
    (ttconform.folder / "case.toml").write_text(PLAIN.replace("cos", "cumsum").replace('"$x"', '"$x", 0'))
    (ttconform.folder / "test_own.py").write_text(CUMSUMS)
    chosen = "case.toml" if matched else "test_own.py"  # a search would shrink the fault, which takes minutes
    done = ttconform("run", "--tt-device=sim", chosen, "--tt-known=off", env=env)
    assert done.returncode == (1 if matched else 3), done.stdout
    assert "does not compile" in (done.stdout if matched else done.stdout.splitlines()[-2])


def test_the_default_run_keeps_the_users_plain_files(ttconform, sim):
    (ttconform.folder / "regressions").mkdir()
    (ttconform.folder / "regressions/mine.toml").write_text(PLAIN)
    listed = ttconform("run", "--tt-device=sim", "--collect-only", "-q").stdout
    assert "regressions/mine.toml::replay" in listed and "test_cos" not in listed and "/cos-" not in listed


def shard(shell, name, op, place, **fields):
    tallies = [Tally(op=op, cases={"pass": 2}, valid={"pass": 2})] if op else []
    record = Record(stack=STACK, seed=0, profile="ci", tallies=tallies, chosen=["exp", "neg"], shard=place)
    files.write(replace(record, **fields), shell.folder / name)


def test_an_earlier_runs_reports_do_not_outlive_a_device_that_will_not_open(ttconform):
    shard(ttconform, "one", "exp", (1, 2))
    shard(ttconform, "two", "neg", (2, 2))
    (junit := ttconform.folder / "junit.xml").write_text("<testsuites/>")
    options = ("--tt-device=sim", "--tt-shard=2/2", "--tt-out=two", "--junitxml=junit.xml")
    assert ttconform("run", *options, env={"TT_METAL_SIMULATOR": "gone.so"}).returncode == 3
    assert "gone.so" in ttconform.summary("two")["problems"][0] and not junit.exists()
    assert "gone.so" in (ttconform.folder / "two/report.html").read_text()
    merged = ttconform("merge", "one", "two")
    assert (merged.returncode, "gone.so" in merged.stdout, "never ran: neg" in merged.stdout) == (3, True, True)


@pytest.mark.parametrize(
    ("op", "fields", "code", "told"),
    [
        ("neg", {}, 0, "4 pass"),
        ("", {}, 3, "never ran: neg"),
        ("", {"chosen": None}, 3, "two: it ran nothing"),
        ("neg", {"seed": 1}, 2, "the same --tt-seed"),
        ("neg", {"profile": "quick"}, 2, "profile ci"),
        ("neg", {"chosen": ["abs", "neg"]}, 2, "op lists differ in abs, exp"),
    ],
)
def test_merge_takes_the_shards_of_one_run_and_all_of_them(ttconform, op, fields, code, told):
    shard(ttconform, "ttconform-out", "exp", None)
    shard(ttconform, "one", "exp", (1, 2))
    shard(ttconform, "two", op, (2, 2), **fields)
    done = ttconform("merge", "one", "two")
    assert (done.returncode, told in done.stdout + done.stderr) == (code, True), done.stdout + done.stderr
    assert (ttconform.folder / "ttconform-out/summary.json").exists() == (code != 2)


def test_what_the_passes_are_worth_comes_through_merge_beside_an_older_record(ttconform):
    worst = {"bfloat16": Worst(2.5, "bfloat16", (0, 7), (-math.inf, 4.5))}
    counts = {"cases": {"pass": 9, "unchecked": 2}, "valid": {"pass": 5, "unchecked": 2}, "empty": 3, "weak": 2}
    shard(ttconform, "one", "", None, tallies=[Tally(op="pow", worst=worst, **counts)], chosen=["pow"])
    shard(
        ttconform, "two", "", None, tallies=[Tally(op="pow", worst={"bfloat16": Worst(1, "bfloat16", (0,))})], chosen=[]
    )
    old = {"stack": {"ttnn": "0.76.0", "device": "sim", "chip": "blackhole"}, "seed": 3, "profile": "ci"}
    (ttconform.folder / "old").mkdir()
    (ttconform.folder / "old/record.json").write_text(
        json.dumps(old | {"tallies": [{"op": "neg", "cases": {"pass": 1}}]})
    )
    done = ttconform("merge", "two", "one", "old")
    summary, page = ttconform.summary(), (ttconform.folder / "ttconform-out/report.html").read_text()
    assert done.returncode == 0, done.stdout + done.stderr
    assert [summary[key] for key in ("valid", "empty", "weak")] == [counts["valid"], 3, 2]
    assert summary["worst"] == {"pow": {"bfloat16": {"ulps": 2.5, "index": [0, 7], "inputs": ["-inf", 4.5]}}}
    for told in ("2.5 ulps", "at [0, 7], inputs -inf, 4.5", "2 unchecked since zeros", "3 more passed on empty"):
        assert told in done.stdout and told in page
