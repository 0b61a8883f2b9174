"""Ctrl-C, SIGTERM and SIGHUP as one KeyboardInterrupt, so that a second signal cannot cut the reports short."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

INSISTING = 10  # seconds after the first signal, from which another is obeyed


class Interrupts:
    def __init__(self) -> None:
        self._since: float | None = None
        self._deferring = False
        self._earlier = {
            number: signal.signal(number, self._handle)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            if threading.current_thread() is threading.main_thread()
            and signal.getsignal(number) not in (signal.SIG_IGN, None)
        }

    @property
    def came(self) -> bool:
        return self._since is not None

    def request(self) -> None:
        """From any thread."""
        if signal.SIGTERM in self._earlier:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            self._since = time.monotonic()

    def check(self) -> None:
        """For an interruption that was swallowed, as one that lands in a finaliser is."""
        if self.came:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        came, self._deferring = self.came, True
        try:
            yield
        finally:
            self._deferring = False
        if not came:
            self.check()

    def finishing(self) -> None:
        """The run is ending anyway."""
        self._deferring = True

    def restore(self) -> None:
        while self._earlier:
            signal.signal(*self._earlier.popitem())

    def _handle(self, *_: object) -> None:
        if self._since is None:
            self._since = time.monotonic()
            if not self._deferring:
                raise KeyboardInterrupt
        elif time.monotonic() - self._since > INSISTING:
            raise KeyboardInterrupt
