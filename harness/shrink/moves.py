"""The reducer: smaller and plainer forms of a Case, boldest first, with no knowledge of its ops."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from ttconform.cases import DTYPES, FORMATS, Call, Case, Grid, MemoryConfig, Sharded, Tensor, Values
from ttconform.cases.arguments import Argument, Constant, Reference, dtype_of, leaves, map_leaves
from ttconform.cases.sharding import fitted
from ttconform.cases.values import materialise
from ttconform.mutate import edits
from ttconform.mutate.edits import Site, integers, with_integers
from ttconform.ops.plan import is_valid, plan

Move = Callable[[Case], Iterator[Case]]
LISTED = 8  # elements up to which a pattern is written out as a list
INVERSES = 4  # smaller forms of an inverse call that are tried
PAIRED = 24  # integers up to which every pair is tried


def elements(case: Case) -> int:
    return sum(tensor.volume for tensor in case.tensors.values())


def size(case: Case) -> tuple[float, ...]:
    """The order that the reducer descends."""
    tensors, given = case.tensors.values(), list(leaves([(call.args, call.kwargs) for call in case.calls]))
    memories = [item.memory for item in (*tensors, *given) if isinstance(item, Tensor | MemoryConfig)]
    return (
        len(case.calls),
        sum(math.prod(max(side, 1) for side in tensor.shape) for tensor in tensors),
        len(tensors) + sum(len(call.kwargs) for call in case.calls),
        sum(tensor.rank for tensor in tensors),
        sum(DTYPES.index(tensor.dtype) + (tensor.layout != "tile") for tensor in tensors) + sum(map(_oddness, given)),
        sum(map(_memory_size, memories)),
        sum(sum(tensor.shape) for tensor in tensors)
        + sum(abs(leaf) + (leaf < 0) for leaf in given if type(leaf) is int),
        sum(_values_size(tensor) + (tensor.padding != 0) + (tensor.padding not in (0, 1)) for tensor in tensors),
    )


def _oddness(leaf: Any) -> int:
    if dtype := dtype_of(leaf):
        return DTYPES.index(dtype)
    return (type(leaf) is float and leaf != 1) or (isinstance(leaf, Argument) and leaf != leaf.plainest())


def _memory_size(memory: str | Sharded) -> int:
    if isinstance(memory, str):
        return memory != "dram"
    return (
        2 + math.prod(memory.grid) + (memory.orientation != "row_major") + (memory.buffer != "l1") + sum(memory.shard)
    )


def _values_size(tensor: Tensor) -> int:
    values = tensor.values
    if isinstance(values, Values):
        unusual = (values.pattern != "ramp") + (values.low is not None) + ((values.period, values.scale) != (1, 1))
        return unusual * (LISTED + 2) + (values.seed != 0)
    return len(values) + (values != (1,))


def descend(case: Case, moves: tuple[Move, ...], holds: Callable[[Case], bool], grid: Grid) -> Iterator[Case]:
    """Ever smaller cases for which `holds`, until no move gives another. Each is as valid as the first."""
    valid, seen, progress = is_valid(case), {case}, True
    while progress:
        progress = False
        for move in moves:
            while smaller := next(filter(holds, _fit(move, case, valid, seen, grid)), None):
                case, progress = smaller, True
                yield case


def _fit(move: Move, case: Case, valid: bool | None, seen: set[Case], grid: Grid) -> Iterator[Case]:
    limit = size(case)
    for raw in move(case):
        if raw in seen:
            continue
        # Refitting may mend what is wrong with an invalid call, so it is tried as it stands first.
        forms = [edits.refitted(raw, grid)]
        if move is smaller_sizes and plan(case)[-1].call.is_sharded:  # most faults of shards need several
            forms.insert(0, edits.refitted(raw, grid, same_cores=True))
        if not valid:
            forms.insert(0, Case(edits.refitted(Case(raw.tensors, ()), grid).tensors, raw.calls))
        for form in map(Case.tidied, forms):
            if form not in seen and size(form) < limit and is_valid(form) is valid:
                seen.add(form)
                yield form
        seen.add(raw)


def fewer_calls(case: Case) -> Iterator[Case]:
    """A call that is dropped leaves a plain tensor in place of its result."""
    planned, count = plan(case), len(case.calls)
    spans = sorted(
        {(start, min(start + 2**k, count)) for k in range(count.bit_length()) for start in range(0, count, 2**k)}
    )
    for start, stop in sorted(spans, key=lambda span: (span[0] - span[1], -span[0])):
        dropped = [(call, step) for call, step in zip(case.calls[start:stop], planned[start:stop], strict=False)]
        made = {call.result: step.results[0] for call, step in dropped if call.result and step.results}
        rest = case.calls[:start] + case.calls[stop:]
        named = case.tensors.keys() | made.keys() | {call.result for call in rest}
        if rest and all(named.issuperset(call.names) for call in rest):
            yield Case(case.tensors | made, rest)
            for call, _ in dropped[: stop - start == 1]:
                if call.result in made and call.names and call.names[0] in case.tensors:
                    source = case.tensors[call.names[0]]
                    like = edits.retyped(made[call.result].but(values=source.values), made[call.result].dtype)
                    yield Case(case.tensors | {call.result: like}, rest)


def fewer_arguments(case: Case) -> Iterator[Case]:
    for index, call in enumerate(case.calls):
        for dropped in [set(call.kwargs)] * (len(call.kwargs) > 1) + [{key} for key in call.kwargs]:
            yield case.with_call(index, kwargs={key: value for key, value in call.kwargs.items() if key not in dropped})
        for place, value in enumerate(call.args):
            if isinstance(value, tuple) and len(value) > 1 and all(isinstance(item, Reference) for item in value):
                for skip in reversed(range(len(value))):
                    args = (*call.args[:place], value[:skip] + value[skip + 1 :], *call.args[place + 1 :])
                    yield case.with_call(index, args=args)


def plainer_values(case: Case) -> Iterator[Case]:
    """These need no new kernel."""
    names = edits.inputs(case)
    for group in _groups(names):
        yield case.with_tensors({name: case.tensors[name].but(padding=0) for name in group})
        yield case.with_tensors({name: case.tensors[name].but(values=_ramp(case.tensors[name])) for name in group})
    for name in names:
        tensor = case.tensors[name]
        yield case.with_tensors({name: tensor.but(padding=1)})
        if isinstance(tensor.values, Values):
            yield case.with_tensors({name: tensor.but(values=replace(tensor.values, seed=0))})
            yield case.with_tensors({name: tensor.but(values=replace(tensor.values, period=1, scale=1))})
        if 0 < tensor.volume <= LISTED:
            listed = tuple(materialise(tensor).flatten().tolist())
            for values in [(1,), *((value,) for value in listed), listed]:
                yield case.with_tensors({name: tensor.but(values=values)})


def _ramp(tensor: Tensor) -> Values:
    return replace(tensor.values, pattern="ramp", seed=0) if isinstance(tensor.values, Values) else Values()


def plainer_formats(case: Case) -> Iterator[Case]:
    """Each of these needs all its kernels anew."""
    yield edits.with_dtype(case, "bfloat16")
    if any(FORMATS[tensor.dtype].range for tensor in list(case.tensors.values())[:1]):
        yield edits.with_dtype(case, "int32")
    yield edits.with_layout(case, "tile")
    # Tensors of one dtype change together: an op may not take them mixed.
    for dtype in list(dict.fromkeys(tensor.dtype for tensor in case.tensors.values()))[1:]:
        alike = {name: tensor for name, tensor in case.tensors.items() if tensor.dtype == dtype}
        plainest = "int32" if FORMATS[dtype].range else "bfloat16"
        yield case.with_tensors({name: edits.retyped(tensor, plainest) for name, tensor in alike.items()})


def plainer_attributes(case: Case) -> Iterator[Case]:
    yield edits.with_memory(case, "dram")
    for name, tensor in case.tensors.items():
        for memory in _plainer_memories(tensor.memory, tensor) if tensor.on_device else ():
            yield case.with_tensors({name: tensor.but(memory=memory)})
    for index, (call, planned) in enumerate(zip(case.calls, plan(case), strict=False)):
        for leaf in call.leaves:
            plain: list[Any] = [leaf.plainest()] if isinstance(leaf, Argument) else [1.0] if type(leaf) is float else []
            if isinstance(leaf, MemoryConfig) and planned.results:
                plain = [MemoryConfig(memory) for memory in _plainer_memories(leaf.memory, planned.results[0])]
            elif dtype_of(leaf):
                plain = [Constant.of("bfloat16"), Constant.of("float32")]
            for new in plain:
                changed = call.mapped(lambda item: new if item is leaf else item)  # noqa: B023
                yield case.with_call(index, args=changed.args, kwargs=changed.kwargs)


def _plainer_memories(memory: str | Sharded, tensor: Tensor) -> Iterator[str | Sharded]:
    yield "dram"
    if isinstance(memory, Sharded):
        yield "l1"
        for spec in (replace(memory, orientation="row_major", buffer="l1"), memory):
            yield from (fitted(spec, tensor, Grid(), counts) for counts in ((1, 1), (2, 2), None))


def fewer_axes(case: Case) -> Iterator[Case]:
    """An axis goes from the tensors, and from the arguments in each way that they might name it."""
    for group in _groups(edits.inputs(case) if is_valid(case) else list(case.tensors)):
        rank = max(case.tensors[name].rank for name in group)
        for axis in range(-rank, 0):
            cut = {
                name: t.but(shape=_without(t.shape, axis)) for name in group if (t := case.tensors[name]).rank >= -axis
            }
            for lists, dims in itertools.product((True, False), repeat=2):
                calls = tuple(_less_an_axis(call, rank + axis, rank, lists, dims) for call in case.calls)
                yield Case(case.tensors | cut, calls)
    for index, call in enumerate(case.calls):
        for place, value in enumerate(call.args):
            for skip in range(len(value) if isinstance(value, tuple) and not _has_tensors(value) else 0):
                yield case.with_call(index, args=(*call.args[:place], _without(value, skip), *call.args[place + 1 :]))


def _has_tensors(items: tuple[Any, ...]) -> bool:
    return any(isinstance(item, Reference) for item in items)


def _without(items: tuple[Any, ...], index: int) -> tuple[Any, ...]:
    index %= len(items)
    return items[:index] + items[index + 1 :]


def _less_an_axis(call: Call, axis: int, rank: int, lists: bool, dims: bool) -> Call:
    def dim(leaf: Any) -> Any:
        if not dims or type(leaf) is not int or not -rank <= leaf < rank:
            return leaf
        return leaf - (leaf > axis) if leaf >= 0 else leaf + (leaf + rank < axis)

    def argument(value: Any) -> Any:
        if not isinstance(value, tuple) or _has_tensors(value):
            return dim(value)
        if lists and len(value) == rank and not (dims and all(type(item) is int for item in value)):
            return _without(value, axis)
        return map_leaves(dim, [item for item in value if not (lists and item in (axis, axis - rank))])

    return replace(call, args=tuple(map(argument, call.args)), kwargs={k: argument(v) for k, v in call.kwargs.items()})


def _lower(number: int) -> list[int]:
    """Smaller sizes worth a try: the least of each class that a tile's edge makes, and half."""
    ladder = {1, 2, 3, 4, 16, 17, 32, 33, 64, number // 2, number // 64 * 32, number - 1 if number <= 8 else 1}
    return sorted(size for size in ladder if 0 < size < number)


def smaller_sizes(case: Case) -> Iterator[Case]:
    found = integers(case, outputs=not is_valid(case))
    sizes = {site: number for site, number in found.items() if isinstance(site[0], str)}
    for cap in (1, 2, 32):
        yield with_integers(case, {site: min(number, cap) for site, number in sizes.items()})
    for number in sorted({number for number in found.values() if number > 1}, reverse=True):
        equal = [site for site, value in found.items() if value == number]
        in_shapes: list[Site] = [site for site in equal if site in sizes]
        by_axis = itertools.groupby(sorted(in_shapes, key=_from_end(case)), _from_end(case))
        groups: list[list[Site]] = [
            equal,
            in_shapes,
            *(list(sites) for _, sites in by_axis),
            *([site] for site in equal),
        ]
        for group, lower in itertools.product(dict.fromkeys(tuple(g) for g in groups if g), _lower(number)):
            changes: dict[Site, int] = dict.fromkeys(group, lower)
            smaller = with_integers(case, changes)
            yield smaller
            if is_valid(smaller) is False and is_valid(case):
                yield from _repaired(case, found, changes, number, lower)


def _from_end(case: Case) -> Callable[[Any], int]:
    return lambda site: site[1] - case.tensors[site[0]].rank


def _repaired(case: Case, found: dict[Site, int], changes: dict[Site, int], old: int, new: int) -> Iterator[Case]:
    """Lower another integer to match: by the same factor, as in a reshape, or the same amount, as in a split."""
    others = {site: number for site, number in found.items() if site not in changes and number > 1}
    given = {site: number for site, number in others.items() if isinstance(site[0], int)}
    yield with_integers(case, changes | {site: min(number, new) for site, number in given.items() if number <= old})
    yield with_integers(case, changes | {site: min(number, new - 1) for site, number in given.items() if number <= old})
    for site, number in others.items() if len(others) <= PAIRED else ():
        if number * new % old == 0:
            yield with_integers(case, changes | {site: number * new // old})
        if number > old - new:
            yield with_integers(case, changes | {site: number - old + new})


def smaller_inverses(case: Case) -> Iterator[Case]:
    """Where the arguments are another shape of the input, a small fault may lie only on the way back."""
    found = integers(case)
    sizes, given = ([site for site in found if isinstance(site[0], kind)] for kind in (str, int))
    volumes = {math.prod(found[site] for site in sites) for sites in (sizes, given)}
    are_sizes = all(number >= 0 for number in found.values())
    if len(case.tensors) == 1 and len(sizes) == len(given) and len(volumes) == 1 and are_sizes:
        inverse = with_integers(case, {a: found[b] for a, b in zip(sizes + given, given + sizes, strict=True)})
        yield from itertools.islice(filter(is_valid, smaller_sizes(inverse)), INVERSES)


def smaller_factors(case: Case) -> Iterator[Case]:
    """Two integers lose a common factor, which keeps a volume."""
    found = {site: number for site, number in integers(case).items() if number > 1}
    for (a, x), (b, y) in itertools.combinations(found.items() if len(found) <= PAIRED else (), 2):
        common = math.gcd(x, y)
        if common > 1 and type(a[0]) is not type(b[0]):
            for factor in sorted({common, next(f for f in range(2, common + 1) if common % f == 0)}, reverse=True):
                yield with_integers(case, {a: x // factor, b: y // factor})


def smaller_arguments(case: Case) -> Iterator[Case]:
    for site in integers(case):
        if isinstance(site[0], int):
            yield from (with_integers(case, {site: other}) for other in (0, 1))


def _groups(names: list[str]) -> list[list[str]]:
    return [names] * (len(names) > 1) + [[name] for name in names]


STRUCTURE: tuple[Move, ...] = (
    fewer_calls,
    fewer_arguments,
    smaller_sizes,
    smaller_factors,
    smaller_inverses,
    fewer_axes,
    plainer_attributes,
    smaller_arguments,
)
SAME_FORMATS: tuple[Move, ...] = (*STRUCTURE, plainer_values)
EVERYTHING: tuple[Move, ...] = (*SAME_FORMATS, plainer_formats)
