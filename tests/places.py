"""Folders and files of the checkout."""

from pathlib import Path

from ttconform.config.settings import SHIPPED

ROOT = Path(__file__).resolve().parent.parent
DATA, PROGRAMS = ROOT / "tests/data", ROOT / "tests/programs"


def shipped(name):
    (path,) = SHIPPED.rglob(f"{name}.toml")
    return path
