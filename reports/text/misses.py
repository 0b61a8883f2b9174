"""Where in a result the wrong elements lie, in words."""

import math
from collections.abc import Collection

from ttconform.cases import TILE, Misses, Sharded, Tensor
from ttconform.cases.dtypes import tiles
from ttconform.cases.sharding import shard_counts

ORDINALS = ("first", "second", "third")


def extent(misses: Misses) -> tuple[int, int, int]:
    """Batches, rows and columns."""
    *batch, height, width = (1, 1, *misses.shape)
    return math.prod(batch), height, width


def coordinates(misses: Misses) -> list[tuple[int, int, int]]:
    _, height, width = extent(misses)
    return [(index // (height * width), index // width % height, index % width) for index in misses.indices]


def where(misses: Misses, result: Tensor | None = None) -> str:
    """`result` tells of the shards. Rows, columns and batches count from 0."""
    batches, height, width = extent(misses)
    if misses.count == batches * height * width:
        return "every element" if misses.count > 1 else "the only element"
    points, sampled = coordinates(misses), len(misses.indices) < misses.count
    in_batches, rows, columns = ({point[axis] for point in points} for axis in range(3))
    clauses = [
        _some("batch", in_batches, batches),
        _shards(points, height, result),
        _along("row", rows, height, sampled),
        _along("column", columns, width, sampled),
    ]
    region = ", ".join(filter(None, clauses))
    count = f"{misses.count} of {batches * height * width} elements"
    if not region:
        spared = "" if sampled else _spared(misses)
        return f"{count}: all but {spared}" if spared else f"{count}, scattered"
    if sampled:
        return f"{count}; going by a sample, in {region}"
    return f"{count}, {'filling' if misses.count == len(in_batches) * len(rows) * len(columns) else 'within'} {region}"


def _spared(misses: Misses) -> str:
    """The right elements, if they make a block, as the data does inside wrong padding."""
    sizes = extent(misses)
    if math.prod(sizes) > 64 * misses.count:
        return ""
    right = tuple(set(range(math.prod(sizes))).difference(misses.indices))
    hits = [set(axis) for axis in zip(*coordinates(Misses(misses.shape, len(right), right)), strict=True)]
    clauses = (_some(*axis, negated=False) for axis in zip(("batch", "row", "column"), hits, sizes, strict=True))
    return ", ".join(filter(None, clauses)) if math.prod(map(len, hits)) == len(right) else ""


def _shards(points: list[tuple[int, int, int]], height: int, result: Tensor | None) -> str:
    if not result or not isinstance(spec := result.memory, Sharded):
        return ""
    down, across = shard_counts(spec, result)
    stored = tiles(height) * TILE if result.layout == "tile" else height
    hit = {(batch * stored + row) // spec.shard[0] * across + column // spec.shard[1] for batch, row, column in points}
    return _some("shard", hit, down * across)


def _along(noun: str, hit: set[int], size: int, sampled: bool) -> str:
    """By whole tiles if that is exact, or all that an even sample can tell."""
    in_tiles = {index // TILE for index in hit}
    coarse = _some(f"tile {noun}", in_tiles, tiles(size))
    if sampled or len(hit) == sum(min(TILE, size - tile * TILE) for tile in in_tiles):
        return coarse
    return _some(noun, hit, size) + f" (in {coarse})" * bool(coarse)


def _some(noun: str, hit: Collection[int], total: int, *, negated: bool = True) -> str:
    """Empty if it is all of them. `negated` allows naming the one that is left out."""
    order, plural = sorted(hit), noun + ("es" if noun.endswith("ch") else "s")
    first, last = order[0], order[-1]
    if len(order) == total:
        return ""
    if len(order) == 1:
        name = ORDINALS[first] if first < min(len(ORDINALS), max(total - 1, 2)) else "last" * (first == total - 1)
        return f"the {'last' if last == total - 1 and noun != 'shard' else name} {noun}" if name else f"{noun} {first}"
    if negated and len(order) == total - 1 and (first == 1 or last == total - 2):
        return f"every {noun} but the {'first' if first else 'last'}"
    if last - first + 1 == len(order):
        return f"{plural} {first} to {last}"
    if len(order) > 2 and order == list(range(first % 2, total, 2)):
        return f"the {'odd' if first else 'even'} {plural}"
    if len(order) <= 4:
        return f"{plural} {', '.join(map(str, order[:-1]))} and {last}"
    return f"{len(order)} of {total} {plural}"
