"""Whether kernels built behind the precompiled headers are the same to the byte, and how much sooner."""

import argparse
import itertools
import os
import time
from pathlib import Path

import common

from ttconform.cases import Where
from ttconform.ops.registry import declared
from ttconform.search.strategy import cases_of
from ttconform.strategies.streams import stream

OPS = ("add", "exp", "matmul", "pad", "permute", "rms_norm", "softmax", "sum")


def build(given: argparse.Namespace, kernels: Path) -> tuple[float, dict[Path, bytes]]:
    probe = common.probe_with_cache(given.device, kernels)
    assert probe.facts
    start = time.monotonic()
    for op in OPS:
        for case in itertools.islice(stream(cases_of(declared()[op], probe.facts), str(given.seed)), 4):
            probe(case, Where.SEQUENCE)
    seconds = time.monotonic() - start
    probe.devices.restart(screen=True)
    return seconds, {Path(*path.parts[-4:]): path.read_bytes() for path in kernels.glob("*/kernels/*/*/*/*.elf")}


def main() -> None:
    given = common.parser(__doc__).parse_args()
    out = common.out_folder(given)
    quick, fronted = build(given, out / "front")
    os.environ["TTCONFORM_PLAIN_COMPILER"] = "1"
    slow, plain = build(given, out / "plain")
    # Folders are named by a hash that takes in the runtime root, so binaries are matched by content.
    same = sum(binary in set(plain.values()) for binary in fronted.values())
    print(f"{same} of {len(fronted)} binaries are identical; {quick:.0f} s against {slow:.0f} s")


if __name__ == "__main__":
    main()
