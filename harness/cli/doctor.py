"""`ttconform doctor`."""

import argparse
import platform
import shlex
import time

from ttconform import cli
from ttconform.cases import Verdict, Where
from ttconform.config import options
from ttconform.devices import KINDS, DeviceError, Target, card, choose
from ttconform.devices.boards import leases, recovery
from ttconform.devices.boards.inventory import Board
from ttconform.devices.child import spawner
from ttconform.devices.device import KNOWN_GOOD
from ttconform.devices.toolchain import cache, installed
from ttconform.reports.text.wording import plain


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_device(parser.add_argument)
    parser.add_argument("--reset", action="store_true", help="also reset each free board, and check it again")


def main(given: argparse.Namespace) -> int:
    """A device that is named is set up too, downloads and all."""
    print(f"Python {platform.python_version()}, ttnn {installed.version()} in {installed.package()}")
    print(f"cache: {cache.folder()}")
    spawner.shared()
    asked, chip, ready = options.value(given, "device"), options.value(given, "chip"), []
    for kind in KINDS if asked == "auto" else [asked]:
        try:
            target = choose(kind, chip, download=asked != "auto", hold=False)
            result = _boards(chip, given.reset) if kind == "card" else self_check(target)
            print(f"{kind}: ready: {result}", *(f"  note: {note}" for note in target.notes), sep="\n", flush=True)
            ready.append(kind)
        except DeviceError as error:
            print(f"{kind}: not ready: {plain(str(error))}", flush=True)
    return 0 if ready else cli.BROKEN


def self_check(target: Target) -> str:
    from ttconform.judge.devices import Devices
    from ttconform.judge.probe import Probe

    probe, start = Probe(Devices(target)), time.monotonic()
    try:
        judgement = probe(KNOWN_GOOD, Where.NEW_PROCESS)
        grid = probe.facts.grid
    finally:
        probe.devices.restart(screen=True)
    if judgement.verdict not in (Verdict.PASS, Verdict.UNCHECKED):
        raise DeviceError(f"adding two tiles is {judgement.verdict}: {judgement.message}")
    result = "ran, with no values to check," if judgement.verdict is Verdict.UNCHECKED else "passed"
    return f"{target.chip}, {grid.x}x{grid.y} cores; adding two tiles {result} in {time.monotonic() - start:.1f} s"


def _boards(chip: str, reset: bool) -> str:
    """A board that is busy is passed over. One that is sick fails the check."""
    boards, good, sick = card.usable(chip), 0, 0
    for board in boards:
        try:
            result = _board(board, reset)
            good += 1
        except DeviceError as error:
            result = f"{'busy' if isinstance(error, leases.Busy) else 'sick'}: {error}"
            sick += not isinstance(error, leases.Busy)
        print(f"board {board.address}: {plain(result)}", flush=True)
    if sick or not good:
        raise DeviceError(f"{good} of {len(boards)} boards passed")
    return f"{good} of {len(boards)} boards passed; locks are in {leases.folder()}"


def _board(board: Board, reset: bool) -> str:
    target = card.on([board], download=False)
    lease, command = target.lease, shlex.join(recovery.command(board)[0])
    assert lease
    try:
        lease.may_reset = False
        if not reset:
            return self_check(target) + f"; after a hang, `{command}` resets it (--reset tries that)" * bool(command)
        if trouble := recovery.reset(lease):
            raise DeviceError(trouble)
        return f"after `{command}`: {self_check(target)}"
    finally:
        lease.release()
