"""Making a pytest run a ttconform run: which of the plugins each of its processes gets."""

import contextlib
import gc
import os
from collections.abc import Generator
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from ttconform.cases import Stack
from ttconform.cases.files.words import BadFile
from ttconform.config import folders, options
from ttconform.config.settings import Settings
from ttconform.devices import DeviceError, card, choice
from ttconform.devices.boards import leases
from ttconform.devices.toolchain import cache, installed
from ttconform.plugin import messages
from ttconform.plugin.interrupts import Interrupts
from ttconform.plugin.reporter import Results, record_of
from ttconform.plugin.runner import Runner
from ttconform.plugin.xdist.internals import workers_have_started
from ttconform.reports import files
from ttconform.reports.markdown import job_page


class Session:
    """A worker runs items, xdist's controller reports, and a run without workers does both."""

    runner: Runner | None = None
    results: Results | None = None

    def __init__(self, config: pytest.Config) -> None:
        self.config, self.interrupts = config, Interrupts()
        config.add_cleanup(self.interrupts.restore)
        # Or Hypothesis leaves a folder wherever the run was started.
        os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(cache.folder() / "hypothesis"))
        try:
            if hasattr(config, "workerinput"):
                self._as_worker()
            else:
                self._as_reporter()
        except DeviceError as error:
            pytest.exit(f"ttconform: {error}", pytest.ExitCode.INTERNAL_ERROR)

    def _as_reporter(self) -> None:
        """However it ends, the reports of an earlier run cannot pass for its own."""
        option, given, folder = self.config.option, options.given(self.config.option), self.config.invocation_params.dir
        settings = Settings.of(given, folder)
        if not option.collectonly:
            junit = [folder / option.xmlpath] if getattr(option, "xmlpath", None) else []
            files.clear(Path(settings.out), *junit)
        try:
            self._notes = [*folders.check(given, folder), *options.lost(option, self.config.invocation_params.args)]
            if getattr(option, "tx", None) and option.dist != "no" and not option.collectonly:
                self._as_controller(settings)
            else:
                self._alone(settings)
        except BadFile as error:
            raise pytest.UsageError(str(error)) from None
        except DeviceError as error:
            if not option.collectonly:
                _report_failure(settings, error)
            raise

    def _as_worker(self) -> None:
        from ttconform.plugin.xdist.worker import Worker

        worker = Worker(self.config, self.interrupts)
        self.config.pluginmanager.register(worker)
        at_home = worker.folder.at_home if worker.folder else str
        self._run(Runner(self.config, worker.settings, self.interrupts, worker.tell, at_home))

    def _as_controller(self, settings: Settings) -> None:
        from ttconform.plugin.xdist import controller

        if workers_have_started(self.config):
            self._report(replace(settings, started=psutil.Process().create_time()), self._expected(settings))
        else:
            settings, expected = controller.survey(self.config, settings)
            results = self._report(settings, expected)
            self.config.pluginmanager.register(controller.Controller(self.config, settings, results))

    def _alone(self, settings: Settings) -> None:
        results = self._report(settings, self._expected(settings))
        try:
            runner = Runner(self.config, settings, self.interrupts, results.take)
        except DeviceError:
            self.config.pluginmanager.unregister(results)  # no session will start
            raise
        self._run(runner)

    def _expected(self, settings: Settings) -> messages.Hello:
        return messages.Hello(Stack(installed.version(), settings.device, settings.chip))

    def _report(self, settings: Settings, expected: messages.Hello) -> Results:
        self.results = Results(self.config, settings, self.interrupts, expected, self._notes)
        self.config.pluginmanager.register(self.results)
        return self.results

    def _run(self, runner: Runner) -> None:
        self.runner = runner
        self.config.pluginmanager.register(runner)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        """What loads now stays, so the garbage collector is spared it."""
        gc.disable()
        try:
            self.collect()
            return (yield)
        finally:
            gc.freeze()
            gc.enable()

    def collect(self) -> Runner | None:
        """Loads torch, so it waits until the first line is printed."""
        if self.runner and not self.config.pluginmanager.has_plugin("ttconform-collecting"):
            from ttconform.plugin.collecting import Collecting

            self.config.pluginmanager.register(Collecting(self.config, self.runner), "ttconform-collecting")
        return self.runner


def _report_failure(settings: Settings, error: DeviceError) -> None:
    release = "none"
    with contextlib.suppress(DeviceError):
        release = installed.version()
    record = replace(record_of(settings, Stack(release, settings.device, settings.chip)), problems=[str(error)])
    with contextlib.suppress(OSError):
        files.write(record, Path(settings.out))
    job_page.publish(record)


def free_boards(device: str, chip: str) -> int | None:
    """Workers for `-n auto`; None if the run is not on cards. With none free, one worker's claim says why."""
    try:
        if not choice.means_card(device):
            return None
        boards = card.usable(chip)
        return max(len(boards) - len(leases.obstacles(boards)), 1)
    except DeviceError:
        return 1
