"""Which device a run uses."""

import os
from dataclasses import replace

from ttconform.devices import card, dry, sim
from ttconform.devices.errors import DeviceError
from ttconform.devices.target import Target
from ttconform.devices.toolchain import installed

KINDS = ("card", "sim", "dry")


def choose(kind: str, chip: str, *, download: bool = True, hold: bool = True) -> Target:
    """A card comes with a board held, unless `hold` is off: such a target is only for looking at."""
    installed.package()
    try:
        if kind == "dry":
            return dry.target(chip)
        if means_card(kind):
            return card.target(chip, download=download, hold=hold)
        if kind == "sim" or os.environ.get("TT_METAL_SIMULATOR"):
            return sim.target(chip, download=download)
        return _sim_or_dry(chip, download)
    except OSError as error:
        raise DeviceError(f"cannot set up the device: {error}") from None


def means_card(kind: str) -> bool:
    return kind == "card" or (kind == "auto" and bool(card.chips()))


def _sim_or_dry(chip: str, download: bool) -> Target:
    try:
        return sim.target(chip, download=download)
    except DeviceError as error:
        lack = f"no card and no simulator ({error})"
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        raise DeviceError(f"{lack}. CI is set, so the dry device, which checks no values, needs --tt-device dry")
    return replace(dry.target(chip), notes=(lack,))
