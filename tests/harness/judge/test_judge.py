"""Each check catches what it is for. The results come from the simulator or the oracle, and are then spoiled."""

import itertools
import os
import shutil

import numpy as np
import pytest
import torch
from faultless import ideal
from hypothesis import strategies as st
from msgspec.structs import replace
from places import shipped

from ttconform.cases import (
    BLOCK_FLOATS,
    FORMATS,
    Case,
    Compute,
    Config,
    MemoryConfig,
    Outcome,
    Sharded,
    Stop,
    Tensor,
    Values,
    Verdict,
    Where,
)
from ttconform.config.settings import SHIPPED
from ttconform.devices import choose
from ttconform.devices.toolchain import installed
from ttconform.faults.files import File
from ttconform.faults.known import KnownFaults
from ttconform.judge.devices import Devices
from ttconform.judge.probe import Probe
from ttconform.judge.results import judge
from ttconform.ops import plan as planning
from ttconform.ops.registry import declared
from ttconform.promises.exclusions import support_cell
from ttconform.strategies.streams import stream

ONE = Tensor((1, 1), "bfloat16")
X = Tensor((3, 40), "bfloat16", values=Values("noise"))


def is_telling(case):
    """Only ttnn can round to the formats that torch lacks, and a tiny result has nothing to swap."""
    least = 1 if case.calls[0].op in ("moreh_dot", "moreh_clip_grad_norm") else 3
    results = planning.plan(case)[0].results
    dtypes = {tensor.dtype for tensor in (*case.tensors.values(), *results)}
    return dtypes.isdisjoint((*BLOCK_FLOATS, "fp8_e4m3")) and results and least <= results[0].volume < 5000


def spoilings(name, right, bound, whole):
    """One element off by three times its bound, and the least and greatest swapped if that shows.

    These follow the bound, so they only show that it is applied. `blunders` show that it is narrow enough.
    """
    off, swapped, bounds = right.flatten(), right.flatten(), bound.flatten().numpy()
    used = 1 if name == "nonzero" else len(off)  # its count is followed by anything
    if len(finite := np.flatnonzero(np.isfinite(bounds) & (abs(off) < 1e30))[:used]):
        last, low, high = finite[-1], finite[off[finite].argmin()], finite[off[finite].argmax()]
        off[last] += 10**6 if name == "argmax" else max(3 * bounds[last], abs(off[last]) / 2**23, 1e-30, whole)
        yield "off", off
        swapped[[low, high]] = swapped[[high, low]]
        if abs(swapped[low] - swapped[high]) > 2 * min(bounds[low], bounds[high]) and name != "argmax":
            yield "swapped", swapped


def blunders(right, defined):
    """The largest element made half as large again, and its sign turned. Neither depends on the judge's bound."""
    sizes = np.where(defined & (abs(right) < 1e30), abs(right), 0)
    for factor in (1.5, -1) if sizes.max() > 1e-30 else ():
        wrong, place = right.copy(), np.unravel_index(sizes.argmax(), right.shape)
        wrong[place] *= factor
        yield wrong


@pytest.mark.parametrize("name", sorted(declared()))
def test_a_spoiled_result_is_caught(name):
    op, caught, varies = declared()[name], set(), False
    drawn = itertools.islice(stream(st.composite(lambda draw: op.draw(draw))(), "spoil"), 2000)
    for case in itertools.islice(filter(is_telling, map(op.case, drawn)), 5):
        outcome, bound = ideal(case)
        verdict = judge(case, outcome, {}).verdict
        assert not verdict.is_fault, case
        result = outcome.steps[0].results[0]
        right, varies = result.values, varies or len(np.unique(result.values)) > 1
        for kind, wrong in spoilings(name, right, bound, bool(FORMATS[result.spec.dtype].range)):
            result.values = wrong.reshape(right.shape)
            assert judge(case, outcome, {}).symptom.check == "values", case
            caught.add(kind)
        # Where indices repeat, any of their values may win, or be added in any order.
        if verdict is Verdict.PASS and not op.results.judged_as and name not in ("scatter", "scatter_add"):
            for wrong in blunders(right, bound.isfinite().numpy()):
                result.values = wrong
                assert judge(case, outcome, {}).verdict is Verdict.WRONG, case
        if (
            not FORMATS[result.spec.dtype].range
            and not op.results.judged_as
            and (abs(right[np.isfinite(right)]) > 1e-30).any()
        ):
            for factor in (0, 1.125):
                result.values = np.asarray(right * factor) if factor else np.zeros_like(right)
                assert judge(case, outcome, {}).verdict is not Verdict.PASS, case
    assert "off" in caught and ("swapped" in caught or not varies or name in ("argmax", "nonzero"))


