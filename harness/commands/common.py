"""What the subcommands that run cases share."""

import argparse
from typing import TYPE_CHECKING

from ttconform import options
from ttconform.devices import choose, spawner

if TYPE_CHECKING:
    from ttconform.bench import Bench


def open_bench(given: argparse.Namespace) -> "Bench":
    spawner.shared()  # ttnn loads over there while torch loads here
    target = choose(options.value(given, "device"), options.value(given, "chip"))
    from ttconform.bench import Bench

    return Bench(target)
