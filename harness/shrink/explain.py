"""What a minimal case needs in order to fail, found by varying one thing at a time."""

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ttconform.cases import FLOATS, Case, Check, Judgement, Scope, Severity, Sharded, Symptom, Tensor, Verdict, Where
from ttconform.cases.arguments import leaves
from ttconform.cases.canonical import inline
from ttconform.cases.findings import Explanation
from ttconform.cases.scope import AXES, ceiling
from ttconform.cases.sharding import kind
from ttconform.cases.tensors import SHARDINGS
from ttconform.judge.probe import Probe
from ttconform.mutate import neighbours
from ttconform.ops.plan import is_valid, traits
from ttconform.shrink.trials import BROKEN, Shrunk, Trials

SIZES = 12  # other sizes that the screen is shown
CLEAR = (Verdict.PASS, Verdict.UNCHECKED)
TURNED_AWAY = (Verdict.UNSUPPORTED, Verdict.REFUSED)


def explain(probe: Probe, shrunk: Shrunk) -> Explanation:
    trials = Trials(probe, shrunk.where, shrunk.tried, shrunk.mishap)
    bare = Explanation(scope=Scope.around(traits(shrunk.case, shrunk.judgement.call)))
    found = trials.guarded(lambda: _explain(trials, shrunk.case, shrunk.judgement), bare)
    return replace(found, mishap=trials.mishap)


def _explain(trials: Trials, case: Case, judgement: Judgement) -> Explanation:
    symptom, own, needs, free = judgement.symptom, traits(case, judgement.call), dict[str, list[str]](), []
    # The screen costs next to nothing, so it gets more variations than a device does.
    cheap = trials.where is Where.SCREEN and judgement.verdict is not Verdict.HANG
    for axis in (*AXES, "values"):
        found: dict[Case, Judgement | None] = {}
        for others in _stages(case, axis, cheap):
            found |= _run(trials, case, others, symptom)
            if (passes := [other for other, seen in found.items() if seen and seen.verdict in CLEAR]) and not cheap:
                break
        shown = [other for other, seen in found.items() if seen and seen.symptom == symptom]
        if passes and axis in AXES:
            labels = sorted({traits(other, judgement.call).label(axis) for other in (case, *shown)})
            # A passing case of the same class tells of the sizes, not of the class.
            if any(traits(other, judgement.call).label(axis) not in labels for other in passes):
                needs[axis] = labels
        elif passes:
            needs[axis] = []
        elif shown and all(_is_telling(seen, symptom) for seen in found.values()):
            free.append(axis)
    _run(trials, case, neighbours.extras(case), symptom)
    scope = Scope.around(own)
    for other, seen in trials.tried.items():
        scope = scope.including(traits(other, seen.call)) if seen.symptom == symptom else scope
    _run(trials, case, itertools.islice(neighbours.sizes(case), SIZES * cheap), symptom)
    clear = {c: seen for c, seen in trials.tried.items() if seen.verdict in CLEAR and is_valid(c) is is_valid(case)}
    resized = [other for other in clear if _is_resized(case, other)]
    alike = (other for other in clear if other.calls[-1].op == case.calls[-1].op)
    nearest = min(alike, key=lambda other: _distance(case, other), default=None)
    extras = [need for need in scope.needs if any(need not in traits(c, j.call).extras for c, j in clear.items())]
    # Empty tensors and the rarer ranks have faults of their own, so only an error's place frees those two axes.
    loose = {"dtype", "layout", "memory"}.intersection(free)
    if judgement.place:
        scope, loose = replace(scope, needs=tuple(extras)), set(AXES) - needs.keys()
    if symptom.check is Check.VALUES and symptom.detail == Severity.PRECISION.value:
        losses = (seen.loss for seen in trials.tried.values() if seen.symptom == symptom)
        scope = replace(scope, ceiling=ceiling(max(losses, default=judgement.loss)))
    elif symptom.check is Check.VALUES and not nearest:
        scope = replace(scope, everywhere=True)
    return Explanation(
        scope=replace(scope, **dict.fromkeys(loose)),
        needs=needs,
        extras=extras,
        free=free,
        resized=bool(resized),
        needs_sizes=any(Scope.around(own).holds(traits(other, judgement.call)) or "edge" in free for other in resized),
        nearest=nearest,
        nearest_passes=nearest is not None and clear[nearest].verdict is Verdict.PASS,
    )


