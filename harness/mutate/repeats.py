"""Second calls that a program cache may take for the first, and calls with one mistake."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from ttconform.cases import FLOATS, Case, Values
from ttconform.mutate.edits import Site, inputs, integers, outputs, with_dtype, with_integers


def followed(case: Case, other: Case) -> Case:
    """The second has other values, so that a stale address shows."""
    reseeded = {
        name: tensor.but(values=replace(tensor.values, seed=tensor.values.seed + 101))
        for name, tensor in other.tensors.items()
        if isinstance(tensor.values, Values)
    }
    return case.then(other.with_tensors(reseeded))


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
    if any(type(leaf) is float for leaf in call.leaves):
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
