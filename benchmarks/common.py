"""What the benchmarks share."""

import argparse
import collections
import os
import tempfile
from pathlib import Path

from ttconform.devices import choose
from ttconform.faults.known import KnownFaults
from ttconform.faults.triage import Triage
from ttconform.judge.devices import Devices
from ttconform.judge.probe import Probe
from ttconform.ops.registry import declared
from ttconform.search.loop import Search

ROOT = Path(__file__).parent.parent
# The ops on which the search is compared with plain Hypothesis.
OPS = """add concat div exp matmul max neg pad permute pow reciprocal repeat reshape rms_norm scatter slice softmax
split sum to_layout transpose typecast""".split()  # noqa: SIM905


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--device", default="sim")
    made.add_argument("--seed", type=int, default=1)
    made.add_argument("--out", type=Path, default=None, help="where findings and kernels go (default: a new folder)")
    return made


def out_folder(given: argparse.Namespace) -> Path:
    folder = Path(given.out or tempfile.mkdtemp(prefix="ttconform-benchmark-")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def probe_with_cache(device: str, kernels: Path | None) -> Probe:
    """A folder that does not exist yet makes an empty kernel cache."""
    if kernels:
        os.environ["TT_METAL_CACHE"] = str(kernels)
    return Probe(Devices(choose(device, "blackhole")))


def blind_search(op: str, probe: Probe, seed: int, out: Path, triage: type[Triage] = Triage) -> Search:
    return Search(
        declared()[op], probe, triage(probe, KnownFaults([]), out / "regressions", out), seed, collections.Counter()
    )


def keep_to_core(index: int) -> None:
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[index]})
