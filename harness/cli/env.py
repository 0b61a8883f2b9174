"""`ttconform env`."""

import argparse
import shlex

from ttconform.config import options
from ttconform.devices import choose
from ttconform.devices.child import spawner
from ttconform.devices.toolchain import cache


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_device(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    target = choose(options.value(given, "device"), options.value(given, "chip"))
    own = {"TT_METAL_CACHE": cache.plain(cache.folder() / "kernels" / cache.name("dry", target.chip))}
    for name, value in (spawner.CLOSED | own | target.environment).items():
        print(f"export {name}={shlex.quote(value)}" if value else f"unset {name}")
    return 0
