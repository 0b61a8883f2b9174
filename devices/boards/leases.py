"""Holding a board against every other ttconform process on the host.

The lock is flock's own and not a library's, since its descriptor is handed to each process that touches the board.
The kernel then frees it when the last of them has ended, however that came about, and never earlier.
"""

import contextlib
import fcntl
import os
import stat
import time
from collections.abc import Sequence
from pathlib import Path

from ttconform.devices.boards import inventory
from ttconform.devices.boards.inventory import Board
from ttconform.devices.errors import DeviceError

GLIMPSE = 0.3  # seconds for which a process that only looks at the boards may hold one


class Busy(DeviceError):
    pass


class Lease:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.proven = False  # it has passed the known-good case
        self.suspect = False  # a process died or hung on it since
        self.sickness = ""  # why it is retired
        self.may_reset = True
        self.descriptor: int | None = _lock(board)
        if others := strangers(board):
            self.release()
            raise Busy(f"{board.address} is open in {others}")

    def release(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)
        self.descriptor = None


def claim(candidates: Sequence[Board]) -> Lease:
    try:
        return _first_free(candidates)
    except Busy as busy:
        raise Busy(f"no board is free: {busy}") from None


def _first_free(candidates: Sequence[Board]) -> Lease:
    for pause in (0, GLIMPSE):
        time.sleep(pause)
        reasons = []
        for board in candidates:
            try:
                return Lease(board)
            except Busy as busy:
                reasons.append(str(busy))
    raise Busy("; ".join(reasons))


def obstacles(candidates: Sequence[Board]) -> list[str]:
    """For each board that is not free now, why."""
    reasons = []
    for board in candidates:
        try:
            _first_free([board]).release()
        except Busy as busy:
            reasons.append(str(busy))
    return reasons


def strangers(board: Board) -> str:
    """The processes that keep the board open. To be asked while no child of this process has it."""
    if os.environ.get("TTCONFORM_IGNORE_OTHERS", "0") != "0" or not (users := board.users()):
        return ""
    time.sleep(GLIMPSE)
    users &= board.users()
    return f"process {', '.join(sorted(users))}" if users else ""


def folder() -> Path:
    """The same for every user and whatever TMPDIR says."""
    if chosen := os.environ.get("TTCONFORM_LOCKS") or inventory.stand_in():
        return Path(chosen)
    usual = Path("/run/lock")
    return usual if usual.is_dir() and usual.stat().st_mode & stat.S_IWOTH else Path("/tmp")


def _lock(board: Board) -> int:
    path = folder() / f"ttconform-{board.addresses[0]}.lock"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o666)
        except FileExistsError:
            # Without O_CREAT, which the kernel refuses on another user's file in a sticky folder.
            descriptor = os.open(path, (os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY) | os.O_NOFOLLOW)
    except OSError as error:
        raise DeviceError(f"cannot lock {board.address} in {path}: {error.strerror}; set TTCONFORM_LOCKS") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        pid = os.pread(descriptor, 16, 0).strip()
        os.close(descriptor)
        holder = f"ttconform process {int(pid)}" if pid.isdigit() else "another ttconform process"
        raise Busy(f"{board.address} is held by {holder}") from None
    with contextlib.suppress(OSError):
        os.pwrite(descriptor, f"{os.getpid():<15}\n".encode(), 0)
    return descriptor
