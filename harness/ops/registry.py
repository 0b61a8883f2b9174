"""The ops that a run knows: the shipped ones, and those that it has found in the user's modules."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable

from ttconform.config.settings import SUITES
from ttconform.ops.declaration import Op


@functools.cache
def declared() -> dict[str, Op]:
    suites = (
        importlib.import_module(f"ttconform.suites.{found.name}") for found in pkgutil.iter_modules([str(SUITES)])
    )
    return {op.name: op for suite in suites for op in vars(suite).values() if type(op) is Op}


def register(values: Iterable[object]) -> None:
    """The ops among these take the place of any that have their names."""
    for op in values:
        if type(op) is Op and not is_shipped(op):
            declared()[op.name] = op


@functools.cache
def is_shipped(op: Op) -> bool:
    return op.origin.path.parent == SUITES