def test_a_result_with_no_defined_element_is_no_pass():
    case = Case.of("sqrt", X.but(values=Values("negative")))
    assert judge(case, ideal(case)[0], {}).verdict is Verdict.UNCHECKED


@pytest.mark.parametrize(
    ("case", "spoil"),
    [
        (Case.of("exp", X), lambda values: values * 2),
        (
            Case.of("permute", X.but(dtype="int32", values=Values("wide")), (1, 0)),
            lambda values: values // 65536 * 65536,
        ),
        (
            Case.of("permute", X.but(values=(1, float("inf"))), (1, 0)),
            lambda values: np.where(values > 1, np.nan, values),
        ),
        (
            Case.of("permute", X.but(dtype="float32"), (1, 0)),
            lambda values: torch.tensor(values).half().double().numpy(),
        ),
        (
            Case.of(
                "matmul",
                X.but(shape=(4, 1024), values=Values("positive")),
                X.but(shape=(1024, 4), values=Values("positive")),
            ),
            lambda values: values * 0.85,
        ),
        (
            Case.of(
                "sum", X.but(shape=(4, 900), values=Values("sparse")), -1, compute_kernel_config=Compute("LoFi", False)
            ),
            lambda values: values + 1,
        ),
    ],
    ids=["doubled", "low bits lost", "NaN for infinity", "11 bits of float32", "a seventh of the terms", "one term"],
)
def test_what_correlation_passes_is_wrong(case, spoil):
    outcome, _ = ideal(case)
    outcome.steps[0].results[0].values = spoil(outcome.steps[0].results[0].values)
    assert judge(case, outcome, {}).verdict is Verdict.WRONG


def test_ties_may_come_in_any_order_but_no_index_twice():
    case = Case.of("sort", Tensor((1, 3), "bfloat16", values=(2, 1, 2)))
    for indices, verdict in (([1, 2, 0], Verdict.PASS), ([1, 0, 2], Verdict.PASS), ([1, 0, 0], Verdict.WRONG)):
        outcome, _ = ideal(case)
        outcome.steps[0].results[1].values = np.array([indices])
        assert judge(case, outcome, {}).verdict is verdict


@pytest.mark.parametrize(
    ("change", "op", "check"),
    [
        (lambda step: step.changed.update(x=step.stored["x"] + 1), "exp", "damage"),
        (lambda step: step.changed.update(x=None), "exp", "damage"),
        (lambda step: setattr(step, "guards_intact", False), "exp", "guard"),
        (lambda step: step.garbled.update(x=step.stored["x"] * 0), "to_device", "upload"),
        (lambda step: setattr(step.results[0], "spec", X.but(dtype="float32")), "exp", "dtype"),
        (lambda step: setattr(step.results[0], "spec", X.but(layout="row_major")), "exp", "layout"),
        (lambda step: step.results.append(step.results[0]), "exp", "count"),
    ],
)
def test_damage_and_attributes(change, op, check):
    outcome, _ = ideal(case := Case.of("exp", X))
    change(outcome.steps[0])
    symptom = judge(case, outcome, {}).symptom
    assert (symptom.verdict, symptom.op, symptom.check) == (Verdict.WRONG, op, check)


def test_a_result_in_the_wrong_memory_does_not_hide_wrong_values():
    outcome, _ = ideal(case := Case.of("exp", X, memory_config=MemoryConfig("l1")))
    (result,) = outcome.steps[0].results
    result.spec = X
    assert judge(case, outcome, {}).symptom.check == "memory"
    result.values = result.values * 2
    assert judge(case, outcome, {}).symptom.check == "values"


@pytest.mark.parametrize(("was", "now", "damaged"), [(np.nan, np.inf, False), (1e-39, 0, False), (1e-37, 0, True)])
def test_what_the_compute_engines_make_of_special_values_is_no_damage(was, now, damaged):
    outcome, _ = ideal(case := Case.of("clone", X.but(values=(was,))))
    outcome.steps[0].changed["x"] = np.full(X.shape, now, dtype=float)
    assert judge(case, outcome, {}).verdict.is_fault is damaged


