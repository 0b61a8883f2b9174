"""In a checkout, bare `pytest` is a ttconform run from its first line. The project's own tests are not."""

from pathlib import Path

import pytest

from ttconform import plugin

ROOT = Path(__file__).resolve().parent


def is_ours(config: pytest.Config) -> bool:
    paths = [(config.invocation_params.dir / arg.partition("::")[0]).resolve() for arg in config.args]
    inside = any(path.is_relative_to(ROOT / folder) for path in paths for folder in ("suites", "regressions"))
    return inside and not config.option.help


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    return plugin.auto_workers(config) if is_ours(config) else None


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """pytest seeks its configuration before it knows our options, so it takes DIR in `--tt-out DIR` for a test."""
    if config.inipath is None and config.invocation_params.dir.resolve() == ROOT and not config.option.inifilename:
        return pytest.main([f"--config-file={ROOT / 'pyproject.toml'}", *config.invocation_params.args])
    return None


def pytest_configure(config: pytest.Config) -> None:
    if is_ours(config):
        plugin.start(config)
