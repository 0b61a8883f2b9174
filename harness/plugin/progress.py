"""What each worker is at: a status after the cursor on a terminal, and a line a minute in a log."""

import contextlib
import os
import threading
import time

from ttconform.plugin.messages import Working
from ttconform.reports.text import wording

HEARTBEAT = 60  # seconds


class Progress:
    def __init__(self, *, quiet: bool) -> None:
        self._output = os.dup(1)  # pytest captures the original while an item runs
        self._is_terminal = os.isatty(self._output) and os.environ.get("TERM") != "dumb"
        self._quiet, self._is_shown, self._is_over = quiet, False, False
        self._started = self._beat = time.monotonic()
        self._states: dict[str, Working] = {}
        self._lock = threading.RLock()

    def update(self, worker: str, state: Working) -> None:
        with self._lock:
            self._states[worker] = state
            busy = [each for each in self._states.values() if each.op]
            if not busy or self._is_over:
                self.clear()
            elif self._is_terminal:
                self._show(f" {_status(busy)}")
            elif not self._quiet and time.monotonic() - self._beat > HEARTBEAT:
                self._beat = time.monotonic()
                self._write(f"\n[{(self._beat - self._started) / 60:.0f} min] {_status(busy)} ")

    def clear(self) -> None:
        with self._lock:
            if self._is_shown:
                self._show("")

    def end(self) -> None:
        with self._lock:
            if not self._is_over:
                self.clear()
                os.close(self._output)
            self._is_over = True

    def _show(self, text: str) -> None:
        self._is_shown = bool(text)
        self._write(f"\x1b7\x1b[?7l{text}\x1b[K\x1b[?7h\x1b8")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self._output, text.encode())


def _status(busy: list[Working]) -> str:
    if len(busy) == 1:
        return f"{busy[0].op}: {wording.counts(busy[0].cases)}".removesuffix(": ")
    return "; ".join(f"{state.op}: {sum(state.cases.values())} cases" for state in busy)
