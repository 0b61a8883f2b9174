"""The public strategies build valid values, reach the edges, and shrink toward the simplest."""

import importlib
import itertools
import math

import pytest
import torch
from hypothesis import Phase, assume, find, settings, target
from hypothesis import strategies as st

from ttconform import strategies as tt
from ttconform.cases import BLOCK_FLOATS, DTYPES, Grid, Tensor, Values
from ttconform.cases.sharding import misfit, shard_counts
from ttconform.strategies.streams import generated, stream


def sample(strategy, count=600):
    return list(itertools.islice(stream(strategy, "test"), count))


def test_shapes_reach_every_rank_and_edge():
    shapes = sample(tt.shapes(), 1500)
    assert {len(shape) for shape in shapes} == set(range(9))
    assert {size for shape in shapes for size in shape} >= {0, 1, 15, 16, 17, 31, 32, 33, 63, 64, 65}
    assert any(math.prod(Tensor(shape, "bfloat16").plane) > 130 * 1024 for shape in shapes)


def test_shapes_keep_to_their_limits():
    assert all(2 <= len(s) <= 3 and min(s) >= 1 for s in sample(tt.shapes(min_rank=2, max_rank=3, min_size=1)))


def test_reshape_targets_keep_the_volume():
    pairs = sample(tt.shapes().flatmap(lambda shape: st.tuples(st.just(shape), tt.reshape_targets(shape))))
    assert all(math.prod(shape) == math.prod(target) for shape, target in pairs)
    assert sum(shape != target for shape, target in pairs) > 400


def test_pairs_broadcast():
    pairs = sample(tt.broadcast_pairs())
    assert any(torch.broadcast_shapes(a, b) not in (a, b) for a, b in pairs[:])
    sizes = [pair for a, b in pairs for pair in zip(a[::-1], b[::-1], strict=False)]
    assert all(x == y or 1 in (x, y) for x, y in sizes)
    assert {(x == y, x == 1, y == 1) for x, y in sizes} >= {
        (True, False, False),
        (False, True, False),
        (False, False, True),
    }
    assert {(len(a) > len(b)) - (len(a) < len(b)) for a, b in pairs} == {-1, 0, 1}


def test_permutations_are_all_drawn():
    assert set(sample(tt.permutations(3), 100)) == set(itertools.permutations(range(3)))


def test_tensors_have_every_dtype_in_a_layout_that_exists():
    tensors = sample(tt.tensors())
    assert {t.dtype for t in tensors} == set(DTYPES)
    assert {(t.layout, t.memory) for t in tensors} == set(itertools.product(("tile", "row_major"), ("dram", "l1")))
    assert all(t.layout == "tile" for t in tensors if t.dtype in BLOCK_FLOATS)


def test_shards_fit_the_tensor_and_the_grid():
    grid = Grid(8, 9, 12)
    pairs = sample(
        tt.tensors(tt.shapes(min_size=1)).flatmap(lambda t: st.tuples(st.just(t), tt.sharded_memories(t, grid)))
    )
    assert all(misfit(spec, tensor) is None and grid.holds(spec) for tensor, spec in pairs)
    assert len({(spec.sharded, spec.orientation, spec.buffer) for _, spec in pairs}) == 12
    assert any(shard_counts(spec, t)[1] > 1 and t.plane[1] % spec.shard[1] for t, spec in pairs)


@pytest.mark.parametrize(
    ("strategy", "simplest"),
    [
        (tt.tensors(), Tensor((1,), "bfloat16", values=Values())),
        (tt.permutations(3), (0, 1, 2)),
        (tt.dtypes(), "bfloat16"),
    ],
)
def test_the_simplest_comes_first(strategy, simplest):
    assert (
        find(
            strategy,
            lambda _: True,
            settings=settings(database=None, derandomize=True, phases=[Phase.generate, Phase.shrink]),
        )
        == simplest
    )


def test_a_stream_depends_on_its_seed_alone():
    assert (
        sample(tt.tensors(), 50)
        == sample(tt.tensors(), 200)[:50]
        != list(itertools.islice(stream(tt.tensors(), "x"), 50))
    )


def test_a_users_strategy_gets_hypothesis_edge_cases_assume_and_target():
    @st.composite
    def near(draw, steered):
        number = draw(st.integers(0, 10**6))
        assume(number != 1)
        if steered:
            target(-abs(number - 777_000))
        return number

    plain, steered = (list(itertools.islice(generated(near(each), "test"), 500)) for each in (False, True))
    assert {0, 10**6} <= set(plain) and 1 not in plain
    assert sum(abs(n - 777_000) < 1000 for n in steered) > 5 + sum(abs(n - 777_000) < 1000 for n in plain)
    assert sorted(generated(st.sampled_from([1, 2, 3]), "test")) == [1, 2, 3]


def test_it_does_not_draw_the_numbers_of_what_else_is_imported(tmp_path, monkeypatch):
    before = list(itertools.islice(generated(st.integers(), "test"), 300))
    (tmp_path / "numbers_of_mine.py").write_text(f"NUMBERS = {list(range(123_456, 123_956))}")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("numbers_of_mine")
    assert list(itertools.islice(generated(st.integers(), "test"), 300)) == before
