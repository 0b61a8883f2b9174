"""A script that shows a case's fault with torch and ttnn alone. It exits with 0 only if the fault is absent."""

import keyword
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ttconform.cases import DEVICE, FORMATS, Call, CaseFile, Compute, Memory, Placed, Sharded, Tensor, Values, Verdict
from ttconform.cases.model import LAYOUT_CONSTANTS, OUTPUT_KEYS, is_reference
from ttconform.cases.values import materialise, poisoned, recipe
from ttconform.reports import wording
from ttconform.reports.quoting import Quoter

LISTED = 64  # elements up to which values and bounds are written out

READ = """def read(tensor):
    values = tensor if isinstance(tensor, torch.Tensor) else ttnn.to_torch(tensor)
    unsigned = {ttnn.uint8: 0xFF, ttnn.uint16: 0xFFFF, ttnn.uint32: 0xFFFFFFFF}.get(tensor.dtype, -1)
    return values.double() if values.is_floating_point() else values.long() & unsigned"""
CHECK = """def check(what, got, expected, allowed=0.0):
    assert got.shape == expected.shape, f"{what} has shape {list(got.shape)}, not {list(expected.shape)}"
    got, expected, allowed = got.double(), expected.double(), torch.as_tensor(allowed)
    right = ((got - expected).abs() <= allowed) | (got == expected) | allowed.isinf()
    right |= expected.isnan() & ~got.isfinite()
    assert right.all(), f"{what} is {got[~right][:8].tolist()}, not {expected[~right][:8].tolist()}\""""


@dataclass(frozen=True)
class Expectation:
    """What one call should do."""

    reference: Callable[..., Any]
    given: Call  # the call as the reference takes it
    invalid: str = ""
    results: Sequence[Tensor] = ()  # where they should lie
    promised: Sequence[dict[str, Any]] = ()  # for each result, those of dtype, layout and memory that are fixed
    values: Sequence[tuple[torch.Tensor, torch.Tensor]] = ()  # for each result, torch's values and their bounds
    judged_as: Callable[..., Any] | None = None
    in_place: bool = False
    l1_small: int = 0


def render(record: CaseFile, expectations: Sequence[Expectation]) -> str:
    """The case has to be under its standard names."""
    return _Script(record).text(expectations)


