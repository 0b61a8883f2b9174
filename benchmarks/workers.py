"""What a second worker gives on the dry device, and how soon a run has judged its first case."""

import subprocess
import time

import common

CASES = 700  # of each op


def main() -> None:
    given = common.parser(__doc__).parse_args()
    out = common.out_folder(given)
    for device in ("dry", given.device):
        one = ["ttconform", "run", "-v", f"--tt-device={device}", "--tt-op=exp", "--tt-cases=1", "-k=not replay"]
        start = time.monotonic()
        with subprocess.Popen(one, cwd=out, stdout=subprocess.PIPE, text=True) as run:
            judged = [time.monotonic() - start for line in run.stdout if "test_exp" in line]
        print(f"{device}: the first case is judged after {judged[0]:.1f} s")
    many = ["ttconform", "run", "--tt-device=dry", f"--tt-cases={CASES}", f"--tt-seed={given.seed}", "-k=not replay"]
    many += [f"--tt-op={op}" for op in common.OPS]
    for name, command in {
        "one core": ["taskset", "-c", "0", *many],
        "no workers": many,
        "-n 2": [*many, "-n2"],
    }.items():
        start = time.monotonic()
        subprocess.run([*command, f"--tt-regressions={name}"], cwd=out, capture_output=True, check=False)
        print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
