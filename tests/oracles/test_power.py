"""A pass means that a wrong result would have been noticed, at the sizes of models too."""

import json
import math

import pytest
import torch
from faultless import ideal
from layers import FAMILIES, layer
from msgspec.structs import replace
from power import SPOILINGS, trial

from ttconform.cases import TILE, Case, Compute, Statistic, Tensor, Values, Verdict, Where
from ttconform.cases.values import materialise
from ttconform.judge.results import judge
from ttconform.mutate.exact import probes
from ttconform.oracles.bounds.errors import Error
from ttconform.oracles.bounds.statistics import Statistics

COARSE = Compute("LoFi", fp32=False)


def judged(case, spoil=lambda values: None):
    """The reference as the result, rounded to bfloat16 and then changed in place."""
    outcome, _ = ideal(case)
    result = outcome.steps[0].results[0]
    result.values = torch.from_numpy(result.values).bfloat16().double().numpy()
    spoil(result.values)
    return judge(case, outcome, {})


def times(factor, box=...):
    def spoil(values):
        values[box] *= factor

    return spoil


@pytest.mark.parametrize(
    ("name", "inner", "dtype", "config"),
    [
        ("matmul", 4096, "bfloat16", None),
        ("matmul", 14336, "bfloat16", COARSE),
        ("linear", 2048, "bfloat8_b", None),
        ("sum", 4096, "float32", None),
        ("softmax", 2048, "bfloat16", None),
        ("attention", 256, "bfloat16", None),
        ("attention", 1024, "bfloat16", None),
    ],
)
def test_ttnn_passes_and_each_spoiling_is_wrong(sim, name, inner, dtype, config):
    found = trial(sim, name, inner, dtype, config, seed=5)
    assert found.verdict.startswith("pass"), found.message
    assert found.caught.keys() == set(SPOILINGS)
    assert inner > 4096 or found.caught["zeros"] == found.caught["an eighth too much"] == "noise"


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_has_power_on_noise(name):
    case = layer(name, 1024, "bfloat16", values=Values("noise", 9))
    assert [judged(case, times(factor)).verdict for factor in (1, 0, 1.125)] == ["pass", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("box", "start", "stop"),
    [
        ((slice(64, 96), slice(992, 1024)), (64, 992), (96, 1024)),
        (7, (7, 0), (8, 1024)),
        ((..., 1000), (0, 1000), (1024, 1001)),
    ],
    ids=["tile", "row", "column"],
)
def test_one_region_in_a_thousand_shows_though_each_element_is_within_its_bound(box, start, stop):
    a, b = (Tensor((1024, 1024), "bfloat16", values=Values("noise", seed)) for seed in (1, 2))
    judgement = judged(Case.of("matmul", a, b), times(1.05, box))
    assert (judgement.verdict, judgement.statistic) == (Verdict.WRONG, Statistic("slope", start, stop))
    assert judgement.misses.count == 1024 and "the slope against torch's values is 1.05" in judgement.message


@pytest.mark.parametrize("shape", [(), (1,), (70,), (33, 1), (2, 3, 40, 65)])
def test_noise_as_large_as_the_model_says_is_no_excess_and_more_is(shape):
    generator, error = torch.Generator().manual_seed(1), Error.noise(torch.tensor(0.01).double()).of_inputs(varied=True)
    expected = torch.randn(shape, generator=generator).double() + 3
    statistics = Statistics(expected, error, torch.ones(shape, dtype=torch.bool))
    for _ in range(50):
        assert not statistics.first_excess(expected + torch.randn(shape, generator=generator) / 100, expected)
    excess = statistics.first_excess(expected - 0.1 / math.sqrt(expected.numel()), expected)
    assert (excess.statistic.start, excess.statistic.stop) == ((0,) * len(shape), shape)
    assert statistics.limits(excess.statistic) == (excess.least, excess.most)


def test_a_result_that_proves_nothing_is_no_pass_and_its_probes_are():
    case = layer("matmul", 14336, "bfloat16", COARSE)
    judgement = judged(case)
    assert (judgement.verdict, judgement.weak) == (Verdict.UNCHECKED, True)
    assert judgement.message == "nothing amiss, but an eighth too much would pass too"
    probe = next(probes(case))
    assert probe.structure == case.structure and judged(probe).verdict is Verdict.PASS
    assert judged(probe, lambda values: values.__setitem__((5, 5), values[5, 5] + 1)).verdict is Verdict.WRONG


