"""How long each command takes, on a small input and a large one, on the dry device."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import common

from ttconform.config.settings import SHIPPED

DRY = "--tt-device=dry"
CASE = 'format = 1\n[tensors.x]\nshape = {}\ndtype = "bfloat16"\n[[calls]]\nop = "permute"\nargs = ["$x", [0, 0, 2]]\n'
LOOP = """import sys, torch, ttnn
device = ttnn.open_device(device_id=0)
for size in range(1, int(sys.argv[1]) + 1):
    ttnn.exp(ttnn.from_torch(torch.ones(size, 32), dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device))
"""


def main() -> None:
    folder = common.out_folder(common.parser(__doc__).parse_args())
    shutil.copytree(SHIPPED, folder / "copies", ignore=shutil.ignore_patterns("__*"))
    for name, text in {"small.toml": CASE.format([2, 3, 4]), "large.toml": CASE.format([16, 1024, 1024])}.items():
        (folder / name).write_text(text)
    (folder / "loop.py").write_text(LOOP)
    files = sorted(map(str, (folder / "copies").iterdir()))
    one, every = ["--tt-op=permute", "--tt-known=off", "--tt-regressions=r"], ["--tt-budget=1"]
    commands = {
        "run, to its first verdict and the report": ["run", DRY, *one, "--tt-cases=1", "--tt-out=small"],
        "run, with every op and file collected": ["run", DRY, *every, "--tt-regressions=r", "--tt-out=large"],
        **{f"{name}, 24 elements": [name, DRY, "small.toml"] for name in ("replay", "script", "shrink", "issue")},
        **{f"{name}, 2^24 elements": [name, DRY, "large.toml"] for name in ("replay", "script", "shrink", "issue")},
        "replay, 100 files": ["replay", DRY, *files[:100]],
        "accept, 1 file": ["accept", DRY, "small.toml"],
        "accept, every shipped file": ["accept", *(f for f in files if "[seen]" in Path(f).read_text())],
        **{f"trace, {n} calls": ["trace", DRY, "--", sys.executable, "loop.py", str(n)] for n in (1, 1000)},
        "diff": ["diff", "small", "large"],
        "merge": ["merge", "small", "large", "--tt-out=all"],
        **{name: [name] for name in ("ops", "faults", "cache", "env", "doctor", "--help")},
    }
    for title, arguments in commands.items():
        start = time.monotonic()
        done = subprocess.run([sys.executable, "-m", "ttconform", *arguments], cwd=folder, capture_output=True)
        print(f"{time.monotonic() - start:5.1f} s  exit {done.returncode:<3} {title}", flush=True)


if __name__ == "__main__":
    main()
