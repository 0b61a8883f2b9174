"""A case's tensors and arguments as Python source."""

import keyword
import textwrap
from typing import Any

from ttconform.cases import DEVICE, FORMATS, Call, Compute, Config, Memory, Placed, Tensor, Values
from ttconform.cases.files.reading import CONSTANT
from ttconform.cases.model import COMPLEX, LAYOUT_CONSTANTS, is_reference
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
        if isinstance(memory, str):
            return f"ttnn.{memory.upper()}_MEMORY_CONFIG"
        corner = f"ttnn.CoreCoord({memory.grid[0] - 1}, {memory.grid[1] - 1})"
        return self._named(
            f"{memory.sharded}_sharded",
            "ttnn.MemoryConfig(\n"
            f"    ttnn.TensorMemoryLayout.{memory.sharded.upper()}_SHARDED,\n"
            f"    ttnn.BufferType.{memory.buffer.upper()},\n"
            "    ttnn.ShardSpec(\n"
            f"        ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), {corner})]),\n"
            f"        {list(memory.shard)},\n"
            f"        ttnn.ShardOrientation.{memory.orientation.upper()},\n"
            "    ),\n)",
        )

    def arguments(self, call: Call | Config, *, for_torch: bool = False) -> str:
        def spelt(value: Any) -> str:
            if isinstance(value, tuple):
                items = ", ".join(map(spelt, value))
                return f"({items}{',' * (len(value) == 1)})" if for_torch else f"[{items}]"
            if isinstance(value, dict):
                parts = ", ".join(map(spelt, value[COMPLEX]))
                return f"{{{COMPLEX!r}: ({parts})}}" if for_torch else f"ttnn.complex_tensor({parts})"
            if is_reference(value):
                return f"{'torch_' * for_torch}{value[1:]}"
            if for_torch:
                return self.quote(None if isinstance(value, Placed | Compute) else value)
            return self._for_ttnn(value)

        named = [
            f"**{{{key!r}: {spelt(value)}}}" if keyword.iskeyword(key) else f"{key}={spelt(value)}"
            for key, value in call.kwargs.items()
        ]
        return ", ".join([*map(spelt, call.args), *named])

    def _for_ttnn(self, value: Any) -> str:
        if isinstance(value, Placed):
            return self.memory(value.memory)
        if isinstance(value, Config):
            return f"ttnn.{value.config}({self.arguments(value)})"
        if isinstance(value, Compute):
            fields = f"math_fidelity=ttnn.MathFidelity.{value.fidelity}, math_approx_mode={value.approximate}"
            return self._named(
                "compute", f"ttnn.WormholeComputeKernelConfig(\n    {fields}, fp32_dest_acc_en={value.fp32}\n)"
            )
        if value == DEVICE or (isinstance(value, str) and CONSTANT.fullmatch(value)):
            return str(value).removeprefix("$")
        return self.quote(value)

    def _named(self, stem: str, source: str) -> str:
        taken = stem in self._names.values()
        return self._names.setdefault(source, f"{stem}_{len(self._names) + 1}" if taken else stem)
