"""A Case: tensors and the calls made on them, as plain data."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from ttconform.cases.dtypes import BLOCK_FLOATS, FORMATS, TILE, tiles

Shape = tuple[int, ...]
DEVICE = "$device"  # the open device, as an argument
COMPLEX = "complex"  # as an argument, {COMPLEX: (real, imaginary)} is the complex tensor of those two
# A file may name these classes and no other, since building them does nothing but hold their arguments.
CONFIGS = (
    "CoreCoord",
    "UnaryWithParam",
    "MatmulMultiCoreReuseMultiCast1DProgramConfig",
    "SoftmaxShardedMultiCoreProgramConfig",
)
OFF_DEVICE = ("host", "torch")
OUTPUT_KEYS = ("output_tensor", "optional_output_tensor", "output", "out")
EVERYDAY_PATTERNS = ("ramp", "small", "sparse", "signs", "digits", "noise", "positive", "negative", "moderate")
HARD_PATTERNS = ("wide", "extreme", "infinite", "special", "sweep")
LAYOUT_CONSTANTS = {"tile": "ttnn.TILE_LAYOUT", "row_major": "ttnn.ROW_MAJOR_LAYOUT"}


class Data(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Sharded(Data, frozen=True):
    sharded: Literal["height", "width", "block"]
    grid: tuple[int, int]  # cores: x, y
    shard: tuple[int, int]  # elements: height, width
    orientation: Literal["row_major", "col_major"] = "row_major"
    buffer: Literal["l1", "dram"] = "l1"


Memory = str | Sharded  # "dram", "l1", "host" (a ttnn tensor there) or "torch" (not yet a ttnn tensor)


class Values(Data, frozen=True):
    """A named pattern. Values outside low..high are redrawn inside it; `whole` keeps to integers.

    Then one element in `period` is multiplied by `scale`, and the others become 0.
    """

    pattern: str = "ramp"
    seed: int = 0
    low: float | None = None
    high: float | None = None
    whole: bool = False
    period: int = 1
    scale: float = 1

    @property
    def is_vast(self) -> bool:
        """Its limits are past what integers can be drawn between."""
        return any(abs(limit or 0) >= 2**62 for limit in (self.low, self.high))

    def __repr__(self) -> str:
        """A case's key, and so its file's name, has `period` and `scale` only if it uses them."""
        shown = self.__struct_fields__[: 5 if (self.period, self.scale) == (1, 1) else None]
        return f"Values({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


class Tensor(Data, frozen=True):
    shape: Shape
    dtype: str
    layout: str = "tile"
    memory: Memory = "dram"
    values: Values | tuple[int | float, ...] = Values()
    padding: int | float = 0

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def volume(self) -> int:
        return math.prod(self.shape)

    @property
    def plane(self) -> tuple[int, int]:
        """Rows and columns as stored, tile padding included: what a shard spec divides."""
        *batch, height, width = (1, 1, *self.shape)
        if self.layout == "tile":
            height, width = tiles(height) * TILE, tiles(width) * TILE
        return math.prod(batch) * height, width

    @property
    def padded(self) -> bool:
        return math.prod(self.plane) > self.volume

    @property
    def on_device(self) -> bool:
        return self.memory not in OFF_DEVICE

    def but(self, **changes: Any) -> "Tensor":
        """A copy with these changes, tiled if it is block-float and clean if it has no padding."""
        new = replace(self, **changes)
        if new.dtype in BLOCK_FLOATS and new.layout != "tile":
            new = replace(new, layout="tile")
        return new if new.padding == 0 or new.padded else replace(new, padding=0)


class Placed(Data, frozen=True):
    """A memory config as an argument."""

    memory: Memory


class Compute(Data, frozen=True):
    """A compute kernel config as an argument."""

    fidelity: Literal["LoFi", "HiFi2", "HiFi3", "HiFi4"] = "HiFi4"
    fp32: bool = True
    approximate: bool = False


class Config(Data, frozen=True):
    """One of ttnn's `CONFIGS` as an argument, with what its constructor is given."""

    config: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}


class Call(Data, frozen=True):
    op: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}
    result: str | None = None

    @property
    def names(self) -> list[str]:
        """The tensors that it is given, in order."""
        return list(dict.fromkeys(leaf[1:] for leaf in leaves((self.args, self.kwargs)) if is_reference(leaf)))

    def named(self, keys: Sequence[str]) -> list[str]:
        """The tensors that it is given under these keywords."""
        return [self.kwargs[key][1:] for key in keys if is_reference(self.kwargs.get(key))]

    @property
    def preallocated(self) -> list[str]:
        return self.named(OUTPUT_KEYS)

    def mapped(self, change: Callable[[Any], Any]) -> "Call":
        return replace(self, args=map_leaves(change, self.args), kwargs=map_leaves(change, self.kwargs))


