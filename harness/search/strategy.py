"""The strategy of an op's cases: its own valid calls, and everything that any op is put through besides."""

from collections.abc import Callable
from typing import TypeVar

from hypothesis import strategies as st
from msgspec.structs import replace

from ttconform.cases import FLOATS, Case, Compute, Constant, Facts, MemoryConfig, Reference, Sharded, Tensor, Values
from ttconform.cases.files.words import closest
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.cases.values import poisoned
from ttconform.mutate import edits, repeats
from ttconform.mutate.repeats import followed
from ttconform.mutate.values import revalued
from ttconform.ops.declaration import BrokenDeclaration, Op
from ttconform.ops.plan import is_valid, plan
from ttconform.ops.registry import declared
from ttconform.strategies import chance, compute_configs, pick, sharded_memories

T = TypeVar("T")


@st.composite
def cases_of(draw: st.DrawFn, op: Op, facts: Facts) -> Case:
    case = op.case(op.draw(draw))
    if why := (planned := plan(case)[-1]).invalid:
        raise BrokenDeclaration(f"{op.name} drew a call that needs {why} ({planned.why}): {case}")
    if len(case.calls) > 1:
        return case
    if chance(draw, 4) and op.search.sharding and not op.promise.shards:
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
    result, options = planned.results[0], [option for option in op.search.options if option not in kwargs]
    shards = next((memory for memory in planned.call.memories if isinstance(memory, Sharded)), None)
    if "dtype" in options and result.dtype in FLOATS and chance(draw, 5):
        dtype = pick(draw, FLOATS[:3] if result.layout == "tile" else FLOATS[:2])
        kwargs["dtype"], result = Constant.of(dtype), result.but(dtype=dtype)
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
        kwargs["memory_config"], result = MemoryConfig(memory), result.but(memory=memory)
    if "use_multicore" in options and chance(draw, 4):
        kwargs["use_multicore"] = False
    for key in Compute.KEYWORDS:
        if key in options and chance(draw, 3):
            kwargs[key] = draw(compute_configs())
    for key in OUTPUT_KEYS:
        if key in options and result.on_device and chance(draw, 6):
            kwargs[key], case = Reference("out"), case.with_tensors({"out": poisoned(result).but(padding=0)})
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
        if maker.search.makes and maker.name in facts.docs and (maker.within.moves or not confined)
        if (arguments := maker.search.makes(source)) is not None
    ]
    if not makers:
        return case
    maker = pick(draw, makers)
    producer = maker.calls[0].mapped(
        lambda leaf: Reference(f"made_{leaf.name}") if isinstance(leaf, Reference) else leaf
    )
    tensors = {f"made_{key}": tensor for key, tensor in maker.tensors.items()}
    tensors |= {key: tensor for key, tensor in case.tensors.items() if key != name}
    return Case(tensors, (replace(producer, result=name), *case.calls)).tidied()


def _repeated(draw: st.DrawFn, case: Case, facts: Facts) -> Case:
    """The call again with one property changed, for a program cache that takes the two for the same."""
    other = _some(draw, list(pick(draw, repeats.REPEATS)(case)), lambda c: edits.refitted(c, facts.grid), valid=True)
    return followed(case, other or case)


def _mistaken(draw: st.DrawFn, case: Case, facts: Facts) -> Case:
    if plan(case)[0].call.is_sharded or not all(tensor.volume for tensor in case.tensors.values()):
        return case
    changes = list(repeats.mistakes(case))
    return _some(draw, changes, lambda change: edits.with_integers(case, dict([change])), valid=False) or case


def _some(draw: st.DrawFn, options: list[T], build: Callable[[T], Case], *, valid: bool) -> Case | None:
    """The first of a few picks that is as valid as asked."""
    for _ in range(min(len(options), 4)):
        case = build(options.pop(pick(draw, range(len(options)))))
        if is_valid(case) is valid and not plan(case)[-1].undefined:
            return case
    return None
