"""A case with one thing taken away that a known fault may need."""

from collections.abc import Iterator

from msgspec.structs import replace

from ttconform.cases import FLOATS, TILE, Case, Compute, Memory, MemoryConfig, Sharded, Tensor
from ttconform.cases.arguments import leaves
from ttconform.cases.dtypes import tiles
from ttconform.cases.scope import WEIGHTS
from ttconform.mutate import edits, neighbours
from ttconform.ops.plan import plan


def simpler(case: Case) -> Iterator[Case]:
    """Those come first that leave the kernels most alike, since a broken kernel has to fail them too."""
    yield case.with_tensors({name: tensor.but(padding=0) for name, tensor in case.tensors.items()})
    yield alone(case)
    yield from _one_row_of_weights(case)
    yield _row_major_shards(case)
    for fidelity, fp32 in (("HiFi4", None), (None, True)):
        yield _computed(case, fidelity, fp32)
    yield from neighbours.memories(case, ["dram", "l1"])
    yield from _usual_rank(case)
    yield from neighbours.values(case)
    yield _whole_rows(case)
    yield from neighbours.edges(case)
    yield from (_in_one_dtype(case, dtype) for dtype in FLOATS[:2])
    yield from neighbours.dtypes(case, [*FLOATS[:2], "int32", "uint32"])
    yield from neighbours.layouts(case)
    yield from neighbours.layouts(_in_one_dtype(case, "bfloat16"))  # a block float has tiles alone
    yield from _smaller(case)
    yield from neighbours.extras(case)
    if len(case.calls) > 1:  # what an earlier call returns cannot be changed in place
        yield from simpler(alone(case))


def nearby(case: Case) -> Iterator[Case]:
    """For a fault of these very values, scalars or sizes."""
    yield from neighbours.values(case)
    yield from neighbours.values(_plain_scalars(case))
    yield from neighbours.edges(case)
    yield from _one_size_whole(case)
    yield from _smaller(case)
    yield from neighbours.sizes(case)
    if len(case.calls) > 1:
        yield from nearby(alone(case))


def alone(case: Case) -> Case:
    """The last call, on new tensors in place of earlier results."""
    step = plan(case)[-1]
    return case if len(case.calls) == 1 else Case.of(step.op.name, *step.call.args, **step.call.kwargs)


def _plain_scalars(case: Case) -> Case:
    def plain(leaf: object) -> object:
        return min(max(leaf, -2.0), 2.0) if isinstance(leaf, float) else leaf

    return Case(case.tensors, tuple(call.mapped(plain) for call in case.calls))


def _one_row_of_weights(case: Case) -> Iterator[Case]:
    names = case.calls[-1].named((*WEIGHTS, "attention_mask"))
    weights = {name: t for name in names if (t := case.tensors.get(name)) and t.rank > 1}
    yield case.with_tensors({name: t.but(shape=(*t.shape[:-2], 1, t.shape[-1])) for name, t in weights.items()})
    yield case.with_tensors({name: t.but(shape=(1,) * (t.rank - 1) + t.shape[-1:]) for name, t in weights.items()})


def _whole_rows(case: Case) -> Case:
    shapes = {name: (*t.shape[:-1], tiles(t.shape[-1]) * TILE) for name, t in case.tensors.items() if t.rank}
    return case.with_tensors({name: case.tensors[name].but(shape=shape) for name, shape in shapes.items()})


def _row_major_shards(case: Case) -> Case:
    def turned(memory: Memory) -> Memory:
        if isinstance(memory, Sharded) and memory.orientation != "row_major":
            grid = memory.grid[::-1] if memory.sharded == "block" else memory.grid
            return replace(memory, orientation="row_major", grid=grid)
        return memory

    def asked(leaf: object) -> object:
        return MemoryConfig(turned(leaf.memory)) if isinstance(leaf, MemoryConfig) else leaf

    tensors = {name: tensor.but(memory=turned(tensor.memory)) for name, tensor in case.tensors.items()}
    return Case(tensors, tuple(call.mapped(asked) for call in case.calls))


def _computed(case: Case, fidelity: str | None, fp32: bool | None) -> Case:
    def better(leaf: object) -> object:
        if not isinstance(leaf, Compute):
            return leaf
        return replace(leaf, fidelity=fidelity or leaf.fidelity, fp32=fp32 or leaf.fp32)

    return Case(case.tensors, tuple(call.mapped(better) for call in case.calls))


def _usual_rank(case: Case) -> Iterator[Case]:
    """Leading axes added or dropped; also with the arguments that list or name axes made to fit."""
    most = max((tensor.rank for tensor in case.tensors.values()), default=0)
    dropped = max(most - 4, 0)

    def usual(tensor: Tensor) -> Tensor:
        return tensor.but(shape=(1, 1, *tensor.shape)[-max(2, min(tensor.rank, 4)) :])

    def cut(value: object) -> object:
        return value[dropped:] if isinstance(value, tuple) and [type(n) for n in value] == [int] * most else value

    yield (other := case.with_tensors({name: usual(tensor) for name, tensor in case.tensors.items()}))
    last = other.calls[-1]
    kwargs = {key: cut(value) for key, value in last.kwargs.items()}
    yield other.with_call(len(other.calls) - 1, args=tuple(map(cut, last.args)), kwargs=kwargs)
    axes = {site: n for site, n in edits.integers(other).items() if isinstance(site[0], int) and -most <= n < most}
    yield edits.with_integers(other, {site: max(n - dropped, 0) if n >= 0 else max(n, -4) for site, n in axes.items()})


def _in_one_dtype(case: Case, dtype: str) -> Case:
    return case.with_tensors({name: edits.retyped(t, dtype) for name, t in case.tensors.items() if t.dtype in FLOATS})


def _one_size_whole(case: Case) -> Iterator[Case]:
    """Each ragged size in turn made whole tiles, wherever that number stands; the largest first."""
    found = edits.integers(case)
    for size in sorted({size for t in case.tensors.values() for size in t.shape[-2:] if size % TILE}, reverse=True):
        yield edits.with_integers(case, {site: size + -size % TILE for site, n in found.items() if n == size})


def _smaller(case: Case) -> Iterator[Case]:
    """The sizes over a limit cut down to it, wherever those numbers stand."""
    found = edits.integers(case)
    sizes = set(leaves([tensor.shape for tensor in case.tensors.values()]))
    for most in (2 * TILE, TILE, 2, 1):
        yield edits.with_integers(case, {site: most for site, n in found.items() if n > most and n in sizes})
