"""What each call of a case should give, worked out without a device."""

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, BoundCall, Call, Case, MemoryConfig, Tensor, Traits, sharding
from ttconform.cases.arguments import Reference, dtype_of, for_torch, leaves
from ttconform.cases.files.tensors import MOST_ELEMENTS
from ttconform.cases.values import materialise, widened
from ttconform.ops.declaration import INPUT, PLACEMENT, Op, Rule
from ttconform.ops.registry import declared
from ttconform.ops.spelling import is_idle, spelled


class Miscalled(Exception):
    """The op's reference does not take these arguments at all."""


class TooLarge(Miscalled):
    def __init__(self, op: str) -> None:
        super().__init__(f"the result of {op} is past the limit of {MOST_ELEMENTS} stored elements")


@dataclass(frozen=True)
class Planned:
    op: Op
    spelled: Call  # as the declaration takes it
    call: BoundCall
    results: tuple[Tensor, ...] = ()
    invalid: str = ""  # the kind of mistake, in words that no torch release changes
    why: str = ""  # the reference's own words for it
    undefined: bool = False  # its indices are out of range, which no device checks, so it is never run

    @property
    def has_elements(self) -> bool:
        """It is valid, and neither its first tensor nor all of its results are empty."""
        sizes = [result.volume for result in self.results]
        return not self.invalid and (any(sizes) or not sizes) and all(x.volume for x in self.call.inputs[:1])


@functools.lru_cache(maxsize=256)
def plan(case: Case) -> tuple[Planned, ...]:
    """One entry for each call, up to the first invalid one."""
    try:
        return _plan(case, _blank)
    except Miscalled:
        raise
    except Exception as error:
        told = f"{type(error).__name__}: {_first_line(error)}"
        raise Miscalled(f"the declaration of {case.calls[-1].op} fails on these arguments: {told}") from error


def check_size(case: Case) -> None:
    """Raises TooLarge before a reference has filled the memory, by running it on shapes alone."""
    given = leaves([(call.args, call.kwargs) for call in case.calls])
    factors = [max(abs(n), 1 / abs(n)) * 2 for n in given if isinstance(n, int | float) and n]
    sizes = sorted(max(tensor.volume, 1) for tensor in case.tensors.values())[-2:]  # as in a product
    if sum(map(math.log2, factors + sizes)) + len(case.calls) < math.log2(MOST_ELEMENTS):
        return
    try:
        with torch.device("meta"):
            _plan(case, lambda tensor: widened(torch.empty(tensor.shape), tensor.dtype))
    except TooLarge:
        raise
    except Exception:  # it needs values, so only running it can tell
        return


def _plan(case: Case, blank: Callable[[Tensor], torch.Tensor]) -> tuple[Planned, ...]:
    specs, values = dict(case.tensors), {name: blank(tensor) for name, tensor in case.tensors.items()}
    planned: list[Planned] = []
    kept = 0  # elements of the results that later calls may use
    for written in case.calls:
        op = declared()[written.op]
        try:
            call = spelled(op, written)
        except TypeError as error:
            raise Miscalled(f"{op.name} does not take these arguments: {error}") from error
        bound = BoundCall.of(call, specs)
        try:
            answers = reference_of(op, *arguments(as_given(op, call, bound), values))
            if op.promise.requires and not op.promise.requires(bound):
                raise NotImplementedError(op.promise.requires.__doc__ or "they do not fit together")
            if bound.output and bound.output.shape != answers[0].shape:
                same_size = bound.output.volume == answers[0].numel()
                raise ValueError("an output tensor of the result's " + ("dimensions" if same_size else "shape"))
            if bound.output and bound.dtypes - {bound.output.dtype}:
                raise ValueError("an output tensor of the dtype asked for")
            if any(specs[name].shape != answers[index].shape for name, index in op.writes.of(call).items()):
                raise ValueError("a tensor of the result's shape to write into")
        except (TypeError, AttributeError, NotImplementedError, OverflowError) as error:
            raise Miscalled(f"{call.op} does not take these arguments: {_first_line(error)}") from error
        except (RuntimeError, IndexError, ValueError, MemoryError) as error:
            if _is_unallocated(error, call):
                raise TooLarge(call.op) from None
            kind = "a dimension in range" if isinstance(error, IndexError) else "arguments that torch takes"
            if undefined := bool(re.search("index (.* )?out of (bounds|range)", str(error))):
                kind = "index values in range"
            words = (str(error), "") if type(error) is ValueError else (kind, _first_line(error))
            return (*planned, Planned(op, call, bound, (), *words, undefined and type(error) is not ValueError))
        results = tuple(result_spec(op, bound, tuple(answer.shape), index) for index, answer in enumerate(answers))
        stored = sum(math.prod(result.plane) for result in results)
        if kept + stored > MOST_ELEMENTS:
            raise TooLarge(call.op)
        kept += stored * bool(call.result)
        planned.append(Planned(op, call, bound, results))
        if call.result and results:
            specs[call.result], values[call.result] = results[0], widened(answers[0], results[0].dtype)
    return tuple(planned)


