"""Standalone scripts: they agree with replay, and a file's text stays text in them."""

import ast

import pytest
import torch
from hypothesis import strategies as st
from places import ROOT

from ttconform.cases import Case, CaseFile, Check, Complex, Config, Scope, Seen, Sharded, Tensor, Values, Verdict, Where
from ttconform.cases.files import writing
from ttconform.cases.values import materialise, widened
from ttconform.faults.scripts import script_of
from ttconform.ops.plan import arguments, as_given, is_valid, plan
from ttconform.ops.registry import declared
from ttconform.reports.scripts import tolerance
from ttconform.reports.scripts.literals import Literals
from ttconform.reports.scripts.quoting import Quoter
from ttconform.shrink.moves import elements
from ttconform.strategies.streams import stream

AGREE = ROOT / "benchmarks" / "scripts_agree.py"
X = Tensor((2, 3), "bfloat16")


def agree(ttconform, probe, cases, checks=None):
    """Each file records what its case does here, or, if that is no fault, one that has since been fixed."""
    for number, case in enumerate(cases):
        judgement = probe(case, Where.NEW_PROCESS)
        seen = Seen.of(judgement, probe.stack, dry=probe.is_dry, scope=Scope())
        if not judgement.verdict.is_fault:
            verdict, check = (
                (Verdict.CRASH, Check.CALL)
                if probe.is_dry
                else (Verdict.WRONG, Check((checks or {}).get(number, "values")))
            )
            seen = Seen(
                verdict=verdict, op=seen.op, check=check, ttnn="0.1", device="sim", chip="blackhole", dry=probe.is_dry
            )
        (ttconform.folder / f"{number}.toml").write_text(writing.dumps(CaseFile(case, seen=seen)))
    done = ttconform.call("python", AGREE, ".", "--tt-device", probe.stack.device)
    assert done.returncode == 0, done.stdout + done.stderr
    return [line.strip() for line in done.stdout.splitlines()[1:]]


@pytest.mark.release
def test_scripts_agree_with_replay_on_host_faults(ttconform, dry):
    empty, sharded = Tensor((0,), "bfloat16", "row_major"), X.but(memory=Sharded("height", (1, 1), (32, 32)))
    faults = [
        Case.of("reshape_on_device", Tensor((1, 1, 2, 32), "bfloat16"), 1, 2, 1, 32),
        Case.of("permute", X, (0, 0)),
        Case.of("add", empty, empty),
    ]
    sound = [Case.of("exp", sharded), Case.of("split", X, 1, dim=0), Case.of("tilize", X), Case.of("reshape", X, (7,))]
    counts = agree(ttconform, dry, faults + sound)
    assert counts == ["3 agree: fault", "4 agree: no fault"]


def test_scripts_agree_with_replay_on_values(ttconform, sim):
    cases = [
        Case.of("pad", Tensor((2, 4), "float32", "row_major"), ((0, 1), (0, 4)), 7.0),
        Case.of("exp", Tensor((40, 40), "bfloat16", values=Values("extreme"))),
        Case.of("to_dtype", Tensor((3, 40), "bfloat8_b", memory="host", values=Values("noise")), "ttnn.float32"),
    ]
    others = ("guard", "damage", "upload", "output tensor", "read back", "memory")
    into = Case.of("exp", cases[1].tensors["x"], output_tensor=cases[1].tensors["x"].but(values=(0,)))
    counts = agree(ttconform, sim, cases + [into] * len(others), dict(enumerate(others, len(cases))))
    assert counts == ["1 agree: fault", "8 agree: no fault"]


def test_a_script_poisons_the_shards_that_the_result_takes(ttconform, sim):
    x = Tensor((2, 1, 2, 2, 1, 1), "bfloat16", memory=Sharded("width", (1, 1), (256, 32)))
    assert agree(ttconform, sim, [Case.of("zeros_like", x)]) == ["1 agree: fault"]


def test_scripts_agree_on_configs_complex_tensors_and_changes_in_place(ttconform, sim):
    x = Tensor((1, 1, 1, 32), "bfloat16")
    cases = [
        Case.of("unary_chain", x, [Config("UnaryWithParam", ("ttnn.UnaryOpType.MUL_UNARY_SFPU", -0.5))]),
        Case.of("conj", Complex(x, x)),
        Case.of("moreh_dot_backward", x.but(shape=(1,) * 4), x, x, other_grad=x),
        Case.of("moreh_clip_grad_norm", [x, x], 1.0),
    ]
    assert agree(ttconform, sim, cases) == ["4 agree: no fault"]


def test_every_reference_can_be_quoted():
    for name, op in declared().items():
        if not op.draw.__module__.startswith("ttconform"):
            continue
        drawn = stream(st.composite(lambda draw, op=op: op.case(op.draw(draw)))(), name)
        case = next(case for case in drawn if elements(case) < 10_000 and len(case.calls) == 1 and is_valid(case))
        values = {key: widened(materialise(tensor), tensor.dtype) for key, tensor in case.tensors.items()}
        args, kwargs = arguments(as_given(op, case.calls[0], plan(case)[0].call), values)
        quoter, names = Quoter(), {}
        source = quoter.expression(op.reference)
        exec("\n".join([*quoter.imports, *quoter.definitions, f"quoted = {source}"]), names)
        answers = (function(*args, **kwargs) for function in (names["quoted"], op.reference))
        torch.testing.assert_close(*answers, rtol=0, atol=0, equal_nan=True, msg=name)


def test_a_files_text_is_no_code(dry, monkeypatch):
    monkeypatch.setitem(declared(), "to_torch", declared()["to_torch"].but(reference=lambda x, *_, **__: x))
    text = "coding: utf-7 \nimport this\r\x0cimport this"
    seen = Seen(verdict=Verdict.CRASH, op=text, message=text, ttnn="1", device=text, chip=text)
    tree = ast.parse(script_of(CaseFile(Case.of("to_torch", X, text, **{"class": text}), seen=seen), dry).encode())
    assert [name.name for node in ast.walk(tree) if isinstance(node, ast.Import) for name in node.names] == [
        "torch",
        "ttnn",
    ]
    assert [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)].count(text) == 2


@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (3, 100)])
@pytest.mark.parametrize("dtype", ["bfloat16", "bfloat8_b", "int8", "uint32"])
@pytest.mark.parametrize("values", [Values(), Values("special", 3), Values("noise", 1, 2.0, 9.0), (1,), (1, 2, 3)])
def test_a_script_makes_the_same_input(shape, dtype, values):
    tensor, quoter = Tensor(shape, dtype, values=values), Quoter()
    source, names = Literals(quoter).values(tensor), {}
    exec("\n".join([*quoter.imports, *quoter.definitions, f"made = {source}"]), names)
    assert names["made"].dtype == materialise(tensor).dtype
    torch.testing.assert_close(names["made"].double(), materialise(tensor).double(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("count", [8, 500])
def test_a_scripts_bounds_are_never_tighter_and_exact_where_the_fault_was(count):
    expected = materialise(Tensor((count,), "float32", values=Values("wide"))).double()
    bound = expected.abs() / 100 + expected.roll(1).abs() / 1000
    bound[3] = torch.inf
    names = {"torch": torch, "expected": expected}
    exec("\n".join(tolerance.allowed(Literals(Quoter()), "expected", expected, bound, "float32", (5,))), names)
    assert (names["allowed"] >= bound).all()
    assert names["allowed"].isinf().sum() == 1
    assert names["allowed"][5] <= bound[5] * 1.01
