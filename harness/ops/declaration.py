"""An op, declared once. Every check comes from this record."""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, TypeVar

from hypothesis import strategies as st
from typing_extensions import Unpack

from ttconform.cases import BoundCall, Call, Case, Compute, Tensor
from ttconform.cases.files.words import closest
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.oracles import Model
from ttconform.strategies.streams import stream

Draw = Callable[[st.DrawFn], Any]
Reference = Callable[..., Any]
Rule = str | Callable[[BoundCall], "str | Sequence[str | None] | None"] | None
Group = TypeVar("Group", "Promise", "Results", "Writes", "Search")
EXAMPLES = 20
INPUT = "input"  # as a rule: the same as the first tensor's
# Keyword arguments that say where and how a result is made, not what it is. A reference never sees them.
PLACEMENT = ("memory_config", "dtype", "use_multicore", *OUTPUT_KEYS, *Compute.KEYWORDS)


class BrokenDeclaration(Exception):
    """A call was drawn that its own reference rejects, or that no file can hold."""


@dataclass(frozen=True)
class Limit:
    """Calls that ttnn's documentation excludes: it may raise on them, but has to be right if it answers.

    Without a `source`, the limit holds only while the installed op's docstring contains `quote`.
    """

    quote: str
    excludes: Callable[[BoundCall], object]
    source: str | None = None


@dataclass(frozen=True)
class Promise:
    """Which calls have to work."""

    limits: Sequence[Limit] = ()
    requires: Callable[[BoundCall], object] | None = None  # a call that lacks this has no meaning, and is never run
    shards: bool = False  # it is about shards, so its docstring need not list them
    l1_small: int = 0  # bytes a core that the device has to be opened with


@dataclass(frozen=True)
class Results:
    dtype: Rule = INPUT  # of each result, unless the call asks for one; None leaves it open
    layout: Rule = INPUT
    memory: Callable[[BoundCall], str] | None = None  # "host" or "torch" for a result that is not on the device
    judged_as: Callable[..., Any] | None = None  # maps results and arguments to what all right answers share
    typed: bool = False  # the reference is told the first tensor's dtype, as `stored`


@dataclass(frozen=True)
class Writes:
    """What it does to the tensors that it is given."""

    in_place: int = 0  # which tensor receives the result, counted from 1; so True is the first
    outputs: Sequence[str] = ()  # keywords whose tensors receive the results, in order; the reference sees them
    updates: bool = False  # it changes every tensor; the reference gives its one result, then their new values
    consumes: bool = False  # the first tensor may be freed

    def of(self, call: Call) -> dict[str, int]:
        """The tensors that receive a result, and which."""
        first = call.preallocated + call.names[self.in_place - 1 : self.in_place] * bool(self.in_place)
        others = enumerate(call.names, 1) if self.updates else enumerate(call.named(self.outputs))
        return dict.fromkeys(first, 0) | {name: index for index, name in others}


@dataclass(frozen=True)
class Search:
    """How its cases are drawn, varied and shrunk."""

    options: Sequence[str] = ("memory_config",)  # those of PLACEMENT that may be added
    sharding: bool = True  # its tensors may be sharded
    effort: float = 1  # its share of a profile's cases; less for an op whose data path others test too
    family: str = ""  # ops that share device code, and so its faults
    operand: int = 0  # the tensor, counted from 1, that it is a function of element by element; its values are swept
    makes: Callable[[Tensor], Any] | None = None  # the arguments that give such a tensor, to feed other ops
    repair: Callable[[BoundCall], Any] | None = None  # after a size has changed, the arguments that fit it again


class Rules(TypedDict, total=False):
    """The fields of those four, as keywords."""

    limits: Sequence[Limit]
    requires: Callable[[BoundCall], object] | None
    shards: bool
    l1_small: int
    dtype: Rule
    layout: Rule
    memory: Callable[[BoundCall], str] | None
    judged_as: Callable[..., Any] | None
    typed: bool
    in_place: int
    outputs: Sequence[str]
    updates: bool
    consumes: bool
    options: Sequence[str]
    sharding: bool
    effort: float
    family: str
    operand: int
    makes: Callable[[Tensor], Any] | None
    repair: Callable[[BoundCall], Any] | None


class Origin(NamedTuple):
    path: Path
    line: int

    @classmethod
    def here(cls) -> "Origin":
        """The statement of a module or a class that is being run."""
        frame: Any = inspect.currentframe()
        while frame.f_back and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            frame = frame.f_back
        return cls(Path(frame.f_code.co_filename).resolve(), frame.f_lineno)


@dataclass(frozen=True, eq=False)
class Op:
    name: str  # after "ttnn."
    draw: Draw  # gives the arguments of a valid call, with a dict of keyword arguments last if it has any
    reference: Reference  # torch's answer; raises on an invalid call
    within: Model
    promise: Promise = Promise()
    results: Results = Results()
    writes: Writes = Writes()
    search: Search = Search()
    origin: Origin = field(default_factory=Origin.here)

    def but(
        self,
        name: str | None = None,
        *,
        draw: Draw | None = None,
        reference: Reference | None = None,
        within: Model | None = None,
        **rules: Unpack[Rules],
    ) -> "Op":
        """Another declaration, like this one in all else."""
        if unknown := sorted(rules.keys() - Rules.__annotations__):
            raise TypeError(f"an op takes no keyword {unknown[0]!r}; {closest(unknown[0], Rules.__annotations__)}")

        def changed(group: Group) -> Group:
            own: dict[str, Any] = {key: value for key, value in rules.items() if key in vars(group)}
            return dataclasses.replace(group, **own)

        groups = changed(self.promise), changed(self.results), changed(self.writes), changed(self.search)
        return Op(name or self.name, draw or self.draw, reference or self.reference, within or self.within, *groups)

    def case(self, arguments: Any) -> Case:
        """The case of what `draw`, `makes` or `repair` gave."""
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
    search: Search = Search()
    origin: Origin = field(default_factory=Origin.here)


def explore(strategy: st.SearchStrategy[Case]) -> Exploration:
    """Name the result `test_...`, and pytest runs, judges, shrinks and files the cases that the strategy draws."""
    return Exploration(strategy)


def declare(name: str, draw: Draw, reference: Reference, within: Model, **rules: Unpack[Rules]) -> Op:
    return Op(name, draw, reference, within).but(**rules)


def op(reference: Reference, *, within: Model, name: str | None = None, **rules: Unpack[Rules]) -> Callable[[Draw], Op]:
    """Declare the op that a function `test_<op>(draw)` draws arguments for."""
    return lambda draw: declare(name or draw.__name__.removeprefix("test_"), draw, reference, within, **rules)


@functools.lru_cache(maxsize=64)
def examples(op: Op, count: int = EXAMPLES) -> list[Case]:
    """Some of its valid calls, to learn what it takes."""
    return list(itertools.islice(stream(st.composite(lambda draw: op.case(op.draw(draw)))(), op.name), count))
