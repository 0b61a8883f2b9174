"""What to record of a fault that was met outside a search, as in a file that a person wrote."""

from ttconform.cases import Case, Judgement, Seen
from ttconform.judge.probe import Bench
from ttconform.shrink.descent import Shrinker
from ttconform.shrink.explain import explain


def diagnosed(case: Case, judgement: Judgement, bench: Bench, *, shrink: bool) -> tuple[Case, Seen]:
    shrinker = Shrinker(bench, judgement.symptom)
    if shrink:
        case, judgement = shrinker.shrink(case, judgement)
    else:
        shrinker.begin(case, judgement)
    scope, matters = explain(case, judgement, shrinker)
    return case, Seen.of(judgement, bench.stack, dry=shrinker.by_screen or bench.is_dry, scope=scope, matters=matters)
