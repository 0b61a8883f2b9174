"""The traits of a call, and sets of calls described by them."""

import itertools
import math
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ttconform.cases import sharding
from ttconform.cases.arguments import Compute
from ttconform.cases.canonical import Data
from ttconform.cases.dtypes import FLOATS, TILE
from ttconform.cases.model import OUTPUT_KEYS, BoundCall, Case
from ttconform.cases.tensors import HARD_PATTERNS, Sharded, Tensor, Values
from ttconform.cases.verdicts import Severity, Symptom

AXES = ("dtype", "layout", "memory", "edge", "rank")
USUAL_RANK = "2-4"
OF_CONFIGS = ("16-bit accumulation", "LoFi")
# These narrow a trigger. No experiment looks for them, so a new finding does not start with them.
FINE = ("a ragged row", "rank 6 or more", "a mask of several rows")
EXTRAS = (
    "dirty padding",
    "hard values",
    "a large tensor",
    "an earlier call",
    "dram shards",
    "column-major shards",
    "a part-filled shard",
    "mixed dtypes",
    "weights in several rows",
    *OF_CONFIGS,
    *FINE,
)  # and keywords
WEIGHTS = ("weight", "bias")
GROSS = 1 / 32  # the share of torch's value from which an error is more than a loss of precision
LARGE = 64 * TILE * TILE  # stored elements from which a core may get more than one tile
Ranges = tuple[tuple[float, float], ...]  # each from its first number to its second, both included


class Traits(Struct, frozen=True):
    """Each trait is a set, since a call may have several tensors."""

    dtype: frozenset[str]
    layout: frozenset[str]
    memory: frozenset[str]
    edge: frozenset[str]
    rank: frozenset[str]
    extras: frozenset[str]

    @classmethod
    def of(cls, case: Case, index: int, call: BoundCall, results: Iterable[Tensor] = ()) -> "Traits":
        tensors = call.tensors
        extras = {"output_tensor" if key in OUTPUT_KEYS else key for key in call.kwargs}
        extras |= {extra for tensor in case.tensors.values() for extra in _extras(tensor)}
        extras |= {extra for extra, holds in _structure(call).items() if holds}
        for config in (value for value in call.kwargs.values() if isinstance(value, Compute)):
            extras.update(itertools.compress(OF_CONFIGS, (not config.fp32, config.fidelity == "LoFi")))
        if index:
            extras.add("an earlier call")
        edges = {_edge(tensor) for tensor in (*tensors, *results)}
        return cls(
            dtype=frozenset({tensor.dtype for tensor in tensors} | call.dtypes),
            layout=frozenset(tensor.layout for tensor in tensors),
            memory=_beyond({sharding.kind(memory) for memory in call.memories}, "dram"),
            edge=frozenset({"empty"}) if "empty" in edges else _beyond(edges, "aligned"),
            rank=_beyond({_rank(tensor) for tensor in tensors}, USUAL_RANK),
            extras=frozenset(extras),
        )

    def label(self, axis: str) -> str:
        return "+".join(sorted(getattr(self, axis)))


class Scope(Data, frozen=True):
    """The trigger of a fault. An axis that is None takes any call. An entry "a+b" takes calls that have both."""

    dtype: tuple[str, ...] | None = None
    layout: tuple[str, ...] | None = None
    memory: tuple[str, ...] | None = None
    edge: tuple[str, ...] | None = None
    rank: tuple[str, ...] | None = None
    needs: tuple[str, ...] = ()  # extras, all of which a call must have
    values: Ranges | None = None  # of an element-wise op's operand; traits do not tell them, so `holds` leaves them out
    route: tuple[str, ...] | None = None  # device operations, of which the case has to run one; left out likewise
    ceiling: float = GROSS  # of a loss of precision, as a share of torch's value
    everywhere: bool = False  # the values are wrong on nearly every input, so no experiment can clear a case

    @classmethod
    def around(cls, traits: Traits) -> "Scope":
        return cls((), (), (), (), (), tuple(sorted(traits.extras.difference(FINE)))).including(traits)

    def holds(self, traits: Traits) -> bool:
        return traits.extras.issuperset(self.needs) and all(self._takes(axis, traits) for axis in AXES)

    def including(self, traits: Traits) -> "Scope":
        wider: dict[str, tuple[str, ...] | None] = {
            axis: tuple(sorted({*getattr(self, axis), traits.label(axis)}))
            for axis in AXES
            if not self._takes(axis, traits)
        }
        if USUAL_RANK in traits.rank:
            wider["rank"] = None  # ttnn brings other ranks to these, so only a fault of those others is one of rank
        return replace(self, **wider, needs=tuple(need for need in self.needs if need in traits.extras))

    def most(self, symptom: Symptom) -> float:
        """The largest loss that it excuses."""
        return self.ceiling if symptom.detail == Severity.PRECISION.value else math.inf

    def _takes(self, axis: str, traits: Traits) -> bool:
        entries, own = getattr(self, axis), getattr(traits, axis)
        return entries is None or any(own.issuperset(filter(None, entry.split("+"))) for entry in entries)


def ceiling(loss: float) -> float:
    """For a fault that has shown this loss: a power of two that leaves room for other inputs."""
    return min(2.0 ** (math.frexp(loss)[1] + 2), GROSS) if loss else 0.0


def _beyond(found: set[str], plain: str) -> frozenset[str]:
    return frozenset(found - {plain} or {plain})


def _edge(tensor: Tensor) -> str:
    if not tensor.volume:
        return "empty"
    return "ragged" if any(size % TILE for size in (1, 1, *tensor.shape)[-2:]) else "aligned"


def _rank(tensor: Tensor) -> str:
    return str(tensor.rank) if tensor.rank < 2 else USUAL_RANK if tensor.rank <= 4 else "5-8"


def _structure(call: BoundCall) -> dict[str, bool]:
    shards = [memory for memory in call.memories if isinstance(memory, Sharded)]
    sharded = [(tensor.plane, tensor.memory.shard) for tensor in call.tensors if isinstance(tensor.memory, Sharded)]
    weights = [tensor for key in WEIGHTS if isinstance(tensor := call.kwargs.get(key), Tensor)]
    mask = call.kwargs.get("attention_mask")
    return {
        "dram shards": any(memory.buffer == "dram" for memory in shards),
        "column-major shards": any(memory.orientation == "col_major" for memory in shards),
        "a part-filled shard": any(size % max(side, 1) for pair in sharded for size, side in zip(*pair, strict=True)),
        "mixed dtypes": len({tensor.dtype for tensor in call.tensors if tensor.dtype in FLOATS}) > 1,
        "weights in several rows": any(t.layout == "tile" and math.prod(t.shape[:-1]) > 1 for t in weights),
        "a ragged row": any((1, *tensor.shape)[-1] % TILE for tensor in call.tensors),
        "rank 6 or more": any(tensor.rank > 5 for tensor in call.tensors),
        "a mask of several rows": isinstance(mask, Tensor) and (1, 1, *mask.shape)[-2] > 1,
    }


def _extras(tensor: Tensor) -> Iterable[str]:
    if tensor.padding != 0:
        yield "dirty padding"
    if math.prod(tensor.plane) > LARGE:
        yield "a large tensor"
    if isinstance(tensor.values, Values):
        hard = tensor.values.pattern in HARD_PATTERNS
    else:
        hard = any(value != 0 and not 2**-8 <= abs(value) <= 2**15 for value in tensor.values)
    if hard:
        yield "hard values"
