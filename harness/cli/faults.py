"""`ttconform faults`."""

import argparse
from pathlib import Path

from packaging.version import Version

from ttconform import cli
from ttconform.config import causes, folders, options
from ttconform.devices.toolchain import installed
from ttconform.reports.markdown import catalogue


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--release", type=Version, help="of ttnn (default: the installed one)")
    options.add_regressions(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    for note in folders.check(given, Path.cwd()):
        cli.complain(note)
    known = causes.read(Path(options.value(given, "regressions")), strict=True)
    print(catalogue.render(known.values(), given.release or Version(installed.version())), end="")
    return 0
