"""The pytest plugin of a process that runs items: it has the device, the known faults and the clock."""

import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ttconform.cases import Stack, Tally
from ttconform.config.settings import Settings
from ttconform.devices import DeviceError, Target, card, choose
from ttconform.devices.boards.leases import Lease
from ttconform.devices.child import spawner
from ttconform.devices.errors import Retired
from ttconform.devices.toolchain import installed
from ttconform.plugin import messages
from ttconform.plugin.interrupts import Interrupts
from ttconform.search import budget

if TYPE_CHECKING:
    from ttconform.faults.known import KnownFaults
    from ttconform.judge.probe import Probe

REPLAYS = 0.25  # the share of a budget after which known faults are no longer replayed


class Runner:
    """`at_home` gives a file's path on the machine that reports."""

    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        interrupts: Interrupts,
        tell: Callable[[messages.Message], None],
        at_home: Callable[[str], str] = str,
    ) -> None:
        self.settings, self.interrupts, self.tell, self.at_home = settings, interrupts, tell, at_home
        self.searches: list[pytest.Item] = []
        self.errors: list[str] = []  # of the runner, during the current item
        self.failure: DeviceError | None = None  # why there is no device any more
        self._workers = getattr(config, "workerinput", {}).get("workercount", 0)
        self._retired: list[Lease] = []  # held to the end, so that no other worker of this run takes them
        self._target: Target | None = None
        self._probe: Probe | None = None
        self._has_searched = False
        self.stack = Stack(installed.version(), settings.device, settings.chip)
        config.add_cleanup(self._release)
        running = not config.option.collectonly
        if running:
            spawner.shared()  # ttnn loads over there while torch loads here
        try:
            self._target = choose(settings.device, settings.chip, download=running, hold=running)
        except DeviceError as error:
            if not self._workers:
                raise
            self.lose(error, began=False)
            return
        self.stack = Stack(self.stack.ttnn, self._target.kind, self._target.chip)
        tell(messages.Hello(self.stack, self._target.notes))

    @cached_property
    def known(self) -> "KnownFaults":
        from ttconform.faults.known import KnownFaults

        return KnownFaults(self._folders if self.settings.known else ())

    @property
    def _folders(self) -> list[Path]:
        return [Path(self.settings.shipped), Path(self.settings.regressions)]

    def replays(self, path: Path) -> bool:
        return self.settings.known and any(folder in path.resolve().parents for folder in self._folders)

    def probe(self) -> "Probe":
        """On a board that is proven healthy. A free board takes the place of a retired one."""
        from ttconform.judge.devices import Devices
        from ttconform.judge.probe import Probe

        while not self.failure:
            self._target = self._target or self._spare()
            self._probe = self._probe or Probe(Devices(self._target))
            try:
                self._probe.devices.device.prove()
                self._probe.facts  # noqa: B018 (opens the device)
                return self._probe
            except Retired as error:
                self.retire(error)
        raise self.failure

    def _spare(self) -> Target:
        sick = [lease.board.addresses for lease in self._retired]
        with contextlib.suppress(DeviceError):
            boards = [b for b in card.usable(self.stack.chip) if b.addresses not in sick and b.chip == self.stack.chip]
            if boards:
                return card.on(boards, download=False)
        raise DeviceError(f"no free board can take the place of {self._retired[-1].board.address}")

    def retire(self, error: Retired) -> None:
        self._complain(error)
        if self._probe and self._target and self._target.lease:
            self._probe.devices.restart(screen=True)
            self._retired.append(self._target.lease)
        self._target = self._probe = None

    def lose(self, error: DeviceError, *, began: bool) -> None:
        self.failure = error
        self._complain(error)
        self.tell(messages.Leaving(began))

    def _complain(self, error: DeviceError) -> None:
        self.errors.append(f"device error: {error}")
        self.tell(messages.Problem(str(error)))

    def fail_later(self, problem: str) -> None:
        """The run goes on, and ends as an error."""
        self.errors.append(problem)
        self.tell(messages.Problem(problem))

    def has_spent(self, share: float) -> bool:
        allowed = self.settings.budget
        return allowed is not None and time.time() - self.settings.started >= share * allowed

    def expiry(self, item: pytest.Item, is_fruitful: Callable[[], bool]) -> Callable[[], bool] | None:
        """None if no time is left for this search. A process's first gets a case at least."""
        if not self.settings.budget:
            return lambda: False
        if self._has_searched and self.has_spent(1):
            return None
        self._has_searched = True
        rounds = math.ceil((len(self.searches) - self.searches.index(item)) / max(self._workers, 1))
        return budget.share(self.settings.started + self.settings.budget, rounds, is_fruitful)

    @contextlib.contextmanager
    def progress(self, op: str) -> Iterator[Callable[[Tally], None]]:
        told = 0.0

        def update(tally: Tally) -> None:
            nonlocal told
            self.interrupts.check()
            if time.monotonic() - told > 0.2:
                told = time.monotonic()
                self.tell(messages.Working(op, dict(tally.cases)))

        self.tell(messages.Working(op))
        try:
            yield update
        finally:
            self.tell(messages.Working(""))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        is_ours = getattr(item, "runner", None) is self
        if is_ours and call.excinfo and isinstance(error := call.excinfo.value, Exception):
            self.tell(messages.Problem(f"{item.name}: {type(error).__name__}: {error}"))
        report = yield
        if is_ours and call.when == "call":
            report.unchecked = item.is_unchecked
            if self.failure and not self._workers:
                item.session.shouldstop = "the device is not usable"
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        try:
            return (yield)
        finally:
            try:
                if self._probe:
                    self._probe.devices.device.close(hurry=self.interrupts.came)
            except DeviceError as error:
                self._complain(error)

    def _release(self) -> None:
        spawner.close()
        for lease in filter(None, [*self._retired, self._target.lease if self._target else None]):
            lease.release()
