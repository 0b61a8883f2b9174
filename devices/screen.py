"""The dry device with nothing compiled or dispatched. It tells what ttnn's host code makes of a case, and its route."""

import contextlib

from ttconform.cases import Stop
from ttconform.devices import dry
from ttconform.devices.child.process import Died, Overgrown, Process, Silent
from ttconform.devices.device import LIFETIME, OPENING, Device, Opening


class Screen(Device):
    """Its processes die often, so the next one opens while this one works."""

    lifetime = 8 * LIFETIME

    def __init__(self, chip: str) -> None:
        super().__init__(dry.target(chip))
        self.mode = "screen"
        self._spare: Process | None = None

    def _reopen(self, opening: Opening) -> None:
        if opening != self._opening and self._spare:
            self._spare.end()
            self._spare = None
        super()._reopen(opening)

    def _start(self) -> object:
        answer, self._process, self._spare = None, self._spare, None
        with contextlib.suppress(Died, Silent, Overgrown):  # a sweep may have taken the spare's session folder
            answer = self._process and self._process.receive(OPENING)
        if not answer or isinstance(answer, Stop):
            self._kill()
            answer = super()._start()
        if not isinstance(answer, Stop):
            self._spare = self._spawn()
        return answer
