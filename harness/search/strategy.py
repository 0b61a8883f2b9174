"""The strategy of an op's cases: its own valid calls, and everything that any op is put through besides."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from hypothesis import strategies as st
from msgspec.structs import replace

from ttconform.cases import BLOCK_FLOATS, FLOATS, FORMATS, Case, Facts, Placed, Sharded, Tensor, Values
from ttconform.cases.files.reading import closest
from ttconform.cases.model import OUTPUT_KEYS, is_reference
from ttconform.cases.values import poisoned
from ttconform.mutate import edits
from ttconform.ops.declaration import COMPUTE_KEYS, Op, declared
from ttconform.ops.plan import INDICES, is_valid, plan
from ttconform.strategies import chance, compute_configs, pick, sharded_memories

T = TypeVar("T")
Pick = Callable[[Sequence[Any]], Any]


class BrokenDeclaration(Exception):
    """An op drew a call that its own reference rejects."""


@st.composite
def cases_of(draw: st.DrawFn, op: Op, facts: Facts) -> Case:
    case = op.case(op.draw(draw))
    if why := (planned := plan(case)[-1]).invalid:
        raise BrokenDeclaration(f"{op.name} drew a call that needs {why} ({planned.why}): {case}")
    if len(case.calls) > 1:
        return case
    if chance(draw, 4) and op.sharding and not op.shards:
        case = _sharded(draw, case, facts)
    case = _with_options(draw, case, op, facts)
    if chance(draw, 2):
        case = revalued(case, op, lambda options: pick(draw, options))
    twist = pick(draw, (None, None, None, None, _chained, _chained, _repeated, _mistaken))
    return twist(draw, case, facts) if twist else case


def checked(case: object) -> Case:
    """What a user's strategy drew, if the harness can judge it."""
    if not isinstance(case, Case):
        raise BrokenDeclaration(f"the strategy drew {case!r}, which is not a Case")
    for call in case.calls:
        if call.op not in declared():
            raise BrokenDeclaration(f"{call.op!r} is not a declared op; {closest(call.op, declared())}")
    return case


def revalued(case: Case, op: Op, choose: Pick, pattern: str | None = None) -> Case:
    """Other values and padding on the same structure, which needs no new kernel."""
    chained = any(call.result for call in case.calls)
    patterns = ("noise", "positive", "small") if chained else op.within.patterns
    pattern, dirty = pattern if pattern in patterns else choose(patterns), choose((False, True, True))
    changed = {}
    for name in edits.inputs(case):
        tensor = case.tensors[name]
        if isinstance(tensor.values, Values):
            own = pattern if choose((True, True, False)) else choose(patterns)
            tensor = tensor.but(values=replace(tensor.values, pattern=own, seed=choose(range(256))))
        padding = choose(_dirt(tensor.dtype)) if dirty and tensor.padded and tensor.memory != "torch" else 0
        changed[name] = edits.retyped(tensor.but(padding=padding), tensor.dtype)
    return case.with_tensors(changed)


def _dirt(dtype: str) -> tuple[float, ...]:
    if span := FORMATS[dtype].range:
        return (min(span[1], 2**24), 1, max(span[0], -(2**24)))
    # In a block float, dirt that is larger than the data would spoil the input itself.
    return (1, -1) if dtype in BLOCK_FLOATS else (math.nan, math.inf, -math.inf, 2.0**100, -4096.0, 1)


def _sharded(draw: st.DrawFn, case: Case, facts: Facts) -> Case:
    """The first tensor, and mostly the others in the same way."""
    first: tuple[Tensor, Sharded] | None = None
    alike = not chance(draw, 4)
    for name, tensor in case.tensors.items():
        if not tensor.on_device or not tensor.volume or (first and not alike and chance(draw, 2)):
            continue
        if first and alike:
            spec = (
                first[1]
                if tensor.plane == first[0].plane
                else draw(sharded_memories(tensor, facts.grid, like=first[1]))
            )
        else:
            spec = draw(sharded_memories(tensor, facts.grid))
        first = first or (tensor, spec)
        case = case.with_tensors({name: tensor.but(memory=spec)})
    return edits.refitted(case, facts.grid)


