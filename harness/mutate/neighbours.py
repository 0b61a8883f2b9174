"""A case with one property changed, for each property that a fault may depend on."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ttconform.cases import BLOCK_FLOATS, FLOATS, FORMATS, TILE, Case, Facts, Sharded, Tensor, Values
from ttconform.mutate import edits
from ttconform.ops.plan import is_valid


def usable(case: Case, others: Iterable[Case], facts: Facts) -> Iterator[Case]:
    """Those that differ from the case, are as valid as it is, and name only dtypes that this ttnn has."""
    seen, valid = {case}, is_valid(case)
    for raw in others:
        # A wrong output tensor may be what makes the case invalid, and refitting would mend it.
        shards_alone = Case(edits.refitted(Case(raw.tensors, ()), facts.grid).tensors, raw.calls)
        other = edits.refitted(raw, facts.grid) if valid else shards_alone
        if other not in seen and all(tensor.dtype in facts.dtypes for tensor in other.tensors.values()):
            seen.add(other)
            if is_valid(other) is valid:
                yield other


def dtypes(case: Case, among: Iterable[str]) -> Iterator[Case]:
    tiled = all(tensor.layout == "tile" for tensor in case.tensors.values())
    return (edits.with_dtype(case, dtype) for dtype in among if tiled or dtype not in BLOCK_FLOATS)


def layouts(case: Case) -> Iterator[Case]:
    if all(tensor.memory != "torch" for tensor in case.tensors.values()):
        yield from (edits.with_layout(case, layout) for layout in ("tile", "row_major"))


def memories(case: Case, among: Iterable[str]) -> Iterator[Case]:
    for kind in among:
        yield edits.with_memory(case, kind if kind in ("dram", "l1") else Sharded(kind, (1, 1), (TILE, TILE)))  # type: ignore[arg-type]


def edges(case: Case) -> Iterator[Case]:
    """The last two sizes made whole tiles, and made ragged; with the integer arguments that equal them, or without."""
    found = edits.integers(case)
    inner = {
        site: size
        for site, size in found.items()
        if isinstance(site[0], str) and site[1] >= case.tensors[site[0]].rank - 2
    }
    equal = {site: number for site, number in found.items() if isinstance(site[0], int) and number in inner.values()}
    for change in (lambda size: max(size + -size % TILE, TILE), lambda size: size if size % TILE else size + 1):
        forms = [
            edits.with_integers(case, {site: change(size) for site, size in sites.items()})  # type: ignore[no-untyped-call]
            for sites in (inner, inner | equal)
        ]
        yield next((form for form in forms if is_valid(form) is is_valid(case)), forms[0])


def ranks(case: Case, among: Iterable[int]) -> Iterator[Case]:
    """Leading axes of size 1, added to every tensor."""
    own = max((tensor.rank for tensor in case.tensors.values()), default=0)
    for rank in (rank for rank in among if rank > own):
        yield case.with_tensors({name: t.but(shape=(1,) * (rank - own) + t.shape) for name, t in case.tensors.items()})


def values(case: Case) -> Iterator[Case]:
    """Integers may be indices, so they stay as they are beside floats."""
    filled = {name: case.tensors[name] for name in edits.inputs(case) if case.tensors[name].volume}
    floats = {name: tensor for name, tensor in filled.items() if not FORMATS[tensor.dtype].range}
    yield case.with_tensors({name: tensor.but(values=_other(tensor)) for name, tensor in (floats or filled).items()})


def _other(tensor: Tensor) -> Values:
    if isinstance(spec := tensor.values, Values):
        return replace(spec, pattern="noise", seed=spec.seed + 7 & 0xFFFFFFFF)
    return Values("positive", 7) if tensor.dtype in FLOATS else Values("ramp", 2)


def extras(case: Case) -> Iterator[Case]:
    """Without one keyword argument, or with clean padding."""
    for index, call in enumerate(case.calls):
        for key in call.kwargs:
            yield case.with_call(index, kwargs={k: value for k, value in call.kwargs.items() if k != key}).tidied()
    yield case.with_tensors({name: tensor.but(padding=0) for name, tensor in case.tensors.items()})


def sizes(case: Case) -> Iterator[Case]:
    """Each size one more, one less and a tile more, wherever that number stands."""
    found = edits.integers(case)
    own = dict.fromkeys(size for site, size in reversed(found.items()) if isinstance(site[0], str))
    for step in (1, -1, TILE):
        for size in (size for size in own if size + step > 0):
            equal = [site for site, number in found.items() if number == size]
            in_shapes = [site for site in equal if isinstance(site[0], str)]
            forms = [
                edits.with_integers(case, dict.fromkeys(sites, size + step))
                for sites in (in_shapes[-1:], in_shapes, equal)
            ]
            yield next((form for form in forms if is_valid(form)), case)