def test_a_result_of_zeros_needs_no_power():
    zeros = Tensor((4, 64), "bfloat16", values=(0,))
    assert judged(Case.of("sum", zeros, -1)).verdict is Verdict.PASS


@pytest.mark.parametrize("rows", [1, 5, 64])
def test_the_probes_of_a_product_make_every_weight_count(rows):
    a, b = Tensor((rows, 8192), "bfloat16"), Tensor((8192, 32), "bfloat16")
    counted = torch.zeros(b.shape, dtype=torch.bool)
    for probe in probes(Case.of("matmul", a, b)):
        left, right = map(materialise, probe.tensors.values())
        counted |= left.any(0)[:, None] & (right != 0)
    assert counted.all()


@pytest.mark.parametrize("name", ["rms_norm", "softmax", "mean"])
def test_the_probes_of_a_row_reach_every_tile(name):
    reached = sum(
        materialise(probe.tensors["x"]).abs()
        for probe in probes(layer(name, 4096, "bfloat16"))
        if probe.tensors["x"].values.period > 1
    )
    assert reached.reshape(-1, TILE, 4096 // TILE, TILE).sum((1, 3)).all()


def test_two_weights_that_change_places_show_on_a_probe():
    def swapped(probe):
        weight = materialise(probe.tensors["y"]).clone()
        weight[[100, 3000]] = weight[[3000, 100]]
        outcome, _ = ideal(probe)
        other = probe.with_tensors({"y": replace(probe.tensors["y"], values=tuple(weight.flatten().tolist()))})
        outcome.steps[0].results = ideal(other)[0].steps[0].results
        return judge(probe, outcome, {}).verdict

    assert Verdict.WRONG in map(swapped, probes(layer("matmul", 4096, "bfloat16")))


WEAK = """
format = 1
[tensors.x]
shape = [32, 8192]
dtype = "bfloat16"
values = { pattern = "positive" }
[tensors.y]
shape = [8192, 32]
dtype = "bfloat16"
values = { pattern = "positive", seed = 1 }
[[calls]]
op = "matmul"
args = ["$x", "$y"]
"""


def test_replay_says_why_a_result_is_unchecked_and_a_search_follows_it_up(ttconform, sim):
    (ttconform.folder / "weak.toml").write_text(WEAK)
    line = json.loads(ttconform("replay", "--json", "--tt-device", "sim", "weak.toml").stdout)
    assert line["verdict"] == "unchecked" and "an eighth too much would pass too" in line["message"]
    (ttconform.folder / "test_own.py").write_text(
        "from pathlib import Path\nfrom hypothesis import strategies as st\nfrom ttconform import explore\n"
        "from ttconform.cases.files import reading\n"
        "test_weak = explore(st.just(reading.read(Path('weak.toml'))[1].case))\n"
    )
    assert ttconform("run", "--tt-device=sim", "test_own.py", "--tt-known=off").returncode == 0
    assert ttconform.summary()["weak"] == 1 and ttconform.summary()["cases"]["pass"] >= 3


@pytest.mark.parametrize(
    ("op", "inputs", "got"),
    [
        ("snake_beta", (-1.4605226516723633, 3.1650333404541016, 0.682953953742981), -0.00806759298),
        ("logaddexp2", (-1.0, -1.0), 2.0**-22),
    ],
)
def test_a_sum_that_cancels_may_lose_the_last_bits_of_its_terms_and_no_more(op, inputs, got):
    shapes = ((1, 1), (1,), (1,))
    case = Case.of(op, *(Tensor(shape, "float32", values=(x,)) for shape, x in zip(shapes, inputs, strict=False)))

    def verdict(value):
        return judged(case, lambda values: values.fill(value)).verdict

    assert not verdict(got).is_fault and verdict(got + 2.0**-19) is Verdict.WRONG


@pytest.mark.parametrize("seed", range(6))
def test_queries_with_a_mean_may_err_alike_and_a_spoiled_result_is_still_wrong(sim, seed):
    def tensor(heads, values):
        return Tensor((1, heads, 32, 32), "bfloat16", values=values)

    q, k = (tensor(2 - place, Values("negative", seed * (1 + place), -2.0, 2.0)) for place in range(2))
    options = {"scale": 0.125, "is_causal": False, "compute_kernel_config": Compute()}
    case = Case.of("transformer.scaled_dot_product_attention", q, k, tensor(1, Values("noise", 3 * seed)), **options)
    assert sim(case, Where.SEQUENCE).verdict is Verdict.PASS
    assert judged(case, times(1.125)).verdict is Verdict.WRONG
