"""What a minimal case needs in order to fail, found by varying one thing at a time."""

from collections.abc import Iterator

from msgspec.structs import replace

from ttconform import neighbours
from ttconform.cases import FLOATS, TILE, Case, Judgement, Scope, Sharded, Values, Verdict
from ttconform.cases.scope import AXES
from ttconform.plan import is_valid, traits
from ttconform.shrink import Shrinker

NOUNS = {"dtype": "{}", "layout": "{} layout", "memory": "{} memory", "edge": "{} tile edges"}


def explain(case: Case, judgement: Judgement, shrinker: Shrinker) -> tuple[Scope, str]:
    """The scope in which the fault was seen, and the same in words."""
    own, needs, free = traits(case, judgement.call), [], []
    for axis in (*NOUNS, "values"):
        others = [neighbours.refitted(other, shrinker.bench.facts.grid) for other in _variations(case, axis)]
        others = [other for other in others if other != case and is_valid(other) is is_valid(case)]
        found = [shrinker.judgement(other) for other in others if not shrinker.spent]
        shown = [other for other in found if other.symptom == judgement.symptom]
        if any(other.verdict in (Verdict.PASS, Verdict.UNCHECKED) for other in found):
            needs.append(axis)
        elif shown:
            free.append(axis)
    scope = Scope.around(own)
    for other, seen in shrinker.shown.items():
        scope = scope.including(traits(other, seen.call))
    words = [
        NOUNS[axis].format(" or ".join(getattr(scope, axis))) if axis in NOUNS else "these values" for axis in needs
    ]
    sentences = {"needs": [*words, *scope.needs], "any": free}
    text = "  ".join(f"{label}: {', '.join(items)}." for label, items in sentences.items() if items)
    return replace(scope, **{axis: None for axis in free if axis in AXES}), text


def _variations(case: Case, axis: str) -> Iterator[Case]:
    first = next(iter(case.tensors.values()), None)
    if first is None:
        return
    if axis == "dtype":
        dtypes = FLOATS[:3] if first.dtype in FLOATS else ("bfloat16", "int32", "uint32")
        yield from (
            neighbours.with_dtype(case, dtype) for dtype in dtypes if first.layout == "tile" or dtype != "bfloat8_b"
        )
    elif axis == "layout":
        yield neighbours.with_layout(case, "row_major" if first.layout == "tile" else "tile")
    elif axis == "memory":
        yield neighbours.with_memory(case, "l1" if first.memory == "dram" else "dram")
        if not isinstance(first.memory, Sharded):
            yield neighbours.with_memory(case, "dram")
    elif axis == "edge":
        edges = {size for tensor in case.tensors.values() for size in tensor.shape[-2:]}
        sites = neighbours.integers(case).items()
        inner = [
            (site, size)
            for site, size in sites
            if isinstance(site[0], str) and site[1] >= case.tensors[site[0]].rank - 2
        ]
        ragged = any(size % TILE or not size for size in edges)
        yield neighbours.with_integers(
            case,
            {
                site: max(size, 1) * TILE if ragged and size < TILE else size + 1 if not ragged else size + -size % TILE
                for site, size in inner
            },
        )
    else:
        yield case.with_tensors(
            {
                name: tensor.but(
                    values=replace(values, pattern="noise", seed=7)
                    if isinstance(values, Values)
                    else Values("small", 7, 0, 1)
                )
                for name in neighbours.inputs(case)
                if (values := (tensor := case.tensors[name]).values)
            }
        )
