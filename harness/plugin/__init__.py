"""The pytest plugin. Every pytest run loads it, so it does nothing until a run turns out to be ours."""

import itertools
import os
import sys
from collections.abc import Generator, Iterable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

from ttconform.config import options

if TYPE_CHECKING:
    from ttconform.plugin.session import Session

NAME = "ttconform-session"


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    """Our options come after the project's own, and only if they are given or --help is, so that none can clash."""
    known = early_config.known_args_namespace
    for flag, value in itertools.pairwise(args):
        if value in known.file_or_dir and _is_value(flag, value):
            known.file_or_dir.remove(value)  # or pytest takes it for a test, and seeks conftest.py there
    try:
        yield
    finally:
        flags = _unknown(parser, args)
        if known.help:
            flags |= {
                flag for name in options.FOR_PYTEST if (flag := f"--tt-{name}") in _unknown(parser, [*args, flag])
            }
        group = parser.getgroup("ttconform", "conformance of ttnn (ttconform); --ttconform-NAME is --tt-NAME")
        for flag, name in options.FLAGS.items():
            if flag in flags:
                group.addoption(flag, dest=f"ttconform_{name}", **options.FOR_PYTEST[name])


def _is_value(flag: str, word: str) -> bool:
    """A project's option of that name may take no value, and then the word is a test."""
    if (name := options.FLAGS.get(flag, "run")) == "run":
        return False
    own = options.FOR_PYTEST[name]
    return (
        own.get("metavar") in ("DIR", "PATH")
        or word in own.get("choices", ())
        or not os.path.exists(word.partition("::")[0])
    )


def _unknown(parser: pytest.Parser, args: list[str]) -> set[str]:
    try:
        return {word.partition("=")[0] for word in parser.parse_known_and_unknown_args(args)[1]}
    except pytest.UsageError:  # pytest will meet it again, and tell
        return set()


def start(config: pytest.Config) -> "Session":
    """Make this a ttconform run, if it is not one yet."""
    session: Session | None = config.pluginmanager.get_plugin(NAME)
    if not session:
        from ttconform.plugin import session as sessions

        if options.given(config.option).tt_run and config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = []
        config.pluginmanager.register(session := sessions.Session(config), NAME)
    return session


def is_asked_for(config: pytest.Config) -> bool:
    given = any(value is not None for value in vars(options.given(config.option)).values())
    return not config.option.help and (given or any(arg.startswith("ttconform.") for arg in config.args))


def auto_workers(config: pytest.Config) -> int | None:
    from ttconform.plugin.session import free_boards

    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    given = options.given(config.option)
    return free_boards(options.value(given, "device"), options.value(given, "chip"))


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    return auto_workers(config) if is_asked_for(config) else None


def pytest_configure(config: pytest.Config) -> None:
    if is_asked_for(config):
        start(config)


def _register(values: Iterable[object]) -> None:
    declaration = sys.modules.get("ttconform.ops.declaration")
    if ops := [value for value in values if declaration and type(value) is declaration.Op]:
        from ttconform.ops.registry import register

        register(ops)


def pytest_plugin_registered(plugin: object) -> None:
    """A conftest.py may declare ops too."""
    if isinstance(plugin, ModuleType):
        _register(vars(plugin).values())


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> pytest.Item | None:
    declaration = sys.modules.get("ttconform.ops.declaration")
    _register([obj])
    if declaration and isinstance(obj, declaration.Op | declaration.Exploration) and name.startswith("test"):
        from ttconform.plugin.items import OpItem

        return OpItem.from_parent(collector, name=name, op=obj, runner=start(collector.config).collect())
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".toml":
        return None
    session = parent.config.pluginmanager.get_plugin(NAME)
    if (session and session.runner.replays(file_path)) or (
        parent.session.isinitpath(file_path) and b"[[calls]]" in file_path.read_bytes()
    ):
        from ttconform.plugin.items import RegressionFile

        return RegressionFile.from_parent(parent, path=file_path, runner=start(parent.config).collect())
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """xdist's controller collects nothing. With no option of ours, a user's own ops first reach it as reports."""
    if hasattr(report, "ttconform") and (node := getattr(report, "node", None)):
        from ttconform.plugin import messages

        if results := start(node.config).results:
            for encoded in report.ttconform:
                results.take(messages.decode(encoded))
            results.announce()
