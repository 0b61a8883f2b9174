"""What a minimal case needs in order to fail, found by varying one thing at a time."""

import itertools
import operator
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ttconform.cases import FLOATS, Case, Facts, Judgement, Misses, Scope, Sharded, Tensor, Verdict
from ttconform.cases.model import leaves
from ttconform.cases.sharding import kind
from ttconform.mutate import neighbours
from ttconform.ops.plan import is_valid, plan, traits
from ttconform.promises import quotes
from ttconform.reports.text import wording
from ttconform.reports.text.misses import where
from ttconform.shrink.descent import BROKEN, Shrinker

NOUNS = {"dtype": "{}", "layout": "{} layout", "memory": "{} memory", "edge": "{} tile edges", "rank": "rank {}"}
SIZES = 12  # other sizes that the screen is shown
CLEAR = (Verdict.PASS, Verdict.UNCHECKED)


def explain(case: Case, judgement: Judgement, shrinker: Shrinker) -> tuple[Scope, str]:
    """The scope in which the fault was seen, and the same in words."""
    scope, matters = Scope.around(traits(case, judgement.call)), ""
    with shrinker.guarded():
        scope, matters = _explain(case, judgement, shrinker)
    note = f"a case near this one could not be judged ({shrinker.mishap[:200]})" * bool(shrinker.mishap)
    return scope, "  ".join(filter(None, [matters, wording.matters({"note": note})]))


def _explain(case: Case, judgement: Judgement, shrinker: Shrinker) -> tuple[Scope, str]:
    trials = Trials(case, judgement, shrinker)
    needs, free = [], []
    for axis in (*NOUNS, "values"):
        shown, passes, complete = trials.along(axis)
        if passes and axis in NOUNS:
            labels = sorted({traits(other, judgement.call).label(axis) for other in (case, *shown)})
            # A passing case of the same class tells of the sizes, not of the class.
            if any(traits(other, judgement.call).label(axis) not in labels for other in passes):
                needs.append(_needed(axis, labels))
        elif passes:
            needs.append("these values")
        elif shown and complete:
            free.append(axis)
    trials.run(neighbours.extras(case))
    own = traits(case, judgement.call)
    scope = Scope.around(own)
    for other, seen in shrinker.shown.items():
        scope = scope.including(traits(other, seen.call))
    clear = trials.clear()
    needs += [need for need in scope.needs if any(need not in traits(c, j.call).extras for c, j in clear.items())]
    resized = [other for other in clear if _is_resized(case, other)]
    if any(Scope.around(own).holds(traits(other, judgement.call)) or "edge" in free for other in resized):
        needs.append("sizes like these")
    shape = "shape" if "rank" in free and not resized else "tile edges"
    words = [shape if axis == "edge" else axis for axis in free if axis != "rank"]
    said = {"needs": ", ".join(needs), "any": ", ".join(words), **_nearest(case, clear)}
    # Empty tensors and the rarer ranks have faults of their own, so those two axes keep to what was seen.
    scope = replace(scope, **dict.fromkeys({"dtype", "layout", "memory"}.intersection(free)))
    return scope, wording.matters(said | evidence(case, judgement, shrinker.bench.facts))


def evidence(case: Case, judgement: Judgement, facts: Facts) -> dict[str, str]:
    """What can be said with no further run: where the wrong elements lie, or what allows a refused call."""
    planned = plan(case)[judgement.call]
    if judgement.misses:
        return {"where": where(judgement.misses, missed_result(case, judgement.call, judgement.misses))}
    if judgement.verdict is Verdict.REFUSED and judgement.symptom.op == planned.op.name:
        return {"documented": quotes.allowing(planned.op, planned.call, facts.docs.get(planned.op.name, ""))}
    return {}


def missed_result(case: Case, call: int, misses: Misses) -> Tensor | None:
    """How the wrong result is laid out. Where it asks for no shards, those of an input of its shape may tell more."""
    planned = plan(case)[call]
    alike = [t for t in (*planned.results[misses.result :][:1], *planned.call.inputs) if t.shape == misses.shape]
    best = max(alike, key=lambda tensor: isinstance(tensor.memory, Sharded), default=None)
    return Tensor(best.shape, best.dtype, best.layout, best.memory) if best else None


