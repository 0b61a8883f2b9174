"""What the harness adds to a case whose kernels are built, and how that grows with the tensor. One core."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import common

from ttconform.cases import Case, Tensor, Values, Verdict, Where
from ttconform.devices.child import spawner

CALLS = (("exp", 1, ()), ("add", 2, ()), ("transpose", 1, (-2, -1)), ("softmax", 1, (-1,)))
SHAPES = {(64, 64): 20, (200, 200): 8, (2000, 200): 3}  # and how often each runs


def main() -> None:
    given = common.parser(__doc__).parse_args()
    common.keep_to_core(0)
    probe = common.probe_with_cache(given.device, None)
    environment = os.environ | spawner.CLOSED | spawner.QUIET | probe.devices.device.target.environment
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("bare.py")],
        env={name: value for name, value in environment.items() if value},
        cwd=common.out_folder(given),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as bare:
        print("op, shape: harness, bare loop with the same transfers, with the fewest (ms)")
        for op, operands, arguments in CALLS:
            for shape, count in SHAPES.items():
                print(json.dumps([op, shape, operands, arguments, count]), file=bare.stdin, flush=True)
                same, fewest = map(float, next(line for line in bare.stdout if "seconds" in line).split()[1:])
                for seeds in (range(1), range(1, count + 1)):
                    start = time.monotonic()
                    for seed in seeds:
                        x = Tensor(shape, "bfloat16", values=Values("noise", seed))
                        assert probe(Case.of(op, *[x] * operands, *arguments), Where.SEQUENCE).verdict is Verdict.PASS
                own = (time.monotonic() - start) / count
                print(f"{op}, {shape}: {own * 1e3:.1f}, {same * 1e3:.1f} ({own / same:.2f}x), {fewest * 1e3:.1f}")


if __name__ == "__main__":
    main()
