"""The search of one op: draw, select, run, judge, group, shrink."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from ttconform.cases import Case, Example, Judgement, Tally, Verdict, Where
from ttconform.faults.triage import Triage
from ttconform.judge.probe import Probe
from ttconform.mutate.exact import probes
from ttconform.mutate.sweeps import sweeps
from ttconform.ops.declaration import Exploration, Op
from ttconform.ops.plan import plan
from ttconform.promises.exclusions import support_cell
from ttconform.search import tested
from ttconform.search.avoidance import Avoidance
from ttconform.search.coverage import stored
from ttconform.search.selection import Selector
from ttconform.search.strategy import cases_of, checked
from ttconform.strategies.streams import Ahead, generated, stream

MOST_STORED = 2**21  # elements in a case, which bounds its time on the simulator
DISPATCHED = 100  # on the dry device, one case in so many is dispatched in full
SOUND = (Verdict.PASS, Verdict.UNCHECKED)


class Search:
    """`covered` is what earlier runs have covered, and `starts` are run as they are, before any case is drawn."""

    def __init__(
        self,
        op: Op | Exploration,
        probe: Probe,
        triage: Triage,
        seed: int,
        covered: Counter[str],
        starts: Iterable[Case] = (),
    ) -> None:
        self.op, self.probe, self.triage, self._starts = op, probe, triage, starts
        self.tally = Tally(op=op.name)
        self._avoidance = Avoidance(probe, triage.excusing)
        self._structures: set[int] = set()
        self._probed: set[int] = set()
        self._probes: deque[Case] = deque()  # the exact ones that wait
        dtypes, seeded = set(probe.facts.dtypes), f"{seed} {op.name}"
        if isinstance(op, Op):
            drawn: Iterator[Case] = (c for c in stream(cases_of(op, probe.facts), seeded) if stored(c) <= MOST_STORED)
        else:
            drawn = generated(op.strategy.map(checked), seeded)
        self._drawn = Ahead(case for case in drawn if dtypes.issuperset(t.dtype for t in case.tensors.values()))
        self.selector = Selector(op.search.effort, probe, self._drawn, seeded, triage.is_news, covered)

    def run(
        self, count: int | None, expired: Callable[[], bool], progress: Callable[[Tally], None] = lambda _: None
    ) -> None:
        """Until so many cases are judged, or the time has expired. Sweeps and probes come on top of that count."""
        self.probe.begin()
        drawn = itertools.islice(self._on_dry() if self.probe.is_dry else self._on_real(expired), count)
        swept = sweeps(self.op, self.probe.facts) if isinstance(self.op, Op) and not self.probe.is_dry else ()
        for _ in itertools.chain(map(self._run, self._starts), map(self._run, swept), drawn):
            while self._probes and not expired():
                if self._judged(self._probes.popleft()).verdict not in SOUND:
                    self._probes.clear()
            progress(self.tally)
            if expired():
                break

    def run_until_tested(
        self, count: int | None, expired: Callable[[], bool], progress: Callable[[Tally], None] = lambda _: None
    ) -> None:
        """As `run`, with a few cases more if none of those has tested the op."""

        def is_over() -> bool:
            return tested.is_settled(self.tally, dry=self.probe.is_dry) or bool(self.triage.new) or expired()

        self.run(count, expired, progress)
        if (more := tested.FAIR - sum(self.tally.cases.values())) > 0 and not is_over():
            self.run(more, is_over, progress)

    def finish(self) -> Tally:
        """Also after an interruption."""
        tally = self.tally
        tally.structures, tally.screened = len(self._structures), self.selector.screened
        tally.excused, tally.findings = self.triage.excused, self.triage.findings()
        return tally

    def _on_real(self, expired: Callable[[], bool]) -> Iterator[Judgement]:
        if isinstance(self.op, Exploration):
            yield from map(self._run, self._drawn)
            return
        for case, fault in self.selector.structures(expired):
            if not fault and self._avoidance.skips(case):
                continue
            judgement = self._confirm(case, fault) if fault else self._run(case)
            yield judgement
            if judgement.verdict is Verdict.NOT_SIMULATED:
                self.selector.unjudged()
            for variant in self.selector.variants(case):
                if judgement.verdict not in SOUND or plan(case)[-1].invalid:
                    break
                judgement = self._run(variant)
                yield judgement

    def _on_dry(self) -> Iterator[Judgement]:
        """The screen is this same device without dispatch, so its word stands, but for a share of the cases."""
        for turn, case in enumerate(self._drawn):
            if turn % DISPATCHED == DISPATCHED - 1:
                yield self._run(case)
                continue
            judgement = self.probe(case, Where.SCREEN, meanwhile=self._drawn.prepare)
            if judgement.verdict.is_fault and self.triage.is_news(case, judgement, counted=True):
                yield self._confirm(case, judgement)
            else:
                yield self._count(case, judgement)

    def _confirm(self, case: Case, fault: Judgement) -> Judgement:
        """A fault on the screen reaches the device in its smallest form, which has the least to compile."""
        return self._count(*confirmed) if (confirmed := self.triage.confirm(case, fault)) else self._run(case)

    def _run(self, case: Case) -> Judgement:
        judgement = self._judged(case)
        if judgement.verdict is Verdict.PASS:
            self._avoidance.passed(case)
        if judgement.verdict in SOUND and not self.probe.is_dry and case.structure not in self._probed:
            self._probes.extend(probes(case, weak=judgement.weak))
            self._probed |= {case.structure} if self._probes else set()
        return judgement

    def _judged(self, case: Case) -> Judgement:
        earlier = self.probe.devices.history
        judgement = self.probe(case, Where.SEQUENCE)
        if judgement.verdict.is_fault:
            judgement = self.triage.handle(case, judgement, earlier)
        return self._count(case, judgement)

    def _count(self, case: Case, judgement: Judgement) -> Judgement:
        tally, verdict, planned = self.tally, judgement.verdict.value, plan(case)[judgement.call]
        tally.cases[verdict] = tally.cases.get(verdict, 0) + 1
        tally.weak += judgement.weak
        if plan(case)[-1].has_elements:
            tally.valid[verdict] = tally.valid.get(verdict, 0) + 1
        elif not plan(case)[-1].invalid:
            tally.empty += judgement.verdict is Verdict.PASS
        if judgement.verdict.is_judged or judgement.verdict is Verdict.UNCHECKED:
            self._structures.add(case.structure)
        proves = planned.has_elements or judgement.verdict is not Verdict.PASS
        if (
            proves
            and planned.op.name == self.op.name
            and (place := support_cell(case, judgement.call, self.probe.facts))
        ):
            cell = tally.support.setdefault(place, {})
            cell[verdict] = cell.get(verdict, 0) + 1
            examples = tally.examples.setdefault(place, {})
            if verdict not in examples or len(case.key) < len(examples[verdict].tables):
                told = ("", "") if judgement.verdict in SOUND else (judgement.message, judgement.symptom.detail)
                examples[verdict] = Example(case.key, *told)
        if len(case.calls) == 1:
            tally.error = max(tally.error, judgement.error)
            if (worst := judgement.worst) and worst.ulps >= tally.worst.get(worst.dtype, worst).ulps:
                tally.worst[worst.dtype] = worst
        return judgement
