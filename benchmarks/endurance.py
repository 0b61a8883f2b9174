"""Memory, open files and disk over a long `ttconform run`, whose arguments this takes.

Each figure is the largest in a fifth of the run, over all of its processes but the compilers.
"""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil

from ttconform.devices.child import spawner
from ttconform.devices.toolchain import cache

EVERY = 10  # seconds


def sample(run: psutil.Process) -> tuple[float, ...]:
    memory = files = 0
    scratch = set[Path]()
    for process in (run, *run.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            if "python" in process.exe():
                memory, files = memory + process.memory_full_info().pss, files + process.num_fds()
                scratch |= {Path(process.cwd())} if spawner.SCRATCH in process.cwd() else set()
    return run.memory_info().rss / 1e6, memory / 1e6, files, sum(map(cache.size, scratch)) / 1e6


def main() -> None:
    samples = []
    with subprocess.Popen([sys.executable, "-m", "ttconform", "run", *sys.argv[1:]]) as run:
        while run.poll() is None:
            time.sleep(EVERY)
            with contextlib.suppress(psutil.Error, FileNotFoundError):
                samples += [sample(psutil.Process(run.pid))] * (run.poll() is None)
    fifths = [samples[len(samples) * part // 5 : len(samples) * (part + 1) // 5] for part in range(5)]
    for index, title in enumerate(("pytest's memory, MB", "all memory, MB", "open files", "scratch folder, MB")):
        print(f"{title}: {', '.join(f'{max(row[index] for row in fifth):.0f}' for fifth in fifths)}")


if __name__ == "__main__":
    main()
