"""The boards of this machine, as the kernel driver shows them. Nothing here opens one."""

import os
from dataclasses import dataclass
from pathlib import Path

from ttconform.devices.errors import DeviceError

VENDOR = 0x1E52
CHIPS = {0x401E: "wormhole", 0xB140: "blackhole"}
P300 = (0x44, 0x45, 0x46)  # subsystem ids of the boards that have two chips on the PCI bus


def stand_in() -> str:
    """A folder that takes the place of /sys, /dev and /proc, for rehearsing with no card."""
    return os.environ.get("TTCONFORM_STAND_IN", "")


def _root() -> Path:
    return Path(stand_in() or "/")


@dataclass(frozen=True)
class Board:
    address: str  # on the PCI bus, of the chip that runs the cases
    chip: str
    addresses: tuple[str, ...]  # of all its chips on the bus

    @property
    def is_present(self) -> bool:
        return _has_node(self.address)

    def users(self) -> set[str]:
        """The ids of the processes that have it open, if the driver tells."""
        lists = [_root() / f"proc/driver/tenstorrent/{_number(address)}/pids" for address in self.addresses]
        return {pid for path in lists for pid in _text(path).split()}


def installed() -> list[Board]:
    """A record for each Tenstorrent chip on the bus, in the order of their addresses, in reach or not."""
    found = [path for path in sorted(_root().glob("sys/bus/pci/devices/*")) if _id(path / "vendor") == VENDOR]
    halves = [path.name for path in found if _id(path / "subsystem_device") in P300]
    mates: dict[str, list[str]] = {}
    for index, address in enumerate(halves):
        mates.setdefault(_serial(address) or f"pair {index // 2}", []).append(address)
    whole = {address: tuple(group) for group in mates.values() for address in group}
    return [
        Board(path.name, CHIPS.get(_id(path / "device"), "unknown"), whole.get(path.name, (path.name,)))
        for path in found
    ]


def visible() -> list[Board]:
    """The boards that have a device node here and that TT_VISIBLE_DEVICES allows."""
    present = [board for board in installed() if board.is_present]
    allowed = os.environ.get("TT_VISIBLE_DEVICES")
    if not present and allowed != "" and any(_root().glob("dev/tenstorrent/[0-9]*")):
        raise DeviceError("/dev/tenstorrent has devices, but /sys/bus/pci does not tell their addresses")
    if present and allowed is not None:
        named = {board for word in allowed.split(",") if word.strip() for board in _named(word.strip(), present)}
        present = [board for board in present if board in named]
    once: dict[tuple[str, ...], Board] = {}
    for board in present:
        once.setdefault(board.addresses, board)
    return list(once.values())


def _named(word: str, present: list[Board]) -> list[Board]:
    """As the user-mode driver reads it: a position in the order of addresses, or a part of an address."""
    if word.isdecimal():
        named = present[int(word) : int(word) + 1]
    else:
        named = [board for board in present if word in board.address and ":" in word]
    if not named:
        addresses = ", ".join(board.address for board in present)
        raise DeviceError(f"{word!r} in TT_VISIBLE_DEVICES names no board; this machine has {addresses}")
    return named


def _entry(address: str) -> Path | None:
    return next((_root() / "sys/bus/pci/devices" / address).glob("tenstorrent/tenstorrent!*"), None)


def _number(address: str) -> str | None:
    """Of its node in /dev/tenstorrent. A reset may change it."""
    return entry.name.partition("!")[2] if (entry := _entry(address)) else None


def _has_node(address: str) -> bool:
    return (number := _number(address)) is not None and (_root() / "dev/tenstorrent" / number).exists()


def _serial(address: str) -> str:
    return _text(entry / "tt_serial") if (entry := _entry(address)) else ""


def _id(path: Path) -> int:
    return int(_text(path) or "0", 16)


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
