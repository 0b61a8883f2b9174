"""pytest's items: the search of an op, and the replay of a file."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from ttconform.cases import Status, Tally, Verdict, Where
from ttconform.cases.files.words import BadFile
from ttconform.devices import DeviceError
from ttconform.devices.errors import Retired
from ttconform.faults import evidence
from ttconform.faults.files import File, is_clear
from ttconform.faults.known import Excuse
from ttconform.faults.triage import Triage
from ttconform.judge.probe import Probe
from ttconform.ops.declaration import Exploration, Op
from ttconform.plugin import messages, naming
from ttconform.plugin.runner import REPLAYS, Runner
from ttconform.plugin.xdist.scheduling import ATTEMPTS
from ttconform.reports.text import terminal, wording
from ttconform.search import budget, starts, tested
from ttconform.search.loop import Search


class Item(pytest.Item):
    """A fault of ttnn is a failure. A device error is an error at teardown, so that JUnit tells the two apart."""

    is_unchecked = False

    def __init__(self, *, runner: Runner, op_name: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.runner, self.op_name = runner, op_name
        self.extra_keyword_matches.add(op_name)

    def attempt(self, probe: Probe) -> None:
        raise NotImplementedError

    def runtest(self) -> None:
        runner, began = self.runner, False
        runner.interrupts.check()
        runner.tell(messages.Done(self.nodeid, None))
        for _ in range(ATTEMPTS):
            try:
                probe, began = runner.probe(), True
                return self.attempt(probe)
            except Retired as error:
                runner.retire(error)
            except DeviceError as error:
                runner.lose(error, began=began)
                break
            except BadFile as error:
                raise pytest.fail.Exception(wording.plain(str(error)), pytrace=False) from None
        pytest.skip("device error")

    def teardown(self) -> None:
        errors, self.runner.errors = self.runner.errors, []
        if errors:
            pytest.fail("\n".join(map(wording.plain, errors)), pytrace=False)

    def hand_in(self, tally: Tally, probe: Probe) -> None:
        """At once, and again with the details, for which an interruption may leave no time."""
        for finding in tally.findings:
            finding.file = self.runner.at_home(finding.file)
        self.runner.tell(messages.Done(self.nodeid, tally))
        if tally.findings:
            evidence.add(tally.findings, probe)
            naming.add(tally.findings, self.runner.known)
            self.runner.tell(messages.Done(self.nodeid, tally))

    def fail_if_new(self, tally: Tally) -> None:
        if new := [finding for finding in tally.findings if not finding.known]:
            pytest.fail("\n\n".join(terminal.finding(finding, self.runner.stack) for finding in new), pytrace=False)


class OpItem(Item):
    def __init__(self, *, op: Op | Exploration, **kwargs: Any) -> None:
        if isinstance(op, Exploration):
            op = dataclasses.replace(op, name=kwargs["name"].removeprefix("test_"))
        super().__init__(op_name=op.name, **kwargs)
        self.op = op

    def reportinfo(self) -> tuple[Path, int, str]:
        path, line = self.op.origin
        return path, line - 1, self.name  # pytest counts from 0

    def attempt(self, probe: Probe) -> None:
        if isinstance(self.op, Op) and self.op.name not in probe.facts.docs:
            self._untested(f"ttnn {probe.stack.ttnn} has no such op")
        probe.devices.device.said.clear()
        tally = self._search(probe)
        self.is_unchecked = probe.is_dry and Verdict.UNCHECKED.value in tally.cases
        if not tally.cases:
            self._untested(tested.NO_TIME if self.runner.has_spent(1) else tested.NO_CASE, tally)
        broken = tested.is_broken(tally, dry=probe.is_dry)
        if why := tested.lack(tally, probe.devices.device.said, dry=probe.is_dry):
            self._untested(why, tally, broken=broken)
        self.fail_if_new(tally)
        if file := self.runner.known.untested(probe, self.op.name):
            self._untested(f"ttnn gets it wrong on nearly every input: see {file.path.name}")
        if not tested.sound(tally, dry=probe.is_dry):
            self._untested("every valid case that was judged has a known fault")

    def _untested(self, why: str, tally: Tally | None = None, *, broken: bool = False) -> NoReturn:
        runner, name = self.runner, self.op.name
        runner.tell(messages.Untested(name, why))
        if broken or tested.is_named(self, name, runner.settings.ops):
            runner.fail_later(f"{name} was not tested: {why}")
        if tally:
            self.fail_if_new(tally)
        pytest.skip(wording.plain(why))

    def _search(self, probe: Probe) -> Tally:
        runner, settings, name = self.runner, self.runner.settings, self.op.name
        if not (expired := runner.expiry(self, lambda: search.selector.fresh)):
            return Tally(op=name)
        triage = Triage(probe, runner.known, Path(settings.regressions), Path(settings.out))
        memory = budget.remembered(probe.stack, name) if settings.budget else contextlib.nullcontext(Counter[str]())
        with memory as covered, runner.progress(name) as progress:
            given = starts.cases(name, probe, settings)
            search: Search = Search(self.op, probe, triage, settings.seed, covered, given)
            try:
                search.run_until_tested(settings.count(probe.stack.device, self.op.search.effort), expired, progress)
            finally:
                with runner.interrupts.deferred():
                    self.hand_in(tally := search.finish(), probe)
        return tally


class FileItem(Item):
    def __init__(self, *, file: File | BadFile, **kwargs: Any) -> None:
        super().__init__(op_name=file.op if isinstance(file, File) else "", **kwargs)
        self.file = file

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    @property
    def is_own(self) -> bool:
        """The user's. In a checkout those lie among the shipped ones, and are told from them by not being known."""
        settings, known = self.runner.settings, isinstance(self.file, File) and self.file.record.known
        is_shipped = self.path.resolve().is_relative_to(settings.shipped)
        return not is_shipped or (settings.shipped == settings.regressions and not known)

    @property
    def is_open(self) -> bool:
        """It records a fault that is not yet known."""
        return isinstance(self.file, File) and self.file.record.seen is not None and not self.file.record.known

    def attempt(self, probe: Probe) -> None:
        if isinstance(self.file, BadFile):
            raise self.file
        file, stack = self.file.checked(probe), probe.stack
        if file.excuses_on(stack) and self.runner.has_spent(REPLAYS):
            pytest.skip("the time budget has no room for replaying this known fault")
        case, seen = file.record.case, file.record.seen
        if probe.is_dry and seen and not seen.dry and file.excuses_on(stack):
            pytest.skip("a known fault that the dry device does not show")
        judgement = probe(case, Where.NEW_PROCESS)
        tally = Tally(op=file.op, replay=True, cases={judgement.verdict.value: 1})
        tally.cleared = case.digest if is_clear(file.record, judgement) else ""
        if judgement.verdict.is_fault:
            excuse = Excuse() if self.is_open else self.runner.known.excuse(probe, case, judgement)
            home = excuse.file if excuse.is_whole else None
            tally.findings = [(home or file).finding(Status.KNOWN if home else Status.NEW, judgement)]
        elif file.excuses_on(stack) and file.is_fixed(judgement, stack):
            tally.findings = [file.finding(Status.FIXED, judgement)]
        self.hand_in(tally, probe)
        self.fail_if_new(tally)
        told = wording.plain(f"{judgement.verdict}: {judgement.message}")
        if judgement.verdict.is_fault:
            pytest.xfail(f"known fault, {told}")
        if judgement.verdict is Verdict.DEVICE_ERROR and self.is_own and not file.excuses_on(stack):
            self.runner.fail_later(f"{self.path.name} was not tested: {told}")
        if not is_clear(file.record, judgement):
            pytest.skip(told)
        if seen and not file.record.known and not file.is_fixed(judgement, stack):
            pytest.skip(f"it does not fail here, but was seen on {seen.stack}")


class RegressionFile(pytest.File):
    def __init__(self, *, runner: Runner, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.runner = runner

    def collect(self) -> Iterator[FileItem]:
        yield FileItem.from_parent(self, name="replay", runner=self.runner, file=self.runner.known.file(self.path))
