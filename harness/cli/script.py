"""`ttconform script`."""

import argparse
from pathlib import Path

from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.cli.common import open_probe
from ttconform.config import options


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    options.add_device(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    reading.read(given.file)  # most mistakes show before torch has loaded
    # A script is the same for every device, and the dry one knows the installed documentation.
    probe = open_probe(argparse.Namespace(tt_device="dry", tt_chip=given.tt_chip))
    from ttconform.faults.files import File
    from ttconform.faults.scripts import script_of
    from ttconform.reports.scripts.quoting import Unquotable

    try:
        print(script_of(File.read(given.file).checked(probe).record, probe), end="")
    except Unquotable as error:
        raise BadFile(f"{given.file}: there is no script: {error}") from None
    return 0
