"""How much the known faults could hide.

python benchmarks/excuses.py triggers [--cases N]: the drawn valid cases on which a grossly wrong result is excused.
python benchmarks/excuses.py doubled [--sample N]: whether an op's default search is red with all its results doubled.
"""

import functools
import itertools
import math
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import common
import numpy as np

from ttconform.cases import Case, Check, Judgement, Outcome, Severity, Symptom, Verdict, Where
from ttconform.config.profiles import CASES
from ttconform.config.settings import SHIPPED
from ttconform.devices import choose
from ttconform.faults.experiment import reaches_values
from ttconform.faults.files import File
from ttconform.faults.known import KnownFaults
from ttconform.faults.triage import Triage
from ttconform.judge.devices import Devices, Observation, Results
from ttconform.judge.probe import Probe
from ttconform.ops.plan import plan
from ttconform.ops.registry import declared
from ttconform.search import tested
from ttconform.search.loop import Search
from ttconform.search.strategy import cases_of
from ttconform.strategies.streams import stream

NARROW = "only its own call is wrong"
Meanwhile = Callable[[], bool] | None


def is_alike(case: Case, other: Case) -> bool:
    """The same but for values."""
    paddings = {repr([tensor.padding for tensor in each.tensors.values()]) for each in (case, other)}
    return other.structure == case.structure and len(paddings) == 1


def gross(case: Case) -> Judgement:
    symptom = Symptom(Verdict.WRONG, case.calls[-1].op, Check.VALUES, Severity.GROSS.value)
    return Judgement(symptom, call=len(case.calls) - 1)


class Played(Devices):
    """The real screen, before a device on which each witness fails as recorded and `is_wrong` decides the rest."""

    def __init__(self, known: KnownFaults) -> None:
        super().__init__(choose("dry", "blackhole"))
        records = (file.record for file in known.files.values() if isinstance(file, File))
        self.recorded = {record.case: Judgement(record.seen.symptom) for record in records if record.seen}
        self.is_wrong: Callable[[Case], bool] = lambda _: False

    def observe(self, case: Case, where: Where, placed: Results, meanwhile: Meanwhile) -> Observation:
        if where is Where.SCREEN:
            return super().observe(case, where, placed, meanwhile)
        right = Judgement(Symptom(Verdict.PASS, case.calls[-1].op))
        return Observation(self.recorded.get(case) or (gross(case) if self.is_wrong(case) else right))

    def restart(self, *, screen: bool = False) -> None:
        pass


def triggers(known: KnownFaults, ops: list[str], count: int, seed: int) -> None:
    """The op is wrong, as with a broken kernel; or that one call is, on any values, which is the worst that can be."""
    devices, counts, files = Played(known), Counter[str](), Counter[str]()
    for op in (op for op in ops if op in devices.facts.docs):
        drawn = stream(cases_of(declared()[op], devices.facts), f"{seed} {op}")
        valid = (case for case in drawn if plan(case)[-1].has_elements and case.calls[-1].op == op)
        for case in itertools.islice(valid, count):
            counts["valid cases"] += 1
            for name, is_wrong in (("its op is wrong", lambda _: True), (NARROW, functools.partial(is_alike, case))):
                devices.is_wrong, probe = is_wrong, Probe(devices)
                excuse = known.excuse(probe, case, gross(case))
                if excuse.file and excuse.is_whole and reaches_values(probe, case):
                    is_untested = excuse.trigger and excuse.trigger.everywhere
                    counts[f"excused if {name}" + ", in an op that is listed as untested" * bool(is_untested)] += 1
                    files[excuse.file.path.stem] += name == NARROW
    print(*(f"{n:6} {n / counts['valid cases']:7.2%}  {name}" for name, n in sorted(counts.items())), sep="\n")
    print("The widest:", ", ".join(f"{name} {n}" for name, n in files.most_common(40)))


class Doubling(Devices):
    op, has_changed = "", False

    def twice(self, values: Any) -> Any:
        if values is None:
            return None
        self.has_changed |= bool(values.any())
        with np.errstate(over="ignore"):
            return np.asarray(values * 2)

    def outcome(self, case: Case, where: Where, placed: Results, meanwhile: Meanwhile = None) -> Outcome:
        outcome = super().outcome(case, where, placed, meanwhile)
        for call, step in zip(case.calls, outcome.steps, strict=False):
            for result in step.results * (call.op == self.op):
                result.values = self.twice(result.values)
            if call.op == self.op and declared()[self.op].writes.updates:
                step.changed = {name: self.twice(held) for name, held in step.changed.items()}
        return outcome


class Red(Exception):
    pass


class Unshrinking(Triage):
    def _shrink(self, case: Case, judgement: Judgement) -> None:
        if judgement.symptom.check is Check.VALUES:
            raise Red


def ending(search: Search, known: KnownFaults) -> str:
    if any(new.judgement.symptom.check is Check.VALUES for new in search.triage.new):
        return "red"
    is_tested = tested.sound(search.tally, dry=False) and not known.untested(search.probe, search.op.name)
    return "GREEN" if is_tested else "untested"


def doubled(known: KnownFaults, ops: list[str], seed: int) -> None:
    devices, ends = Doubling(choose("sim", "blackhole")), Counter[str]()
    for devices.op in (op for op in ops if op in devices.facts.docs):
        op, probe, devices.has_changed = declared()[devices.op], Probe(devices), False
        with tempfile.TemporaryDirectory() as out:
            search = Search(op, probe, Unshrinking(probe, known, Path(out), Path(out)), seed, Counter())
            try:
                search.run_until_tested(math.ceil(CASES["quick"][1] * op.search.effort), lambda: False)
                end = ending(search, known) if devices.has_changed else "has no result but zeros"
            except Red:
                end = "red"
        ends[end] += 1
        print(op.name, end, f"after {sum(search.tally.cases.values())} other cases", flush=True)
    print(dict(ends))


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("part", choices=("triggers", "doubled"))
    parser.add_argument("--op", action="append", choices=declared(), metavar="OP")
    parser.add_argument("--cases", type=int, default=40, help="for each op")
    parser.add_argument("--sample", type=int, help="so many of the ops")
    given, known = parser.parse_args(), KnownFaults([SHIPPED])
    ops = given.op or sorted(declared())
    ops = random.Random(given.seed).sample(ops, given.sample) if given.sample else ops
    if given.part == "triggers":
        triggers(known, ops, given.cases, given.seed)
    else:
        doubled(known, ops, given.seed)


if __name__ == "__main__":
    main()
