"""Which device a run uses."""

import os
from dataclasses import replace

from ttconform.devices import card, dry, installed, sim
from ttconform.devices.target import DeviceError, Target

KINDS = ("card", "sim", "dry")
CHIPS = tuple(dry.CHIPS)


def choose(kind: str, chip: str, *, download: bool = True) -> Target:
    installed.package()
    try:
        if kind == "dry":
            return dry.target(chip)
        if kind == "card" or (kind == "auto" and card.chips()):
            return card.target(download=download)
        if kind == "sim" or os.environ.get("TT_METAL_SIMULATOR"):
            return sim.target(chip, download=download)
        return _sim_or_dry(chip, download)
    except OSError as error:
        raise DeviceError(f"cannot set up the device: {error}") from None


def _sim_or_dry(chip: str, download: bool) -> Target:
    try:
        return sim.target(chip, download=download)
    except DeviceError as error:
        lack = f"no card and no simulator ({error})"
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        raise DeviceError(f"{lack}. CI is set, so the dry device, which checks no values, needs --tt-device dry")
    return replace(dry.target(chip), notes=(lack,))
