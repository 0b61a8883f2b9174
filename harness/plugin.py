"""The pytest plugin. Every pytest run loads it, so it does nothing until a run turns out to be ours."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ttconform import options

if TYPE_CHECKING:
    from ttconform.session import Session

NAME = "ttconform-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ttconform", "conformance of ttnn (ttconform)")
    options.add_device(group.addoption)
    options.add_search(group.addoption)
    options.add_regressions(group.addoption)
    group.addoption(
        "--tt-run",
        action="store_const",
        const=True,
        help="with no path, run the installed suites, as `ttconform run` does",
    )


def start(config: pytest.Config) -> "Session":
    """Make this a ttconform run, if it is not one yet."""
    session: Session | None = config.pluginmanager.get_plugin(NAME)
    if not session:
        from ttconform import session as sessions

        if config.option.tt_run and config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = []
        config.pluginmanager.register(session := sessions.Session(config), NAME)
    return session


def is_asked_for(config: pytest.Config) -> bool:
    given = any(getattr(config.option, f"tt_{name}") is not None for name in (*options.DEFAULTS, *options.OTHERS))
    return not config.option.help and (given or any(arg.startswith("ttconform.") for arg in config.args))


def auto_workers(config: pytest.Config) -> int | None:
    from ttconform.session import free_boards

    if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ:
        return None
    return free_boards(options.value(config.option, "device"), options.value(config.option, "chip"))


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    return auto_workers(config) if is_asked_for(config) else None


def pytest_configure(config: pytest.Config) -> None:
    if is_asked_for(config):
        start(config)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> pytest.Item | None:
    declaration = sys.modules.get("ttconform.declaration")
    if declaration and isinstance(obj, declaration.Op | declaration.Exploration) and name.startswith("test"):
        from ttconform.items import OpItem

        return OpItem.from_parent(collector, name=name, op=obj, runner=start(collector.config).collect())
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".toml":
        return None
    session = parent.config.pluginmanager.get_plugin(NAME)
    if (session and session.runner.replays(file_path)) or (
        parent.session.isinitpath(file_path) and b"[[calls]]" in file_path.read_bytes()
    ):
        from ttconform.items import RegressionFile

        return RegressionFile.from_parent(parent, path=file_path, runner=start(parent.config).collect())
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """xdist's controller collects nothing. With no option of ours, a user's own ops first reach it as reports."""
    if hasattr(report, "ttconform") and (node := getattr(report, "node", None)):
        from ttconform import messages

        if results := start(node.config).results:
            for encoded in report.ttconform:
                results.take(messages.decode(encoded))
            results.announce()
