"""pytest's items: the search of an op, and the replay of a file."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ttconform import budget, starting
from ttconform.cases import Tally, Verdict
from ttconform.cases.reading import BadFile
from ttconform.declaration import Op
from ttconform.devices import DeviceError
from ttconform.known import File, is_clear
from ttconform.reports import terminal
from ttconform.search import Search
from ttconform.triage import Triage

if TYPE_CHECKING:
    from ttconform.session import Run


class Item(pytest.Item):
    def __init__(self, *, run: "Run", op_name: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.run, self.op_name = run, op_name
        self.tally: Tally | None = None
        self.extra_keyword_matches.add(op_name)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, DeviceError):
            return f"device error: {excinfo.value}"
        return super().repr_failure(excinfo, style)

    def fail_if_new(self, tally: Tally) -> None:
        if new := [finding for finding in tally.findings if not finding.known]:
            pytest.fail("\n\n".join(terminal.finding(finding, self.run.stack) for finding in new), pytrace=False)


class OpItem(Item):
    def __init__(self, *, op: Op, **kwargs: Any) -> None:
        super().__init__(op_name=op.name, **kwargs)
        self.op = op

    def runtest(self) -> None:
        run, settings = self.run, self.run.settings
        if self.op.name not in run.bench.facts.docs:
            pytest.skip(f"ttnn {run.stack.ttnn} has no ttnn.{self.op.name}")
        triage = Triage(run.bench, run.known, Path(settings.regressions), Path(settings.out))
        memory = (
            budget.remembered(run.stack, self.op.name) if settings.budget else contextlib.nullcontext(Counter[str]())
        )
        with memory as covered, run.progress(self.op.name) as progress:
            search = Search(
                self.op, run.bench, triage, settings.seed, covered, starting.cases(self.op, run.bench.facts, settings)
            )
            try:
                search.run(settings.count(run.stack.device), run.expiry(self, lambda: search.selector.fresh), progress)
            finally:
                self.tally = search.finish()
        self.fail_if_new(self.tally)
        if not self.tally.cases:
            pytest.skip("the time budget ran out before this op")
        if not {Verdict.PASS, Verdict.UNCHECKED} & set(map(Verdict, self.tally.cases)) and not self.tally.findings:
            pytest.skip(f"no case could be judged: {terminal.counts(self.tally.cases)}")


class FileItem(Item):
    def __init__(self, *, file: File | BadFile, **kwargs: Any) -> None:
        super().__init__(op_name=file.op if isinstance(file, File) else "", **kwargs)
        self.file = file

    @property
    def is_open(self) -> bool:
        """It records a fault that nobody has accepted."""
        return isinstance(self.file, File) and self.file.record.seen is not None and not self.file.record.accepted

    def runtest(self) -> None:
        run, stack = self.run, self.run.stack
        file = self._usable()
        case, seen = file.record.case, file.record.seen
        judgement = run.bench.replay(case)
        self.tally = tally = Tally(op=file.op, replay=True, cases={judgement.verdict.value: 1})
        if judgement.verdict.is_fault:
            excuse = run.known.excuse(case, judgement, stack, run.bench.replay)
            tally.findings = [(excuse or file).finding("known" if excuse else "new", judgement)]
            self.fail_if_new(tally)
            pytest.xfail(f"known fault, {judgement.verdict}: {judgement.message}")
        if not is_clear(file.record, judgement):
            pytest.skip(f"{judgement.verdict}: {judgement.message}")
        if file.excuses_on(stack) and file.is_fixed(judgement, stack):
            tally.findings = [file.finding("fixed", judgement)]
        elif seen and not file.record.accepted and not file.is_fixed(judgement, stack):
            pytest.skip(f"it does not fail here, but was seen on {seen.stack}")

    def _usable(self) -> File:
        try:
            if isinstance(self.file, File):
                return self.file.checked()
            problem = str(self.file)
        except BadFile as error:
            problem = str(error)
        pytest.fail(problem, pytrace=False)


class RegressionFile(pytest.File):
    def __init__(self, *, run: "Run", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.run = run

    def collect(self) -> Iterator[FileItem]:
        yield FileItem.from_parent(self, name="replay", run=self.run, file=self.run.known.file(self.path))
