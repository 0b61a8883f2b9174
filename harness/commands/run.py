"""`ttconform run`: pytest on the installed suites, from any folder."""

import pytest


def main(argv: list[str]) -> int:
    # As arguments, since xdist's workers are given nothing else.
    return int(pytest.main(["--import-mode=importlib", "--rootdir=.", "-p", "no:hypothesispytest", "--tt-run", *argv]))
