"""Faults that do not recur in a new process: finding the earlier cases that they need."""

import functools

from ttconform.bench import Bench
from ttconform.cases import Case, Judgement, Symptom

MOST_RUNS = 4000
KEPT = 24  # earlier cases in the file of a flaky fault


def with_history(bench: Bench, earlier: list[Case], case: Case, symptom: Symptom) -> tuple[Case, Judgement | None]:
    """The case behind the fewest earlier ones that make it fail, and its judgement if that fails in a new process."""
    runs = 0

    def recurs(cases: list[Case]) -> bool:
        nonlocal runs
        runs += len(cases) + 1
        bench.device.restart()
        for other in cases:
            bench.run(other)
        return bench.run(case).symptom == symptom

    if earlier and recurs(earlier):
        step = len(earlier)
        while step > 1 and runs < MOST_RUNS:
            step, start = (min(step, len(earlier)) + 1) // 2, 0
            while start < len(earlier) and runs < MOST_RUNS:
                fewer = earlier[:start] + earlier[start + step :]
                if fewer and recurs(fewer):
                    earlier = fewer
                else:
                    start += step
    joined = functools.reduce(Case.then, [*earlier[-KEPT:], case])
    judgement = bench.alone(joined)
    return joined, judgement if judgement.symptom == symptom else None
