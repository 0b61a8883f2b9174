"""ttsim, Tenstorrent's bit-exact simulator."""

import os
import platform
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from ttconform.cases.files import atomic
from ttconform.devices import chips
from ttconform.devices.errors import DeviceError
from ttconform.devices.target import Target, real
from ttconform.devices.toolchain import cache, downloads, installed

# The ttsim release for each ttnn from that version on, newest first.
RELEASES = (("0.81", "v1.11.4"), ("0.80", "v1.11.1"), ("0.1", "v1.10.0"))
CHIPS = {"blackhole": ("bh", "blackhole_140_arch.yaml"), "wormhole": ("wh", "wormhole_b0_80_arch.yaml")}
CLUSTER = "cluster_descriptor.yaml"  # without it nothing is harvested


def target(chip: str, *, download: bool) -> Target:
    notes: tuple[str, ...] = ()
    if chosen := os.environ.get("TT_METAL_SIMULATOR"):
        library = Path(chosen).absolute()
        if not library.is_file():
            raise DeviceError(f"TT_METAL_SIMULATOR is {chosen}, which is not a file")
    else:
        library = _library(chip, download)
        if library.parent.name != _tag():
            notes = (f"ttsim {library.parent.name} stands in for {_tag()}, so more cases may be not-simulated",)
    descriptor = library.with_name("soc_descriptor.yaml")
    if chosen and descriptor.is_file():
        chip = (
            "wormhole" if "WORMHOLE" in descriptor.read_text().upper().partition("ARCH_NAME")[2][:30] else "blackhole"
        )
    else:
        descriptor = installed.root() / "tt_metal/soc_descriptors" / CHIPS[chip][1]
    board = whole = library
    if not (descriptor.parent == library.parent and library.with_name(CLUSTER).is_file()):
        described = {"soc_descriptor.yaml": descriptor.read_text()}
        board, whole = _beside(library, described | {CLUSTER: chips.cluster(chip)}), _beside(library, described)
    environment = {
        "TT_METAL_SIMULATOR": str(board),
        "TT_METAL_SLOW_DISPATCH_MODE": "1",
        "TT_METAL_DISABLE_SFPLOADMACRO": "1",
        "TT_METAL_MOCK_CLUSTER_DESC_PATH": "",
        "TT_VISIBLE_DEVICES": "",
    }
    return replace(real("sim", chip, environment, notes, download=download), whole={"TT_METAL_SIMULATOR": str(whole)})


def _tag() -> str:
    return next((tag for first, tag in RELEASES if Version(installed.version()) >= Version(first)), RELEASES[0][1])


def _library(chip: str, download: bool) -> Path:
    asset = f"libttsim_{CHIPS[chip][0]}{'_aarch64' if platform.machine() == 'aarch64' else ''}.so"
    library = cache.folder() / "ttsim" / _tag() / asset
    try:
        if not library.is_file():
            if not download:
                raise DeviceError("the first run downloads it")
            sha256 = downloads.digest("tenstorrent/ttsim", _tag(), asset)
            downloads.fetch("tenstorrent/ttsim", _tag(), asset, sha256, library.parent)
    except DeviceError as error:
        for _, tag in RELEASES:
            if (other := cache.folder() / "ttsim" / tag / asset).is_file():
                return other
        raise DeviceError(f"ttsim {_tag()} is not at {library}: {error}") from None
    return library


def _beside(library: Path, descriptors: dict[str, str]) -> Path:
    """ttnn wants the descriptors in the library's folder."""
    link = cache.folder() / "roots" / cache.name(library, *descriptors.values()) / "libttsim.so"
    with cache.lock(link.parent):
        if not link.is_symlink():
            for name, text in descriptors.items():
                atomic.write(link.with_name(name), text)
            link.symlink_to(library)
    return link
