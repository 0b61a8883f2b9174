"""A script that shows a case's fault with torch and ttnn alone. It exits with 0 only if the fault is absent."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ttconform.cases import FORMATS, Call, CaseFile, Check, Complex, Tensor, Verdict
from ttconform.cases.arguments import LAYOUT_CONSTANTS
from ttconform.cases.sharding import buffer, kind
from ttconform.cases.values import poisoned
from ttconform.reports.scripts import tolerance
from ttconform.reports.scripts.literals import Literals
from ttconform.reports.scripts.quoting import Quoter
from ttconform.reports.text import wording

HANG_SECONDS = 90  # compiling included
READ = """def read(tensor):
    values = {values}
    unsigned = {{ttnn.uint8: 0xFF, ttnn.uint16: 0xFFFF, ttnn.uint32: 0xFFFFFFFF}}.get(tensor.dtype, -1)
    return values.double() if values.is_floating_point() else values.long() & unsigned"""
CHECK = """def check(what, got, expected, allowed=0):
    assert got.shape == expected.shape, f"{{what}} reads back as {{list(got.shape)}}, not {{list(expected.shape)}}"
    got, expected = got.double(), expected.double()
    wrong = ~{right}
    assert not wrong.any(), f"{{what}} is {{got[wrong][:8].tolist()}}, not {{expected[wrong][:8].tolist()}}\""""
NO_MOCK = [
    'if os.environ.get("TT_METAL_MOCK_CLUSTER_DESC_PATH"):',
    '    print("not judged: a mock device computes no values")',
    "    raise SystemExit(125)",
]


@dataclass(frozen=True)
class Comparison:
    """How the values of a call are judged."""

    reference: Callable[..., Any]
    given: Call  # the call as the reference takes it
    values: Sequence[tuple[torch.Tensor, torch.Tensor]]  # for each result, torch's values and their bounds
    listed: bool  # the reference gives a sequence
    written: dict[str, int]  # the tensors that receive a result, and which
    judged_as: Callable[..., Any] | None = None
    consumes: bool = False
    acceptable: Callable[..., Any] | None = None  # the judge's own test, where values are not all finite
    moves: bool = False
    limits: tuple[float, float] | None = None  # of the statistic that was seen to fail


@dataclass(frozen=True)
class Expectation:
    """What one call should do."""

    invalid: str = ""
    excluded: str = ""  # why ttnn may raise on it
    results: Sequence[Tensor] = ()  # where they should lie
    placed: Sequence[Tensor] = ()  # and where they will
    single: bool = False  # ttnn returns one tensor, and not in a list
    updates: bool = False  # the call's tensors count as further results
    promised: Sequence[dict[str, Any]] = ()  # for each result, those of dtype, layout and memory that are fixed
    comparison: Comparison | None = None
    l1_small: int = 0


def render(record: CaseFile, expectations: Sequence[Expectation]) -> str:
    """The case has to be under its standard names."""
    return _Script(record, expectations).text()


