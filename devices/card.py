"""Tenstorrent silicon."""

from pathlib import Path

from ttconform.devices import compiler
from ttconform.devices.target import DeviceError, Target

NODES = Path("/dev/tenstorrent")
PCI = Path("/sys/bus/pci/devices")
VENDOR = "0x1e52"
CHIPS = {"0x401e": "wormhole", "0xb140": "blackhole"}


def chips() -> list[str]:
    """The chip of each Tenstorrent PCI device, if the driver shows any to this process."""
    if not any(NODES.glob("[0-9]*")):
        return []
    ours = [device for device in sorted(PCI.glob("*")) if (device / "vendor").read_text().strip() == VENDOR]
    return [CHIPS.get((device / "device").read_text().strip(), "unknown") for device in ours] or ["unknown"]


def target(*, download: bool) -> Target:
    found = chips()
    if not found:
        raise DeviceError(f"no card in {NODES}")
    environment = {"TT_METAL_SIMULATOR": "", "TT_METAL_MOCK_CLUSTER_DESC_PATH": ""}
    return compiler.target("card", found[0], environment, (), download=download)
