"""Seeded streams of examples from a Hypothesis strategy."""

import itertools
import random
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar
from unittest import mock

import hypothesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.internal.constants_ast import Constants

T = TypeVar("T")
FIRST_BATCH, LARGEST_BATCH = 200, 3200  # examples; `target` steers within one
BYTES = 4096
MOST_REJECTED = 1000  # draws in a row that a strategy may reject
MOST_AHEAD = 32


def stream(strategy: st.SearchStrategy[T], seed: str) -> Iterator[T]:
    """Endless, from uniform bytes: quick, and it follows the weights that our own strategies spell out."""
    drawn: list[T] = []

    @settings(database=None, deadline=None)
    @given(strategy)
    def take(example: T) -> None:
        drawn.append(example)

    fuzz, source = take.hypothesis.fuzz_one_input, random.Random(seed)  # type: ignore[attr-defined]
    while True:
        for _ in range(MOST_REJECTED):
            fuzz(source.randbytes(BYTES))
            if drawn:
                break
        else:
            raise ValueError(f"{strategy} rejected {MOST_REJECTED} draws in a row")
        yield drawn.pop()


def generated(strategy: st.SearchStrategy[T], seed: str) -> Iterator[T]:
    """By Hypothesis's own generator, with its edge cases, `assume` and `target`. It ends when nothing new comes."""
    seen: set[int] = set()
    for turn in itertools.count():
        drawn = _batch(strategy, f"{seed} {turn}", min(FIRST_BATCH << turn, LARGEST_BATCH))
        before = len(seen)
        for example in drawn:
            if (key := hash(example)) not in seen:
                seen.add(key)
                yield example
        if len(seen) == before:
            return


def _batch(strategy: st.SearchStrategy[T], seed: str, count: int) -> list[T]:
    drawn: list[T] = []
    quiet = settings(database=None, deadline=None, suppress_health_check=list(HealthCheck), print_blob=False)

    @hypothesis.seed(seed)
    @settings(quiet, max_examples=count, phases=(Phase.generate, Phase.target), derandomize=False)
    @given(strategy)
    def take(example: T) -> None:
        drawn.append(example)

    # It also draws the numbers that it finds in the user's imported modules, and a seed has to give the same cases.
    with mock.patch("hypothesis.internal.conjecture.providers._get_local_constants", Constants):
        take()
    return drawn


class Ahead(Generic[T]):
    """A stream whose next items can be made early, while another process works."""

    def __init__(self, items: Iterator[T]) -> None:
        self._items, self._ready = items, deque[T | Exception]()

    def prepare(self) -> bool:
        """Make one more, unless enough are waiting."""
        if len(self._ready) == MOST_AHEAD:
            return False
        try:
            self._ready.append(next(self._items))
        except Exception as error:
            self._ready.append(error)
        return True

    def __iter__(self) -> "Ahead[T]":
        return self

    def __next__(self) -> T:
        if not self._ready:
            self.prepare()
        if isinstance(item := self._ready.popleft(), Exception):
            raise item
        return item
