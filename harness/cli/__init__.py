"""The `ttconform` command. A subcommand's module loads only when it is used."""

import argparse
import importlib
import os
import runpy
import sys
import traceback
from collections.abc import Sequence

COMMANDS = {
    "run": "search for faults and replay the regression files; takes pytest's arguments",
    "replay": "run case files, each in a new process",
    "script": "print a script that shows a file's fault with torch and ttnn alone",
    "accept": "mark regression files as known faults, or as fixed",
    "shrink": "reduce a failing case file to a minimal one with the same symptom",
    "issue": "print a bug report for tt-metal; nothing is sent",
    "trace": "record the ttnn calls of a command as case files",
    "diff": "compare the output folders of two runs; exits 1 if the later is worse",
    "merge": "join the output folders of several shards into one",
    "ops": "list the ops of the installed ttnn: covered, or why not",
    "faults": "print the known faults of a release as Markdown",
    "cache": "show or clear the cache",
    "doctor": "show which devices can run, and what the others lack",
    "env": "print the environment that runs a plain ttnn script on a device",
}
TAKE_OPS = ("replay", "script", "accept", "shrink", "issue", "trace", "ops")
BAD_USAGE, FAULT, NOT_JUDGED, BROKEN = 2, 1, 125, 3


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="ttconform", description="Finds the inputs on which ttnn disagrees with torch."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=text, description=text) for name, text in COMMANDS.items()}
    if not argv or argv[0] not in COMMANDS:
        if not parser.parse_args(argv).version:
            parser.error("name a command")
        print(importlib.import_module("importlib.metadata").version("ttconform"))
        return 0

    from ttconform.cases.files.words import BadFile
    from ttconform.devices import DeviceError

    module = importlib.import_module(f"ttconform.cli.{argv[0]}")
    try:
        if not hasattr(module, "arguments"):
            return int(module.main(argv[1:]))
        module.arguments(parsers[argv[0]])
        if argv[0] in TAKE_OPS:
            told = "a Python file that declares ops of your own; may be repeated"
            parsers[argv[0]].add_argument("--tt-import", action="append", default=[], metavar="FILE", help=told)
        given = parser.parse_args(argv)
        for path in getattr(given, "tt_import", ()):
            _declare(path)
        return int(module.main(given))
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BadFile, DeviceError, OSError) as error:
        complain(error)
        return BAD_USAGE if isinstance(error, BadFile) else BROKEN
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own exit code for it would be that of a fault
        traceback.print_exc()
        return BROKEN


def _declare(path: str) -> None:
    from ttconform.cases.files.words import BadFile
    from ttconform.ops.registry import register

    try:
        values = list(runpy.run_path(path).values())
    except Exception as error:
        raise BadFile(f"--tt-import {path}: {type(error).__name__}: {error}") from None
    register([*values, *(item for value in values if isinstance(value, type) for item in vars(value).values())])


def complain(problem: object) -> None:
    from ttconform.reports.text.wording import plain

    print(f"ttconform: {plain(str(problem))}", file=sys.stderr)
