"""What to record of a fault that was met outside a search, as in a file that a person wrote."""

from ttconform.bench import Bench
from ttconform.cases import Case, Judgement, Seen
from ttconform.explain import explain
from ttconform.shrink import Shrinker


def diagnosed(case: Case, judgement: Judgement, bench: Bench, *, shrink: bool) -> tuple[Case, Seen]:
    shrinker = Shrinker(bench, judgement.symptom)
    if shrink:
        case, judgement = shrinker.shrink(case, judgement)
    else:
        shrinker.begin(case, judgement)
    scope, matters = explain(case, judgement, shrinker)
    return case, Seen.of(judgement, bench.stack, dry=shrinker.by_screen or bench.is_dry, scope=scope, matters=matters)