class _Script:
    """With a recorded fault it makes the one check that failed, and without one every check."""

    def __init__(self, record: CaseFile, expectations: Sequence[Expectation]) -> None:
        self.case, self.seen, self.expectations = record.case, record.seen, expectations
        self.tensors = [*self.case.tensors.values(), *(result for step in expectations for result in step.results)]
        self.quoter = Quoter()
        self.literals = Literals(self.quoter)

    def text(self) -> str:
        paragraphs, made = [], set[str]()
        for index, (call, expectation) in enumerate(zip(self.case.calls, self.expectations, strict=False)):
            for name in (name for name in call.names if name in self.case.tensors and name not in made):
                made.add(name)
                paragraphs.append(self._upload(name, self.case.tensors[name]))
            blamed = not self.seen or index == self.seen.call
            paragraphs += (
                self._invalid(call, expectation) if expectation.invalid else self._valid(call, expectation, blamed)
            )
        paragraphs = [self._about(), self._opening(), self.literals.configs, *paragraphs]
        paragraphs.append(["ttnn.close_device(device)", 'print("no fault")'])
        body = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
        helpers = self._helpers(body)
        standard = sorted(self.quoter.imports - {"import torch"})
        imports = "\n".join([*standard, *[""] * bool(standard), "import torch", "import ttnn"])
        # The imports come first: Python would obey an encoding that a comment in the first two lines names.
        return "\n\n\n".join([imports, *self.quoter.definitions, *helpers, body]) + "\n"

    def _checks(self, *checks: Check) -> bool:
        return not self.seen or self.seen.check in checks

    def _about(self) -> list[str]:
        if not (seen := self.seen):
            return []
        texts = f"{wording.title(seen.symptom)} ({seen.stack})", seen.message
        return [f"# {line}" for text in texts for line in textwrap.wrap(wording.plain(text), 116)]

    def _opening(self) -> list[str]:
        reserve = max(expectation.l1_small for expectation in self.expectations)
        lines = [f"device = ttnn.open_device(device_id=0{f', l1_small_size={reserve}' * bool(reserve)})"]
        if not self.seen or self.seen.verdict is Verdict.HANG:
            self.quoter.imports.add("import faulthandler")
            seconds = HANG_SECONDS * len(self.case.calls)
            lines.append(f"faulthandler.dump_traceback_later({seconds}, exit=True)  # so that a hang fails too")
        return lines

    def _helpers(self, body: str) -> list[str]:
        values, has_torch = "ttnn.to_torch(tensor)", any(tensor.memory == "torch" for tensor in self.tensors)
        open_dtype = any(not promised["dtype"] for step in self.expectations for promised in step.promised)
        if has_torch or open_dtype or any(FORMATS[tensor.dtype].range for tensor in self.tensors):
            read = READ.format(values="tensor if isinstance(tensor, torch.Tensor) else " * has_torch + values)
        else:
            read = f"def read(tensor):\n    return {values}.double()"
        right = "((got - expected).abs() <= allowed)"
        if self.seen and self.seen.check is Check.UPLOAD:
            right = "torch.isclose(got, expected, 0, 0, equal_nan=True)"
        for step in self.expectations:
            if (compared := step.comparison) and compared.acceptable:
                test = self.quoter.expression(compared.acceptable)
                right = f"{test}(got, expected, torch.as_tensor(allowed, dtype=torch.float64), moves={compared.moves})"
        return [read] * ("read(" in body) + [CHECK.format(right=right)] * ("check(" in body)

    def _upload(self, name: str, tensor: Tensor) -> list[str]:
        on_host, moved = self.literals.on_host(name, tensor), self.literals.to_device(name, tensor)
        if self.seen and self.seen.check is Check.UPLOAD and self.seen.verdict is Verdict.WRONG and moved:
            moved = [f"uploaded = read({name})", *moved, *self._no_mock(), f'check("{name}", read({name}), uploaded)']
        return on_host + moved

    def _no_mock(self) -> list[str]:
        self.quoter.imports.add("import os")
        return NO_MOCK

    def _invalid(self, call: Call, expectation: Expectation) -> list[list[str]]:
        complaint = f"ttnn.{call.op} raised nothing, though the call needs {expectation.invalid}"
        return [
            [
                "try:",
                f"    ttnn.{call.op}({self.literals.arguments(call)})",
                "except (RuntimeError, ValueError, LookupError, AssertionError, ArithmeticError):",
                "    pass  # as it should",
                "else:",
                "    ttnn.synchronize_device(device)",
                f"    raise AssertionError({complaint!r})",
            ]
        ]

    def _valid(self, call: Call, expectation: Expectation, blamed: bool) -> list[list[str]]:
        compared, results = expectation.comparison, expectation.results
        # Where the call itself fails, its result is looked at only if that takes one line.
        stops = (
            self.seen is not None and self.seen.verdict is not Verdict.WRONG and self.seen.check is not Check.READ_BACK
        )
        blamed = blamed and (expectation.single or not stops)
        outputs = call.preallocated
        before = [
            f"torch_{name} = read({name})"
            for name in call.names
            if compared and (name in compared.given.names or name not in outputs)
        ]
        placed = next((result for result in expectation.placed if result.on_device and result.volume), None)
        guarded = blamed and placed is not None and self.seen is not None and self.seen.check is Check.GUARD
        if placed and (guarded or (not outputs and any(step.comparison for step in self.expectations))):
            # An op with several results makes intermediate tensors too, which have to meet the same stale memory.
            before += self._stale(placed, guarded or len(results) > 1, len(results))
        made = self._call(call, expectation, "result = " * bool(blamed or call.result))
        names = ["result"]
        if not expectation.single and (blamed or call.result):
            made.append(
                "results = [t for t in result if t is not None] if isinstance(result, list | tuple) else [result]"
            )
            if Complex.KEY in call.op or any(isinstance(argument, Complex) for argument in call.args):
                made.append('results = [x for t in results for x in ((t.real, t.imag) if hasattr(t, "imag") else [t])]')
            if expectation.updates:
                made.append(f"results += [{', '.join(call.names)}]")
            names = [f"results[{index}]" for index in range(len(results))]
        checks = self._attributes(expectation, names) if blamed else []
        if compared:
            checks += self._values(call, expectation, compared, names)
        if guarded:
            checks += [
                *self._no_mock(),
                'assert all(read(t).eq(12345).all() for t in guards), "a guard was overwritten"',
            ]
        return [before, made + checks + [f"{call.result} = {name}" for name in names[:1] if call.result]]

    def _call(self, call: Call, expectation: Expectation, target: str) -> list[str]:
        line = f"{target}ttnn.{call.op}({self.literals.arguments(call)})"
        lines = [line]
        if expectation.excluded and not (self.seen and self.seen.check is Check.UPLOAD):
            lines = [
                "try:",
                f"    {line}",
                "except Exception as error:",
                f"    # The documentation excludes this call ({wording.plain(expectation.excluded)}).",
                '    print("no fault: ttnn may refuse this call, and does:", error)',
                "    ttnn.close_device(device)",
                "    raise SystemExit(0)",
            ]
        return [*lines, "ttnn.synchronize_device(device)"]

    def _stale(self, result: Tensor, guarded: bool, count: int) -> list[str]:
        def filled(name: str) -> list[str]:
            return self.literals.on_host(name, poisoned(result)) + self.literals.to_device(name, result)

        if not guarded:
            return [
                "# What the call leaves unwritten will hold these values.",
                *filled("stale"),
                "ttnn.deallocate(stale)",
            ]
        memory = buffer(result.memory)
        upload = f"ttnn.to_device(poison, device, memory_config={self.literals.memory(result.memory)})"
        cores = "device.compute_with_storage_grid_size()"
        return [
            "# The result will lie between two guards, which have a page in each bank.",
            "banks = device.dram_grid_size().x" if memory == "dram" else f"banks = {cores}.x * {cores}.y",
            "guard = ttnn.from_torch(torch.full([banks, 16], 12345, dtype=torch.int32))",
            f"guards = [ttnn.to_device(guard, device, memory_config={self.literals.memory(memory)})]",
            *self.literals.on_host("poison", poisoned(result)),
            f"stale = [{upload} for _ in range({count})]",
            f"guards.append(ttnn.to_device(guard, device, memory_config={self.literals.memory(memory)}))",
            f"stale += [{upload} for _ in range({count})]",
            "for tensor in stale:",
            "    ttnn.deallocate(tensor)",
        ]

    def _attributes(self, expectation: Expectation, names: list[str]) -> list[str]:
        pairs = {} if expectation.single else {"len(results)": str(len(names))}
        for name, promised, result in zip(names, expectation.promised, expectation.results, strict=True):
            is_torch, memory = result.memory == "torch", promised["memory"]
            pairs[f"list({name}.shape)"] = str(list(result.shape))
            if self._checks(Check.READ_BACK, Check.SHAPE):
                pairs[f"list(read({name}).shape)"] = str(list(result.shape))
            if promised["dtype"] and self._checks(Check.DTYPE):
                pairs[f"{name}.dtype"] = f"{'torch' if is_torch else 'ttnn'}.{promised['dtype']}"
            if promised["layout"] and not is_torch and self._checks(Check.LAYOUT):
                pairs[f"{name}.layout"] = LAYOUT_CONSTANTS[promised["layout"]]
            if memory and not is_torch and self._checks(Check.MEMORY):
                pairs[f"{name}.storage_type()"] = f"ttnn.StorageType.{'DEVICE' if result.on_device else 'HOST'}"
            if memory and result.on_device and self._checks(Check.MEMORY):
                pairs[f"{name}.memory_config().buffer_type"] = f"ttnn.BufferType.{buffer(memory).upper()}"
                pairs[f"{name}.is_sharded()"] = str(not isinstance(memory, str))
                # ttnn may name a sharding by another kind that cuts the same way, but not rows by columns.
                if crossed := {"height": "WIDTH", "width": "HEIGHT"}.get(kind(memory)):
                    config = f"{name}.memory_config()"
                    layout = f"{config}.memory_layout == ttnn.TensorMemoryLayout.{crossed}_SHARDED"
                    pairs[f"({layout} and {config}.shard_spec.num_cores() > 1)"] = "False"
        return [f"assert {got} == {wanted}, {got}" for got, wanted in pairs.items()]

    def _values(self, call: Call, expectation: Expectation, compared: Comparison, names: list[str]) -> list[str]:
        lines = ["", *self._no_mock()] if any(tensor.on_device for tensor in self.tensors) else [""]
        if self._checks(Check.VALUES):
            lines += self._against_torch(expectation, compared, names)
        written = compared.written
        if self._checks(Check.OUTPUT):
            lines += [f'check("{name}", read({name}), read({names[index]}))' for name, index in written.items()]
        if self._checks(Check.DAMAGE):
            kept = [name for name in call.names[compared.consumes :] if name not in written]
            lines += [f'check("{name}", read({name}), torch_{name})' for name in kept]
        return lines

    def _against_torch(self, expectation: Expectation, compared: Comparison, names: list[str]) -> list[str]:
        given = self.literals.arguments(compared.given, for_torch=True)
        lines = [f"expected = {self.quoter.expression(compared.reference)}({given})"]
        got = [f"read({name})" for name in names]
        wanted = [f"expected[{index}]" if compared.listed else "expected" for index in range(len(compared.values))]
        if compared.judged_as:
            keys = self.quoter.expression(compared.judged_as)
            lines.append("# Several answers may be right, so each is turned into what they all share.")
            lines.append(f"got = {keys}([{', '.join(got)}], {given})")
            lines.append(f"expected = {keys}({'list(expected)' if compared.listed else '[expected]'}, {given})")
            got, wanted = ([f"{name}[{index}]" for index in range(len(wanted))] for name in ("got", "expected"))
        for index, (expected, bound) in enumerate(compared.values):
            dtype = "" if compared.judged_as else expectation.results[index].dtype
            name = wanted[index] + ".double().trunc()" * bool(dtype and FORMATS[dtype].range)
            element = self.seen.element if self.seen else None
            pinned = element.index if element and element.result == index else None
            lines += tolerance.allowed(self.literals, name, expected, bound, dtype, pinned)
            what = "the result" if len(got) == 1 else f"result {index}"
            lines.append(f'check("{what}", {got[index]}, {name}, allowed)')
            if compared.limits and self.seen and (statistic := self.seen.statistic) and statistic.result == index:
                lines += tolerance.within_limits(statistic, compared.limits, got[index], name)
        return lines
