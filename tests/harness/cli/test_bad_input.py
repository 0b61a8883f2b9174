"""A person's mistake is named as one. It is never a fault of ttnn, and never a pass."""

import json

import pytest

DRY = "--tt-device=dry"
CASE = """format = 1
[tensors.x]
shape = [32, 32]
dtype = "bfloat16"
[tensors.one]
shape = [1, 1, 1, 1]
dtype = "bf16"
[[calls]]
op = "{}"
args = [{}]
kwargs = {{ {} }}
"""
SHARDS = 'memory_config = {{ sharded = "height", grid = {}, shard = [32, 32] }}'
SEEN = '[seen]\nverdict = "wrong"\nop = "neg"\nttnn = "0.76.0"\ndevice = "sim"\nchip = "blackhole"\n[accepted]\n'
SPELT = [
    ("to_layout", '"$x", "row_major"', ""),
    ("to_layout", '"$x"', 'layout = "Row-Major"'),
    ("to_memory_config", '"$x", "L1"', ""),
    ("neg", '"$x"', 'memory_config = "l1"'),
    ("neg", '"$x"', SHARDS.format([1, 1])),
    ("typecast", '"$x", "fp32"', ""),
    ("add", '"$x", "$x"', 'dtype = "torch.float32"'),
    ("matmul", '"$x", "$x"', 'compute_kernel_config = "hifi4"'),
    ("matmul", '"$x", "$x"', 'compute_kernel_config = { compute = { fidelity = "lofi" } }'),
    ("matmul", '"$x", "$x"', 'compute_kernel_config = { math_fidelity = "ttnn.MathFidelity.HiFi2" }'),
    ("bcast", '"$one", "$one", "BcastOpMath.add", "ttnn.bcastopdim.hw"', ""),
]
MISTAKEN = [
    ("to_layout", '"$x", "columns"', "", "args[1]", "tile, row_major"),
    ("to_layout", '"$x", 1', "", "args[1]", "tile, row_major"),
    ("zeros", '[2, 2], "bf16", "tiel"', "", "args[2]", "'tile'"),
    ("typecast", '"$x", "fp16"', "", "args[1]", "bfloat16, float32"),
    ("neg", '"$x"', 'memory_config = "l2"', "kwargs.memory_config", "dram, l1"),
    ("neg", '"$x"', SHARDS.format([64, 1]), "memory_config.grid", "at most [14, 10]"),
    ("add", '"$x", "two"', "", "args[1]", "a number or a tensor"),
    ("exp", '"$x"', 'dtype = "fp32"', "kwargs.dtype", "no such keyword"),
    ("exp", '"$x", 1, 2, 3', "", "calls", "does not take these arguments"),
    ("matmul", '"$x", "$x"', 'compute_kernel_config = "hifi5"', "compute_kernel_config", "LoFi, HiFi2"),
    ("bcast", '"$x", "$x", "ttnn.BcastOpMath.PLUS", "ttnn.BcastOpDim.H"', "", "args[2]", "ADD, SUB, MUL"),
    ("bcast", '"$x", "$x", "ttnn.BcastMath.ADD", "ttnn.BcastOpDim.H"', "", "args[2]", "'BcastOpMath'"),
    ("bcast", '"$x", "$x", "add", "ttnn.BcastOpDim.H"', "", "args[2]", "ttnn.BcastOpMath.ADD"),
    ("unary_chain", '"$x", [{ config = "UnaryWithParam", args = ["UnaryOpType.RELLU"] }]', "", "args[1]", "'RELU'"),
    ("repeat", '"$x", [2000, 1000]', "", "result of repeat", "limit of"),
    ("pad", '"$x", [[0, 40000], [0, 40000]], 0', "", "result of pad", "limit of"),
    ("zeros", "[1000000, 1000000, 1000000, 1000000]", "", "result of zeros", "limit of"),
    ("zeros", "[2000000, 1, 1]", 'layout = "tile"', "result of zeros", "limit of"),
    ("roll", f'"$x", {2**40}, 0', "", "args[1]", "32 bits"),
    ("add", f'"$x", 0x{"f" * 5000}', "", "calls[0].args[1]", "64 bits"),
    ("add", f'"$x", {"9" * 5000}', "", "integer", "64 bits"),
    # It is invalid too, and the binding's TypeError would pass for a refusal.
    ("permute", '"$x", [0, 7]', "use_multicore = false", "kwargs.use_multicore", "no such keyword"),
]
SCOPES = [
    ('scope = { dtype = ["bflot16"] }', "accepted.scope.dtype", "'bfloat16'"),
    ('scope = { memory = ["dram+l1"] }', "accepted.scope.memory", "list them apart"),
    ("scope = { rank = [3] }", "accepted.scope.rank", "0, 1, 2-4, 5-8"),
    ("scope = { edge = [] }", "accepted.scope.edge", "leave the key out"),
    ('scope = { needs = ["dirty pading"] }', "accepted.scope.needs", "'dirty padding'"),
    ('scope = { needs = ["memory_confg"] }', "accepted.scope.needs", "'memory_config'"),
    ('scope = {}\nops = ["@unry"]', "accepted.ops", "'@unary'"),
    ('scope = {}\nalso = [{ ops = ["exp"], verdict = "hang", scope = { layout = ["til"] } }]', "also[0]", "'tile'"),
]
BRITTLE = """
import torch
from ttconform import Tensor, op
from ttconform import Limit
from ttconform.oracles import exact

def transposed(x):
    1 / (x.shape[0] > 7)
    return x.T

@op(transposed, within=exact, name="clone", options=(), sharding=False, layout=lambda call: {2: "tile"}[call.x.rank],
    limits=[Limit("", lambda call: not 1 / (call.x.shape[-1] > 20), "here")])
def test_mine(draw):
    return Tensor((64, 96), "bfloat16")
"""
THEIRS = """
def pytest_addoption(parser):
    parser.addoption("--tt-device", type=int, default=0)
    parser.getgroup("theirs").addoption("--tt-out", action="store_true")
    parser.addoption("--chip", dest="tt_chip", default="n300")
"""