def _run(trials: Trials, case: Case, others: Iterable[Case], symptom: Symptom) -> dict[Case, Judgement | None]:
    """None for a case that there was no time for, or that cannot be judged."""

    def judged(other: Case) -> Judgement | None:
        if trials.where is not Where.SCREEN and other not in trials.tried:
            screened = trials.probe(other, Where.SCREEN)
            if screened.verdict in TURNED_AWAY and screened.symptom != symptom:
                return screened
            if trials.spent:
                return None
        return None if trials(other).symptom == BROKEN else trials(other)

    usable = neighbours.usable(case, others, trials.probe.facts)
    return {other: trials.guarded(functools.partial(judged, other), None) for other in usable}


def _is_telling(seen: Judgement | None, symptom: Symptom) -> bool:
    """An error's condition names its cause. Wrong values do not, so any other outcome leaves doubt."""
    return seen is not None and (
        seen.symptom == symptom or seen.verdict in TURNED_AWAY or symptom.check is not Check.VALUES
    )


def _stages(case: Case, axis: str, cheap: bool) -> list[Iterator[Case]]:
    """On a device, a later stage runs only while the axis may still be free."""
    if axis == "dtype":
        floats, integers = FLOATS[: 4 if cheap else 3], ("int32", "uint32", "uint16")[: 3 if cheap else 1]
        own = any(tensor.dtype in FLOATS for tensor in list(case.tensors.values())[:1])
        families = (floats, integers) if own else (("int32", "uint32", *integers), floats if cheap else floats[:1])
        return [neighbours.dtypes(case, family) for family in families]
    if axis == "memory":
        kinds = SHARDINGS[: 3 if cheap else 1]
        sharded = any(isinstance(tensor.memory, Sharded) for tensor in case.tensors.values())
        stages = [("dram",), ("l1",), kinds * (cheap or not sharded)]
        return [neighbours.memories(case, stage) for stage in stages]
    if axis == "rank":
        return [
            neighbours.ranks(
                case, (1, 2, 5) if cheap else (max(2, max((t.rank for t in case.tensors.values()), default=0) + 1),)
            )
        ]
    return [{"layout": neighbours.layouts, "edge": neighbours.edges, "values": neighbours.values}[axis](case)]


def _is_resized(case: Case, other: Case) -> bool:
    """They differ in shapes, and otherwise in integers alone."""

    def rest(one: Case) -> str:
        calls = [call.mapped(lambda leaf: None if type(leaf) is int else leaf) for call in one.calls]
        return inline(([(t.dtype, t.layout, kind(t.memory), t.values) for t in one.tensors.values()], calls))

    shapes = ([tensor.shape for tensor in one.tensors.values()] for one in (case, other))
    return operator.ne(*shapes) and rest(case) == rest(other)


def _distance(a: Case, b: Case) -> tuple[int, int, float]:
    """The calls dropped, the kinds of thing that differ, and how far apart the numbers in them are."""

    def parts(case: Case) -> list[list[object]]:
        fields = [[getattr(t, name) for t in case.tensors.values()] for name in Tensor.__struct_fields__]
        return [list(leaves(part)) for part in (*fields, [(call.args, call.kwargs) for call in case.calls])]

    def apart(x: object, y: object) -> float:
        return abs(x - y) / (abs(x) + abs(y) + 1) if type(x) is int and type(y) is int else (inline(x) != inline(y)) / 4

    gaps = [abs(len(x) - len(y)) + sum(map(apart, x, y)) for x, y in zip(parts(a), parts(b), strict=True)]
    return abs(len(a.calls) - len(b.calls)), sum(map(bool, gaps)), sum(gaps)
