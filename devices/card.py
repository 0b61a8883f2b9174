"""Tenstorrent silicon."""

import os
from dataclasses import replace

from ttconform.devices import dry
from ttconform.devices.boards import inventory, leases, recovery
from ttconform.devices.boards.inventory import Board
from ttconform.devices.errors import DeviceError
from ttconform.devices.target import Target, real
from ttconform.devices.toolchain import installed

ONE_CHIP = "tt_metal/fabric/mesh_graph_descriptors/p150_mesh_graph_descriptor.textproto"


def chips() -> list[str]:
    """The chip of each board that this process may use."""
    return [board.chip for board in inventory.visible()]


def usable(chip: str) -> list[Board]:
    """The boards of one run. They have one kind of chip: the given one, if this machine has it."""
    found = inventory.visible()
    if not found:
        limit = " that TT_VISIBLE_DEVICES allows" * ("TT_VISIBLE_DEVICES" in os.environ)
        raise DeviceError(f"no card in /dev/tenstorrent{limit}")
    known = [board for board in found if board.chip != "unknown"]
    if not known:
        raise DeviceError(f"the chip of {found[0].address} is neither Blackhole nor Wormhole")
    return [board for board in known if board.chip == chip] or [b for b in known if b.chip == known[0].chip]


def target(chip: str, *, download: bool, hold: bool) -> Target:
    candidates = usable(chip)
    return on(candidates, download=download) if hold else _any(candidates[0], download)


def on(candidates: list[Board], *, download: bool) -> Target:
    """The first of these boards that is free, held from now on."""
    base = _any(candidates[0], download)
    lease = leases.claim(candidates)
    own = {"TT_VISIBLE_DEVICES": lease.board.address}
    if len(lease.board.addresses) > 1 and not os.environ.get("TT_MESH_GRAPH_DESC_PATH"):
        own["TT_MESH_GRAPH_DESC_PATH"] = str(installed.root() / ONE_CHIP)
    return replace(base, environment=own | base.environment, lease=lease)


def _any(board: Board, download: bool) -> Target:
    notes = recovery.command(board)[1]
    if inventory.stand_in():
        # It keeps the dry device's name, so that no report can pass for one from silicon.
        return replace(dry.target(board.chip), notes=("TTCONFORM_STAND_IN is set: the boards are made up", *notes))
    environment = {"TT_METAL_SIMULATOR": "", "TT_METAL_MOCK_CLUSTER_DESC_PATH": ""}
    return real("card", board.chip, environment, notes, download=download)