def test_a_tensor_that_should_change_in_place_and_does_not_is_wrong():
    outcome, _ = ideal(case := Case.of("moreh_clip_grad_norm", [X, X], 1.0))
    del outcome.steps[0].changed["y"]
    assert judge(case, outcome, {}).message.startswith("result 2: 120 of 120 values differ")


def test_a_program_config_that_does_not_fit_is_never_run():
    a, sparsity = Tensor((1, 2, 32, 32), "bfloat16"), Tensor((1, 1, 1, 2), "bfloat16", "row_major")
    case = Case.of("sparse_matmul", a, a, sparsity=sparsity, program_config=Config("CoreCoord"), is_input_a_sparse=True)
    with pytest.raises(planning.Miscalled, match="its program config has to be"):
        planning.plan(case)


def test_a_guard_beside_a_real_result_sees_an_overrun(sim, tmp_path, monkeypatch):
    """In a copy of its kernel, untilize_with_unpadding is made to write the padding rows too."""
    for part in ("runtime", "tt_metal", "ttnn"):
        shutil.copytree(installed.root() / part, tmp_path / part, copy_function=os.symlink)
    (kernel,) = tmp_path.rglob(
        "data_movement/untilize_with_unpadding/**/writer_unary_stick_layout_split_rows_multicore.cpp"
    )
    source = kernel.read_text()
    kernel.unlink()
    kernel.write_text(source.replace("k < num_rows;", "k < tile_height;"))
    case = Case.of("untilize_with_unpadding", Tensor((3, 32), "bfloat16"), (2, 31))
    assert sim(case, Where.SEQUENCE).verdict is Verdict.PASS
    monkeypatch.setenv("TT_METAL_RUNTIME_ROOT", str(tmp_path))
    monkeypatch.setenv("TT_METAL_CACHE", str(tmp_path / "kernels"))
    mutant = Probe(Devices(choose("sim", "blackhole", download=False)))
    assert mutant(case, Where.SEQUENCE).symptom.check == "guard"
    mutant.devices.restart(screen=True)


@pytest.mark.parametrize(
    "case",
    [
        Case.of("reshape_on_device", Tensor((1, 1, 2, 1), "bfloat16"), 2, 1, 1, 1),
        Case.of("zeros_like", Tensor((2, 1, 2, 2, 1, 1), "bfloat16", memory=Sharded("width", (1, 1), (256, 32)))),
    ],
    ids=["interleaved", "in the input's shards"],
)
def test_stale_memory_does_not_pass_for_a_result(sim, case):
    """Each leaves half of its result unwritten."""
    assert "it gives -14336" in sim(case, Where.NEW_PROCESS).message


def test_a_chain_blames_the_call_that_went_wrong(sim):
    judgement = sim(File.read(shipped("reciprocal_then_softmax")).record.case, Where.NEW_PROCESS)
    assert (judgement.symptom.op, judgement.call) == ("softmax", 1)


@pytest.mark.release
@pytest.mark.parametrize(
    ("case", "verdict"),
    [
        (Case.of("rms_norm", X.but(layout="row_major", dtype="uint16")), Verdict.UNSUPPORTED),
        (Case.of("rms_norm", X.but(shape=(64, 32)), weight=X.but(shape=(64, 32))), Verdict.REFUSED),
        (Case.of("rms_norm", X.but(shape=(32, 32), memory=Sharded("height", (1, 1), (32, 32)))), Verdict.UNSUPPORTED),
        (
            Case.of("matmul", ONE, ONE, memory_config=MemoryConfig("l1"), optional_output_tensor=ONE),
            Verdict.UNSUPPORTED,
        ),
        (Case.of("reshape", X, (7, 7)), Verdict.PASS),
        (Case.of("to_torch", X.but(memory="host")), Verdict.PASS),
        (Case.of("to_torch", X), Verdict.UNCHECKED),
        (Case.of("exp", Tensor((64, 1), "float32", memory=Sharded("height", (1, 1), (2**16, 32)))), Verdict.NO_MEMORY),
    ],
)
def test_verdicts_follow_the_installed_documentation(dry, case, verdict):
    assert dry(case, Where.SEQUENCE).verdict is verdict


