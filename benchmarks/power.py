"""Whether the judge passes ttnn's result and rejects a spoiled one, for each family of sums and norms at each size.

python benchmarks/power.py [--family NAME] [--inner SIZE] [--seed N] [--all-configs]
"""

import argparse
import itertools
import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import torch
from layers import FAMILIES, Family, layer
from msgspec.structs import replace

from ttconform.cases import TILE, Case, Compute, Outcome, Values, Verdict, Where
from ttconform.devices import choose
from ttconform.judge.devices import Devices
from ttconform.judge.probe import Probe
from ttconform.judge.results import as_tensor, judge
from ttconform.mutate.exact import probes
from ttconform.ops import plan as planning
from ttconform.oracles.bounds.engine import FIDELITY

SIZES = (32, 512, 4096, 14336)
SPOILINGS = ("zeros", "an eighth too much", "a lost block", "a wrong tile")


class Trial(NamedTuple):
    verdict: str  # on ttnn's own results: that on noise, unless a probe shows a fault or passes in its place
    caught: dict[str, str]  # for each spoiling that is called wrong: "noise" or "probe"
    message: str = ""


def spoiled(family: Family, case: Case, outcome: Outcome, block: int, seed: int) -> dict[str, torch.Tensor]:
    """ttnn's result with each fault. A norm loses the block from its sum alone."""
    step, planned = outcome.steps[0], planning.plan(case)[0]
    got, values = as_tensor(step.results[0].values), {name: as_tensor(array) for name, array in step.stored.items()}
    given, lost = planning.as_given(planned.op, case.calls[0], planned.call), dict(values)
    for place, axis in family.inner.items():
        name = case.calls[0].names[place]
        indices = torch.arange(values[name].shape[axis])
        lost[name] = values[name].index_fill(
            axis, indices.split(TILE)[block % len(indices.split(TILE))], family.blank or 0
        )
    right, without = (planning.reference_of(planned.op, *planning.arguments(given, each))[0] for each in (values, lost))
    change = (without - right).nan_to_num(0.0)
    if family.blank is not None:
        change = change.where(lost["x"] == values["x"], 0)
    moved, choose_tile = got.clone(), random.Random(seed).randrange
    tile = (..., *(slice(start := choose_tile(0, size, TILE), start + TILE) for size in got.shape[-2:]))
    moved[tile] = got[tile].flatten().roll(1).reshape(got[tile].shape) if got.numel() > 1 else -got
    return dict(zip(SPOILINGS, (got * 0, got * 1.125, got + change, moved), strict=True))


def trial(probe: Probe, name: str, inner: int, dtype: str, config: Compute | None, seed: int) -> Trial:
    noise, caught, verdicts = layer(name, inner, dtype, config, Values("noise", seed)), dict[str, str](), []
    block = random.Random(f"{seed} {name} {inner} {dtype} {config}").randrange(inner // TILE)
    for case in (noise, *probes(noise)):
        outcome = probe.devices.outcome(case, Where.NEW_PROCESS, probe.placed(case))
        judgement = judge(case, outcome, probe.facts.docs, probe.facts.chip)
        if judgement.verdict not in (Verdict.PASS, Verdict.UNCHECKED):
            return Trial(judgement.verdict.value, {}, f"{'on a probe: ' * (case is not noise)}{judgement.message}")
        verdicts.append(judgement.verdict)
        step = outcome.steps[0]
        for kind, wrong in spoiled(FAMILIES[name], case, outcome, block, seed).items():
            results = [replace(step.results[0], values=wrong.numpy())]
            if (
                kind not in caught
                and judge(case, Outcome([replace(step, results=results)]), {}).verdict is Verdict.WRONG
            ):
                caught[kind] = "noise" if case is noise else "probe"
        if len(verdicts) > 1 and len(caught) == len(SPOILINGS):
            break
    if FAMILIES[name].blank is not None and inner <= TILE:
        caught["a lost block"] = "moot"  # nothing would be left to divide by
    passed = "pass" if verdicts[0] is Verdict.PASS else "pass on a probe" if Verdict.PASS in verdicts else "unchecked"
    return Trial(passed, caught)


def configs(family: Family, dtype: str, turn: int, *, every: bool) -> Iterator[Compute | None]:
    """ttnn's default, and one fidelity in turn, so that four sizes give each dtype all four."""
    yield None
    for index, fidelity in enumerate(FIDELITY if family.key else ()):
        if every or index == turn % len(FIDELITY):
            yield Compute(fidelity, fp32=dtype == "float32" or turn % 3 == 0, approximate=turn % 2 == 1)  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", choices=FAMILIES)
    parser.add_argument("--inner", action="append", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--all-configs", action="store_true", help="every fidelity at every size")
    options, probe = parser.parse_args(), Probe(Devices(choose("sim", "blackhole")))
    verdicts, catches = Counter[str](), {kind: Counter[str]() for kind in SPOILINGS}
    for inner, name in itertools.product(options.inner or SIZES, options.family or FAMILIES):
        for place, dtype in enumerate(FAMILIES[name].dtypes):
            turn = (SIZES.index(inner) if inner in SIZES else 0) + place + options.seed
            for config in configs(FAMILIES[name], dtype, turn, every=options.all_configs):
                found = trial(probe, name, inner, dtype, config, options.seed)
                verdicts[found.verdict] += 1
                marks = [found.caught.get(kind, "MISSED") for kind in SPOILINGS if not found.message]
                for kind, mark in zip(SPOILINGS, marks, strict=False):
                    catches[kind][mark] += 1
                print(
                    name,
                    inner,
                    dtype,
                    config or "default",
                    found.verdict,
                    *marks,
                    found.message[:160],
                    sep=" | ",
                    flush=True,
                )
    print("ttnn's results:", dict(verdicts))
    for kind, counts in catches.items():
        print(f"{kind}:", dict(counts))


if __name__ == "__main__":
    main()
