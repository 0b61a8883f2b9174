"""The boards that the simulator and the dry device stand for. How ttnn splits its work depends on their grids."""

import json
from typing import NamedTuple

from ttconform.cases import Case, Config, Grid, Sharded
from ttconform.cases.arguments import leaves


class Board(NamedTuple):
    architecture: str
    name: str
    code: int  # of its type, in a board id
    grid: Grid  # what is left to ttnn once cores are harvested and kept for dispatch
    harvested: int  # a mask of rows or columns
    whole: int  # the mask with which the dry device has the grid of the bare simulator
    others: dict[str, int]  # what else is harvested


BOARDS = {
    "blackhole": Board(
        "blackhole", "p150", 0x40, Grid(11, 10, 8), 192, 128, {"eth_harvesting_mask": 288, "pcie_harvesting_mask": 2}
    ),
    "wormhole": Board("wormhole_b0", "n150", 0x18, Grid(8, 8, 12), 64, 64, {}),
}


def cluster(chip: str, *, whole: bool = False) -> str:
    """ttnn's descriptor of a machine with that one board. JSON is YAML too."""
    board = BOARDS[chip]
    harvesting = {"noc_translation": True, "harvest_mask": board.whole if whole else board.harvested, **board.others}
    return json.dumps(
        {
            "arch": {0: board.architecture},
            "chips": {0: [0, 0, 0, 0]} if chip == "wormhole" else {},
            "ethernet_connections": [],
            "chips_with_mmio": [{0: 0}],
            "harvesting": {0: harvesting},
            "boards": [[{"board_id": board.code << 36}, {"board_type": board.name}, {"chips": [0]}]],
        }
    )


def fits(case: Case, chip: str) -> bool:
    """Whether the board has all the cores that the case names."""
    grid, given = BOARDS[chip].grid, [*case.tensors.values(), *(call.leaves for call in case.calls)]
    return all(x <= grid.x and y <= grid.y for leaf in leaves(given) for x, y in _grids(leaf))


def _grids(value: object) -> list[tuple[int, int]]:
    if isinstance(memory := getattr(value, "memory", None), Sharded) and memory.buffer == "l1":
        return [memory.grid]
    if not isinstance(value, Config):
        return []
    inner = [grid for leaf in leaves((value.args, value.kwargs)) for grid in _grids(leaf)]
    sizes = (*value.args, *(value.kwargs[axis] for axis in "xy" if axis in value.kwargs))
    if value.config in ("CoreGrid", "CoreCoord") and [type(size) for size in sizes] == [int, int]:
        return [(sizes[0], sizes[1])]
    return [(x + 1, y + 1) for x, y in inner] if value.config == "CoreRange" else inner  # its corners are included
