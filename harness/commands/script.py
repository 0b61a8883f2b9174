"""`ttconform script`."""

import argparse
from pathlib import Path

from ttconform.cases import reading


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")


def main(given: argparse.Namespace) -> int:
    reading.read(given.file)  # most mistakes show before torch has loaded
    from ttconform.known import File
    from ttconform.scripting import script_of

    print(script_of(File.read(given.file).checked().record), end="")
    return 0