def replay(ttconform, texts, *options):
    for index, text in enumerate(texts):
        (ttconform.folder / f"{index}.toml").write_text(text)
    return ttconform("replay", DRY, "--json", *options, *(f"{index}.toml" for index in range(len(texts))))


def test_ordinary_spellings_are_taken_and_mistakes_get_the_key_and_the_choices(ttconform):
    neg = CASE.format("neg", '"$x"', "")
    bad = [(CASE.format(*row[:3]), *row[3:]) for row in MISTAKEN] + [(neg + SEEN + row[0], *row[1:]) for row in SCOPES]
    good = [CASE.format(*row) for row in SPELT]
    good.append(neg + SEEN + 'scope = { rank = [0, 1], dtype = "BF16", needs = ["dirty_padding"] }\nops = ["ttnn.exp"]')
    done = replay(ttconform, [text for text, *_ in bad] + good)
    assert done.returncode == 2
    told = dict(line.removeprefix("ttconform: ").split(": ", 1) for line in done.stderr.splitlines())
    told = {name.rpartition("/")[2]: line for name, line in told.items()}
    for index, (text, key, choices) in enumerate(bad):
        line = told.pop(f"{index}.toml", done.stdout)
        assert key in line and choices in line, text[:300]
    assert not told
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["unchecked"] * len(good), done.stdout


@pytest.mark.release
def test_a_call_that_never_reached_its_op_is_not_judged(ttconform):
    """Neither a binding's TypeError nor a grid of another chip may pass for a refusal, or for a fault that is gone."""
    seen = SEEN.replace('"sim"', '"dry"\ndry = true').removesuffix("[accepted]\n")
    texts = [
        CASE.format("zeros", "[-2, 2]", "") + seen,
        CASE.format("neg", '"$x"', SHARDS.format([13, 1])) + seen,
        CASE.format("neg", '"$x"', SHARDS.format([13, 1])),
    ]
    done = replay(ttconform, [*texts, CASE.format("permute", '"$x", [0, 7]', "")], "--tt-chip=wormhole")
    found = list(map(json.loads, done.stdout.splitlines()))
    assert [one["verdict"] for one in found] == ["unchecked", "unsupported", "unsupported", "pass"], done.stderr
    assert "TypeError" in found[0]["message"] and "this chip's [8, 9]" in found[2]["message"]
    assert done.returncode == 125


def test_a_finding_outlives_exceptions_of_its_declaration_while_it_shrinks(ttconform):
    (ttconform.folder / "test_own.py").write_text(BRITTLE)
    done = ttconform("run", DRY, "test_own.py", "--tt-cases=1", "--tt-known=off")
    assert done.returncode == 1, done.stdout
    (finding,) = ttconform.summary()["findings"]
    assert finding["file"].startswith(str(ttconform.folder / "regressions"))
    assert "x = bfloat16 [64, 96]" not in done.stdout and "could not be judged (ZeroDivisionError" in done.stdout


def test_a_project_keeps_its_own_options(ttconform):
    (ttconform.folder / "conftest.py").write_text(THEIRS)
    (late := ttconform.folder / "deep/er").mkdir(parents=True)
    (late / "conftest.py").write_text('def pytest_addoption(parser):\n    parser.addoption("--tt-seed", default="x")')
    (late / "test_theirs.py").write_text(
        "def test_it(pytestconfig):\n"
        "    found = map(pytestconfig.getoption, ('--tt-device', '--tt-out', '--chip', '--tt-seed'))\n"
        "    assert list(found) == [3, True, 'n300', 'x']\n"
    )
    done = ttconform.call("pytest", "-q", "--tt-device", "3", "--tt-out")
    assert (done.returncode, "ttconform" in done.stdout) == (0, False), done.stdout + done.stderr
    assert "--tt-profile" in ttconform.call("pytest", "--help").stdout
    ours = ttconform.call("pytest", "--tt-device=3", "--tt-out", "--ttconform-device", "dry", "--collect-only")
    assert "dry device" in ours.stdout.splitlines()[0] and "ttconform's is --ttconform-out" in ours.stdout


@pytest.mark.parametrize("command", [("run", DRY), ("faults",), ("merge", "one")])
def test_a_regressions_folder_that_cannot_be_meant_is_refused(ttconform, command):
    done = ttconform(*command, "--tt-regressions", "no/such")
    assert (done.returncode, "there is no folder" in done.stderr) == (4 if command[0] == "run" else 2, True)
