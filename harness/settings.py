"""What a run is asked to do."""

import argparse
import secrets
from pathlib import Path

from msgspec import Struct

from ttconform import options, regressions, suites

SHIPPED, SUITES = (Path(str(package.__file__)).resolve().parent for package in (regressions, suites))
# Cases for each op: on the dry device, and on a real one.
CASES = {"quick": (300, 48), "ci": (2000, 240), "nightly": (20000, 3000)}
# What `quick` has time for on a real device, from an empty kernel cache.
QUICK_OPS = ("from_torch", "to_layout", "permute", "reshape", "reshape_on_device", "exp", "add", "matmul", "rms_norm")
# The stacks whose faults the shipped regression files cover.
TRIAGED = {(ttnn, "dry", chip) for ttnn in ("0.76.0", "0.81.1") for chip in options.CHIPS}
TRIAGED |= {("0.76.0", "sim", "blackhole"), ("0.81.1", "sim", "blackhole")}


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

    @classmethod
    def of(cls, given: argparse.Namespace, folder: Path) -> "Settings":
        profile = options.value(given, "profile")
        unseeded = secrets.randbelow(2**31) if profile == "nightly" else 0
        return cls(
            device=options.value(given, "device"),
            chip=options.value(given, "chip"),
            profile=profile,
            ops=tuple(name.removeprefix("ttnn.") for name in given.tt_op or ()),
            seed=unseeded if given.tt_seed is None else given.tt_seed,
            cases=given.tt_cases,
            budget=given.tt_budget,
            known=options.value(given, "known") == "on",
            regressions=str((folder / options.value(given, "regressions")).resolve()),
            out=str((folder / options.value(given, "out")).resolve()),
        )

    def count(self, device: str) -> int | None:
        """Cases for each op; None leaves it to the budget."""
        return self.cases or (None if self.budget else CASES[self.profile][device != "dry"])

    def is_abridged(self, device: str) -> bool:
        return self.profile == "quick" and device != "dry" and not (self.ops or self.cases or self.budget)
