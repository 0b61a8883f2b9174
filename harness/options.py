"""The options, the same for pytest and the command line. Every pytest run imports this, so it stays light."""

import argparse
import os
import re
from collections.abc import Callable

DEVICES = ("auto", "card", "sim", "dry")
CHIPS = ("blackhole", "wormhole")
PROFILES = ("quick", "ci", "nightly")
DEFAULTS = {
    "device": "auto",
    "chip": "blackhole",
    "profile": "quick",
    "known": "on",
    "regressions": "regressions",
    "out": "ttconform-out",
}
OTHERS = ("run", "op", "seed", "cases", "budget", "shard", "from")
# pytest's arguments for a run that heeds no configuration or conftest.py around it, and leaves no folder behind.
SELF_CONTAINED = (
    *("--tt-run", "--rootdir=.", f"--config-file={os.devnull}", "--noconftest", "--import-mode=importlib"),
    *("-p", "no:hypothesispytest", "-p", "no:tmpdir"),
)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if 0 < (number := kind(text)) < float("inf"):
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive {'whole ' * (kind is int)}number")

    return convert


def shard(text: str) -> tuple[int, int]:
    if (found := re.fullmatch(r"(\d+)/(\d+)", text)) and 1 <= int(found[1]) <= int(found[2]):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"{text!r} is not K/N with K from 1 to N")


def add_device(add: Callable[..., object]) -> None:
    add(
        "--tt-device",
        choices=DEVICES,
        help="where cases run (default: auto, the first of card, sim and dry that there is)",
    )
    add("--tt-chip", choices=CHIPS, help="the chip of the simulator or the dry device (default: blackhole)")


def add_regressions(add: Callable[..., object]) -> None:
    add("--tt-regressions", metavar="DIR", help="where new regression files go (default: regressions)")


def add_search(add: Callable[..., object]) -> None:
    add("--tt-profile", choices=PROFILES, help="how much to run (default: quick)")
    add("--tt-op", action="append", metavar="NAME", help="run exactly this op; may be repeated")
    add("--tt-seed", type=int, metavar="N", help="the seed of the search (default: 0; nightly takes a new one)")
    add("--tt-cases", type=positive(int), metavar="N", help="cases for each op")
    add(
        "--tt-budget",
        type=positive(float),
        metavar="SECONDS",
        help="search for this long in all, then finish shrinking",
    )
    add("--tt-shard", type=shard, metavar="K/N", help="run the Kth of N even shares of the ops; see `ttconform merge`")
    add(
        "--tt-from",
        action="append",
        metavar="PATH",
        help="start from these case files and try their neighbours; may be repeated",
    )
    add("--tt-out", metavar="DIR", help="where reports go (default: ttconform-out)")
    add(
        "--tt-known",
        choices=("on", "off"),
        help="off: a blind search, with no regression file replayed or fault excused",
    )


def value(options: argparse.Namespace, name: str) -> str:
    """An option or its default. Defaults are not the parser's, so that a given option can be told from none."""
    return str(getattr(options, f"tt_{name}", None) or DEFAULTS[name])
