"""`ttconform faults`."""

import argparse
from pathlib import Path

from packaging.version import Version

from ttconform import cli
from ttconform.cases.files import reading
from ttconform.config import folders, options
from ttconform.config.settings import SHIPPED
from ttconform.devices.toolchain import installed
from ttconform.reports.markdown import catalogue


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--release", type=Version, help="of ttnn (default: the installed one)")
    options.add_regressions(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    for note in folders.check(given, Path.cwd()):
        cli.complain(note)
    places = (SHIPPED, Path(options.value(given, "regressions")))
    files = {path.name: reading.read(path)[1] for folder in places for path in folder.rglob("*.toml")}
    print(catalogue.render(files, given.release or Version(installed.version())), end="")
    return 0
