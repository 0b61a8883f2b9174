"""The pytest plugin that settles which items a run has, and in what order."""

import importlib
import pkgutil
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ttconform.cases.files.words import BadFile, closest
from ttconform.config.profiles import QUICK_OPS
from ttconform.config.settings import SUITES
from ttconform.ops.declaration import Op
from ttconform.ops.registry import declared
from ttconform.plugin import messages
from ttconform.plugin.items import FileItem, Item, OpItem, RegressionFile
from ttconform.plugin.runner import Runner
from ttconform.reports.text import wording
from ttconform.search import starts


class Suite(pytest.File):
    """A shipped suite, imported by its name, so that it does not matter where it is installed."""

    def __init__(self, *, runner: Runner, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.runner = runner

    def collect(self) -> Iterator[OpItem]:
        for name, value in vars(importlib.import_module(f"ttconform.suites.{self.path.stem}")).items():
            if name.startswith("test") and isinstance(value, Op):
                yield OpItem.from_parent(self, name=name, op=value, runner=self.runner)


class Collecting:
    def __init__(self, config: pytest.Config, runner: Runner) -> None:
        self.config, self.runner, self.settings = config, runner, runner.settings

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """-k does its work in between."""
        if mistake := self._mistake():
            items.clear()  # or xdist hands them out
            raise pytest.UsageError(mistake)
        is_whole = not self.config.args  # no path was given to `ttconform run`
        if is_whole:
            self._add(items, self._suites(session))
        self._add(items, self._files(session, items, is_whole))
        if absent := self._absent(items):
            items.clear()
            raise pytest.UsageError(f"--tt-op: {absent[0]} is not among the tests that were named")
        self._drop(items, self._unchosen(items))
        yield
        self.runner.tell(messages.Chosen(sorted({item.op_name for item in items if isinstance(item, OpItem)})))
        if self.settings.shard:
            self._drop(items, self._of_other_shards(items, *self.settings.shard))
        if self.settings.budget:
            items.sort(key=lambda item: isinstance(item, OpItem))  # the searches share the time that is left

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.runner.searches = [item for item in session.items if isinstance(item, OpItem)]

    def _mistake(self) -> str:
        for name in self.settings.ops:
            if name not in declared():
                return f"--tt-op: {name!r} is not a declared op; {closest(name, declared())}"
        try:
            starts.files(self.settings.starts)
        except BadFile as error:
            return f"--tt-from: {wording.plain(str(error))}"
        return ""

    def _absent(self, items: list[pytest.Item]) -> list[str]:
        """--lf leaves out what passed, even before this."""
        ops = {item.op_name for item in items if isinstance(item, Item)}
        return [name for name in self.settings.ops if name not in ops and not self.config.getoption("lf", False)]

    def _suites(self, session: pytest.Session) -> Iterator[pytest.File]:
        for module in pkgutil.iter_modules([str(SUITES)]):
            path = SUITES / f"{module.name}.py"
            nodeid = f"{self.settings.labels.suites}/{path.name}"
            yield Suite.from_parent(session, path=path, name=path.name, nodeid=nodeid, runner=self.runner)

    def _files(self, session: pytest.Session, items: list[pytest.Item], is_whole: bool) -> Iterator[pytest.File]:
        """An op brings its regression files along, wherever they lie."""
        ops = {item.op_name for item in items if isinstance(item, OpItem)}
        collected = {item.path.resolve() for item in items}
        for path, file in self.runner.known.files.items() if ops else ():
            if path not in collected and (is_whole or not hasattr(file, "op") or file.op in ops):
                nodeid = self._label(path)
                yield RegressionFile.from_parent(session, path=path, name=path.name, nodeid=nodeid, runner=self.runner)

    def _label(self, path: Path) -> str:
        settings = self.settings
        folders = {settings.regressions: settings.labels.regressions, settings.shipped: settings.labels.shipped}
        names = (label / path.relative_to(folder) for folder, label in folders.items() if path.is_relative_to(folder))
        return str(next(names, path))

    def _add(self, items: list[pytest.Item], collectors: Iterator[pytest.File]) -> None:
        for collector in collectors:
            found = [item for item in collector.collect() if isinstance(item, pytest.Item)]
            items += found
            self.config.hook.pytest_collectreport(
                report=pytest.CollectReport(collector.nodeid, "passed", None, [*found])
            )

    def _drop(self, items: list[pytest.Item], dropped: list[pytest.Item]) -> None:
        if gone := set(dropped):
            self.config.hook.pytest_deselected(items=dropped)
            items[:] = [item for item in items if item not in gone]

    def _unchosen(self, items: list[pytest.Item]) -> list[pytest.Item]:
        """By --tt-op, or by the profile."""
        searches = [item for item in items if isinstance(item, OpItem)]
        ops, chosen = {item.op_name for item in searches}, set(self.settings.ops)
        picked = self.config.option.keyword or any("::" in arg for arg in self.config.args)
        if self.settings.is_abridged(self.runner.stack.device) and not picked and ops >= set(QUICK_OPS):
            shipped = {item.op_name for item in searches if item.path.resolve().parent == SUITES}
            chosen = ops - (shipped - set(QUICK_OPS))
            self.runner.tell(messages.LeftOut(sorted(ops - chosen)))
        others = [item for item in items if isinstance(item, Item) and item.op_name not in ("", *chosen) and chosen]
        # `quick` leaves out no file of the user's, and none that fails every run.
        kept = {item for item in others if isinstance(item, FileItem) and (item.is_own or item.is_open)}
        return [item for item in others if self.settings.ops or item not in kept]

    def _of_other_shards(self, items: list[pytest.Item], shard: int, shards: int) -> list[pytest.Item]:
        """The ops are dealt out in turn, each with its files. A file that only one shard has moves nothing."""
        ops = sorted({item.op_name for item in items if isinstance(item, OpItem)})
        places = {op: place for place, op in enumerate(ops)}

        def place(item: pytest.Item) -> int:
            return places.get(getattr(item, "op_name", ""), zlib.crc32(f"{item.path.name} {item.name}".encode()))

        return [item for item in items if place(item) % shards != shard - 1]
