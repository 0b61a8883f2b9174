"""The wrong elements of a result over its tile grid, as the geometry of a drawing. One unit is one element."""

import itertools
from dataclasses import dataclass

from ttconform.cases import TILE, Misses, Sharded, Tensor
from ttconform.cases.dtypes import tiles
from ttconform.reports.text.misses import coordinates, extent

MOST_PANELS = 6
MOST_STROKES = 400  # in a picture; past that, a mark stands for a square of elements
MOST_LINES = 64  # of a grid, each way


@dataclass(frozen=True)
class Panel:
    """One batch. The strings are SVG paths."""

    batch: int
    wrong: str
    shards: str


@dataclass(frozen=True)
class Picture:
    rows: int
    columns: int
    height: int  # with tile padding
    width: int
    pixels: tuple[int, int]  # of a panel: width, height
    grid: str
    panels: list[Panel]
    caption: str


def picture(misses: Misses, result: Tensor | None) -> Picture:
    batches, rows, columns = extent(misses)
    height, width, points = tiles(rows) * TILE, tiles(columns) * TILE, coordinates(misses)
    shown = list(range(batches))
    if batches > MOST_PANELS:
        shown = sorted({0, *sorted({batch for batch, _, _ in points})[: MOST_PANELS - 1]})
    zoom = min(6 if len(shown) == 1 else 4, 480 / width, 240 / height)
    pixels = max(round(width * zoom), 24), max(round(height * zoom), 24)
    side = max(int(1 / zoom), 1)  # so that a lone element stays visible
    while sum(map(len, strokes := [_strokes(points, batch, side) for batch in shown])) > MOST_STROKES:
        side *= 2
    panels = [
        Panel(batch, "".join(wrong), _shards(result, batch, rows, height, width))
        for batch, wrong in zip(shown, strokes, strict=True)
    ]
    notes = {
        "Solid: wrong. Hatched: past the edge of the tensor. Thin lines: tiles.": True,
        "Dashed: shards.": any(panel.shards for panel in panels),
        f"A mark is {side} by {side} elements.": side > 1,
        f"{len(shown)} of {batches} batches.": len(shown) < batches,
        f"A sample of {len(points)} of the {misses.count} wrong elements.": len(points) < misses.count,
    }
    grid = _lines(range(0, height + 1, TILE), range(0, width + 1, TILE), height, width)
    return Picture(rows, columns, height, width, pixels, grid, panels, " ".join(filter(notes.__getitem__, notes)))


def _strokes(points: list[tuple[int, int, int]], batch: int, side: int) -> list[str]:
    """A rectangle for each run of marks in a row."""
    marks = sorted({(row // side, column // side) for own, row, column in points if own == batch})
    strokes = []
    for (row, _), run in itertools.groupby(enumerate(marks), lambda item: (item[1][0], item[1][1] - item[0])):
        columns = [column for _, (_, column) in run]
        strokes.append(f"M{columns[0] * side} {row * side}h{len(columns) * side}v{side}H{columns[0] * side}z")
    return strokes


def _shards(result: Tensor | None, batch: int, rows: int, height: int, width: int) -> str:
    if not result or not isinstance(result.memory, Sharded):
        return ""
    (down, across), stored = result.memory.shard, height if result.layout == "tile" else rows
    cuts = range(-batch * stored % down, stored, down)
    return _lines(cuts[not batch :], range(across, result.plane[1], across), height, width)


def _lines(ys: range, xs: range, height: int, width: int) -> str:
    across = [f"M0 {y}H{width}" for y in ys if len(ys) <= MOST_LINES]
    return "".join(across + [f"M{x} 0V{height}" for x in xs if len(xs) <= MOST_LINES])
