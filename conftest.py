"""In a checkout, bare `pytest` is a ttconform run from its first line. The project's own tests are not."""

from pathlib import Path

import pytest

from ttconform import plugin

ROOT = Path(__file__).parent


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    paths = [(config.invocation_params.dir / arg.partition("::")[0]).resolve() for arg in config.args]
    if not config.option.help and any(
        path.is_relative_to(ROOT / folder) for path in paths for folder in ("suites", "regressions")
    ):
        plugin.start(config)
