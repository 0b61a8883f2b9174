"""A Case: tensors and the calls made on them, as plain data."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ttconform.cases.arguments import MemoryConfig, Reference, dtype_of, leaves, map_leaves, typed
from ttconform.cases.canonical import Data, inline, lines
from ttconform.cases.tensors import Memory, Sharded, Tensor

OUTPUT_KEYS = ("output_tensor", "optional_output_tensor", "output", "out")


class Call(Data, frozen=True, dict=True):
    op: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}
    result: str | None = None

    @cached_property
    def leaves(self) -> list[Any]:
        return list(leaves((self.args, self.kwargs)))

    @property
    def names(self) -> list[str]:
        """The tensors that it is given, in order."""
        return list(dict.fromkeys(leaf.name for leaf in self.leaves if isinstance(leaf, Reference)))

    def named(self, keys: Sequence[str]) -> list[str]:
        """The tensors that it is given under these keywords."""
        return [given.name for key in keys if isinstance(given := self.kwargs.get(key), Reference)]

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
                return typed(leaf)
            key = _tensor_name(len(tensors))
            tensors[key] = leaf
            return Reference(key)

        return cls(tensors, (Call(op, args, kwargs).mapped(name),))

    @cached_property
    def key(self) -> str:
        """Its tables as a file has them, which are its identity."""
        tensors = [f"[tensors.{name}]\n{lines(tensor)}" for name, tensor in self.tensors.items()]
        return "\n".join(tensors + [f"[[calls]]\n{lines(call)}" for call in self.calls])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.key.encode()).hexdigest()[:8]

    @cached_property
    def structure(self) -> int:
        """Equal for cases that differ in values alone."""
        return hash(inline(([(t.shape, t.dtype, t.layout, t.memory) for t in self.tensors.values()], self.calls)))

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
            return Reference(names[leaf.name]) if isinstance(leaf, Reference) else leaf

        calls = tuple(replace(call.mapped(rename), result=names.get(call.result or "")) for call in self.calls)
        return Case({new: self.tensors[old] for old, new in names.items() if old in self.tensors}, calls)


class BoundCall(Struct, frozen=True, dict=True):
    """A call whose tensor arguments are Tensors in place: what an op's rules are asked about."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @classmethod
    def of(cls, call: Call, tensors: Mapping[str, Tensor]) -> "BoundCall":
        bound = call.mapped(lambda leaf: tensors[leaf.name] if isinstance(leaf, Reference) else leaf)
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
        return set(filter(None, map(dtype_of, leaves((self.args, self.kwargs)))))

    @property
    def memories(self) -> list[Memory]:
        """Where its tensors lie, and where the result is asked to."""
        return [leaf.memory for leaf in leaves((self.args, self.kwargs)) if isinstance(leaf, Tensor | MemoryConfig)]

    @property
    def is_sharded(self) -> bool:
        return any(isinstance(memory, Sharded) for memory in self.memories)

    def get(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)


def _tensor_name(index: int, names: Sequence[str] = "xyzw") -> str:
    return names[index] if index < len(names) else f"t{index}"
