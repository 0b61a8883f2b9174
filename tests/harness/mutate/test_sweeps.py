"""Sweeps of values, the bounds that judge them, and known faults that hold for ranges of them."""

import math

import pytest
import torch
from places import shipped

from ttconform.cases import Case, Judgement, Misses, Symptom, Tensor, Values, Verdict, Where
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.cases.values import materialise
from ttconform.judge.values import tolerances
from ttconform.mutate import ranges
from ttconform.mutate.sweeps import sweeps
from ttconform.ops.plan import is_valid, plan
from ttconform.ops.registry import declared

# Real ttnn, against a reference that is off in one wide range, and on request at one value far from it.
OWN_OP = """
import os
import torch
from ttconform import unary
from ttconform.oracles import ulps

def skewed(x):
    off = (x >= 2.0**20) & (x < 2.0**90) | (x == -3 * 2.0**-40) & ("SECOND" in os.environ)
    return torch.where(off, x.abs() / 2, x.abs())

test_abs = unary("abs", skewed, within=ulps(0), among=["bfloat16"], options=())
"""


def operands(name, facts, dtype):
    tensors = (list(case.tensors.values())[-1] for case in sweeps(declared()[name], facts))
    return [materialise(tensor).flatten() for tensor in tensors if tensor.dtype == dtype]


@pytest.mark.parametrize("name", ["exp", "log", "gelu", "leaky_relu", "clamp", "prelu", "pow", "multiply", "quantize"])
def test_one_call_holds_every_bfloat16_number(dry, name):
    values = operands(name, dry.facts, "bfloat16")[0]
    assert len(values) == 2**16
    assert len(values[~values.isnan()].view(torch.int16).unique()) == 2**16 - 254  # all but the NaNs


def test_float32_is_swept_in_every_binade_and_around_each_scalar(dry):
    cases = [case for case in sweeps(declared()["threshold"], dry.facts) if case.tensors["x"].dtype == "float32"]
    assert len({case.calls[0].args for case in cases}) > 1
    for swept, near in zip(cases[::2], cases[1::2], strict=True):
        bits = materialise(swept.tensors["x"]).flatten().view(torch.int32)
        assert len((bits[bits & 0xFFFF > 1] >> 23).unique()) == 512
        if limit := swept.calls[0].args[1]:
            beside = torch.tensor([limit] * 3).nextafter(torch.tensor([-math.inf, limit, math.inf]))
            assert torch.isin(beside, materialise(near.tensors["x"])).all()


@pytest.mark.parametrize("name", ["mul_bw", "addcmul_bw", "square_bw"])
def test_each_factor_of_a_gradient_is_zero_where_the_others_are_not(dry, name):
    *_, case = sweeps(declared()[name], dry.facts)
    zeros = torch.stack([materialise(tensor) == 0 for tensor in case.tensors.values()])
    assert all((own & (zeros.sum(0) == 1)).any() for own in zeros)


def test_an_op_that_is_not_element_wise_has_no_sweep(dry):
    assert not [case for name in ("matmul", "glu", "where") for case in sweeps(declared()[name], dry.facts)]


@pytest.mark.parametrize(
    ("name", "value"),
    [("log_sigmoid", 4.5), ("softplus", -12), ("erfc", 4), ("erfinv", 2**-14), ("gelu", -5), ("tanhshrink", 2**-10)],
)
@pytest.mark.parametrize(("dtype", "share"), [("bfloat16", 2**-5), ("float32", 2**-16)])
def test_a_bound_is_a_share_of_the_result_however_small(name, value, dtype, share):
    case = Case.of(name, Tensor((1,), dtype, values=(value,)))
    given = {"x": torch.tensor([value], dtype=torch.float64)}
    [held] = tolerances(declared()[name], case.calls[0], plan(case)[0].call, given, [dtype])
    reference = abs(value) * 2.0**-43  # what torch's own float64 may lose
    assert 0 < held.bound <= share * held.expected.abs() + reference


@pytest.mark.parametrize("values", [Values("sweep"), Values("noise", 1), (-2.0, 0.25, 1.0, 3.5)])
def test_what_lies_outside_the_ranges_is_all_kept(values):
    case, excused = Case.of("exp", Tensor((256, 256), "bfloat16", values=values)), ((-math.inf, -1.0), (0.5, 1.1))
    before = materialise(case.tensors["x"]).double()
    after = torch.cat([materialise(rest.tensors["x"]).double() for rest in ranges.outside(case, 0, excused)])
    assert torch.isin(before[(before > -1) & ((before < 0.5) | (before > 1.1))], after).all()
    assert not ((after <= -1) | (after >= 0.5) & (after <= 1.1)).any()


def test_a_wrong_value_at_the_very_end_of_a_range_runs_again():
    case = Case.of("logical_not", Tensor((256, 256), "bfloat16", values=Values("sweep")))
    zeros = (materialise(case.tensors["x"]).flatten() == 0).nonzero().flatten().tolist()
    misses = Misses((256, 256), len(zeros), tuple(zeros))
    rests = ranges.rest(case, Judgement(Symptom(Verdict.WRONG, "logical_not"), misses=misses), ((-0.0, -0.0),))
    values = torch.cat([materialise(rest.tensors["x"]).flatten() for rest in rests])
    assert set(values[values == 0].signbit().tolist()) == {False}


def test_a_range_has_to_be_in_order():
    text = shipped("softplus_far_left").read_text()
    with pytest.raises(BadFile, match="low, high"):
        reading.parse(text.replace("values = [[-", "values = [["))


def test_a_known_range_does_not_hide_one_wrong_value_outside_it(ttconform, sim):
    (ttconform.folder / "test_own.py").write_text(OWN_OP)
    folder = ttconform.folder / "regressions"

    def run(**env):
        return ttconform.call("pytest", "test_own.py", "--tt-device", "sim", "--tt-cases", "1", env=env)

    assert run().returncode == 1
    [first] = folder.glob("*.toml")
    _, record = reading.read(first)
    assert record.case.tensors["x"].volume == 1 and record.seen.scope.values == ((2.0**20, 2.0**90),)
    assert ttconform("accept", first).returncode == 0
    done = run(SECOND="1")
    [second] = set(folder.glob("*.toml")) - {first}
    x = reading.read(second)[1].case.tensors["x"]
    assert done.returncode == 1 and (x.volume, x.values) == (1, (-3 * 2.0**-40,))
    assert sorted(finding["status"] for finding in ttconform.summary()["findings"]) == ["known", "new"]


def test_prod_bw_takes_a_call_without_its_dim(sim):
    x = Tensor((1, 1, 32, 32), "bfloat16", values=(2, 0.5, -1, 1))
    case = Case.of("prod_bw", Tensor((1, 1, 1, 1), "bfloat16", values=(3,)), x)
    assert is_valid(case) and sim(case, Where.SEQUENCE).verdict is Verdict.PASS