def _with_options(draw: st.DrawFn, case: Case, op: Op, facts: Facts) -> Case:
    planned, kwargs = plan(case)[0], dict(case.calls[0].kwargs)
    if not planned.results:
        return case
    result, options = planned.results[0], [option for option in op.options if option not in kwargs]
    shards = next((memory for memory in planned.call.memories if isinstance(memory, Sharded)), None)
    if "dtype" in options and result.dtype in FLOATS and chance(draw, 5):
        dtype = pick(draw, FLOATS[:3] if result.layout == "tile" else FLOATS[:2])
        kwargs["dtype"], result = f"ttnn.{dtype}", result.but(dtype=dtype)
    if "memory_config" in options and result.on_device and chance(draw, 2 if shards else 4):
        memory: str | Sharded = pick(draw, ("dram", "l1"))
        if result.volume and (not chance(draw, 4) if shards else chance(draw, 4)):
            memory = draw(sharded_memories(result, facts.grid, like=shards))
            if (
                shards
                and planned.call.inputs
                and result.plane == planned.call.x.plane
                and planned.call.x.memory == shards
            ):
                memory = shards if result.layout == planned.call.x.layout else memory
        kwargs["memory_config"], result = Placed(memory), result.but(memory=memory)
    if "use_multicore" in options and chance(draw, 4):
        kwargs["use_multicore"] = False
    for key in COMPUTE_KEYS:
        if key in options and chance(draw, 3):
            kwargs[key] = draw(compute_configs())
    for key in OUTPUT_KEYS:
        if key in options and result.on_device and chance(draw, 6):
            kwargs[key], case = "$out", case.with_tensors({"out": poisoned(result).but(padding=0)})
    return case.with_call(0, kwargs=kwargs)


def _chained(draw: st.DrawFn, case: Case, facts: Facts) -> Case:
    """One input comes from another op, with whatever that leaves in its padding and its spec."""
    names = [name for name in edits.inputs(case) if case.tensors[name].memory in ("dram", "l1")]
    if not names:
        return case
    name = pick(draw, names)
    wanted = case.tensors[name]
    confined = not isinstance(wanted.values, Values) or wanted.values != Values(
        wanted.values.pattern, wanted.values.seed
    )
    if not wanted.volume or not wanted.rank:
        return case
    source = (
        wanted.but(padding=0) if confined else wanted.but(padding=0, values=Values("noise", pick(draw, range(256))))
    )
    makers = [
        maker.case(arguments)
        for _, maker in sorted(declared().items())
        if maker.makes and maker.name in facts.docs and (maker.within.moves or not confined)
        if (arguments := maker.makes(source)) is not None
    ]
    if not makers:
        return case
    maker = pick(draw, makers)
    producer = maker.calls[0].mapped(lambda leaf: f"$made_{leaf[1:]}" if is_reference(leaf) else leaf)
    tensors = {f"made_{key}": tensor for key, tensor in maker.tensors.items()}
    tensors |= {key: tensor for key, tensor in case.tensors.items() if key != name}
    return Case(tensors, (replace(producer, result=name), *case.calls)).tidied()


def _repeated(draw: st.DrawFn, case: Case, facts: Facts) -> Case:
    """The call again with one property changed, for a program cache that takes the two for the same."""
    other = _some(draw, list(pick(draw, edits.REPEATS)(case)), lambda c: edits.refitted(c, facts.grid), valid=True)
    return followed(case, other or case)


def followed(case: Case, other: Case) -> Case:
    """The second has other values, so that a stale address shows."""
    reseeded = {
        name: tensor.but(values=replace(tensor.values, seed=tensor.values.seed + 101))
        for name, tensor in other.tensors.items()
        if isinstance(tensor.values, Values)
    }
    return case.then(other.with_tensors(reseeded))


def _mistaken(draw: st.DrawFn, case: Case, facts: Facts) -> Case:
    if plan(case)[0].call.is_sharded or not all(tensor.volume for tensor in case.tensors.values()):
        return case
    changes = list(edits.mistakes(case))
    return _some(draw, changes, lambda change: edits.with_integers(case, dict([change])), valid=False) or case


def _some(draw: st.DrawFn, options: list[T], build: Callable[[T], Case], *, valid: bool) -> Case | None:
    """The first of a few picks that is as valid as asked."""
    for _ in range(min(len(options), 4)):
        case = build(options.pop(pick(draw, range(len(options)))))
        if is_valid(case) is valid and plan(case)[-1].invalid != INDICES:
            return case
    return None