def is_valid(case: Case) -> bool | None:
    """None if it is no call of these ops at all."""
    try:
        return not plan(case)[-1].invalid
    except Miscalled:
        return None


def traits(case: Case, index: int) -> Traits:
    planned = plan(case)[index]
    return Traits.of(case, index, planned.call, planned.results)


def as_given(op: Op, call: Call, bound: BoundCall) -> Call:
    """The call as its reference takes it."""
    call = spelled(op, call)
    kwargs = {key: value for key, value in call.kwargs.items() if key not in PLACEMENT and not is_idle(op, key, value)}
    return Call(call.op, *for_torch((call.args, kwargs | {"stored": bound.x.dtype} if op.results.typed else kwargs)))


def arguments(given: Call, values: Mapping[str, torch.Tensor]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    filled = given.mapped(lambda leaf: values[leaf.name] if isinstance(leaf, Reference) else leaf)
    return filled.args, filled.kwargs


def reference_of(op: Op, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[torch.Tensor]:
    return list(leaves(op.reference(*args, **kwargs)))


def result_dtype(op: Op, call: BoundCall, index: int) -> str | None:
    asked = call.output.dtype if call.output and not index else dtype_of(call.kwargs.get("dtype"))
    dtype = asked if asked in FORMATS and op.results.memory is None else _ruled(op.results.dtype, call, index, "dtype")
    if dtype == "fp8_e4m3" and result_layout(op, call, index) == "tile":
        return None  # it has no tiled form
    # A block float has no row-major form.
    return "bfloat16" if dtype in BLOCK_FLOATS and result_layout(op, call, index) == "row_major" else dtype


def result_layout(op: Op, call: BoundCall, index: int) -> str | None:
    return call.output.layout if call.output and not index else _ruled(op.results.layout, call, index, "layout")


def asked_memory(op: Op, call: BoundCall) -> Any:
    """Where the result has to lie, or None if that is ttnn's choice."""
    config = call.kwargs.get("memory_config")
    if call.output:
        return call.output.memory
    return config.memory if isinstance(config, MemoryConfig) else op.results.memory(call) if op.results.memory else None


def result_spec(op: Op, call: BoundCall, shape: tuple[int, ...], index: int) -> Tensor:
    """The result as far as it is promised, and like the first tensor in the rest."""
    like = call.x if call.inputs else Tensor((), "bfloat16")
    dtype = result_dtype(op, call, index)
    memory = asked_memory(op, call) or sharding.buffer(like.memory)
    layout = result_layout(op, call, index) or like.layout
    return Tensor(shape, dtype if dtype in FORMATS and dtype else like.dtype, layout, memory).but()


def _ruled(rule: Rule, call: BoundCall, index: int, attribute: str) -> str | None:
    said = rule(call) if callable(rule) else rule
    one = said if said is None or isinstance(said, str) else said[index]
    return str(getattr(call.x, attribute)) if one == INPUT else one


def _blank(tensor: Tensor) -> torch.Tensor:
    """Only integers can make a call invalid, as indices."""
    if FORMATS[tensor.dtype].range:
        return widened(materialise(tensor), tensor.dtype)
    return torch.zeros((), dtype=torch.float64).expand(tensor.shape)


def _is_unallocated(error: Exception, call: Call) -> bool:
    """A size that is negative overflows too, and that is an invalid call."""
    if re.search("size calculation overflowed|multiplication overflow", str(error)):
        return all(leaf >= 0 for leaf in call.leaves if type(leaf) is int)
    return isinstance(error, MemoryError) or bool(re.search("can't allocate memory|bad_alloc", str(error)))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
