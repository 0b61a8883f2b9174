"""`ttconform doctor`."""

import argparse
import platform
import time

from ttconform import cli, options
from ttconform.cases import Case, Tensor, Verdict
from ttconform.devices import KINDS, DeviceError, Target, cache, choose, installed, spawner


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_device(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    """A device that is named is set up too, downloads and all."""
    print(f"Python {platform.python_version()}, ttnn {installed.version()} in {installed.package()}")
    print(f"cache: {cache.folder()}")
    spawner.shared()
    asked, ready = options.value(given, "device"), []
    for kind in KINDS if asked == "auto" else [asked]:
        try:
            target = choose(kind, options.value(given, "chip"), download=asked != "auto")
            print(
                f"{kind}: ready: {self_check(target)}",
                *(f"  note: {note}" for note in target.notes),
                sep="\n",
                flush=True,
            )
            ready.append(kind)
        except DeviceError as error:
            print(f"{kind}: not ready: {error}", flush=True)
    return 0 if ready else cli.BROKEN


def self_check(target: Target) -> str:
    from ttconform.bench import Bench

    bench, start, tile = Bench(target), time.monotonic(), Tensor((32, 32), "bfloat16")
    judgement = bench.alone(Case.of("add", tile, tile))
    grid = bench.facts.grid
    bench.restart()
    if judgement.verdict not in (Verdict.PASS, Verdict.UNCHECKED):
        raise DeviceError(f"adding two tiles is {judgement.verdict}: {judgement.message}")
    result = "ran, with no values to check," if judgement.verdict is Verdict.UNCHECKED else "passed"
    return f"{target.chip}, {grid.x}x{grid.y} cores; adding two tiles {result} in {time.monotonic() - start:.1f} s"
