"""Bringing a board back after a hang or a crash, and no other board with it."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ttconform.devices.boards import inventory, leases
from ttconform.devices.boards.inventory import Board
from ttconform.devices.boards.leases import Lease
from ttconform.devices.child.process import Process
from ttconform.devices.errors import DeviceError, Retired

RESETS = 2  # in a row, before a board is retired
RESETTING = 300  # seconds that the command may take
RETURNING = 5  # and that the board may take after it to show on the bus


def command(board: Board) -> tuple[list[str], tuple[str, ...]]:
    """What resets this board alone, if anything does, and what the user should know about that."""
    notes: tuple[str, ...] = ()
    try:
        own = shlex.split(os.environ.get("TT_SMI_RESET_COMMAND", ""))
    except ValueError as error:
        raise DeviceError(f"TT_SMI_RESET_COMMAND cannot be read: {error}") from None
    is_alone = all(other.addresses == board.addresses for other in inventory.installed())
    if own and not is_alone and not any("{address}" in word for word in own):
        own = []
        notes = ("TT_SMI_RESET_COMMAND is not used: it has no {address}, so it might reset this host's other boards",)
    name, *words = [word.replace("{address}", board.address) for word in own or ["tt-smi", "-r", "{address}"]]
    if inventory.stand_in():  # the real tt-smi must never meet a made-up address
        program = shutil.which(Path(name).name, path=Path(inventory.stand_in(), "bin"))
    else:
        program = shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)
    if not program:
        return [], (*notes, f"{name} was not found, so a board that a hang wedges cannot be reset")
    return [os.path.abspath(program), *words], notes


def reset(lease: Lease) -> str:
    """What went wrong, if anything. Silence does not prove that the board works."""
    board, (words, _) = lease.board, command(lease.board)
    if lease.descriptor is None:
        raise DeviceError(f"board {board.address} is no longer held")
    if not board.is_present:
        return "it is gone from the bus"  # tt-smi takes an address that matches nothing for all boards
    if not words:
        return "there is no command to reset it"
    if others := leases.strangers(board):
        return f"it was not reset, since it is open in {others}"
    # Should the board vanish just now, this leaves tt-smi no other one to see.
    environment = os.environ | {"TT_VISIBLE_DEVICES": board.address}
    process = Process(environment, held=lease.descriptor, command=words)
    try:
        ended, log = process.ends_within(RESETTING), process.log()
    finally:
        code = process.end()
    if not ended or code:
        how = f"ended with code {code}" if ended else f"did not end in {RESETTING} s"
        return f"{Path(words[0]).name} {how}: {' '.join(log.split())[-200:]}".removesuffix(": ")
    deadline = time.monotonic() + RETURNING
    while not board.is_present and time.monotonic() < deadline:
        time.sleep(0.1)
    return ""


def heal(lease: Lease, examine: Callable[[], str]) -> None:
    """Returns once the board is proven healthy. `examine` runs a known-good case and tells what was amiss."""
    if lease.proven and not lease.suspect:
        return
    if not lease.sickness:
        lease.proven = False
        # A board that is new to this run gets a reset only if it needs one.
        resets = RESETS * lease.may_reset
        for resetting in [False] * (not lease.suspect or not resets) + [True] * resets:
            trouble = reset(lease) if resetting else ""
            ailment = examine() if lease.board.is_present else "it is gone from the bus"
            if not ailment:
                lease.proven, lease.suspect = True, False
                return
        trouble = trouble or f"{resets} resets did not help" * bool(resets)
        lease.sickness = "; ".join(dict.fromkeys(filter(None, (ailment, trouble))))
    raise Retired(f"board {lease.board.address} is retired: {lease.sickness}")
