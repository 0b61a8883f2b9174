"""One child process, watched from outside."""

import contextlib
import os
import signal
import tempfile
import time
from multiprocessing import Pipe
from typing import Any

import psutil

from ttconform.devices import spawner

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
    def __init__(self, environment: dict[str, str]) -> None:
        self._spawner = spawner.shared()
        self._log = tempfile.TemporaryFile("a+b", dir=self._spawner.scratch)  # noqa: SIM115
        self._pipe, theirs = Pipe()
        with theirs:
            self.pid = self._spawner.spawn(environment, theirs.fileno(), self._log.fileno())

    def send(self, request: object) -> None:
        os.ftruncate(self._log.fileno(), 0)
        with contextlib.suppress(ConnectionError):  # `receive` tells of the death
            self._pipe.send(request)

    def receive(self, patience: float) -> Any:
        if not self._pipe.poll(TICK):
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                self._wait(patience)
        try:
            return self._pipe.recv()
        except (EOFError, OSError):
            size = os.fstat(self._log.fileno()).st_size
            log = os.pread(self._log.fileno(), 2**16, max(size - 2**16, 0)).decode(errors="replace")
            raise Died(self.end(), log) from None

    def end(self) -> int | None:
        if self._pipe.closed:
            return None
        code = self._spawner.end(self.pid)
        self._pipe.close()
        self._log.close()
        return code

    def _wait(self, patience: float) -> None:
        """Patience runs while the child computes or sleeps, not while it compiles or waits for a busy machine."""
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
                patience -= TICK / 4 if asleep else min(used - before, TICK)
            if patience < 0 or time.monotonic() > deadline:
                raise Silent
