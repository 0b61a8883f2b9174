"""An op, declared once. Every check comes from this record."""

import functools
import importlib
import itertools
import pkgutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from ttconform.cases import Bound, Call, Case, Tensor
from ttconform.cases.files.reading import COMPUTE_KEYS as COMPUTE_KEYS
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.oracles import Model
from ttconform.strategies.streams import stream

Draw = Callable[[st.DrawFn], Any]
Rule = str | Callable[[Bound], "str | Sequence[str | None] | None"] | None
EXAMPLES = 20
INPUT = "input"  # as a rule: the same as the first tensor's

# Keyword arguments that say where and how a result is made, not what it is. A reference never sees them.
PLACEMENT = ("memory_config", "dtype", "use_multicore", *OUTPUT_KEYS, *COMPUTE_KEYS)


@dataclass(frozen=True)
class Limit:
    """Calls that ttnn's documentation excludes: it may raise on them, but has to be right if it answers.

    Without a `source`, the limit holds only while the installed op's docstring contains `quote`.
    """

    quote: str
    excludes: Callable[[Bound], object]
    source: str | None = None


@dataclass(frozen=True, eq=False)
class Op:
    name: str  # after "ttnn."
    draw: Draw  # gives the arguments of a valid call, with a dict of keyword arguments last if it has any
    reference: Callable[..., Any]  # torch's answer; raises on an invalid call
    within: Model
    options: Sequence[str] = ("memory_config",)  # those of PLACEMENT that the search may add
    limits: Sequence[Limit] = ()
    dtype: Rule = INPUT  # of each result, unless the call asks for one; None leaves it open
    layout: Rule = INPUT
    memory: Callable[[Bound], str] | None = None  # "host" or "torch" for a result that is not on the device
    judged_as: Callable[..., Any] | None = None  # maps results and arguments to what all right answers share
    makes: Callable[[Tensor], Any] | None = None  # the arguments that give such a tensor, to feed other ops
    in_place: int = 0  # which tensor receives the result, counted from 1; so True is the first
    outputs: Sequence[str] = ()  # keywords whose tensors receive the results, in order; the reference sees them
    updates: bool = False  # it changes every tensor; the reference gives its one result, then their new values
    requires: Callable[[Bound], object] | None = None  # a call that lacks this has no meaning, and is never run
    typed: bool = False  # the reference is told the first tensor's dtype, as `stored`
    l1_small: int = 0  # bytes a core that the device has to be opened with
    effort: float = 1  # its share of a profile's cases; less for an op whose data path others test too
    family: str = ""  # ops that share device code, and so its faults
    shards: bool = False  # it is about shards, so its docstring need not list them
    sharding: bool = True  # the search may shard its tensors
    consumes: bool = False  # the first tensor may be freed
    operand: int = 0  # the tensor, counted from 1, that it is a function of element by element; its values are swept

    def __post_init__(self) -> None:
        _declared[self.name] = self

    def written(self, call: Call) -> dict[str, int]:
        """The tensors that receive a result, and which."""
        first = call.preallocated + call.names[self.in_place - 1 : self.in_place] * bool(self.in_place)
        others = enumerate(call.names, 1) if self.updates else enumerate(call.named(self.outputs))
        return dict.fromkeys(first, 0) | {name: index for index, name in others}

    def case(self, arguments: Any) -> Case:
        """The case of what `draw` or `makes` gave."""
        if isinstance(arguments, Case):
            return arguments
        args = arguments if isinstance(arguments, tuple) else (arguments,)
        if args and isinstance(args[-1], dict):
            return Case.of(self.name, *args[:-1], **args[-1])
        return Case.of(self.name, *args)


@dataclass(frozen=True, eq=False)
class Exploration:
    """Any strategy of Cases, to be searched as it is."""

    strategy: st.SearchStrategy[Case]
    name: str = ""
    effort: float = 1


_declared: dict[str, Op] = {}


def explore(strategy: st.SearchStrategy[Case]) -> Exploration:
    """Name the result `test_...`, and pytest runs, judges, shrinks and files the cases that the strategy draws."""
    return Exploration(strategy)


def op(reference: Callable[..., Any], *, within: Model, name: str | None = None, **rules: Any) -> Callable[[Draw], Op]:
    """Declare the op that a function `test_<op>(draw)` draws arguments for. `rules` are the other fields of Op."""
    return lambda draw: Op(name or draw.__name__.removeprefix("test_"), draw, reference, within, **rules)


@functools.cache
def examples(op: Op) -> list[Case]:
    """Some of its valid calls, to learn what it takes."""
    return list(itertools.islice(stream(st.composite(lambda draw: op.case(op.draw(draw)))(), op.name), EXAMPLES))


@functools.cache
def _load_shipped() -> None:
    own = dict(_declared)
    suites = importlib.import_module("ttconform.suites")
    for module in pkgutil.iter_modules(suites.__path__):
        importlib.import_module(f"ttconform.suites.{module.name}")
    _declared.update(own)


def declared() -> dict[str, Op]:
    """The shipped ops, and those of every module imported so far."""
    _load_shipped()
    return _declared


@functools.cache
def is_shipped(op: Op) -> bool:
    """In a checkout, pytest may have imported its suite under a second name."""
    folder = Path(importlib.import_module("ttconform.suites").__path__[0]).resolve()
    suites = [vars(module) for name, module in list(sys.modules.items()) if "suites.test_" in name]
    homes = [names["__file__"] for names in suites if any(value is op for value in names.values())]
    return any(Path(home).resolve().parent == folder for home in homes)
