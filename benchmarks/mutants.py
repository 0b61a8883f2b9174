"""How many small faults in ttnn's own kernels the search catches, beside tile-aligned shapes judged by correlation.

Either method catches a mutant when a case fails on it and passes on the unchanged kernels.
"""

import contextlib
import itertools
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import common
import torch
from hypothesis import strategies as st
from msgspec.structs import replace
from mutations import MUTATIONS

from ttconform.cases import TILE, Case, Judgement, Values, Verdict, Where
from ttconform.devices.toolchain import installed
from ttconform.faults.triage import Triage
from ttconform.judge.probe import Probe
from ttconform.judge.results import as_tensor
from ttconform.judge.values import tolerances
from ttconform.ops import plan as planning
from ttconform.ops.registry import declared
from ttconform.strategies.streams import stream

CASES = 720  # for the search: three times the `ci` profile
ALIGNED = 30  # structures for the correlation test
CORRELATION = 0.999


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("numbers", nargs="*", type=int, help="which mutants (default: all)")
    given = parser.parse_args()
    out, clean = common.out_folder(given), common.probe_with_cache(given.device, None)
    root = out / "root"
    for part in ("runtime", "tt_metal", "ttnn"):
        shutil.copytree(installed.root() / part, root / part, dirs_exist_ok=True)
    os.environ["TT_METAL_RUNTIME_ROOT"] = str(root)
    mutant, totals = common.probe_with_cache(given.device, out / "kernels"), [0, 0]
    numbers = given.numbers or range(len(MUTATIONS))
    for number in numbers:
        op, what, file, pattern, replacement = MUTATIONS[number]
        with mutated(root / file, pattern, replacement):
            ours, theirs = by_search(op, mutant, clean, given.seed, out), by_correlation(op, mutant, clean, given.seed)
        totals = [totals[0] + bool(ours), totals[1] + theirs]
        print(f"{number:2} {op:24} {what:42} {ours or 'missed':26} {'caught' if theirs else 'missed'}", flush=True)
    print(f"of {len(numbers)} mutants, the search caught {totals[0]} and aligned correlation {totals[1]}")


@contextlib.contextmanager
def mutated(path: Path, pattern: str, replacement: str) -> Iterator[None]:
    source = path.read_text()
    changed, count = re.subn(pattern, replacement, source)
    assert count, f"{pattern} is not in {path}"
    path.write_text(changed)
    try:
        yield
    finally:
        path.write_text(source)


def by_search(op: str, mutant: Probe, clean: Probe, seed: int, out: Path) -> str:
    """The verdict and the number of the case that caught it."""
    caught: list[str] = []

    class Compare(Triage):
        def is_news(self, case: Case, judgement: Judgement, *, counted: bool = False) -> bool:
            return False  # no kernel runs on the screen

        def handle(self, case: Case, judgement: Judgement, earlier: tuple[Case, ...] = ()) -> Judgement:
            unchanged = clean(case, Where.SEQUENCE).verdict
            assert "does not compile" not in judgement.message or unchanged.is_fault, judgement.message
            if unchanged is Verdict.PASS:
                caught.append(f"{judgement.verdict} at case {sum(search.tally.cases.values()) + 1}")
            return judgement

    search = common.blind_search(op, mutant, seed, out, Compare)
    search.run(CASES, lambda: bool(caught))
    return caught[0] if caught else ""


def by_correlation(op: str, mutant: Probe, clean: Probe, seed: int) -> bool:
    drawn = map(declared()[op].case, itertools.islice(stream(st.composite(declared()[op].draw)(), str(seed)), 20000))
    aligned = (case for case in drawn if is_aligned(case) and mutant(case, Where.SCREEN).verdict is Verdict.UNCHECKED)
    mutant.devices.restart()
    cases = map(noisy, itertools.islice(aligned, ALIGNED))
    return any(not correlates(case, mutant) and correlates(case, clean) for case in cases)


def is_aligned(case: Case) -> bool:
    planned = planning.plan(case)[0]
    tensors = (*planned.call.inputs, *planned.results[: planned.op.within.moves])
    return all(t.rank > 1 and t.volume and not any(size % TILE for size in t.shape[-2:]) for t in tensors)


def noisy(case: Case) -> Case:
    patterned = {name: t for name, t in case.tensors.items() if isinstance(t.values, Values)}
    return case.with_tensors({name: t.but(values=replace(t.values, pattern="noise")) for name, t in patterned.items()})


def correlates(case: Case, probe: Probe) -> bool:
    planned = planning.plan(case)[0]
    outcome = probe.devices.device.run(case, [()], timeout=10)
    if outcome.stop:
        return False
    step = outcome.steps[0]
    values = {name: as_tensor(array) for name, array in step.stored.items()}
    dtypes = [result.spec.dtype for result in step.results]
    expected = tolerances(planned.op, case.calls[0], planned.call, values, dtypes)[0].expected.flatten()
    got = torch.from_numpy(step.results[0].values).double().flatten()
    if got.shape != expected.shape or torch.equal(got, expected) or got.numel() == 1:
        return got.shape == expected.shape  # a single number has no correlation, so it passes
    return bool(torch.corrcoef(torch.stack([got, expected]))[0, 1] >= CORRELATION)


if __name__ == "__main__":
    main()
