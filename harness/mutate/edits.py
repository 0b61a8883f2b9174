"""The changes that other cases are made with. Their results need not be valid."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from ttconform.cases import BLOCK_FLOATS, FORMATS, BoundCall, Case, Grid, Memory, Sharded, Tensor, Values
from ttconform.cases.arguments import MemoryConfig, Reference
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.cases.sharding import capacity, in_shards, misfit
from ttconform.ops.plan import is_valid, plan
from ttconform.ops.registry import declared

Site = tuple[str, int] | tuple[int, int]  # a tensor's name and an axis, or a call's index and which of its integers


def integers(case: Case, *, outputs: bool = False) -> dict[Site, int]:
    """Every integer argument and every size of an input; if asked, those of preallocated outputs too."""
    found: dict[Site, int] = {}
    for name in case.tensors if outputs else inputs(case):
        found |= {(name, axis): size for axis, size in enumerate(case.tensors[name].shape)}
    for index, call in enumerate(case.calls):
        numbers = (leaf for leaf in call.leaves if type(leaf) is int)
        found |= {(index, place): number for place, number in enumerate(numbers)}
    return found


def with_integers(case: Case, changes: dict[Site, int]) -> Case:
    tensors = {
        name: tensor.but(shape=tuple(changes.get((name, axis), size) for axis, size in enumerate(tensor.shape)))
        for name, tensor in case.tensors.items()
    }

    def changed(index: int) -> Callable[[Any], Any]:
        places = itertools.count()
        return lambda leaf: changes.get((index, next(places)), leaf) if type(leaf) is int else leaf

    return Case(tensors, tuple(call.mapped(changed(index)) for index, call in enumerate(case.calls)))


def outputs(case: Case) -> list[str]:
    return [name for call in case.calls for name in call.preallocated if name in case.tensors]


def inputs(case: Case) -> list[str]:
    written = outputs(case)
    return [name for name in case.tensors if name not in written]


def refitted(case: Case, grid: Grid, *, same_cores: bool = False) -> Case:
    """The case with its shard specs, its arguments and its preallocated outputs made to fit its inputs again.

    Shards keep their shape, or with `same_cores` their number.
    """
    fit = functools.partial(_spread if same_cores else _fit, grid=grid)
    case = case.with_tensors({name: fit(tensor) for name, tensor in case.tensors.items()})
    case = functools.reduce(_repaired, range(len(case.calls)), case)
    for index, call in enumerate(case.calls):
        given = (call.kwargs.get("memory_config"), *call.args)
        config = next((value for value in given if isinstance(value, MemoryConfig)), None)
        written = [name for name in call.preallocated if name in case.tensors]
        if not written and not (config and isinstance(config.memory, Sharded)):
            continue
        kwargs = {key: value for key, value in call.kwargs.items() if key not in OUTPUT_KEYS}
        bare = Case(case.tensors, case.with_call(index, kwargs=kwargs).calls[: index + 1])
        if not is_valid(bare):
            break
        result = plan(bare)[index].results[0]
        for name in written:
            case = case.with_tensors({name: fit(case.tensors[name].but(shape=result.shape, layout=result.layout))})
        if config:
            fitted = MemoryConfig(fit(result.but(memory=config.memory)).memory)
            call = call.mapped(lambda leaf: fitted if leaf == config else leaf)  # noqa: B023
            case = case.with_call(index, args=call.args, kwargs=call.kwargs)
    return case


def _repaired(case: Case, index: int) -> Case:
    """By the op's own hook. An earlier call's result cannot be changed, so a call on one is left as it is."""
    call, op = case.calls[index], declared()[case.calls[index].op]
    if not op.search.repair or not case.tensors.keys() >= set(call.names):
        return case
    fixed = op.case(op.search.repair(BoundCall.of(call, case.tensors)))
    given = [leaf for leaf in call.leaves if isinstance(leaf, Reference)]
    own = dict(zip(fixed.tensors, given, strict=True))
    made = fixed.calls[0].mapped(lambda leaf: own[leaf.name] if isinstance(leaf, Reference) else leaf)
    tensors = {own[name].name: tensor for name, tensor in fixed.tensors.items()}
    return case.with_tensors(tensors).with_call(index, args=made.args, kwargs=made.kwargs)


def _fit(tensor: Tensor, grid: Grid) -> Tensor:
    """A shard of rows may be wider than the tensor for the sake of alignment, so one that fits is left alone."""
    spec = tensor.memory
    if isinstance(spec, Sharded) and (tensor.layout == "tile" or misfit(spec, tensor)):
        return in_shards(tensor, spec, grid)
    return tensor


def _spread(tensor: Tensor, grid: Grid) -> Tensor:
    spec = tensor.memory
    return tensor if isinstance(spec, str) else in_shards(tensor, spec, grid, capacity(spec, spec.grid))


def retyped(tensor: Tensor, dtype: str) -> Tensor:
    """The tensor in another dtype, less the values and padding that this cannot hold."""
    span = FORMATS[dtype].range

    def fits(number: float) -> bool:
        if span:
            return span[0] <= number <= span[1] and number == int(number)
        return dtype not in BLOCK_FLOATS or abs(number) < 2**15

    values = tensor.values
    if isinstance(values, Values):
        if dtype in BLOCK_FLOATS and values.pattern in ("infinite", "special"):
            values = Values("noise", values.seed, values.low, values.high, values.whole)
        elif span and values.is_vast:
            values = Values(values.pattern, values.seed)
    elif not all(map(fits, values)):
        values = Values()
    return tensor.but(dtype=dtype, values=values, padding=tensor.padding if fits(tensor.padding) else 1)


def with_dtype(case: Case, dtype: str) -> Case:
    """Every tensor of the first one's dtype in another."""
    old = next((tensor.dtype for tensor in case.tensors.values()), None)
    return case.with_tensors({name: retyped(t, dtype) for name, t in case.tensors.items() if t.dtype == old})


def with_layout(case: Case, layout: str) -> Case:
    return case.with_tensors({name: tensor.but(layout=layout) for name, tensor in case.tensors.items()})


def with_memory(case: Case, memory: Memory) -> Case:
    moved = case.with_tensors({name: t.but(memory=memory) for name, t in case.tensors.items() if t.on_device})
    calls = (
        call.mapped(lambda leaf: MemoryConfig(memory) if isinstance(leaf, MemoryConfig) else leaf)
        for call in case.calls
    )
    return Case(moved.tensors, tuple(calls))
