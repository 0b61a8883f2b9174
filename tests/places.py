"""Folders of the checkout."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA, PROGRAMS = ROOT / "tests/data", ROOT / "tests/programs"
