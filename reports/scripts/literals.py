"""A case's tensors and arguments as Python source."""

import keyword
import textwrap
from collections.abc import Callable
from typing import Any

from ttconform.cases import FORMATS, Call, Config, Memory, MemoryConfig, Tensor, Values
from ttconform.cases.arguments import LAYOUT_CONSTANTS, Argument, Compound, Constant, OpenDevice, Reference, Value
from ttconform.cases.values import materialise, recipe
from ttconform.reports.scripts.quoting import Quoter

LISTED = 64  # elements up to which a pattern is written out


class Literals:
    """Configs are long, so each gets a name; `configs` are the statements that define them."""

    def __init__(self, quoter: Quoter) -> None:
        self.quote = quoter.expression
        self._names: dict[str, str] = {}

    @property
    def configs(self) -> list[str]:
        return [f"{name} = {source}" for source, name in self._names.items()]

    def numbers(self, numbers: list[Any], dtype: str) -> str:
        listed = self.quote(numbers)
        if len(listed) > 60:
            lines = textwrap.wrap(listed[1:-1], 100, break_on_hyphens=False, break_long_words=False)
            listed = "\n    ".join(["[", *lines]) + "\n]"
        return f"torch.tensor({listed}, dtype=torch.{dtype})"

    def values(self, tensor: Tensor) -> str:
        """The torch tensor that is uploaded."""
        spec, count, shape, dtype = tensor.values, tensor.volume, list(tensor.shape), FORMATS[tensor.dtype].torch
        if not count:
            return f"torch.empty({shape}, dtype=torch.{dtype})"
        reshaped = f".reshape({shape})" * (tensor.rank != 1)
        if count == 1 or (not isinstance(spec, Values) and len(spec) == 1):
            return f"torch.full({shape}, {self.quote(materialise(tensor.but(shape=())).item())}, dtype=torch.{dtype})"
        if spec == Values() and (count <= 127 or tensor.dtype != "int8"):
            ramp = f"torch.arange(1, {count + 1})" if count <= 251 else f"(torch.arange({count}) % 251 + 1)"
            return f"{ramp}{reshaped}.to(torch.{dtype})"
        if count <= LISTED:
            return self.numbers(materialise(tensor).flatten().tolist(), dtype) + reshaped
        if not isinstance(spec, Values):
            repeated = f"{self.numbers(list(spec), 'float64')}[torch.arange({count}) % {len(spec)}]"
            return f"{repeated}{reshaped}.to(torch.{dtype})"
        made = ""
        for function, args in recipe(tensor):
            made = f"{self.quote(function)}({', '.join(filter(None, [made, *map(self.quote, args)]))})"
        return f"{made}{reshaped}.to(torch.{dtype})"

    def on_host(self, name: str, tensor: Tensor) -> list[str]:
        """As the harness makes it: no kernel runs, and the padding holds what the case says."""
        lines = [f"{name} = {self.values(tensor)}"]
        if tensor.memory == "torch":
            return lines
        given = [name, f"dtype=ttnn.{tensor.dtype}", f"layout={LAYOUT_CONSTANTS[tensor.layout]}"]
        if tensor.padding != 0 and tensor.layout == "tile":
            given.append(f"pad_value={self.quote(float(tensor.padding))}")
        if not isinstance(tensor.memory, str):
            given.append(f"memory_config={self.memory(tensor.memory)}")
        return [*lines, f"{name} = ttnn.from_torch({', '.join(given)})"]

    def to_device(self, name: str, tensor: Tensor) -> list[str]:
        if not tensor.on_device:
            return []
        return [f"{name} = ttnn.to_device({name}, device, memory_config={self.memory(tensor.memory)})"]

    def memory(self, memory: Memory) -> str:
        return self._for_ttnn(MemoryConfig(memory))

    def arguments(self, call: Call | Config, *, for_torch: bool = False) -> str:
        return ", ".join(_spelt(call, self._for_torch if for_torch else self._for_ttnn))

    def _for_torch(self, value: Any) -> str:
        match value:
            case tuple():
                return f"({', '.join(map(self._for_torch, value))}{',' * (len(value) == 1)})"
            case dict():
                return f"{{{', '.join(f'{key!r}: {self._for_torch(item)}' for key, item in value.items())}}}"
            case Reference():
                return f"torch_{value.name}"
        return self.quote(None if isinstance(value, Argument) else value)

    def _for_ttnn(self, value: Value) -> str:
        match value:
            case tuple():
                return f"[{', '.join(map(self._for_ttnn, value))}]"
            case Reference():
                return value.name
            case OpenDevice():
                return "device"
            case Constant():
                return str(value)
            case Config():
                parts = _spelt(value, self._for_ttnn)
                if len(line := ", ".join(parts)) > 80:
                    line = "\n" + textwrap.indent(",\n".join(parts), "    ") + ",\n"
                return f"ttnn.{value.config}({line})"
            case Argument():
                source = self._for_ttnn(built := value.for_ttnn())
                is_fixed = isinstance(built, Config) and not isinstance(value, Compound)
                return self._named(value.KEY, source) if is_fixed else source
        return self.quote(value)

    def _named(self, stem: str, source: str) -> str:
        taken = stem in self._names.values()
        return self._names.setdefault(source, f"{stem}_{len(self._names) + 1}" if taken else stem)


def _spelt(call: Call | Config, spell: Callable[[Any], str]) -> list[str]:
    named = [
        f"**{{{key!r}: {spell(value)}}}" if keyword.iskeyword(key) else f"{key}={spell(value)}"
        for key, value in call.kwargs.items()
    ]
    return [*map(spell, call.args), *named]
