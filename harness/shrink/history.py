"""Faults that do not recur in a new process: finding the earlier cases that they need."""

import functools

from ttconform.cases import Case, Judgement, Symptom, Verdict, Where
from ttconform.judge.probe import Probe

MOST_RUNS = 4000
KEPT = 24  # earlier cases in the file of a flaky fault


def was_slow(probe: Probe, earlier: tuple[Case, ...], case: Case) -> bool:
    """For a case that gave no answer in time after the earlier ones, and gives one alone."""
    probe.devices.restart()
    if not earlier or probe(case, Where.SEQUENCE).verdict is Verdict.HANG:
        return True
    return probe(case, Where.NEW_PROCESS, after=earlier).verdict is not Verdict.HANG


def with_history(
    probe: Probe, earlier: tuple[Case, ...], case: Case, symptom: Symptom
) -> tuple[Case, Judgement | None]:
    """The case behind the fewest earlier ones that make it fail, and its judgement if that fails in a new process."""

    def recurs(cases: tuple[Case, ...]) -> bool:
        return bool(cases) and probe(case, Where.NEW_PROCESS, after=cases).symptom == symptom

    # A case is judged up to its first fault, so an earlier one that is faulty itself would hide this one.
    probe.devices.restart()
    sound = tuple(other for other in earlier if not probe(other, Where.SEQUENCE).verdict.is_fault)
    earlier = sound if recurs(sound) else earlier
    step, runs = len(earlier) if recurs(earlier) else 0, 0
    while step > 1 and runs < MOST_RUNS:
        step, start = (min(step, len(earlier)) + 1) // 2, 0
        while start < len(earlier) and runs < MOST_RUNS:
            runs += len(fewer := earlier[:start] + earlier[start + step :]) + 1
            if recurs(fewer):
                earlier = fewer
            else:
                start += step
    joined = functools.reduce(Case.then, [*earlier[-KEPT:], case])
    judgement = probe(joined, Where.NEW_PROCESS)
    return joined, judgement if judgement.symptom == symptom else None
