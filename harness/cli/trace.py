"""`ttconform trace`."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ttconform import cli
from ttconform.cases.arguments import traced_kinds
from ttconform.cases.files import atomic, writing
from ttconform.config import options
from ttconform.devices import card, choose
from ttconform.devices.child import spawner, tracer
from ttconform.reports.text import wording

if TYPE_CHECKING:
    from ttconform.trace.calls import Traced

GRACE = 3  # seconds for the command to end by itself once this one is interrupted; a hung ttnn never does


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tt-out",
        type=Path,
        default="ttconform-trace",
        metavar="DIR",
        help="where the files go (default: %(default)s)",
    )
    options.add_device(parser.add_argument)
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as: -- python model.py")


def main(given: argparse.Namespace) -> int:
    """Exits as the command did."""
    command = given.words[1:] if given.words[:1] == ["--"] else given.words
    if not command or not shutil.which(command[0]):
        cli.complain(
            f"{command[0]}: no such command" if command else "name a command: ttconform trace -- python model.py"
        )
        return cli.BAD_USAGE
    try:
        given.tt_out.mkdir(parents=True, exist_ok=True)
        (given.tt_out / "trace.json").unlink(missing_ok=True)
    except OSError as error:
        cli.complain(f"--tt-out: {given.tt_out}: {error.strerror}")
        return cli.BAD_USAGE
    with tempfile.TemporaryDirectory(prefix="ttconform-", ignore_cleanup_errors=True) as scratch:
        hook, log = Path(scratch, "hook"), Path(scratch, "log")
        atomic.write(hook / "sitecustomize.py", Path(tracer.__file__).read_bytes())
        path = os.pathsep.join(filter(None, [str(hook), os.environ.get("PYTHONPATH")]))
        own = {"PYTHONPATH": path, tracer.LOG: str(log), tracer.KINDS: json.dumps(traced_kinds())}
        code = _run(command, _environment(given, scratch) | own)
        if not log.exists():
            cli.complain("nothing was traced: the command did not import ttnn, or its Python ignores PYTHONPATH")
            return code or cli.BAD_USAGE
        from ttconform.trace.calls import calls

        with log.open("rb") as lines:
            print(*_saved(calls(lines), given.tt_out), sep="\n")
    return code


def _environment(given: argparse.Namespace, scratch: str) -> dict[str, str]:
    """A command that has a device already keeps its environment, unless one is named."""
    has_one = card.chips() or any(map(os.environ.get, ("TT_METAL_SIMULATOR", "TT_METAL_MOCK_CLUSTER_DESC_PATH")))
    if has_one and options.value(given, "device") == "auto":
        return dict(os.environ)
    target = choose(options.value(given, "device"), options.value(given, "chip"))
    cli.complain(f"tracing on {target.kind}, {target.chip}")
    # The dry device's stand-in binaries must never reach a cache that a real device reads.
    chosen = spawner.CLOSED | {"TT_METAL_CACHE": scratch} | target.environment
    merged = {"TT_METAL_LOGS_PATH": scratch} | dict(os.environ) | chosen
    return {name: value for name, value in merged.items() if value or name not in chosen}


def _run(command: list[str], environment: dict[str, str]) -> int:
    """An interrupt ends the command alone, so that what it did until then is still written."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(command, env=environment) as process:
        try:
            process.wait()
        except KeyboardInterrupt:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                process.wait(GRACE)
            process.kill()
    signal.signal(signal.SIGTERM, before)
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def _saved(calls: "list[Traced]", folder: Path) -> list[str]:
    """Write the files and their index. Gives the lines that tell of them."""
    index, failed, lacking = [], [], []
    for call in calls:
        name = writing.file_name(call.file()) if call.case else None
        if name:
            atomic.write(folder / name, writing.dumps(call.file()))
        else:
            lacking.append(f"  {call.count:5}  " + wording.plain(f"ttnn.{call.op}: {call.lacks} ({call.site})"))
        if call.fate:
            failed.append(wording.plain(f"ttnn.{call.op} at {call.site} {call.fate}"))
            failed.append(f"  saved {folder / name}" if name else "  it has no case file")
        told = {"file": name} if name else {"inexpressible": call.lacks}
        index.append({"op": call.op, "calls": call.count, "site": call.site, "fate": call.fate or "returned", **told})
    atomic.write(folder / "trace.json", json.dumps(index, indent=2) + "\n")
    total, held = sum(call.count for call in calls), [call.count for call in calls if call.case]
    files = wording.counted(len(held), "case file")
    lines = [f"traced {wording.counted(total, 'call')}: {sum(held)} in {files} under {folder}"]
    if lacking:
        lines += [f"{wording.counted(total - sum(held), 'call')} could not be expressed:", *lacking]
    return lines + failed
