"""The pytest plugin that gathers a run's Record, and makes of it the reports and the exit code."""

import copy
import threading
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from ttconform.cases import Stack, Tally
from ttconform.config.profiles import TRIAGED
from ttconform.config.settings import Settings
from ttconform.plugin import messages
from ttconform.plugin.interrupts import Interrupts
from ttconform.plugin.progress import Progress
from ttconform.reports import files
from ttconform.reports.markdown import job_page
from ttconform.reports.record import NOTHING_JUDGED, UNFINISHED, Record
from ttconform.reports.text import terminal

CHECKPOINT = 30  # seconds between the reports that a run leaves in case it is killed


def record_of(settings: Settings, stack: Stack) -> Record:
    return Record(
        stack=stack,
        seed=settings.seed,
        profile=settings.profile,
        cases_each=settings.cases,
        blind=not settings.known,
        shard=settings.shard,
    )


class Results:
    def __init__(
        self,
        config: pytest.Config,
        settings: Settings,
        interrupts: Interrupts,
        expected: messages.Hello,
        notes: list[str],
    ) -> None:
        self.config, self.settings, self.interrupts, self._notes = config, settings, interrupts, expected.notes
        self.record = record_of(settings, expected.stack)
        self._own_notes = notes
        self._progress = Progress(quiet=config.option.verbose < 0)
        self._tallies: dict[str, Tally | None] = {}
        self._unfinished: dict[str, pytest.TestReport] = {}  # the latest report of each item that has begun
        self._lock = threading.RLock()  # workers' messages come in threads of their own
        self._announced: Stack | None = None
        self._checkpoint = 0.0
        config.add_cleanup(self._progress.end)

    def take(self, message: messages.Message, worker: str = "") -> None:
        with self._lock:
            match message:
                case messages.Hello():
                    self.record.stack, self._notes = message.stack, message.notes
                case messages.LeftOut():
                    self.record.left_out = message.ops
                case messages.Chosen():
                    self.record.chosen = message.ops
                case messages.Untested():
                    self.record.untested[message.op] = message.why
                case messages.Working():
                    self._progress.update(worker, message)
                case messages.Done():
                    self._tallies[message.item] = _after(self._tallies.get(message.item), message.tally)
                case messages.Problem() if message.text not in self.record.problems:
                    self.record.problems.append(message.text)

    def announce(self) -> None:
        """Once, unless the workers turn out to have another stack than was expected."""
        reporter, stack = self.config.pluginmanager.get_plugin("terminalreporter"), self.record.stack
        if reporter and self._announced != stack:
            self._announced, triaged = stack, (stack.ttnn, stack.device, stack.chip) in TRIAGED
            for line in terminal.header(self.record, [*self._notes, *self._own_notes], triaged=triaged):
                reporter.write_line(line)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionstart(self) -> Generator[None, None, None]:
        self.announce()
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.record.failed.append(report.nodeid)

    def pytest_collection_finish(self) -> None:
        self.announce()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        self._progress.clear()
        self.announce()
        if time.time() - self._checkpoint > CHECKPOINT:
            self._checkpoint, record = time.time(), self._current()
            self._write(replace(record, problems=[*record.problems, UNFINISHED]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._progress.clear()
        if report.failed and report.when == "call":
            self.record.failed.append(report.nodeid)
        self._unfinished[report.nodeid] = report
        if report.when not in ("setup", "call"):
            del self._unfinished[report.nodeid]

    def pytest_keyboard_interrupt(self) -> None:
        """pytest has no word for an item that was interrupted, so JUnit would lack its findings."""
        for report in list(self._unfinished.values()):
            tally = self._tallies.get(report.nodeid)
            new = [finding for finding in (tally.findings if tally else ()) if not finding.known]
            if report.when == "setup" and new:
                text = "\n\n".join(terminal.finding(finding, self.record.stack) for finding in new)
                self._go_on(report, when="call", outcome="failed", longrepr=text)
            elif report.when == "setup":
                self._go_on(report, when="call", outcome="skipped", longrepr=(report.nodeid, 0, "interrupted"))
            self._go_on(report, when="teardown", outcome="passed", longrepr=None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object, error: object) -> None:
        for report in list(self._unfinished.values()) if error else ():
            if getattr(report, "node", None) is node:
                self._go_on(report, when="teardown", outcome="failed", longrepr=f"its worker was lost: {error}")

    def _go_on(self, latest: pytest.TestReport, **changes: object) -> None:
        report = copy.copy(latest)
        vars(report).update(changes)
        self.config.hook.pytest_runtest_logreport(report=report)

    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("unchecked", "u", "UNCHECKED") if getattr(report, "unchecked", False) and report.passed else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        self.interrupts.finishing()
        self._progress.end()
        if self.config.option.collectonly or session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            yield
            return
        self.record = record = self._current()
        record.interrupted = self.interrupts.came
        if session.exitstatus == pytest.ExitCode.INTERNAL_ERROR:
            record.problems.append("pytest stopped on an internal error")
        if session.exitstatus == pytest.ExitCode.OK and self._tallies and not record.tested_anything:
            record.problems.append(NOTHING_JUDGED)
        if session.exitstatus == pytest.ExitCode.TESTS_FAILED and not (record.failed or record.problems):
            record.failed.append("the setup or teardown of a test")
        record.problems += filter(None, [self._write(record)])
        if unpublished := job_page.publish(record):
            record.problems.append(unpublished)
            self._write(record)
        yield
        if record.problems:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR
        if reporter := self.config.pluginmanager.get_plugin("terminalreporter"):
            for line in terminal.last_lines(record, Path(self.settings.out)):
                reporter.write_line(line)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = terminal.summary(self.record, verbose=self.config.option.verbose > 0)
        if lines and not self.config.option.collectonly:
            terminalreporter.section("ttconform")
            for line in lines:
                terminalreporter.write_line(line)

    def _current(self) -> Record:
        """In an order that does not depend on which worker finished first."""
        with self._lock:
            return replace(
                self.record,
                seconds=round(time.time() - self.settings.started, 1),
                tallies=[tally for _, tally in sorted(self._tallies.items()) if tally],
                problems=list(self.record.problems),
                untested=dict(sorted(self.record.untested.items())),
            )

    def _write(self, record: Record) -> str:
        try:
            files.write(record, Path(self.settings.out))
        except OSError as error:
            return f"the reports could not be written to {self.settings.out}: {error.strerror}"
        return ""


def _after(earlier: Tally | None, later: Tally | None) -> Tally | None:
    """A second attempt stands for the first, but for the faults that the first had confirmed."""
    if not earlier or not later:
        return later or earlier
    again = {finding.file for finding in later.findings}
    kept = [f for f in earlier.findings if f.file not in again and Path(f.file).parent.name != "unshrunk"]
    return replace(later, findings=later.findings + kept)
