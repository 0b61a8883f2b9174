"""Which ops are covered, and how a user adds to them."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from places import ROOT

from ttconform import Rules
from ttconform.cases import Stack, Tally
from ttconform.ops.registry import declared
from ttconform.reports.record import Record
from ttconform.reports.text import terminal

DRY = "--tt-device=dry"
OWN_CASES = """
from hypothesis import strategies as st
from ttconform import Case, Tensor, explore

sizes = st.integers(3, 90)
test_mine = explore(st.builds(lambda h, w: Case.of("{op}", Tensor((h, w), "float32"), (1, 1)), sizes, sizes))
"""
OWN_OP = """
from ttconform import Tensor, op
from ttconform.oracles import exact

@op(lambda x: x, within=exact, options=())
def test_empty_like(draw):
    return Tensor((2, 32), "bfloat16")
"""


@pytest.mark.release
def test_ops_accounts_for_every_registered_op(ttconform, dry):
    states = json.loads(ttconform("ops", "--json").stdout)
    assert states.keys() == dry.facts.docs.keys()
    assert {name for name, state in states.items() if state == "covered"} == declared().keys() & states.keys()
    assert len(declared().keys() & states.keys()) >= 300
    assert states["all_gather"] == "multi-chip" and "not yet" not in states.values()
    assert states["experimental.dropout"] == "experimental"
    assert states["rand"].startswith("no torch equivalent")


def test_the_page_of_faults_is_current(ttconform):
    page = (ROOT / "docs/faults.md").read_text()
    assert ttconform("faults", "--release", re.match(r"# .* (\S+)", page)[1]).stdout == page
    assert re.findall("^## (.*)", page, re.MULTILINE)[0] == "Wrong values, with no error"


def test_a_users_strategy_of_cases_is_searched_shrunk_and_filed(ttconform):
    (ttconform.folder / "test_own.py").write_text(OWN_CASES.format(op="permute"))
    assert ttconform.call("pytest", DRY, "--tt-known=off").returncode == 1
    (finding,) = ttconform.summary()["findings"]
    assert finding["verdict"] == "accepted" and "shape = [1, 1]" in Path(finding["file"]).read_text()


def test_a_strategy_that_draws_an_unknown_op_is_told_so(ttconform):
    (ttconform.folder / "test_own.py").write_text(OWN_CASES.format(op="permut"))
    done = ttconform.call("pytest", DRY)
    assert (done.returncode, "'permut' is not a declared op; did you mean 'permute'?" in done.stdout) == (3, True)


def test_a_strategy_that_draws_shards_that_do_not_fit_is_told_so_and_ttnn_is_not_blamed(ttconform):
    (ttconform.folder / "test_own.py").write_text(
        "from hypothesis import strategies as st\n"
        "from ttconform import Case, Tensor, explore\n"
        "from ttconform.cases import Sharded\n"
        'x = Tensor((32, 64), "bfloat16", memory=Sharded("height", (1, 1), (32, 32)))\n'
        'test_misfit = explore(st.just(Case.of("neg", x)))\n'
    )
    done = ttconform.call("pytest", DRY)
    assert (done.returncode, "a height shard must be 64 wide" in done.stdout) == (3, True)
    assert "INTERNALERROR" not in done.stdout + done.stderr and not ttconform.summary()["findings"]


def test_the_commands_take_a_users_ops(ttconform):
    (ttconform.folder / "own.py").write_text(OWN_OP)
    (ttconform.folder / "case.toml").write_text(
        'format = 1\n[tensors.x]\nshape = [2]\ndtype = "bfloat16"\n[[calls]]\nop = "empty_like"\nargs = ["$x"]\n'
    )
    assert ttconform("replay", DRY, "case.toml").returncode == 2
    assert "ttnn.empty_like(x)" in ttconform("script", "--tt-import=own.py", "case.toml").stdout
    missing = ttconform("replay", "--tt-import=none.py", "case.toml")
    assert (missing.returncode, len(missing.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize(
    ("device", "cases", "excused", "warned"),
    [
        ("sim", {"pass": 5, "unsupported": 5}, 0, False),
        ("sim", {"pass": 4, "unsupported": 3, "not-simulated": 3}, 0, True),
        ("sim", {"pass": 4, "wrong": 6}, 6, True),
        ("sim", {"pass": 4, "unchecked": 6}, 0, True),
        ("dry", {"pass": 4, "unchecked": 6}, 0, False),
    ],
)
def test_an_op_that_was_hardly_tested_is_named(device, cases, excused, warned):
    tally = Tally(op="exp", cases=cases, excused=excused)
    record = Record(stack=Stack("0.76.0", device, "blackhole"), seed=0, profile="quick", tallies=[tally])
    assert any("exp was hardly tested" in line for line in terminal.summary(record, verbose=False)) is warned


def test_an_experimental_op_of_the_users_is_searched_and_reported_at_its_line(ttconform):
    own = OWN_OP.replace("lambda x: x,", 'lambda x: x.clone(), name="experimental.typecast",')
    own = own.replace("lambda x:", "lambda x, dtype:").replace('"bfloat16")', '"bfloat16"), "ttnn.bfloat16"')
    (ttconform.folder / "test_own.py").write_text(own)
    done = ttconform.call("pytest", DRY, "--tt-cases=4", "--junitxml=junit.xml", "-o", "junit_family=xunit1")
    assert (done.returncode, ttconform.summary()["ops"]) == (0, ["experimental.typecast"]), done.stdout
    (item,) = ElementTree.parse(ttconform.folder / "junit.xml").iter("testcase")
    assert own.splitlines()[int(item.get("line"))].startswith("@op(")


def test_a_misspelt_keyword_is_named():
    with pytest.raises(TypeError, match="'efort'; did you mean 'effort'"):
        declared()["neg"].but(efort=1)


def test_the_keywords_of_an_op_are_the_fields_of_its_groups():
    op = declared()["neg"]
    assert sorted(Rules.__annotations__) == sorted(
        key for g in (op.promise, op.results, op.writes, op.search) for key in vars(g)
    )
