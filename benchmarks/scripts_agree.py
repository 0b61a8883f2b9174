"""Checks that the script of every case file agrees with `ttconform replay` about whether the fault is there.

    python benchmarks/scripts_agree.py regressions [--tt-device sim] [--tt-chip blackhole] [--every N]

Exits with 1 if any disagrees. Each script runs in a fork of one process that has torch and ttnn loaded
and cannot import ttconform.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ttconform.cases import CaseFile, Judgement, Where
from ttconform.cases.files.words import BadFile
from ttconform.cli.common import open_probe
from ttconform.config import options
from ttconform.devices.child import spawner
from ttconform.faults.files import File, is_clear
from ttconform.faults.scripts import script_of
from ttconform.judge.probe import Probe

CPU_SECONDS = 12  # of a script's own process, compilers aside, after which it has hung
RUNNER = """
import json, os, resource, signal, sys, traceback
sys.modules["ttconform"] = None
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
import torch, ttnn
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for line in sys.stdin:
    script, seconds = json.loads(line)
    if (pid := os.fork()) == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(log, 1), os.dup2(log, 2)
        code = 0
        try:
            exec(compile(script, "script.py", "exec"), {"__name__": "__main__"})
        except SystemExit as stop:
            code = stop.code
        except (AssertionError, RuntimeError):
            traceback.print_exc()
            code = 1
        except Exception as error:
            traceback.print_exc()
            code = 70 if isinstance(error, (NameError, SyntaxError, ImportError, AttributeError)) else 1
        sys.stdout.flush(), sys.stderr.flush()
        os._exit(code)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), file=answers, flush=True)
"""
BROKEN, NOT_JUDGED = 70, 125


class Runner:
    def __init__(self, probe: Probe, folder: str) -> None:
        litter = dict.fromkeys(("TT_METAL_CACHE", "TT_METAL_LOGS_PATH", "TMPDIR"), folder)
        chosen = os.environ | spawner.CLOSED | spawner.QUIET | litter | probe.devices.device.target.environment
        self.log = Path(folder, "log")
        self.process = subprocess.Popen(
            [sys.executable, "-c", RUNNER],
            env={name: value for name, value in chosen.items() if value},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def run(self, script: str) -> int:
        assert self.process.stdin and self.process.stdout
        print(json.dumps([script, CPU_SECONDS]), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


def outcome(record: CaseFile, judgement: Judgement, code: int, log: str) -> str:
    if code == BROKEN:
        return "DISAGREE"
    if is_clear(record, judgement):
        return "agree: no fault" if code == 0 else "DISAGREE"
    if not judgement.verdict.is_fault:
        return "not judged by replay"
    if code in (0, NOT_JUDGED):
        return (
            "another fault than the recorded one"
            if record.seen and record.seen.symptom != judgement.symptom
            else "DISAGREE"
        )
    # A script that fails for a reason of its own would otherwise pass for one that shows the fault.
    asserts = judgement.verdict in ("wrong", "accepted") and "read back" not in judgement.message
    return "agree: fault" if not asserts or "AssertionError" in log else "DISAGREE"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="case files, or folders of them")
    parser.add_argument("--every", type=options.positive(int), default=1, metavar="N", help="take one file in N")
    options.add_device(parser.add_argument)
    given = parser.parse_args()
    paths = [file for path in given.paths for file in (sorted(path.rglob("*.toml")) if path.is_dir() else [path])]
    probe, counts = open_probe(given), Counter[str]()
    with tempfile.TemporaryDirectory() as folder, (runner := Runner(probe, folder)).process:
        for path in paths[:: given.every]:
            try:
                record = File.read(path).checked().record
            except BadFile as error:
                print(f"BAD FILE: {error}")
                counts["BAD FILE"] += 1
                continue
            judgement, script = probe(record.case, Where.NEW_PROCESS), script_of(record, probe)
            probe.devices.device.restart()  # a card serves one process at a time
            code = runner.run(script)
            log = runner.log.read_text(errors="replace")
            counts[result := outcome(record, judgement, code, log)] += 1
            if not result.startswith("agree"):
                print(f"{result}: {path}: replay gives {judgement.verdict}, the script exits with {code}", flush=True)
            if result == "DISAGREE":
                print(f"  {judgement.message}", *(f"  | {line[:200]}" for line in log.splitlines()[-4:]), sep="\n")
    print(
        f"{probe.stack}: {counts.total()} files",
        *(f"{count:5} {name}" for name, count in sorted(counts.items())),
        sep="\n",
    )
    return int(bool(counts["DISAGREE"] + counts["BAD FILE"]) or not counts)


if __name__ == "__main__":
    sys.exit(main())
