"""What the subcommands that run cases share."""

import argparse
import atexit
from typing import TYPE_CHECKING

from ttconform import cli
from ttconform.config import options
from ttconform.devices import Device, DeviceError, choose
from ttconform.devices.child import spawner

if TYPE_CHECKING:
    from ttconform.judge.probe import Probe


def open_probe(given: argparse.Namespace) -> "Probe":
    spawner.shared()  # ttnn loads over there while torch loads here
    target = choose(options.value(given, "device"), options.value(given, "chip"))
    from ttconform.judge.devices import Devices
    from ttconform.judge.probe import Probe

    probe = Probe(Devices(target))
    if target.lease:
        atexit.register(_leave, probe.devices.device)
    return probe


def _leave(device: Device) -> None:
    try:
        device.close()
    except DeviceError as error:
        cli.complain(error)
