"""One child process, watched from outside."""

import contextlib
import os
import signal
import tempfile
import time
from collections.abc import Callable, Sequence
from multiprocessing import Pipe
from typing import Any

import psutil

from ttconform.devices.child import spawner

TICK = 0.1
LONGEST_WAIT = 1800  # seconds, compiling included


class Died(Exception):
    def __init__(self, code: int | None, log: str) -> None:
        self.code, self.log = code, log


class Silent(Exception):
    """No answer in time."""


class Overgrown(Exception):
    """It took half of the machine's memory."""


class Process:
    """It serves a device unless it is given a command. `held` is a board's lock, which it keeps while it lives."""

    def __init__(self, environment: dict[str, str], *, held: int | None = None, command: Sequence[str] = ()) -> None:
        self._spawner = spawner.shared()
        self._log = tempfile.TemporaryFile("a+b", dir=self._spawner.scratch)  # noqa: SIM115
        self._pipe, theirs = Pipe()
        with theirs:
            descriptors = [theirs.fileno(), self._log.fileno(), *([] if held is None else [held])]
            self.pid = self._spawner.spawn(environment, descriptors, command)

    def send(self, request: object) -> None:
        os.ftruncate(self._log.fileno(), 0)
        with contextlib.suppress(ConnectionError):  # `receive` tells of the death
            self._pipe.send(request)

    def receive(self, timeout: float, meanwhile: Callable[[], bool] | None = None) -> Any:
        while meanwhile and not self._pipe.poll() and meanwhile():
            pass
        if not self._pipe.poll(TICK):
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                self._wait(timeout)
        try:
            return self._pipe.recv()
        except (EOFError, OSError):
            log = self.log()
            raise Died(self.end(), log) from None

    def log(self) -> str:
        """The end of what it has printed since the last request."""
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), 2**16, max(size - 2**16, 0)).decode(errors="replace")

    def ends_within(self, seconds: float) -> bool:
        """Hang up, and wait for it to leave by itself."""
        self._pipe.close()
        deadline = time.monotonic() + seconds
        with contextlib.suppress(psutil.Error):
            while psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    return False
                time.sleep(TICK / 10)
        return True

    def end(self) -> int | None:
        if self._log.closed:
            return None
        self._log.close()
        code = self._spawner.end(self.pid)
        self._pipe.close()
        return code

    def _wait(self, timeout: float) -> None:
        """The timeout runs while the child computes or sleeps, not while it compiles or waits for a busy machine."""
        child = psutil.Process(self.pid)
        used, deadline = sum(child.cpu_times()[:2]), time.monotonic() + LONGEST_WAIT
        while not self._pipe.poll(TICK):
            before, used = used, sum(child.cpu_times()[:2])
            if child.status() == psutil.STATUS_ZOMBIE:
                os.killpg(self.pid, signal.SIGKILL)  # a compiler that it left behind holds the pipe open
                return
            if child.memory_info().rss > psutil.virtual_memory().total / 2:
                raise Overgrown
            if not child.children():
                asleep = used == before and child.status() == psutil.STATUS_SLEEPING
                timeout -= TICK / 4 if asleep else min(used - before, TICK)
            if timeout < 0 or time.monotonic() > deadline:
                raise Silent
