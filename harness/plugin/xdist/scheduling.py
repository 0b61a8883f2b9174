"""An xdist scheduler that gives a worker one item at a time, and a lost worker's item to another.

xdist's own sends items ahead and dismisses workers early. That suits many short tests, not a few long searches
on boards that may fail. A worker starts an item only once it knows the next, so each is sent twice (see worker.py).
"""

import contextlib
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

from ttconform.plugin.xdist.internals import send_items

ATTEMPTS = 2  # an item that has cost two workers may well cost all


class Scheduler:
    """`leaving` holds the workers that have no device, and whether they had begun their item. It fills as they tell."""

    def __init__(self, workers: int, leaving: dict[Any, bool], complain: Callable[[str], None]) -> None:
        self._workers, self._leaving, self._complain = workers, leaving, complain
        self._indices: dict[Any, dict[str, int]] = {}
        self._running: dict[Any, str | None] = {}
        self._fillers: set[Any] = set()  # the workers whose next completion is a filler's
        self._attempts = Counter[str]()
        self._collection: dict[str, None] | None = None
        self.pending: deque[str] = deque()

    @property
    def nodes(self) -> list[Any]:
        return list(self._running)

    @property
    def collection_is_completed(self) -> bool:
        return self._collection is not None or len(self._indices) >= self._workers

    @property
    def is_deserted(self) -> bool:
        return len(self._leaving) >= self._workers

    @property
    def tests_finished(self) -> bool:
        idle = self._collection is not None and not any(self._running.values())
        return idle and (not self.pending or self.is_deserted)

    @property
    def has_pending(self) -> bool:
        return bool(self.pending) or any(self._running.values())

    def add_node(self, node: Any) -> None:
        self._running[node] = None

    def add_node_collection(self, node: Any, collection: Sequence[str], group_names: object = None) -> None:
        self._indices[node] = {item: index for index, item in enumerate(collection)}

    def schedule(self) -> None:
        if self._collection is None:
            self._collection = {item: None for indices in self._indices.values() for item in indices}
            self.pending.extend(self._collection)
        # A worker that replaces another may have more: the regression files that this run has added.
        for node, indices in self._indices.items():
            if node not in self._leaving and (lacking := self._collection.keys() - indices.keys()):
                self._complain(f"worker {node.gateway.id} lacks {len(lacking)} of the tests, such as {min(lacking)}")
                self._leaving[node] = False
        self._dispatch()

    def mark_test_complete(self, node: Any, item_index: int, duration: float = 0) -> None:
        if node in self._fillers:
            self._fillers.remove(node)
            return
        self._fillers.add(node)
        item, self._running[node] = self._running[node], None
        if item and node in self._leaving:
            self._again(item, self._leaving[node])
        self._dispatch()

    def mark_test_pending(self, item: str) -> None:
        self.pending.appendleft(item)
        self._dispatch()

    def remove_pending_tests_from_node(self, node: Any, indices: Sequence[int]) -> None:
        """Nothing waits at a worker, so nothing is ever taken back."""

    def remove_node(self, node: Any) -> str | None:
        """The item that a crashed worker was at, if it gets no other attempt."""
        item = self._running.pop(node)
        self._indices.pop(node, None)
        if crashed := not hasattr(node, "workeroutput"):
            self._leaving.pop(node, None)  # xdist replaces it
        if item and self._again(item, crashed):
            item = None
        self._dispatch()
        return item

    def _again(self, item: str, began: bool) -> bool:
        self._attempts[item] += began
        if self._attempts[item] < ATTEMPTS:
            self.pending.appendleft(item)
        return self._attempts[item] < ATTEMPTS

    def _dispatch(self) -> None:
        for node, indices in self._indices.items():
            if self.pending and not (self._running[node] or node in self._leaving or node.shutting_down):
                if (index := indices.get(self.pending[0])) is None:
                    continue
                self._running[node] = self.pending.popleft()
                with contextlib.suppress(OSError):  # xdist is about to tell of its death
                    send_items(node, [index, index])
