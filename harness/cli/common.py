"""What the subcommands that run cases share."""

import argparse
import atexit
from typing import TYPE_CHECKING

from ttconform import cli
from ttconform.config import options
from ttconform.devices import Device, DeviceError, choose
from ttconform.devices.child import spawner

if TYPE_CHECKING:
    from ttconform.judge.probe import Bench


def open_bench(given: argparse.Namespace) -> "Bench":
    spawner.shared()  # ttnn loads over there while torch loads here
    target = choose(options.value(given, "device"), options.value(given, "chip"))
    from ttconform.judge.probe import Bench

    bench = Bench(target)
    if target.lease:
        atexit.register(_leave, bench.device)
    return bench


def _leave(device: Device) -> None:
    try:
        device.close()
    except DeviceError as error:
        cli.complain(error)