class Case(Struct, frozen=True, eq=False, dict=True):
    tensors: dict[str, Tensor]
    calls: tuple[Call, ...]

    @classmethod
    def of(cls, op: str, *args: Any, **kwargs: Any) -> "Case":
        """The case of one call, whose arguments hold Tensors in place."""
        tensors: dict[str, Tensor] = {}

        def name(leaf: Any) -> Any:
            if not isinstance(leaf, Tensor):
                return leaf
            key = _tensor_name(len(tensors))
            tensors[key] = leaf
            return f"${key}"

        return cls(tensors, (Call(op, args, kwargs).mapped(name),))

    @cached_property
    def key(self) -> str:
        # By text, since NaN differs from itself and 1 equals 1.0.
        return repr((self.tensors, self.calls))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.key.encode()).hexdigest()[:8]

    @property
    def structure(self) -> int:
        """Equal for cases that differ in values alone."""
        return hash(repr(([(t.shape, t.dtype, t.layout, t.memory) for t in self.tensors.values()], self.calls)))

    def with_tensors(self, tensors: Mapping[str, Tensor]) -> "Case":
        return Case({**self.tensors, **tensors}, self.calls)

    def with_call(self, index: int, **changes: Any) -> "Case":
        calls = list(self.calls)
        calls[index] = replace(calls[index], **changes)
        return Case(self.tensors, tuple(calls))

    def tidied(self) -> "Case":
        """The same case under standard names, less what no call uses."""
        used = list(dict.fromkeys(name for call in self.calls for name in call.names))
        inputs = [name for name in used if name in self.tensors]
        results = [name for name in used if name not in self.tensors]
        names = {old: _tensor_name(i) for i, old in enumerate(inputs)} | {old: f"r{i}" for i, old in enumerate(results)}
        return self._renamed(names)

    def then(self, other: "Case") -> "Case":
        """This case's calls followed by the other's, each on its own tensors."""
        first, second = (
            case._renamed({name: prefix + name for call in case.calls for name in call.names})
            for prefix, case in (("a", self), ("b", other))
        )
        return Case(first.tensors | second.tensors, first.calls + second.calls).tidied()

    def _renamed(self, names: dict[str, str]) -> "Case":
        def rename(leaf: Any) -> Any:
            return f"${names[leaf[1:]]}" if is_reference(leaf) else leaf

        calls = tuple(replace(call.mapped(rename), result=names.get(call.result or "")) for call in self.calls)
        return Case({new: self.tensors[old] for old, new in names.items() if old in self.tensors}, calls)


class Bound(Struct, frozen=True, dict=True):
    """A call whose tensor arguments are Tensors in place: what an op's rules are asked about."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @classmethod
    def of(cls, call: Call, tensors: Mapping[str, Tensor]) -> "Bound":
        bound = call.mapped(lambda leaf: tensors[leaf[1:]] if is_reference(leaf) else leaf)
        return cls(bound.args, bound.kwargs)

    @cached_property
    def inputs(self) -> list[Tensor]:
        given = [value for key, value in self.kwargs.items() if key not in OUTPUT_KEYS]
        return [leaf for leaf in leaves((self.args, given)) if isinstance(leaf, Tensor)]

    @property
    def x(self) -> Tensor:
        return self.inputs[0]

    @property
    def output(self) -> Tensor | None:
        """The preallocated output."""
        return next((t for key in OUTPUT_KEYS if isinstance(t := self.kwargs.get(key), Tensor)), None)

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.inputs, *filter(None, [self.output])]

    @property
    def dtypes(self) -> set[str]:
        """Those that its arguments name."""
        return {leaf[5:] for leaf in leaves((self.args, self.kwargs)) if isinstance(leaf, str) and leaf[5:] in FORMATS}

    @property
    def memories(self) -> list[Memory]:
        """Where its tensors lie, and where the result is asked to."""
        return [leaf.memory for leaf in leaves((self.args, self.kwargs)) if isinstance(leaf, Tensor | Placed)]

    @property
    def is_sharded(self) -> bool:
        return any(isinstance(memory, Sharded) for memory in self.memories)

    def get(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)


def is_reference(leaf: Any) -> bool:
    return isinstance(leaf, str) and leaf.startswith("$") and leaf != DEVICE


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return tuple([map_leaves(change, item) for item in value])
    return change(value)


def _tensor_name(index: int, names: Sequence[str] = "xyzw") -> str:
    return names[index] if index < len(names) else f"t{index}"
