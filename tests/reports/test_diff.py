"""`ttconform diff`."""

import json
import re
import shlex

import pytest
from records import searched, written

from ttconform import cli
from ttconform.cases import (
    Case,
    CaseFile,
    Check,
    Example,
    Finding,
    Known,
    Scope,
    Seen,
    Stack,
    Status,
    Symptom,
    Tally,
    Tensor,
    Verdict,
)
from ttconform.cases.files import reading, writing
from ttconform.reports import files
from ttconform.reports.record import Record

SIM = Stack("0.76.0", "sim", "blackhole")
CELL = "bfloat16 tile dram documented"
KNOWN = Known(Scope())


def fault(
    op, *args, status=Status.NEW, dtype="bfloat16", verdict=Verdict.WRONG, check=Check.VALUES, dry=False, known=None
):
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
    text, symptom = writing.dumps(CaseFile(case, seen=seen, known=known)), Symptom(verdict, op, check)
    cell = CELL.replace("bfloat16", dtype)
    return Finding(status=status, file=f"{op}-{dtype}.toml", text=text, symptom=symptom, message="", cell=cell)


def search(op, *findings, verdict="pass", cell=CELL, error=0.0):
    return Tally(op=op, cases={verdict: 5}, support={cell: {verdict: 5}}, findings=list(findings), error=error)


@pytest.fixture
def diff(tmp_path, capsys):
    def run(old, new, *options, stack=SIM, code=0, untested=()):
        for name, tallies, on in (("old", old, SIM), ("new", new, stack)):
            lacking = dict(untested) if name == "new" else {}
            files.write(Record(stack=on, seed=0, profile="ci", tallies=tallies, untested=lacking), tmp_path / name)
        assert cli.main(["diff", *options, str(tmp_path / "old"), str(tmp_path / "new")]) == code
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
    new += [Tally(op=op, cases={"no-memory": 1}) for op in ("exp", "sort", "tilize")]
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
    assert diff(old, new, code=1) == {
        "new faults": ["exp-float32.toml"],
        "faults that the old run did not look for": ["sort-bfloat16.toml"],
        "support gained": ["dram"],
        "support lost": ["none"],
        "accuracy moved": ["70%"],
    }


FIXED = Tally(op="exp", replay=True, cases={"pass": 1}, findings=[fault("exp", status=Status.FIXED, known=KNOWN)])
REFUSAL = fault("exp", verdict=Verdict.REFUSED, check=Check.CALL)


@pytest.mark.parametrize(
    ("old", "new", "heading", "code"),
    [
        ([search("exp")], [search("exp", fault("exp"))], "new faults", 1),
        ([search("gcd")], [search("gcd", fault("add"))], "new faults", 1),
        ([search("exp", REFUSAL)], [search("exp", fault("exp"))], "new faults", 1),
        ([FIXED], [search("exp", fault("exp", status=Status.KNOWN, known=KNOWN))], "faults that are back", 1),
        ([], [search("exp", fault("exp", known=Known(Scope(), fixed_in="0.76.0")))], "faults that are back", 1),
        ([search("exp")], [search("exp", verdict="unsupported")], "support lost", 1),
        ([search("exp"), search("neg")], [search("exp")], "ops that are no longer tested", 1),
        ([search("exp", fault("exp"))], [search("exp", REFUSAL)], "faults that now fail in another way", 0),
        ([search("exp", verdict="unsupported")], [search("exp")], "support gained", 0),
        ([], [search("exp", fault("exp"))], "faults that the old run did not look for", 0),
    ],
)
def test_it_exits_1_if_the_later_run_is_worse(diff, old, new, heading, code):
    assert list(diff(old, new, code=code)) == [heading]


def test_a_known_fault_that_only_other_draws_met_is_no_worse(tmp_path):
    met = search("gcd", fault("add", status=Status.KNOWN, known=KNOWN))
    old = written(tmp_path / "old", search("gcd"))
    for cases, code in ((None, 1), (500, 0)):
        assert cli.main(["diff", str(old), str(written(tmp_path / "new", met, cases_each=cases))]) == code


def test_an_op_that_ran_but_was_not_tested(diff):
    told = diff([search("exp")], [search("exp", verdict="no-memory")], untested={"exp": "no-memory"}, code=1)
    assert told == {"ops that are no longer tested": ["no-memory"]}


def test_each_cell_of_lost_support_has_a_case_to_replay(dry, tmp_path, capsys, monkeypatch):
    """The old record is as an earlier ttconform wrote it, of a ttnn that took every call."""
    new = written(tmp_path / "new run", tally := searched(dry, "gcd", 40, tmp_path), stack=dry.stack)
    old = {"op": "gcd", "cases": tally.cases, "support": {key: {"pass": 1} for key in tally.support}}
    (tmp_path / "record.json").write_text(
        json.dumps(json.loads((new / "record.json").read_text()) | {"tallies": [old]})
    )
    monkeypatch.chdir(tmp_path)
    assert cli.main(["diff", ".", "new run"]) == 1
    out = capsys.readouterr().out
    commands = [shlex.split(line) for line in re.findall(r"(?m)^  ttnn.gcd: .*  replay: ttconform (.*)", out)]
    assert f"support lost ({len(commands)})" in out
    cli.main([*commands[0], *(command[-1] for command in commands[1:]), "--json"])
    verdicts = [json.loads(line)["verdict"] for line in capsys.readouterr().out.splitlines()]
    assert len(verdicts) == len(commands) and set(verdicts) <= {"unsupported", "refused"}


def test_an_older_record_of_the_later_run_borrows_a_case(diff, tmp_path):
    case, old = Case.of("exp", Tensor((2,), "bfloat16")), search("../exp")
    old.examples = {CELL: {"pass": Example(case.key)}}
    told = diff([old], [search("../exp", verdict="unsupported")], "--lost", str(tmp_path / "own"), code=1)
    [path] = (tmp_path / "own").iterdir()
    assert told == {"support lost": [str(path)]} and reading.read(path)[1].case == case


def test_replay_tells_fixed_from_still_there(diff, dry):
    refused = {"verdict": Verdict.REFUSED, "check": "call", "dry": True}
    old = [search("exp", fault("exp", **refused), fault("reshape_on_device", 1, 2, 1, 32, **refused), fault("neg"))]
    assert diff(old, [Tally(op="exp", cases={"no-memory": 1})], "--replay", stack=dry.stack) == {
        "fixed": ["exp-bfloat16.toml"],
        "not tried in the new run": ["neg-bfloat16.toml"],
    }


@pytest.mark.parametrize("content", [None, "", "[]", '{"stack": 1}'])
def test_a_folder_that_holds_no_run(tmp_path, capsys, content):
    if content is not None:
        (tmp_path / "record.json").write_text(content)
    assert cli.main(["diff", str(tmp_path), str(tmp_path)]) == 2
    assert capsys.readouterr().err.count("\n") == 1