@pytest.mark.parametrize(("chip", "verdict"), [("wormhole", Verdict.UNSUPPORTED), ("blackhole", Verdict.REFUSED)])
def test_an_op_for_one_chip_may_be_refused_on_the_other(dry, chip, verdict):
    outcome = Outcome([], Stop(Verdict.REFUSED, "", "no"))
    assert judge(Case.of("exp", X), outcome, {"exp": "Implemented for\n Blackhole only."}, chip).verdict is verdict
    facts = replace(dry.facts, chip=chip, docs={"exp": "Implemented for Blackhole only."})
    assert support_cell(Case.of("exp", X), 0, facts).endswith(" undocumented") is (verdict is Verdict.UNSUPPORTED)


def test_formats_agree_with_torch():
    for name in ("bfloat16", "float32"):
        assert torch.finfo(getattr(torch, name)).eps == 2.0 ** (1 - FORMATS[name].precision)


@pytest.mark.parametrize(
    "case",
    [
        Case.of("gather", Tensor((2, 2), "bfloat16"), 0, Tensor((2, 2), "uint32", values=(2,))),
        Case.of("embedding", Tensor((1,), "uint32"), Tensor((1, 1), "bfloat16")),
    ],
)
def test_indices_out_of_range_are_not_held_against_ttnn(dry, case):
    judgement = dry(case, Where.SEQUENCE)
    assert judgement.verdict is Verdict.UNCHECKED and "indices" in judgement.message


BLOCKS = Tensor((32, 32), "bfloat8_b")
SMALL = Tensor((1, 1, 32, 32), "bfloat16", values=Values("small"))


@pytest.mark.parametrize(
    "case",
    [
        Case.of("matmul", BLOCKS, BLOCKS, transpose_b=True, dtype="ttnn.bfloat16", compute_kernel_config=Compute()),
        Case.of("addcdiv", BLOCKS, BLOCKS, BLOCKS.but(values=(-1.58,)), value=3.0),
        Case.of("ne", Tensor((1,), "bfloat16", values=(-2,)), Tensor((33,), "float32", values=(-1.99957,))),
        Case.of("outer", Tensor((1,), "bfloat16", values=(1.7109375,)), Tensor((16,), "bfloat16")),
        Case.of("group_norm", SMALL, num_groups=1, inplace=False, compute_kernel_config=Compute(approximate=True)),
        Case.of("lerp", Tensor((1,), "float32", values=(27,)), Tensor((1,), "float32", values=(-2.77e-5,)), 1.0),
        Case.of("floor_div", Tensor((1,), "bfloat16", values=(1.8e-38,)), -5.0),
        Case.of("round", Tensor((1,), "bfloat16", values=(-2.5e37,)), decimals=2),
        Case.of("lcm", Tensor((1,), "int32", values=(-1201975222,)), Tensor((1,), "int32")),
    ],
    ids=lambda case: case.calls[0].op,
)
def test_what_the_formats_and_the_documentation_allow_is_no_fault(sim, case):
    assert sim(case, Where.SEQUENCE).verdict in (Verdict.PASS, Verdict.UNCHECKED)


def test_what_only_ttnns_formula_loses_is_a_known_fault(sim):
    """hypot stores its squares as block floats."""
    judgement = sim(case := Case.of("hypot", BLOCKS, BLOCKS), Where.SEQUENCE)
    assert judgement.verdict is Verdict.WRONG and KnownFaults([SHIPPED]).excuse(sim, case, judgement).is_whole


@pytest.mark.parametrize(
    ("case", "stored"),
    [
        (Case.of("sum", Tensor((3, 40, 40), "bfloat16", "row_major"), 0), ("tile", "dram")),
        (Case.of("matmul", X.but(shape=(32, 32), memory="l1"), X.but(shape=(32, 32))), ("tile", "dram")),
        (Case.of("tanh_bw", X, X.but(memory="l1")), ("tile", "l1")),
    ],
)
def test_poison_lies_where_ttnn_puts_a_result_that_it_promises_nothing_of(dry, case, stored):
    ((result,),) = dry.placed(case)
    assert (result.layout, result.memory) == stored != (case.tensors["x"].layout, case.tensors["x"].memory)
