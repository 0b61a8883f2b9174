"""`ttconform run`: pytest on the installed suites, from any folder."""

import argparse
from pathlib import Path

import pytest

from ttconform.config import options


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--tt-out", "--ttconform-out", nargs="?")
    cache = Path(options.value(parser.parse_known_args(argv)[0], "out")).resolve() / ".pytest_cache"
    # As arguments, since xdist's workers are given nothing else.
    return int(pytest.main([*options.SELF_CONTAINED, "--no-header", f"--override-ini=cache_dir={cache}", *argv]))
