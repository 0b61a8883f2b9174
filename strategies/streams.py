"""A seeded, endless stream of examples from a Hypothesis strategy."""

import random
from collections.abc import Iterator
from typing import Generic, TypeVar

from hypothesis import given, settings
from hypothesis import strategies as st

T = TypeVar("T")
BYTES = 4096
PATIENCE = 1000  # draws in a row that a strategy may reject


def stream(strategy: st.SearchStrategy[T], seed: str) -> Iterator[T]:
    """`@given` alone would not do: its examples depend on what else is imported, and on how many are asked for."""
    drawn: list[T] = []

    @settings(database=None, deadline=None)
    @given(strategy)
    def take(example: T) -> None:
        drawn.append(example)

    fuzz, source = take.hypothesis.fuzz_one_input, random.Random(seed)  # type: ignore[attr-defined]
    while True:
        for _ in range(PATIENCE):
            fuzz(source.randbytes(BYTES))
            if drawn:
                break
        else:
            raise ValueError(f"{strategy} rejected {PATIENCE} draws in a row")
        yield drawn.pop()


class Ahead(Generic[T]):
    """A stream whose next item can be made early, while another process works."""

    def __init__(self, items: Iterator[T]) -> None:
        self._items, self._ready = items, list[T | Exception]()

    def prepare(self) -> None:
        if not self._ready:
            try:
                self._ready.append(next(self._items))
            except Exception as error:
                self._ready.append(error)

    def __iter__(self) -> "Ahead[T]":
        return self

    def __next__(self) -> T:
        self.prepare()
        if isinstance(item := self._ready.pop(), Exception):
            raise item
        return item