class _Script:
    def __init__(self, record: CaseFile) -> None:
        self.case, self.seen, self.quoter = record.case, record.seen, Quoter()
        self.check = self.seen.check if self.seen else ""
        self.body: list[str] = []

    def text(self, expectations: Sequence[Expectation]) -> str:
        seen, reserve = self.seen, max(expectation.l1_small for expectation in expectations)
        self.body = [f"device = ttnn.open_device(device_id=0{f', l1_small_size={reserve}' * bool(reserve)})"]
        if seen and seen.verdict is Verdict.HANG:
            self.quoter.imports.add("import faulthandler")
            self.body.append("faulthandler.dump_traceback_later(30, exit=True)  # a hang fails too")
        made: set[str] = set()
        for index, (call, expectation) in enumerate(zip(self.case.calls, expectations, strict=False)):
            for name in call.names:
                if name in self.case.tensors and name not in made:
                    made.add(name)
                    self.body += self._upload(name, self.case.tensors[name])
            blamed = not seen or index == seen.call
            self.body += (
                self._invalid(call, expectation) if expectation.invalid else self._valid(call, expectation, blamed)
            )
        self.body += ['print("no fault")', "ttnn.close_device(device)"]
        code = "\n".join(self.body)
        helpers = [helper for name, helper in (("read(", READ), ("check(", CHECK)) if name in code]
        about = (
            [f"# {wording.title(seen.symptom)} ({wording.plain(str(seen.stack))})", f"# {wording.plain(seen.message)}"]
            if seen
            else []
        )
        imports = "\n".join([*sorted(self.quoter.imports - {"import torch"}), "import torch", "import ttnn"])
        return "\n\n\n".join([imports, *self.quoter.definitions, *helpers, "\n".join([*about, code])]) + "\n"

    def _values(self, tensor: Tensor) -> str:
        quote, shape, dtype = self.quoter.expression, list(tensor.shape), f"torch.{FORMATS[tensor.dtype].torch}"
        if not isinstance(tensor.values, Values) and len(tensor.values) == 1:
            flat = f"torch.full({shape}, {quote(tensor.values[0])}, dtype=torch.float64)"
        elif tensor.values == Values() and tensor.dtype != "int8":
            flat = f"(torch.arange({tensor.volume}) % 251 + 1).reshape({shape})"
        elif tensor.volume <= LISTED:
            flat = (
                f"torch.tensor({quote(materialise(tensor).flatten().tolist())}, dtype=torch.float64).reshape({shape})"
            )
        elif isinstance(tensor.values, Values):
            flat = ""
            for function, args in recipe(tensor):
                flat = f"{quote(function)}({', '.join(filter(None, [flat, *map(quote, args)]))})"
            flat += f".reshape({shape})"
        else:
            repeats = -(-tensor.volume // len(tensor.values))
            flat = f"torch.tensor({quote(list(tensor.values))}, dtype=torch.float64)"
            flat += f".repeat({repeats})[:{tensor.volume}].reshape({shape})"
        return f"{flat}.to({dtype})"

    def _upload(self, name: str, tensor: Tensor) -> list[str]:
        lines = [f"{name} = {self._values(tensor)}"]
        if tensor.memory == "torch":
            return lines
        extras = f", pad_value={self.quoter.expression(float(tensor.padding))}" * (
            tensor.padding != 0 and tensor.layout == "tile"
        )
        config = _memory(tensor.memory)
        if isinstance(tensor.memory, Sharded):
            lines.append(f"{name}_memory = {config}")
            config = f"{name}_memory"
            extras += f", memory_config={config}"
        lines.append(
            f"{name} = ttnn.from_torch({name}, dtype=ttnn.{tensor.dtype}, "
            f"layout={LAYOUT_CONSTANTS[tensor.layout]}{extras})"
        )
        if tensor.on_device:
            checked = self.check == "upload" and not (self.seen and self.seen.dry)
            lines += [f"uploaded = read({name})"] * checked
            lines.append(f"{name} = ttnn.to_device({name}, device, memory_config={config})")
            lines += [f'check("{name}", read({name}), uploaded)'] * checked
        return lines

    def _arguments(self, call: Call, *, prefix: str = "") -> str:
        def spelt(value: Any) -> str:
            if isinstance(value, tuple):
                return f"[{', '.join(map(spelt, value))}]"
            if is_reference(value):
                return f"{prefix}{value[1:]}"
            if prefix:
                return self.quoter.expression(value if not isinstance(value, Placed | Compute) else None)
            if isinstance(value, Placed):
                return _memory(value.memory)
            if isinstance(value, Compute):
                fields = f"math_fidelity=ttnn.MathFidelity.{value.fidelity}, math_approx_mode={value.approximate}"
                return f"ttnn.WormholeComputeKernelConfig({fields}, fp32_dest_acc_en={value.fp32})"
            if value == DEVICE or (isinstance(value, str) and value.startswith("ttnn.")):
                return str(value).removeprefix("$")
            return self.quoter.expression(value)

        named = [
            f"**{{{key!r}: {spelt(v)}}}" if keyword.iskeyword(key) else f"{key}={spelt(v)}"
            for key, v in call.kwargs.items()
        ]
        return ", ".join([*map(spelt, call.args), *named])

    def _invalid(self, call: Call, expectation: Expectation) -> list[str]:
        complaint = f"ttnn.{call.op} raised nothing, though the call needs {expectation.invalid}"
        return [
            "try:",
            f"    ttnn.{call.op}({self._arguments(call)})",
            "except Exception:",
            "    pass",
            "else:",
            "    ttnn.synchronize_device(device)",
            f"    raise AssertionError({complaint!r})",
        ]

    def _valid(self, call: Call, expectation: Expectation, blamed: bool) -> list[str]:
        seen, name = self.seen, call.result or "result"
        with_values = blamed and bool(expectation.values) and not (seen and seen.dry and seen.check != "values")
        watched = call.names if with_values else []
        lines = [f"torch_{tensor} = read({tensor})" for tensor in watched]
        on_device = [result for result in expectation.results if result.on_device and result.volume]
        guarded = blamed and self.check == "guard" and bool(on_device)
        if seen and seen.verdict is Verdict.WRONG and not seen.dry and on_device:
            lines += self._stale(on_device[0], guarded)
        lines += [f"{name} = ttnn.{call.op}({self._arguments(call)})", "ttnn.synchronize_device(device)"]
        if not blamed:
            return lines + [f"{name} = {name}[0]"] * (len(expectation.results) > 1 and bool(call.result))
        lines.append(
            f"results = [t for t in {name} if t is not None] if isinstance({name}, (list, tuple)) else [{name}]"
        )
        shapes = [list(result.shape) for result in expectation.results]
        lines.append(f"assert [list(t.shape) for t in results] == {shapes}, [t.shape for t in results]")
        lines += self._attributes(expectation) if not seen or self.check in ("dtype", "layout", "memory") else []
        if with_values:
            lines += self._compare(call, expectation)
        if guarded:
            lines.append(
                'assert all(read(guard).eq(7).all() for guard in guards), "a tensor beside the result was overwritten"'
            )
        return lines + [f"{name} = results[0]"] * bool(call.result)

    def _stale(self, result: Tensor, guarded: bool) -> list[str]:
        buffer = result.memory if isinstance(result.memory, str) else result.memory.buffer
        banks = "device.dram_grid_size().x" if buffer == "dram" else "device.core_grid.x * device.core_grid.y"
        guard = f"ttnn.from_torch(torch.full([{banks}, 16], 7, dtype=torch.int32), "
        guard += f"device=device, memory_config={_memory(buffer)})"
        first, second = (self._upload(name, poisoned(result)) for name in ("stale", "more"))
        if not guarded:
            return ["# Stale memory may hold anything.", *first, "ttnn.deallocate(stale)"]
        lines = [f"guards = [{guard}]", *first, f"guards.append({guard})", *second]
        return ["# The result will lie between two guards.", *lines, "ttnn.deallocate(stale)", "ttnn.deallocate(more)"]

    def _attributes(self, expectation: Expectation) -> list[str]:
        lines = []
        for index, (promised, result) in enumerate(zip(expectation.promised, expectation.results, strict=True)):
            got, memory = f"results[{index}]", promised.get("memory")
            pairs = (
                {f"{got}.dtype": f"{'torch' if result.memory == 'torch' else 'ttnn'}.{promised['dtype']}"}
                if promised.get("dtype")
                else {}
            )
            if promised.get("layout") and result.memory != "torch":
                pairs[f"{got}.layout"] = LAYOUT_CONSTANTS[promised["layout"]]
            if memory and result.on_device:
                pairs |= {
                    f"{got}.memory_config().{part}": f"{_memory(memory)}.{part}"
                    for part in ("buffer_type", "memory_layout")
                }
            lines += [f"assert {actual} == {wanted}, {actual}" for actual, wanted in pairs.items()]
        return lines

    def _compare(self, call: Call, expectation: Expectation) -> list[str]:
        given = self._arguments(expectation.given, prefix="torch_")
        lines = [
            f"expected = {self.quoter.expression(expectation.reference)}({given})",
            "got = [read(t) for t in results]",
        ]
        lines.insert(1, "expected = list(expected) if isinstance(expected, (list, tuple)) else [expected]")
        if expectation.judged_as:
            keys = self.quoter.expression(expectation.judged_as)
            lines.append(f"got, expected = {keys}(got, {given}), {keys}(expected, {given})")
        for index, (expected, bound) in enumerate(expectation.values):
            cut = ".double().trunc()" * bool(
                FORMATS[expectation.results[index].dtype].range and not expectation.judged_as
            )
            allowed = self._allowed(expected, bound, f"expected[{index}]")
            lines.append(f'check("result {index}", got[{index}], expected[{index}]{cut}, {allowed})')
        written = [call.kwargs[key][1:] for key in OUTPUT_KEYS if is_reference(call.kwargs.get(key))] + call.names[
            : expectation.in_place
        ]
        if self.check in ("", "output tensor"):
            lines += [f'check("{name}", read({name}), read(results[0]))' for name in written]
        if self.check in ("", "damage"):
            lines += [f'check("{name}", read({name}), torch_{name})' for name in call.names if name not in written]
        return lines

    def _allowed(self, expected: torch.Tensor, bound: torch.Tensor, name: str) -> str:
        """The bounds themselves if they are few, else a rule that is nowhere tighter."""
        if not bound.numel():
            return "0.0"
        bound = bound.where(~(expected.isfinite() & (expected.abs() + bound > 2.0**127)), math.inf).where(
            ~expected.isinf() | bound.isinf(), 0
        )
        if bound.numel() <= LISTED or bound.isinf().any():
            listed = [float(f"{value * 1.005:.3g}") for value in bound.flatten().tolist()]
            if len(set(listed)) == 1:
                return self.quoter.expression(listed[0])
            return f"torch.tensor({self.quoter.expression(listed)}, dtype=torch.float64).reshape({list(bound.shape)})"
        shares = (bound / expected.abs()).nan_to_num(0.0, math.inf)
        relative = float(shares.where(shares <= 2 * shares.median(), 0).nan_to_num(0.0, 0.0).max()) * 1.005
        absolute = float((bound - relative * expected.abs()).nan_to_num(0.0).clamp(min=0).max()) * 1.005
        return f"{relative:.3g} * {name}.abs().nan_to_num(0, 0) + {absolute:.3g}"


def _memory(memory: Memory) -> str:
    if isinstance(memory, str):
        return f"ttnn.{memory.upper()}_MEMORY_CONFIG"
    corner = f"ttnn.CoreCoord({memory.grid[0] - 1}, {memory.grid[1] - 1})"
    cores = f"ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), {corner})])"
    spec = f"ttnn.ShardSpec({cores}, {list(memory.shard)}, ttnn.ShardOrientation.{memory.orientation.upper()})"
    layout = f"ttnn.TensorMemoryLayout.{memory.sharded.upper()}_SHARDED"
    return f"ttnn.MemoryConfig({layout}, ttnn.BufferType.{memory.buffer.upper()}, {spec})"