class Trials:
    """Variations of one case. The screen costs next to nothing, so it gets more of them than a device does."""

    def __init__(self, case: Case, judgement: Judgement, shrinker: Shrinker) -> None:
        self.case, self.symptom, self.shrinker = case, judgement.symptom, shrinker
        self.cheap = shrinker.by_screen and judgement.verdict is not Verdict.HANG

    def along(self, axis: str) -> tuple[list[Case], list[Case], bool]:
        """The variations that show the fault, those that pass, and whether none was left in doubt."""
        found: dict[Case, Judgement | None] = {}
        for others in self._stages(axis):
            found |= self.run(others)
            passes = [other for other, seen in found.items() if seen and seen.verdict in CLEAR]
            if passes and not self.cheap:
                break
        shown = [other for other, seen in found.items() if seen and seen.symptom == self.symptom]
        return shown, passes, all(map(self._is_telling, found.values()))

    def run(self, others: Iterable[Case]) -> dict[Case, Judgement | None]:
        """None for a case that there was no time for, or that cannot be judged."""
        found: dict[Case, Judgement | None] = {}
        for other in neighbours.usable(self.case, others, self.shrinker.bench.facts):
            found[other] = None
            with self.shrinker.guarded():
                found[other] = None if (judgement := self._judged(other)) is BROKEN else judgement
        return found

    def clear(self) -> dict[Case, Judgement]:
        """Every case so far that lacks the fault, the shrinker's too."""
        if self.cheap:
            self.run(itertools.islice(neighbours.sizes(self.case), SIZES))
        screened = {case: found for case, (found, _) in self.shrinker.on_screen.items() if self.shrinker.by_screen}
        tried = screened | self.shrinker.on_device
        clear = {case: found for case, found in tried.items() if found.verdict in CLEAR}
        return {case: found for case, found in clear.items() if is_valid(case) is is_valid(self.case)}

    def _stages(self, axis: str) -> list[Iterator[Case]]:
        """On a device, a later stage runs only while the axis may still be free."""
        case, cheap = self.case, self.cheap
        if axis == "dtype":
            floats, integers = FLOATS[: 4 if cheap else 3], ("int32", "uint32", "uint16")[: 3 if cheap else 1]
            own = any(tensor.dtype in FLOATS for tensor in list(case.tensors.values())[:1])
            families = (floats, integers) if own else (("int32", "uint32", *integers), floats if cheap else floats[:1])
            return [neighbours.dtypes(case, family) for family in families]
        if axis == "memory":
            kinds = ("height", "width", "block")[: 3 if cheap else 1]
            sharded = any(isinstance(tensor.memory, Sharded) for tensor in case.tensors.values())
            stages = [("dram",), ("l1",), kinds * (cheap or not sharded)]
            return [neighbours.memories(case, stage) for stage in stages]
        if axis == "rank":
            return [neighbours.ranks(case, (1, 2, 5) if cheap else (max(2, self._rank + 1),))]
        return [{"layout": neighbours.layouts, "edge": neighbours.edges, "values": neighbours.values}[axis](case)]

    @property
    def _rank(self) -> int:
        return max((tensor.rank for tensor in self.case.tensors.values()), default=0)

    def _judged(self, case: Case) -> Judgement | None:
        shrinker = self.shrinker
        if not shrinker.by_screen and case not in shrinker.on_device:
            screened = shrinker.bench.screened(case)[0]
            if screened.verdict in (Verdict.UNSUPPORTED, Verdict.REFUSED) and screened.symptom != self.symptom:
                return screened
            if shrinker.spent:
                return None
        return shrinker.judgement(case)

    def _is_telling(self, seen: Judgement | None) -> bool:
        """An error's condition names its cause. Wrong values do not, so any other outcome leaves doubt."""
        if seen is None:
            return False
        turned_away = seen.verdict in (Verdict.UNSUPPORTED, Verdict.REFUSED)
        return seen.symptom == self.symptom or turned_away or self.symptom.check != "values"


def _needed(axis: str, labels: list[str]) -> str:
    if labels == ["empty"]:
        return "an empty tensor"
    sharded = {name: f"{name}-sharded" for name in ("height", "width", "block")}
    return NOUNS[axis].format(" or ".join(" with ".join(sharded.get(w, w) for w in one.split("+")) for one in labels))


def _is_resized(case: Case, other: Case) -> bool:
    """They differ in shapes, and otherwise in integers alone."""

    def rest(one: Case) -> str:
        calls = [call.mapped(lambda leaf: None if type(leaf) is int else leaf) for call in one.calls]
        return repr(([(t.dtype, t.layout, kind(t.memory), t.values) for t in one.tensors.values()], calls))

    shapes = ([tensor.shape for tensor in one.tensors.values()] for one in (case, other))
    return operator.ne(*shapes) and rest(case) == rest(other)


def _nearest(case: Case, clear: dict[Case, Judgement]) -> dict[str, str]:
    """The lines in which the nearest case without the fault differs."""
    alike = [other for other in clear if other.calls[-1].op == case.calls[-1].op]
    if not alike:
        return {}
    other, own = min(alike, key=lambda other: _distance(case, other)), wording.case(case)
    lines = [line for line in wording.case(other) if line not in own or len(other.calls) != len(case.calls)]
    label = "nearest pass" if clear[other].verdict is Verdict.PASS else "nearest that runs"
    return {label: "; ".join(lines)}


def _distance(a: Case, b: Case) -> tuple[int, int, float]:
    """The calls dropped, the kinds of thing that differ, and how far apart the numbers in them are."""

    def parts(case: Case) -> list[list[object]]:
        fields = [[getattr(t, name) for t in case.tensors.values()] for name in Tensor.__struct_fields__]
        return [list(leaves(part)) for part in (*fields, [(call.args, call.kwargs) for call in case.calls])]

    def apart(x: object, y: object) -> float:
        return abs(x - y) / (abs(x) + abs(y) + 1) if type(x) is int and type(y) is int else (repr(x) != repr(y)) / 4

    gaps = [abs(len(x) - len(y)) + sum(map(apart, x, y)) for x, y in zip(parts(a), parts(b), strict=True)]
    return abs(len(a.calls) - len(b.calls)), sum(map(bool, gaps)), sum(gaps)
