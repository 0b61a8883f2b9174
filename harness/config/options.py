"""The options, the same for pytest and the command line. Every pytest run imports this, so it stays light."""

import argparse
import os
import re
from collections.abc import Callable, Iterable
from typing import Any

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
MOST = 2**63  # no number of an option reaches it
# pytest's arguments for a run that heeds no configuration or conftest.py around it, and leaves no folder behind.
SELF_CONTAINED = (
    *("--tt-run", "--rootdir=.", f"--config-file={os.devnull}", "--noconftest", "--import-mode=importlib"),
    *("-p", "no:hypothesispytest", "-p", "no:tmpdir"),
)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if 0 < (number := kind(text)) < MOST:
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive {'whole ' * (kind is int)}number below 2^63")

    return convert


def seed(text: str) -> int:
    if re.fullmatch(r"[+-]?[\d_]{1,25}", text.strip()) and -MOST <= int(text) < 2 * MOST:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of up to 64 bits")


def shard(text: str) -> tuple[int, int]:
    if (found := re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)) and 1 <= int(found[1]) <= int(found[2]):
        return int(found[1]), int(found[2])
    raise argparse.ArgumentTypeError(f"{text!r} is not K/N with K from 1 to N, and N below 10,000")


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
    add("--tt-seed", type=seed, metavar="N", help="the seed of the search (default: 0; nightly takes a new one)")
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


def _for_pytest() -> dict[str, dict[str, Any]]:
    found = {}

    def add(flag: str, **attributes: Any) -> None:
        found[flag.removeprefix("--tt-")] = attributes

    for group in (add_device, add_search, add_regressions):
        group(add)
    told = "with no path, run the installed suites, as `ttconform run` does"
    add("--tt-run", action="store_const", const=True, help=told)
    return found


FOR_PYTEST = _for_pytest()  # by name, less its prefix
# A project may define a --tt- option of its own, so each has a second name.
FLAGS = {f"--{prefix}-{name}": name for name in FOR_PYTEST for prefix in ("tt", "ttconform")}


def given(parsed: argparse.Namespace) -> argparse.Namespace:
    """Ours among pytest's options, named as the subcommands have them."""
    return argparse.Namespace(**{f"tt_{name}": getattr(parsed, f"ttconform_{name}", None) for name in FOR_PYTEST})


def lost(parsed: argparse.Namespace, words: Iterable[object]) -> list[str]:
    """A note on each option that was given under a name of ours, and went to the project."""
    flags = dict.fromkeys(str(word).partition("=")[0] for word in words)
    names = [FLAGS[flag] for flag in flags if flag in FLAGS and not hasattr(parsed, f"ttconform_{FLAGS[flag]}")]
    return [f"--tt-{name} is this project's own option here; ttconform's is --ttconform-{name}" for name in names]
