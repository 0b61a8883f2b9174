"""Faults that do not recur in a new process: finding the earlier cases that they need."""

import functools

from ttconform.cases import Case, Judgement, Symptom, Verdict
from ttconform.judge.probe import CERTAIN, GLANCE, Bench, Patience

MOST_RUNS = 4000
KEPT = 24  # earlier cases in the file of a flaky fault


def was_slow(bench: Bench, earlier: list[Case], case: Case) -> bool:
    """For a case that gave no answer in time after the earlier ones, and gives one alone."""
    if not earlier or _after(bench, [], case, GLANCE).verdict is Verdict.HANG:
        return True
    return _after(bench, earlier, case, CERTAIN).verdict is not Verdict.HANG


def _after(bench: Bench, earlier: list[Case], case: Case, patience: Patience) -> Judgement:
    bench.device.restart()
    for other in earlier:
        bench.run(other)
    return bench.run(case, patience=patience)


def with_history(bench: Bench, earlier: list[Case], case: Case, symptom: Symptom) -> tuple[Case, Judgement | None]:
    """The case behind the fewest earlier ones that make it fail, and its judgement if that fails in a new process."""
    runs = 0

    def recurs(cases: list[Case]) -> bool:
        nonlocal runs
        runs += len(cases) + 1
        return _after(bench, cases, case, CERTAIN).symptom == symptom

    # A case is judged up to its first fault, so an earlier one that is faulty itself would hide this one.
    bench.device.restart()
    sound = [other for other in earlier if not bench.run(other).verdict.is_fault]
    if sound and sound != earlier and recurs(sound):
        earlier = sound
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
