"""One ttconform run inside pytest: its device, its choice of items, and its results."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pytest

from ttconform import budget
from ttconform.cases import Stack, Tally, Verdict
from ttconform.cases.reading import closest
from ttconform.devices import DeviceError, Target, choose, installed, spawner
from ttconform.profiles import QUICK_OPS, TRIAGED
from ttconform.reports import files, terminal
from ttconform.reports.record import Record
from ttconform.settings import SHIPPED, SUITES, Settings

if TYPE_CHECKING:
    from ttconform.bench import Bench
    from ttconform.known import Known


class Run:
    """A pytest plugin. Under xdist each worker has one that runs items, and the controller one that reports."""

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.started = config, time.time()
        self.is_worker = hasattr(config, "workerinput")
        self.is_controller = not self.is_worker and bool(getattr(config.option, "tx", None))
        handed = getattr(config, "workerinput", {}).get("ttconform")
        self.settings = (
            msgspec.convert(handed["settings"], Settings)
            if handed
            else Settings.of(config.option, config.invocation_params.dir)
        )
        self.started = handed["started"] if handed else self.started
        if not self.is_controller and not config.option.collectonly:
            spawner.shared()
        try:
            self.target: Target = choose(
                self.settings.device, self.settings.chip, download=not config.option.collectonly
            )
        except DeviceError as error:
            pytest.exit(f"ttconform: {error}", pytest.ExitCode.INTERNAL_ERROR)
        self.stack = Stack(installed.version(), self.target.kind, self.target.chip)
        self.record = Record(stack=self.stack, seed=self.settings.seed, profile=self.settings.profile)
        self._taken: set[str] = set()
        self._searches: list[pytest.Item] = []
        self._announced = False
        self._terminal = os.dup(1) if sys.stdout.isatty() and not self.is_worker else None

    @cached_property
    def bench(self) -> "Bench":
        from ttconform.bench import Bench

        return Bench(self.target)

    @cached_property
    def known(self) -> "Known":
        from ttconform.known import Known

        return Known(self._folders if self.settings.known else ())

    @property
    def _folders(self) -> list[Path]:
        return [SHIPPED, Path(self.settings.regressions)]

    def replays(self, path: Path) -> bool:
        return self.settings.known and any(folder in path.resolve().parents for folder in self._folders)

    def expiry(self, item: pytest.Item, is_fruitful: Callable[[], bool]) -> Callable[[], bool]:
        if not self.settings.budget:
            return lambda: False
        workers = getattr(self.config, "workerinput", {}).get("workercount", 1)
        left = (len(self._searches) - self._searches.index(item)) / workers
        return budget.share(self.started + self.settings.budget, left, is_fruitful)

    @contextlib.contextmanager
    def progress(self, op: str) -> Iterator[Callable[[Tally], None]]:
        """A status after the cursor, on a terminal."""
        shown = 0.0

        def show(text: str) -> None:
            if self._terminal is not None:
                os.write(self._terminal, f"\x1b7\x1b[?7l{text}\x1b[K\x1b[?7h\x1b8".encode())

        def update(tally: Tally) -> None:
            nonlocal shown
            if time.monotonic() - shown > 0.2:
                shown = time.monotonic()
                show(f" {op}: {terminal.counts(tally.cases)}")

        show(f" {op}")
        try:
            yield update
        finally:
            show("")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        settled = msgspec.structs.replace(self.settings, device=self.target.kind)
        node.workerinput["ttconform"] = {"settings": msgspec.to_builtins(settled), "started": self.started}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self) -> Generator[None, None, None]:
        self._announce()
        yield

    def _announce(self) -> None:
        reporter = self.config.pluginmanager.get_plugin("terminalreporter")
        if reporter and not self._announced and not self.is_worker:
            triaged = (self.stack.ttnn, self.stack.device, self.stack.chip) in TRIAGED
            for line in terminal.header(self.record, self.target.notes, triaged=triaged, blind=not self.settings.known):
                reporter.write_line(line)
        self._announced = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        from ttconform.declaration import declared
        from ttconform.items import FileItem, Item, OpItem, RegressionFile

        for name in self.settings.ops:
            if name not in declared():
                raise pytest.UsageError(f"--tt-op: {name!r} is not a declared op; {closest(name, declared())}")
        # An op brings its regression files along, wherever they lie.
        ops, collected = (
            {item.op_name for item in items if isinstance(item, OpItem)},
            {item.path.resolve() for item in items},
        )
        for path, file in self.known.files.items() if ops else ():
            if path not in collected and getattr(file, "op", next(iter(ops))) in ops:
                parent = RegressionFile.from_parent(session, path=path, run=self, nodeid=terminal.short(path))
                items += parent.collect()

        chosen = set(self.settings.ops)
        picked = self.config.option.keyword or any("::" in arg for arg in self.config.args)
        if self.settings.is_abridged(self.stack.device) and not picked and ops >= set(QUICK_OPS):
            shipped = {
                item.op_name for item in items if isinstance(item, OpItem) and item.path.resolve().parent == SUITES
            }
            chosen = ops - (shipped - set(QUICK_OPS))
            self.record.left_out = sorted(ops - chosen)
        if chosen:
            own = [item for item in items if isinstance(item, Item) and item.op_name and item.op_name not in chosen]
            # A file of the user's that is not accepted fails every run, so `quick` leaves none of those out.
            left = {item for item in own if self.settings.ops or not (isinstance(item, FileItem) and item.is_open)}
            self.config.hook.pytest_deselected(items=list(left))
            items[:] = [item for item in items if item not in left]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        from ttconform.items import OpItem

        self._announce()
        self._searches = [item for item in session.items if isinstance(item, OpItem)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "call" and getattr(item, "run", None) is self:
            error = call.excinfo and call.excinfo.value
            broken = f"{item.name}: {error}" if isinstance(error, Exception) else ""
            if item.tally and item.tally.findings:
                from ttconform import details

                details.add(item.tally.findings, self.bench)
            tally = msgspec.to_builtins(item.tally)
            report.ttconform = {
                "tally": tally,
                "broken": broken,
                "fatal": isinstance(error, DeviceError),
                "left_out": self.record.left_out,
            }
            item.tally = None
            if report.ttconform["fatal"]:
                item.session.shouldstop = "the device is not usable"
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "ttconform") and not self.is_worker:
            self.take(report)

    def take(self, report: Any) -> None:
        if report.nodeid not in self._taken:
            self._taken.add(report.nodeid)
            told = report.ttconform
            self.record.left_out = list(told["left_out"])
            self.record.problems += filter(None, [told["broken"]])
            self.record.tallies += [msgspec.convert(told["tally"], Tally)] if told["tally"] else []

    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        tally = getattr(report, "ttconform", {}).get("tally")
        if tally and report.passed and not tally["replay"] and Verdict.UNCHECKED.value in tally["cases"]:
            return "unchecked", "u", "UNCHECKED"
        return None

    def pytest_keyboard_interrupt(self) -> None:
        self.record.tallies += filter(None, (getattr(item, "tally", None) for item in self._searches))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        if self.is_worker or self.config.option.collectonly:
            yield
            return
        record = self.record
        record.seconds = round(time.time() - self.started, 1)
        if record.tallies and not record.tested_anything:
            record.problems.append("no case could be judged")
        try:
            files.write(record, Path(self.settings.out))
        except OSError as error:
            record.problems.append(f"the reports could not be written to {self.settings.out}: {error.strerror}")
        yield
        if record.problems:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR
        if reporter := self.config.pluginmanager.get_plugin("terminalreporter"):
            reporter.write_line(terminal.last_line(record, Path(self.settings.out)))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = terminal.summary(self.record, verbose=self.config.option.verbose > 0)
        if lines and not self.config.option.collectonly:
            terminalreporter.section("ttconform")
            for line in lines:
                terminalreporter.write_line(line)
