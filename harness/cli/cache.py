"""`ttconform cache`."""

import argparse
import shutil

from ttconform import cli
from ttconform.devices.toolchain import cache

PARTS = {
    "kernels": "compiled kernels and headers",
    "coverage": "what runs with a budget have covered",
    "roots": "links, and the compiler's front",
    "sfpi": "the compiler (downloaded)",
    "ttsim": "the simulator (downloaded)",
}
DOWNLOADS = ("sfpi", "ttsim")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove all but the downloads")
    parser.add_argument("--downloads", action="store_true", help="with --clear: remove the downloads too")


def main(given: argparse.Namespace) -> int:
    if given.clear:
        with cache.unused() as safe:
            if not safe:
                cli.complain("a run is using the cache; try again when it has ended")
                return cli.BROKEN
            for part in PARTS:
                if (given.downloads or part not in DOWNLOADS) and (cache.folder() / part).exists():
                    shutil.rmtree(cache.folder() / part)
            cache.link_to(cache.folder()).unlink(missing_ok=True)
    print(f"{cache.folder()} (kernels are capped at {cache.cap() / 1e9:g} GB)")
    for part, text in PARTS.items():
        print(f"{cache.size(cache.folder() / part) / 1e6:8.0f} MB  {part:9} {text}")
    return 0
