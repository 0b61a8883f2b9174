"""Shapes, and the arguments that are drawn to fit one."""

import math

from hypothesis import strategies as st

from ttconform.cases import Shape
from ttconform.cases.dtypes import tiles
from ttconform.strategies.choices import chance, pick

RANKS = (1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 1, 5, 5, 6, 7, 8, 0)
BATCHES = (1, 1, 1, 2, 2, 2, 3, 5)
SMALL = (1, 1, 2, 2, 3, 4, 5, 8)
EDGES = (1, 2, 3, 4, 8, 15, 16, 17, 24, 31, 32, 32, 32, 33, 40, 48, 63, 64, 64, 65, 96, 100, 128)
ALIGNED = (32, 32, 64, 64, 96, 128)
MOST_TILES = 48  # of an ordinary shape
# Over 130 tiles, or rows, so that the cores of the largest grid loop. Odd counts of tiles make a core's share
# straddle rows and batches. The last two are long in one direction.
LARGE = (
    (544, 608),
    (401, 530),
    (3, 288, 416),
    (2, 3, 160, 224),
    (5, 31, 1, 33),
    (3, 2, 3, 70, 90),
    (32, 4320),
    (4400, 17),
)


def size_choices(min_size: int = 0) -> tuple[int, ...]:
    return tuple(size for size in (*EDGES, 0) if size >= min_size)


def sizes(*, min_size: int = 0) -> st.SearchStrategy[int]:
    """0, 1, and sizes at and around 16, 32 and 64."""
    return st.sampled_from(size_choices(min_size))


@st.composite
def shapes(draw: st.DrawFn, *, min_rank: int = 0, max_rank: int = 8, min_size: int = 0, large: bool = True) -> Shape:
    """Mostly a few tiles with ragged or aligned edges; now and then empty, or large enough for each core to loop."""
    rank = pick(draw, [rank for rank in RANKS if min_rank <= rank <= max_rank])
    style = pick(
        draw,
        ("small",) * 6 + ("edges",) * 15 + ("aligned",) * 5 + ("anywhere",) * 3 + ("large", "large", "large", "empty"),
    )
    if style == "large" and large and rank:
        shape = pick(draw, [shape for shape in LARGE if len(shape) <= rank] or [(4320,)])
        return (1,) * (rank - len(shape)) + shape
    inner = {"small": SMALL, "aligned": ALIGNED}.get(style, EDGES)
    drawn = [pick(draw, inner if axis >= rank - 2 or style == "anywhere" else BATCHES) for axis in range(rank)]
    for axis in range(rank - 2):
        if math.prod(drawn[:-2]) * tiles(drawn[-2]) * tiles(drawn[-1]) > MOST_TILES * (3 if style == "anywhere" else 1):
            drawn[axis] = min(drawn[axis], 2) if axis + 3 < rank and rank > 5 and drawn[axis] > 2 else 1
    if style == "empty" and rank:
        drawn[pick(draw, range(rank))] = 0
    return tuple(max(size, min_size) for size in drawn)


@st.composite
def dims(draw: st.DrawFn, rank: int) -> int:
    """A dimension of a tensor of that rank, counted from either end. The last two come most often."""
    rank = max(rank, 1)
    dim = pick(draw, (rank - 1, max(rank - 2, 0), *range(rank)))
    return dim - rank if chance(draw, 2) else dim


@st.composite
def permutations(draw: st.DrawFn, rank: int) -> Shape:
    """An order of the dimensions; it shrinks toward the identity."""
    left = list(range(rank))
    return tuple(left.pop(pick(draw, range(len(left)))) for _ in range(rank))


@st.composite
def reduced_dims(draw: st.DrawFn, rank: int) -> int | Shape | None:
    """What a reduction runs over: mostly one dimension, else several, or None for all."""
    dim = draw(dims(rank))
    if not chance(draw, 4):
        return dim
    return None if rank < 2 or chance(draw, 3) else draw(permutations(rank))[: pick(draw, (2, 2, 3))]


@st.composite
def reshape_targets(
    draw: st.DrawFn, shape: Shape, *, min_rank: int = 1, max_rank: int = 6, keep_last: bool = False
) -> Shape:
    """A shape of equal volume. Half of them keep the last size, which lets ttnn try a view."""
    rank = pick(draw, [rank for rank in RANKS if max(min_rank, 1) <= rank <= max_rank])
    kept = shape[-1:] if keep_last or (rank > 1 and chance(draw, 2)) else ()
    target, free = [1] * (rank - len(kept)), shape[: len(shape) - len(kept)]
    for factor in (factor for size in free for factor in _factors(size)):
        # The last two places come twice as often, since a long batch is costly and tells little.
        target[pick(draw, [*reversed(range(len(target))), *range(len(target))[-2:]])] *= factor
    return (*target, *kept)


@st.composite
def broadcast_shapes(draw: st.DrawFn, shape: Shape) -> Shape:
    """A shape that broadcasts to this one: itself, or with sizes set to 1 and leading dimensions dropped."""
    if not chance(draw, 2):
        return shape
    dropped = pick(draw, (0, 0, 0, 1, *range(len(shape) + 1)))
    return tuple(1 if chance(draw, 3) else size for size in shape[dropped:])


@st.composite
def broadcast_pairs(draw: st.DrawFn, *, min_rank: int = 0, max_rank: int = 8) -> tuple[Shape, Shape]:
    """Two shapes that broadcast together."""
    full = draw(shapes(min_rank=min_rank, max_rank=max_rank))
    first = draw(broadcast_shapes(full)) if chance(draw, 2) else full
    return first, draw(broadcast_shapes(full))


@st.composite
def cuts(draw: st.DrawFn, size: int) -> int:
    """A place from 0 to `size`: an end, the middle, or at or beside a tile's edge."""
    return pick(
        draw,
        [cut for cut in (0, size, 1, size - 1, size // 2, size // 2, 2, 16, 31, 32, 32, 33, 64) if 0 <= cut <= size],
    )


def _factors(size: int) -> list[int]:
    factor = next((factor for factor in range(2, math.isqrt(size) + 1) if size % factor == 0), None)
    return [factor, *_factors(size // factor)] if factor else [size] * (size != 1)
