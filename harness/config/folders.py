"""The folders that a command is given, checked before it starts."""

import argparse
from pathlib import Path

from ttconform.cases.files.words import BadFile
from ttconform.config import options


def check(given: argparse.Namespace, base: Path) -> list[str]:
    """Raises BadFile for a folder that cannot be meant. Gives what there is to say of the others."""
    out, own = ((base / options.value(given, name)).resolve() for name in ("out", "regressions"))
    for name, folder in (("out", out), ("regressions", own)):
        if getattr(given, f"tt_{name}", None) and folder.exists() and not folder.is_dir():
            raise BadFile(f"--tt-{name}: {folder} is not a folder")
    if not given.tt_regressions or own.exists():
        return []
    if not (own.parent.is_dir() or out in (own, own.parent)):
        raise BadFile(f"--tt-regressions: there is no folder {own}, nor {own.parent} to make it in")
    return [f"--tt-regressions: {own} is new and empty, so no file of yours is read"]
