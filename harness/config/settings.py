"""What a run is asked to do."""

import argparse
import math
import secrets
import time
from pathlib import Path

from msgspec import Struct

from ttconform import regressions
from ttconform.config import options
from ttconform.config.profiles import CASES

SHIPPED = Path(regressions.__file__).resolve().parent
SUITES = SHIPPED.with_name("suites")


class Labels(Struct, frozen=True):
    """The folders as node ids name them: the same on every worker, wherever ttconform is installed there."""

    suites: str
    shipped: str
    regressions: str

    @classmethod
    def of(cls, folder: Path, own: Path) -> "Labels":
        prefix = "" if folder == SUITES.parent else "ttconform/"
        label = own.relative_to(folder) if own.is_relative_to(folder) else own
        return cls(f"{prefix}suites", f"{prefix}regressions", str(label))


class Settings(Struct, frozen=True):
    device: str
    chip: str
    profile: str
    ops: tuple[str, ...]
    seed: int
    cases: int | None
    budget: float | None
    known: bool
    regressions: str
    out: str
    starts: tuple[str, ...]
    shard: tuple[int, int] | None
    shipped: str
    labels: Labels
    started: float  # on this machine's clock

    @classmethod
    def of(cls, given: argparse.Namespace, folder: Path) -> "Settings":
        profile = options.value(given, "profile")
        unseeded = secrets.randbelow(2**31) if profile == "nightly" else 0
        own = (folder / options.value(given, "regressions")).resolve()
        return cls(
            device=options.value(given, "device"),
            chip=options.value(given, "chip"),
            profile=profile,
            ops=tuple(name.removeprefix("ttnn.") for name in given.tt_op or ()),
            seed=unseeded if given.tt_seed is None else given.tt_seed,
            cases=given.tt_cases,
            budget=given.tt_budget,
            known=options.value(given, "known") == "on",
            regressions=str(own),
            out=str((folder / options.value(given, "out")).resolve()),
            starts=tuple(str((folder / path).resolve()) for path in given.tt_from or ()),
            shard=given.tt_shard,
            shipped=str(SHIPPED),
            labels=Labels.of(folder.resolve(), own),
            started=time.time(),
        )

    def count(self, device: str, effort: float) -> int | None:
        """Cases for an op; None leaves it to the budget."""
        return self.cases or (None if self.budget else math.ceil(CASES[self.profile][device != "dry"] * effort))

    def is_abridged(self, device: str) -> bool:
        return (
            self.profile == "quick" and device != "dry" and not (self.ops or self.cases or self.budget or self.starts)
        )
