"""Weighted choices.

The search feeds Hypothesis uniform bytes, which have no bias toward edges, so weights are spelt out as
repeats in a list. The first entry is the simplest, and the one that shrinking moves toward.
"""

import functools
from collections.abc import Sequence
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


@functools.lru_cache(maxsize=1024)
def _indices(count: int) -> st.SearchStrategy[int]:
    return st.integers(0, count - 1)


def pick(draw: st.DrawFn, options: Sequence[T]) -> T:
    """One of the options. Several times quicker than building a `sampled_from` at each draw."""
    return options[draw(_indices(len(options)))] if len(options) > 1 else options[0]


def chance(draw: st.DrawFn, one_in: int) -> bool:
    return pick(draw, range(one_in)) == one_in - 1
