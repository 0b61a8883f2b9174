"""The pytest plugin of an xdist worker: its line to the controller."""

import contextlib
import time
from collections.abc import Generator
from typing import Any

import msgspec
import pytest

from ttconform.config import options
from ttconform.config.settings import Settings
from ttconform.plugin import messages
from ttconform.plugin.interrupts import Interrupts
from ttconform.plugin.xdist.remote import WorkerFolder


class Worker:
    def __init__(self, config: Any, interrupts: Interrupts) -> None:
        self.interrupts = interrupts
        self.folder: WorkerFolder | None = None
        self._unsent: list[bytes] = []
        self._is_over = self._filler_is_next = False
        handed = config.workerinput.get("ttconform", {})
        self._channel = handed.get("channel")
        if not handed:  # the controller cannot know yet that there are ops among the tests
            self.settings = Settings.of(options.given(config.option), config.invocation_params.dir)
            return
        self.settings = msgspec.convert(handed["settings"], Settings)
        config.add_cleanup(self._close)
        if handed["files"] is not None:
            settings = msgspec.structs.replace(self.settings, started=time.time() - handed["elapsed"])  # other clock
            self.folder = WorkerFolder(settings, handed["files"], self.tell)
            self.settings = self.folder.settings
        self._channel.setcallback(self._stop, endmarker=None)

    def tell(self, message: messages.Message) -> None:
        if self.folder and isinstance(message, messages.Done):
            self.folder.flush()
        if self._channel:
            with contextlib.suppress(OSError):
                self._channel.send(messages.encode(message))
        elif not isinstance(message, messages.Working):
            self._unsent.append(messages.encode(message))

    def _stop(self, _: object) -> None:
        """The controller asks for it, or is gone."""
        if not self._is_over:
            self.interrupts.request()

    def _close(self) -> None:
        self._is_over = True
        if self.folder:
            self.folder.close()
        if self._channel:
            with contextlib.suppress(OSError):
                self._channel.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """The scheduler sends each item twice, and the second stands for nothing."""
        if self._filler_is_next:
            self._filler_is_next = False
            return True
        if nextitem is not item:
            return None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        self._filler_is_next = True
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        if self._unsent:
            report.ttconform, self._unsent = self._unsent, []
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.interrupts.finishing()
        self._close()
