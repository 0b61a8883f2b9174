"""The pytest plugin. Every pytest run loads it, so it does nothing until a run turns out to be ours."""

import sys
from pathlib import Path
from typing import Any

import pytest

from ttconform import options

NAME = "ttconform-run"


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


def start(config: pytest.Config) -> Any:
    """Make this a ttconform run, if it is not one yet."""
    if not config.pluginmanager.has_plugin(NAME):
        from ttconform.session import Run

        config.pluginmanager.register(Run(config), NAME)
    return config.pluginmanager.get_plugin(NAME)


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    if config.option.tt_run and config.args_source is not pytest.Config.ArgsSource.ARGS:
        from ttconform.settings import SUITES

        config.args = [str(SUITES)]
    ours = ("run", "device", "profile", "op", "seed", "cases", "budget", "known", "out", "regressions", "chip", "from")
    asked = any(getattr(config.option, f"tt_{name}") is not None for name in ours)
    if not config.option.help and (asked or any(arg.startswith("ttconform.") for arg in config.args)):
        start(config)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> pytest.Item | None:
    declaration = sys.modules.get("ttconform.declaration")
    if declaration and isinstance(obj, declaration.Op) and name.startswith("test"):
        from ttconform.items import OpItem

        return OpItem.from_parent(collector, name=name, op=obj, run=start(collector.config))
    return None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".toml":
        return None
    run = parent.config.pluginmanager.get_plugin(NAME)
    if (run and run.replays(file_path)) or (
        parent.session.isinitpath(file_path) and b"[[calls]]" in file_path.read_bytes()
    ):
        from ttconform.items import RegressionFile

        return RegressionFile.from_parent(parent, path=file_path, run=start(parent.config))
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Under xdist the controller collects nothing, so a user's own ops reach it first as reports."""
    if hasattr(report, "ttconform") and (node := getattr(report, "node", None)):
        start(node.config).take(report)
