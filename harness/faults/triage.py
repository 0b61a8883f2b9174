"""What becomes of each fault that a search meets: it is excused, folded into a finding, or shrunk into a new one."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ttconform.cases import Case, Check, Finding, Judgement, Scope, Status, Symptom, Traits, Verdict, Where
from ttconform.cases.dtypes import BLOCK_FLOATS, FLOATS
from ttconform.cases.verdicts import MEMORY_FAULT
from ttconform.devices import DeviceError
from ttconform.faults.evidence import diagnosed
from ttconform.faults.files import File
from ttconform.faults.known import KnownFaults, witnessed
from ttconform.faults.saving import NewFault, widened
from ttconform.judge.probe import Probe
from ttconform.mutate import ranges
from ttconform.mutate.sweeps import is_sweep
from ttconform.ops.plan import traits
from ttconform.shrink.descent import on_screen, shrink
from ttconform.shrink.history import was_slow, with_history
from ttconform.shrink.moves import size
from ttconform.shrink.trials import Shrunk

MOST_ALIKE = 2  # findings of one class of wrong values in one family


class Triage:
    """It holds the findings of one search, and nothing of the runs that led to them."""

    def __init__(self, probe: Probe, known: KnownFaults, regressions: Path, out: Path) -> None:
        self.probe, self.known, self.regressions, self.out = probe, known, regressions, out
        self.excused = 0
        self.excusing = Counter[Scope]()  # the faults on the device that each trigger has accounted for
        self.new: list[NewFault] = []
        self._met: dict[File, Finding] = {}
        self._doubted: set[Symptom] = set()  # the screen showed them, and the device did not

    def is_news(self, case: Case, judgement: Judgement, *, counted: bool = False) -> bool:
        """For a fault on the screen; `counted` if the case is among the run's own."""
        return not self._absorbs(case, judgement, Where.SCREEN, counted=counted)

    def confirm(self, case: Case, judgement: Judgement) -> tuple[Case, Judgement] | None:
        """Shrink a new fault on the screen, and keep it if the device agrees. If not, the device has to decide."""
        if judgement.symptom in self._doubted or judgement.symptom.check is Check.UPLOAD:
            return None
        with self._unshrunk(case, judgement):
            if least := on_screen(self.probe, case, judgement.symptom, self._is_unexcused):
                self._settle(case, judgement, least)
                return least.case, least.judgement
        self._doubted.add(judgement.symptom)
        return None

    def handle(self, case: Case, judgement: Judgement, earlier: tuple[Case, ...] = ()) -> Judgement:
        """Deal with a fault on the device, after the `earlier` cases in its process. Gives its final judgement."""
        if self._absorbs(case, judgement):
            return judgement
        with self._unshrunk(case, judgement):
            again, may_be_slow = self.probe(case, Where.NEW_PROCESS), self.probe.stack.device != "card"
            if again.symptom == judgement.symptom:
                self._shrink(case, again)
            elif again.verdict is Verdict.DEVICE_ERROR:
                raise DeviceError(f"a fault of {judgement.symptom.op} could not be confirmed: {again.message}")
            elif judgement.verdict is Verdict.HANG and may_be_slow and was_slow(self.probe, earlier, case):
                judgement = self.handle(case, again) if again.verdict.is_fault else again
            elif again.verdict.is_fault:
                self.handle(case, again)  # the same cause, on other stale memory
            else:
                self._with_history(case, judgement, earlier)
        return judgement

    def findings(self) -> list[Finding]:
        """Writes the files of the new ones."""
        return [*(new.finish(self.regressions) for new in self.new), *self._met.values()]

    @contextlib.contextmanager
    def _unshrunk(self, case: Case, judgement: Judgement) -> Iterator[None]:
        """The fault as it was met stays a finding if the work on it is cut short."""
        self.new.append(sighting := NewFault.saved(case, judgement, self.probe.stack, self.out))
        yield
        self.new.remove(sighting)
        sighting.discard()

    def _is_unexcused(self, case: Case, judgement: Judgement, where: Where) -> bool:
        return not self.known.excuse(self.probe, case, judgement, where).is_whole

    def _absorbs(self, case: Case, judgement: Judgement, where: Where = Where.DEVICE, *, counted: bool = True) -> bool:
        excuse = self.known.excuse(self.probe, case, judgement, where)
        if excuse.is_whole and excuse.trigger and where is not Where.SCREEN:
            self.excusing[excuse.trigger] += 1
        self.excused += excuse.is_whole and counted
        for simpler in excuse.left:
            self.handle(*simpler)
        if excuse.file:
            self._meet(excuse.file, Status.KNOWN, where)
        if excuse.file or excuse.left:
            return True
        if file := self.known.awaiting(self.probe, case, judgement, where):
            self._meet(file, Status.NEW, where)
        elif new := self._home(case, judgement):
            new.fold(case, judgement)
        return bool(file or new)

    def _meet(self, file: File, status: Status, where: Where) -> None:
        if file in self._met:
            self._met[file].hits += 1
        else:
            self._met[file] = file.finding(status, witnessed(self.probe, file, where))

    def _home(self, case: Case, judgement: Judgement) -> NewFault | None:
        """An error's condition and place name its cause. Wrong results are told apart by scope and route."""
        alike = [new for new in self.new if new.seen.symptom == judgement.symptom and (new.is_shrunk or new.seen.flaky)]
        if judgement.symptom.detail != MEMORY_FAULT:
            alike = [new for new in alike if new.judgement.place == judgement.place]
        own = traits(case, judgement.call)
        inside = [new for new in alike if new.scope.holds(own)]
        if judgement.verdict is not Verdict.WRONG:
            return next(iter(inside or alike), None)
        by_values = judgement.symptom.check is Check.VALUES
        if home := next((new for new in inside if not by_values or self._route(case) in new.routes), None):
            return home
        peers = [new for new in alike if _family(traits(new.case, new.judgement.call)) == _family(own)]
        return peers[0] if len(peers) >= (MOST_ALIKE if by_values else 1) else None

    def _route(self, case: Case) -> frozenset[str]:
        return frozenset(self.probe.operations(case))

    def _shrink(self, case: Case, judgement: Judgement) -> None:
        start = self._upload_alone(case, judgement) if judgement.symptom.check is Check.UPLOAD else (case, judgement)
        least = shrink(self.probe, *start, self._is_unexcused, lambda *seen: self._home(*seen) is not None)
        self._settle(case, judgement, least)
        # Where sizes decide between two kinds of fault, the one may hide the other from the search.
        beside = sorted(least.tried if least.where is not Where.SCREEN else (), key=size, reverse=True)
        for verdict, other in {least.tried[other].verdict: other for other in beside}.items():
            is_other = verdict.is_fault and verdict is not least.judgement.verdict
            if is_other and (found := self.probe(other, Where.NEW_PROCESS)).verdict is verdict:
                self.handle(other, found)

    def _settle(self, start: Case, first: Judgement, least: Shrunk) -> None:
        """A shrunk fault joins a finding, or becomes one."""
        case, judgement = least.case, least.judgement
        if home := self._home(case, judgement):
            home.fold(start, first)
            home.routes.add(self._route(start))
            return
        self.new.append(new := NewFault.saved(case, judgement, self.probe.stack, self.out, shrunk=True))
        new.seen = diagnosed(self.probe, least)
        new.scope = widened(new.seen.scope or new.scope, start, first)
        if judgement.symptom.check is Check.VALUES:
            new.routes = {self._route(start), self._route(case)}
            if is_sweep(start) and (found := ranges.around(case, judgement)):
                new.scope = replace(new.scope, values=ranges.around(start, first, found))

    def _upload_alone(self, case: Case, judgement: Judgement) -> tuple[Case, Judgement]:
        """The same fault with no op in it, so that the searches of all ops come to one file."""
        for name in case.calls[judgement.call].names:
            if (tensor := case.tensors.get(name)) and tensor.on_device:
                alone = Case.of("to_torch", tensor)
                if (found := self.probe(alone, Where.NEW_PROCESS)).verdict.is_fault:
                    return alone, found
        return case, judgement

    def _with_history(self, case: Case, judgement: Judgement, earlier: tuple[Case, ...]) -> None:
        joined, recurred = with_history(self.probe, earlier, case, judgement.symptom)
        if recurred is None:
            blamed = replace(judgement, call=len(joined.calls) - len(case.calls) + judgement.call)
            self.new.append(NewFault.saved(joined, blamed, self.probe.stack, self.out, flaky=True))
        elif not self._absorbs(joined, recurred):
            self._shrink(joined, recurred)


def _family(own: Traits) -> object:
    """Wrong results of two families are never taken for one fault, unless one shrinks into the other."""
    numbers = {"block" if dtype in BLOCK_FLOATS else dtype if dtype in FLOATS else "integer" for dtype in own.dtype}
    return numbers, own.memory <= {"dram", "l1"}, "empty" in own.edge, "an earlier call" in own.extras
