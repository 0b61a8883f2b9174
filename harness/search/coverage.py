"""What a case covers, as features that the selection can count."""

import math
from collections.abc import Iterator, Sequence

from ttconform.cases import FORMATS, TILE, Case, Sharded, Tensor
from ttconform.cases.outcome import OVERHANG
from ttconform.cases.scope import AXES, FINE, OF_CONFIGS
from ttconform.cases.sharding import shard_counts
from ttconform.ops.declaration import PLACEMENT
from ttconform.ops.plan import plan, traits

LOOPING = 140 * TILE * TILE  # stored elements of a result from which cores loop on every chip
COMMON = ("bfloat16", "float32", "bfloat8_b", "int32", "uint32")
CONVERSIONS = ("ShardedToInterleaved", "InterleavedToSharded", "Reshard", "Copy", OVERHANG)  # they are ops themselves


def stored(case: Case) -> int:
    return sum(math.prod(t.plane) for step in plan(case) for t in (*step.call.inputs, *step.results))


def features(case: Case, route: tuple[str, ...]) -> list[str]:
    """What a case covers: its traits, and each of its device operations with the traits that change a kernel's work."""
    index = len(plan(case)) - 1
    own, call, results = traits(case, index), plan(case)[index].call, plan(case)[index].results[:1]
    dtype, layout, memory, edge, rank = map(own.label, AXES)
    before, kind = case.calls[0].op if index else "", kind_of(case)
    row = call.x.plane[1] * FORMATS[call.x.dtype].size if call.inputs else 0
    made, given = (sum(math.prod(t.plane) for t in group) for group in (results, call.inputs[:1]))
    whole_rows = bool(call.inputs) and call.x.shape[-1:] == call.x.plane[1:]
    alone = [
        ">".join(route),
        f"{layout} rank {rank}",
        f"{layout} {memory} row {min(row, 64).bit_length()} {row % 16 == 0}",
        f"after {before} {layout} {memory}",
        f"given {[type(leaf).__name__ for leaf in call.args]} {[t.shape == call.x.shape for t in call.inputs]} {dtype}",
        *(f"{extra} {layout}" for extra in sorted(own.extras - {"dirty padding", "hard values", *OF_CONFIGS, *FINE})),
    ]
    if before:
        alone += [f"after {before}"] * 2 + [f"an overhang before {route[-2:-1]}"] * 40 * (OVERHANG in route)
    steps = own_steps(case, route) or [""]
    if route and route[0] != steps[0] and call.is_sharded:
        memory = "converted"  # so the op's own kernels meet no shards
    crossed = [
        *[dtype] * 3 * own.dtype.issubset(COMMON),
        f"{dtype} {layout} {edge}",
        f"{layout} {memory} {edge}",
        f"{dtype} {layout} {memory} {edge}",
        f"{layout} grows {(made > given) - (made < given)} {whole_rows}",
        *(f"{kind} {layout} {extent}" for extent in _extents(call.inputs[:3], results)),
    ]
    if memory != "converted":
        alone += [f"{steps[0]} | {layout} {cut} {row % 16 == 0}" for cut in _shards(call.inputs[:1], results)] * 3
    if kind == "repeat":
        pairs = zip(plan(case)[0].call.inputs, call.inputs, strict=False)
        crossed.append(f"again {[_differs(first.shape, second.shape) for first, second in pairs]}")
    if (dtype, layout, memory, before) == ("bfloat16", "tile", "dram", "") and not call.kwargs.keys() & PLACEMENT:
        alone += ["the commonest call"] * 4
    return [*alone, *(f"{step} | {trait}" for step in dict.fromkeys(steps) for trait in crossed)]


def own_steps(case: Case, route: tuple[str, ...]) -> list[str]:
    """Less the conversions that ttnn puts around an op's kernels."""
    return [step for step in route if plan(case)[-1].op.promise.shards or not step.startswith(CONVERSIONS)]


def names_sizes(case: Case) -> bool:
    """Its arguments hold integers. The kernels of such a call are mostly built for its shapes."""
    return any(type(leaf) is int for call in case.calls for leaf in call.leaves)


def binaries(case: Case, route: tuple[str, ...]) -> dict[object, float]:
    """A guess at how many binaries the case needs, by what they are built for. Nothing shares those under None."""
    own = traits(case, len(plan(case)) - 1)
    shaped = names_sizes(case) or "row_major" in own.layout or own.memory - {"dram", "l1"}
    needed: dict[object, float] = {None: len(set(route)) * (1.5 if shaped else 0.25)}
    for step in route:
        needed[step, own.dtype] = 3 * (len(step.partition(":")[2]) > 1)  # only a compute kernel needs two buffers
        needed[step, own.dtype, own.memory] = 1
    return needed


def _extents(inputs: Sequence[Tensor], results: Sequence[Tensor]) -> Iterator[str]:
    """A wrong stride or loop bound shows only along a dimension with several tiles, and in one operand at a time."""
    for result in results:
        yield from (f"spans {axis}" for axis, spanned in enumerate(_spans(result)) if spanned)
        for place, tensor in enumerate(inputs):
            pairs = enumerate(zip(_spans(tensor), _spans(result), strict=True))
            yield from (f"{place} {'loses' if own else 'gains'} {axis}" for axis, (own, full) in pairs if own != full)


def _shards(inputs: Sequence[Tensor], results: Sequence[Tensor]) -> Iterator[str]:
    """Whether the last shards are ragged, and whether the op cuts across the shards or along them."""
    for tensor, result in zip(inputs, results, strict=False):
        if isinstance(spec := tensor.memory, Sharded):
            ragged = [bool(size % side) for size, side in zip(tensor.plane, spec.shard, strict=True)]
            several = [count > 1 for count in shard_counts(spec, tensor)]
            moved = [a != b for a, b in zip(result.plane, tensor.plane, strict=True)]
            yield f"{spec.sharded} {spec.orientation} {several}"
            yield f"{spec.sharded} {ragged} {several} {moved}"


def _spans(tensor: Tensor) -> list[bool]:
    """Whether it has several tiles across and down, and several entries along each of three batch dimensions."""
    sizes = (1,) * 5 + tensor.shape
    return [sizes[-1 - axis] > (TILE if axis < 2 else 1) for axis in range(5)]


def _differs(a: tuple[int, ...], b: tuple[int, ...]) -> str:
    return "same" if a == b else "batch" if a[-2:] == b[-2:] else "tile"


def kind_of(case: Case) -> str:
    planned = plan(case)
    if any(step.call.is_sharded for step in planned):
        return "sharded"
    if len(planned) > 1:
        return "chain" if case.calls[0].result else "repeat"
    return "large" if any(math.prod(result.plane) > LOOPING for result in planned[0].results) else "plain"
