"""`ttconform diff`."""

import re

import pytest

from ttconform import cli
from ttconform.cases import Case, CaseFile, Check, Finding, Scope, Seen, Stack, Status, Symptom, Tally, Tensor, Verdict
from ttconform.cases.files import writing
from ttconform.reports import files
from ttconform.reports.record import Record

SIM = Stack("0.76.0", "sim", "blackhole")
CELL = "bfloat16 tile dram documented"


def fault(op, *args, status=Status.NEW, dtype="bfloat16", verdict=Verdict.WRONG, check=Check.VALUES, dry=False):
    case = Case.of(op, Tensor((1, 1, 2, 32), dtype), *args)
    seen = Seen(
        verdict=verdict,
        op=op,
        check=check,
        ttnn="0.76.0",
        device="sim",
        chip="blackhole",
        dry=dry,
        scope=Scope(dtype=(dtype,)),
    )
    text, symptom = writing.dumps(CaseFile(case, seen=seen)), Symptom(verdict, op, check)
    cell = CELL.replace("bfloat16", dtype)
    return Finding(status=status, file=f"{op}-{dtype}.toml", text=text, symptom=symptom, message="", cell=cell)


def search(op, *findings, verdict="pass", cell=CELL, error=0.0):
    return Tally(op=op, cases={verdict: 5}, support={cell: {verdict: 5}}, findings=list(findings), error=error)


@pytest.fixture
def diff(tmp_path, capsys):
    def run(old, new, *options, stack=SIM):
        for name, tallies, on in (("old", old, SIM), ("new", new, stack)):
            files.write(Record(stack=on, seed=0, profile="ci", tallies=tallies), tmp_path / name)
        assert cli.main(["diff", *options, str(tmp_path / "old"), str(tmp_path / "new")]) == 0
        sections = re.findall(r"^([a-z ]+).*\(\d+\)\n((?:  .*\n)+)", capsys.readouterr().out, re.MULTILINE)
        return {title.strip(): [line.split()[-1] for line in body.splitlines()] for title, body in sections}

    return run


def test_only_a_case_that_was_run_again_is_fixed(diff):
    old = [search(op, fault(op)) for op in ("exp", "neg", "sum", "max", "sort", "tilize")]
    new = [
        Tally(op="exp", replay=True, cases={"pass": 1}, findings=[fault("exp", status=Status.FIXED)]),
        Tally(op="tilize", replay=True, cleared=Case.of("tilize", Tensor((1, 1, 2, 32), "bfloat16")).digest),
        search("neg"),
        search("sum", cell="float32 tile dram documented"),
        search("max", verdict="not-simulated"),
    ]
    assert diff(old, new) == {
        "fixed": ["exp-bfloat16.toml", "tilize-bfloat16.toml"],
        "not seen again": ["neg-bfloat16.toml"],
        "not tried in the new run": ["max-bfloat16.toml", "sort-bfloat16.toml", "sum-bfloat16.toml"],
    }


def test_the_dry_device_tells_nothing_of_a_fault_in_values(diff):
    new, dry = [search("exp", verdict="unchecked")], Stack("0.81.1", "dry", "blackhole")
    assert diff([search("exp", fault("exp"))], new, stack=dry) == {"not tried in the new run": ["exp-bfloat16.toml"]}


def test_new_faults_support_and_accuracy(diff):
    old = [search("exp", fault("exp")), search("neg", verdict="unsupported"), search("sum"), search("max", error=0.2)]
    new = [
        search("exp", fault("exp", status=Status.KNOWN), fault("exp", dtype="float32")),
        search("neg"),
        search("sum", verdict="unsupported"),
        search("max", error=0.7),
        search("sort", fault("sort")),
    ]
    assert diff(old, new) == {
        "new faults": ["exp-float32.toml"],
        "faults that the old run did not look for": ["sort-bfloat16.toml"],
        "support gained": ["dram"],
        "support lost": ["dram"],
        "accuracy moved": ["70%"],
    }


def test_replay_tells_fixed_from_still_there(diff, dry):
    refused = {"verdict": Verdict.REFUSED, "check": "call", "dry": True}
    old = [search("exp", fault("exp", **refused), fault("reshape_on_device", 1, 2, 1, 32, **refused), fault("neg"))]
    assert diff(old, [], "--replay", stack=dry.stack) == {
        "fixed": ["exp-bfloat16.toml"],
        "not tried in the new run": ["neg-bfloat16.toml"],
    }


@pytest.mark.parametrize("content", [None, "", "[]", '{"stack": 1}'])
def test_a_folder_that_holds_no_run(tmp_path, capsys, content):
    if content is not None:
        (tmp_path / "record.json").write_text(content)
    assert cli.main(["diff", str(tmp_path), str(tmp_path)]) == 2
    assert capsys.readouterr().err.count("\n") == 1
