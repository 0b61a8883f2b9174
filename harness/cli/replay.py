"""`ttconform replay`."""

import argparse
import json
from pathlib import Path

from ttconform import cli
from ttconform.cases import Judgement, Symptom, Verdict, Where
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.cli.common import open_probe
from ttconform.config import options
from ttconform.devices import DeviceError
from ttconform.devices.child import spawner
from ttconform.reports.text import terminal, wording


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="one object a line: file, verdict, message")
    options.add_device(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    codes, readable = set[int](), []
    # Most mistakes show without the ops, so they are told before torch has loaded.
    for path in given.files:
        try:
            reading.read(path)
            readable.append(path)
        except BadFile as error:
            cli.complain(error)
            codes.add(cli.BAD_USAGE)
    if readable:
        spawner.shared()
        codes |= _replay(readable, given)
    return next(code for code in (cli.BAD_USAGE, cli.FAULT, cli.NOT_JUDGED, 0) if code in codes)


def _replay(paths: list[Path], given: argparse.Namespace) -> set[int]:
    from ttconform.faults.files import File, is_clear
    from ttconform.judge.probe import Probe

    codes, probe = set[int](), None
    for path in paths:
        try:
            file = File.read(path)
            probe = probe or open_probe(given)
            # With a probe of its own, so that a file which is named twice runs twice.
            judgement = Probe(probe.devices)(file.checked(probe).record.case, Where.NEW_PROCESS)
        except BadFile as error:
            cli.complain(error)
            codes.add(cli.BAD_USAGE)
            continue
        except DeviceError as error:
            judgement = Judgement(Symptom(Verdict.DEVICE_ERROR, file.op), str(error))
        except Exception as error:  # Python's own exit code for it would be that of a fault
            cli.complain(f"{path}: it cannot be judged, since the harness fails on it: {type(error).__name__}: {error}")
            codes.add(cli.NOT_JUDGED)
            continue
        codes.add(
            cli.FAULT if judgement.verdict.is_fault else 0 if is_clear(file.record, judgement) else cli.NOT_JUDGED
        )
        if given.json:
            print(
                json.dumps({"file": str(path), "verdict": judgement.verdict.value, "message": judgement.message}),
                flush=True,
            )
        elif probe and judgement.verdict.is_fault:
            print(f"{path}:\n{terminal.fault(file.record, judgement, probe.stack)}", flush=True)
        else:
            told = filter(None, [judgement.verdict.value, wording.plain(judgement.message)])
            print(f"{path}: {': '.join(told)}{f' ({probe.stack})' if probe else ''}", flush=True)
    return codes
