"""`ttconform diff`."""

import argparse
from pathlib import Path

from ttconform import cli
from ttconform.cases import Where
from ttconform.cases.files.words import BadFile
from ttconform.cli.common import open_probe
from ttconform.config import options
from ttconform.devices import KINDS
from ttconform.devices.toolchain import installed
from ttconform.reports import changes, files
from ttconform.reports.record import Record


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD", help="the output folder of a run")
    parser.add_argument("new", type=Path, metavar="NEW", help="that of the run to compare with it")
    parser.add_argument(
        "--replay", action="store_true", help="run the cases of OLD's faults on NEW's device, to tell which are fixed"
    )
    parser.add_argument(
        "--lost", type=Path, metavar="DIR", help="where the cases of lost support go (default: NEW/lost)"
    )


def main(given: argparse.Namespace) -> int:
    old, new = files.read(given.old), files.read(given.new)
    folder = given.lost or (given.new if given.new.is_dir() else given.new.parent) / "lost"
    found = changes.Changes(old, new, folder.resolve(), *(_replayed(old, new) if given.replay else ()))
    print(found)
    return cli.FAULT if found.is_worse else 0


def _replayed(old: Record, new: Record) -> tuple[set[str], set[str]]:
    """The digests of the old cases that show no fault on the new stack, and of those that still fail."""
    stack = new.stack
    if stack.ttnn != installed.version() or stack.device not in KINDS or stack.chip not in options.CHIPS:
        raise BadFile(f"--replay needs the stack of NEW ({stack}), but ttnn {installed.version()} is installed")
    probe = open_probe(argparse.Namespace(tt_device=stack.device, tt_chip=stack.chip))
    if probe.stack != stack:
        raise BadFile(f"--replay needs the stack of NEW ({stack}), but this is {probe.stack}")
    from ttconform.faults.files import is_clear
    from ttconform.ops.plan import is_valid
    from ttconform.ops.registry import declared

    cleared, failing = set[str](), set[str]()
    for fault in changes.faults(old):
        case = fault.file.case
        if all(call.op in declared() for call in case.calls) and is_valid(case) is not None:
            judgement = probe(case, Where.NEW_PROCESS)
            if judgement.verdict.is_fault:
                failing.add(fault.digest)
            elif is_clear(fault.file, judgement):
                cleared.add(fault.digest)
    return cleared, failing
