"""Cases that differ from a given one in a single property. They need not be valid."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from ttconform.cases import BLOCK_FLOATS, FLOATS, FORMATS, Case, Grid, Memory, Placed, Sharded, Tensor, Values
from ttconform.cases.model import OUTPUT_KEYS, leaves
from ttconform.cases.sharding import capacity, fitted, misfit
from ttconform.ops.plan import is_valid, plan

Site = tuple[str, int] | tuple[int, int]  # a tensor's name and an axis, or a call's index and which of its integers


def integers(case: Case, *, outputs: bool = False) -> dict[Site, int]:
    """Every integer argument and every size of an input; if asked, those of preallocated outputs too."""
    found: dict[Site, int] = {}
    for name in case.tensors if outputs else inputs(case):
        found |= {(name, axis): size for axis, size in enumerate(case.tensors[name].shape)}
    for index, call in enumerate(case.calls):
        numbers = (leaf for leaf in leaves((call.args, call.kwargs)) if type(leaf) is int)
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
    """The case with its shard specs and preallocated outputs made to fit its inputs again.

    Shards keep their shape, or with `same_cores` their number.
    """
    fit = functools.partial(_spread if same_cores else _fit, grid=grid)
    case = case.with_tensors({name: fit(tensor) for name, tensor in case.tensors.items()})
    for index, call in enumerate(case.calls):
        config = call.kwargs.get("memory_config")
        written = [name for name in call.preallocated if name in case.tensors]
        if not written and not (isinstance(config, Placed) and isinstance(config.memory, Sharded)):
            continue
        kwargs = {key: value for key, value in call.kwargs.items() if key not in OUTPUT_KEYS}
        bare = Case(case.tensors, case.with_call(index, kwargs=kwargs).calls[: index + 1])
        if not is_valid(bare):
            break
        result = plan(bare)[index].results[0]
        for name in written:
            case = case.with_tensors({name: fit(case.tensors[name].but(shape=result.shape, layout=result.layout))})
        if isinstance(config, Placed):
            memory = fit(result.but(memory=config.memory)).memory
            case = case.with_call(index, kwargs=call.kwargs | {"memory_config": Placed(memory)})
    return case


def _fit(tensor: Tensor, grid: Grid) -> Tensor:
    """A shard of rows may be wider than the tensor for the sake of alignment, so one that fits is left alone."""
    spec = tensor.memory
    if isinstance(spec, Sharded) and (tensor.layout == "tile" or misfit(spec, tensor)):
        return _in_shards(tensor, fitted(spec, tensor, grid))
    return tensor


def _spread(tensor: Tensor, grid: Grid) -> Tensor:
    spec = tensor.memory
    return (
        tensor if isinstance(spec, str) else _in_shards(tensor, fitted(spec, tensor, grid, capacity(spec, spec.grid)))
    )


def _in_shards(tensor: Tensor, spec: Sharded) -> Tensor:
    """A tensor with no columns has no height shards, and one with no rows no width shards: it is interleaved."""
    return tensor.but(memory=spec.buffer if misfit(spec, tensor) else spec)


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
    calls = (call.mapped(lambda leaf: Placed(memory) if isinstance(leaf, Placed) else leaf) for call in case.calls)
    return Case(moved.tensors, tuple(calls))


def equal_volumes(case: Case, *, kept: int = 0) -> Iterator[Case]:
    """Two sizes swapped, in one tensor or in all. The last `kept` dimensions stay."""
    names = inputs(case)
    for group in [[name] for name in names] + [names] * (len(names) > 1):
        rank = min(case.tensors[name].rank for name in group)
        for a, b in itertools.combinations(range(-rank, -kept), 2):
            changes: dict[Site, int] = {}
            for name in group:
                shape = case.tensors[name].shape
                changes |= {(name, len(shape) + a): shape[b], (name, len(shape) + b): shape[a]}
            if (other := with_integers(case, changes)) != case:
                yield other


def other_scalars(case: Case) -> Iterator[Case]:
    call = case.calls[-1]
    if any(type(leaf) is float for leaf in leaves((call.args, call.kwargs))):
        doubled = call.mapped(lambda leaf: (leaf * 2 or 1.0) if type(leaf) is float else leaf)
        yield Case(case.tensors, (*case.calls[:-1], doubled))
    for site, number in integers(case).items():
        if isinstance(site[0], int):
            yield with_integers(case, {site: number + 1})


def other_dtypes(case: Case) -> Iterator[Case]:
    for tensor in list(case.tensors.values())[:1]:
        family = FLOATS[:3] if tensor.dtype in FLOATS else ("int32", "uint32", "uint16")
        yield from (with_dtype(case, dtype) for dtype in family if dtype != tensor.dtype)


def other_memories(case: Case) -> Iterator[Case]:
    for name, tensor in case.tensors.items():
        if tensor.on_device:
            yield case.with_tensors({name: tensor.but(memory="l1" if tensor.memory == "dram" else "dram")})


def other_addresses(case: Case) -> Iterator[Case]:
    yield case  # a second set of the same tensors lies elsewhere


REPEATS = (other_addresses, equal_volumes, equal_volumes, equal_volumes, other_scalars, other_dtypes, other_memories)


def mistakes(case: Case) -> Iterator[tuple[Site, int]]:
    """Changes of one integer that may make a call invalid: a size off by some, a dimension repeated or out of range."""
    found, rank = integers(case), max((tensor.rank for tensor in case.tensors.values()), default=0)
    for site, number in found.items():
        if isinstance(site[0], str):
            yield from ((site, size) for size in (number + 1, number * 2))
        else:
            before = found.get((site[0], site[1] - 1), -rank - 1)
            yield from ((site, value) for value in (number + 1, rank, -rank - 1, before))
    for name in outputs(case):
        for axis, size in enumerate(case.tensors[name].shape):
            yield from (((name, axis), other) for other in (size + 32, size // 2, size // 2))
