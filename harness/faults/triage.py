"""What becomes of each fault that a search meets: it is excused, folded into a finding, or shrunk into a new one."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ttconform.cases import (
    BLOCK_FLOATS,
    FLOATS,
    Case,
    CaseFile,
    Finding,
    Judgement,
    Scope,
    Seen,
    Symptom,
    Traits,
    Verdict,
)
from ttconform.cases.files import atomic, reading, writing
from ttconform.devices import DeviceError
from ttconform.faults.known import File, Known
from ttconform.judge.probe import Bench
from ttconform.mutate import ranges
from ttconform.mutate.sweeps import is_sweep
from ttconform.ops.plan import traits
from ttconform.search.strategy import BrokenDeclaration
from ttconform.shrink.descent import Shrinker
from ttconform.shrink.explain import explain
from ttconform.shrink.history import was_slow, with_history
from ttconform.shrink.moves import size

MOST_ALIKE = 2  # findings of one class of wrong values in one family


@dataclass(eq=False)
class New:
    case: Case
    judgement: Judgement
    scope: Scope
    matters: str = ""
    dry: bool = False
    status: str = "new"
    hits: int = 1
    routes: set[frozenset[str]] = field(default_factory=set)

    def fold(self, case: Case, judgement: Judgement) -> None:
        self.scope = self.scope.including(traits(case, judgement.call))
        if self.scope.values is not None:
            self.scope = replace(self.scope, values=ranges.around(case, judgement, self.scope.values))
        self.hits += 1


class Triage:
    def __init__(self, bench: Bench, known: Known, regressions: Path, out: Path) -> None:
        self.bench, self.known, self.regressions, self.out = bench, known, regressions, out
        self.excused = 0
        self.new: list[New] = []
        self._met: dict[File, Finding] = {}
        self._replayed: set[Case] = set()
        self._doubted: set[Symptom] = set()  # the screen showed them, and the device did not

    def is_news(self, case: Case, judgement: Judgement, *, counted: bool = False) -> bool:
        """For a fault on the screen; `counted` if the case is among the run's own."""
        return not self._absorbs(case, judgement, on_screen=True, counted=counted)

    def confirm(self, case: Case, judgement: Judgement) -> tuple[Case, Judgement] | None:
        """Shrink a new fault on the screen, and keep it if the device agrees. If not, the device has to decide."""
        if judgement.symptom in self._doubted or judgement.symptom.check.startswith("upload"):
            return None
        sighting = self._keep(New(case, judgement, Scope.around(traits(case, judgement.call)), status="unshrunk"))
        shrinker = self._shrinker(judgement.symptom)
        if confirmed := shrinker.from_screen(case):
            self._settle((case, judgement), confirmed, shrinker)
        else:
            self._doubted.add(judgement.symptom)
        self._forget(sighting)
        return confirmed

    def handle(self, case: Case, judgement: Judgement, earlier: list[Case]) -> Judgement:
        """Deal with a fault on the device, after the `earlier` cases in its process. Gives its final judgement."""
        if self._absorbs(case, judgement):
            self._beyond(case, judgement)
            return judgement
        sighting = self._keep(New(case, judgement, Scope.around(traits(case, judgement.call)), status="unshrunk"))
        again = self.bench.alone(case)
        if again.symptom == judgement.symptom:
            self._shrink(case, again)
        elif again.verdict is Verdict.DEVICE_ERROR:
            raise DeviceError(f"a fault of {judgement.symptom.op} could not be confirmed: {again.message}")
        elif (
            judgement.verdict is Verdict.HANG
            and self.bench.stack.device != "card"
            and was_slow(self.bench, earlier, case)
        ):
            self._forget(sighting)
            return self.handle(case, again, []) if again.verdict.is_fault else again
        elif again.verdict.is_fault:
            self.handle(case, again, [])  # the same cause, on other stale memory
        else:
            self._with_history(case, judgement, earlier)
        self._forget(sighting)
        return judgement

    def findings(self) -> list[Finding]:
        """Write the files of the new findings, now that their scopes are complete."""
        found = []
        for new in self.new:
            pending, text = self._path(new), writing.dumps(self._record(new))
            path = self.regressions / pending.name if new.status == "new" else pending
            try:
                if path == pending or not path.exists():
                    atomic.write(path, text)
                if path != pending:
                    pending.unlink(missing_ok=True)
            except OSError as error:
                new.judgement = replace(
                    new.judgement, message=f"{new.judgement.message} (not saved as {path}: {error.strerror})"
                )
                path = pending
                self._save(new)
            judgement, status = new.judgement, "flaky" if new.status == "flaky" else "new"
            found.append(
                Finding(
                    status=status,
                    file=str(path),
                    text=text,
                    symptom=judgement.symptom,
                    message=judgement.message,
                    misses=judgement.misses,
                    hits=new.hits,
                    saved=os.path.exists(path),
                )
            )
        return [*found, *self._met.values()]

    def _absorbs(self, case: Case, judgement: Judgement, *, on_screen: bool = False, counted: bool = True) -> bool:
        replay, stack = self._rescreen if on_screen else self._replay, self.bench.stack
        excuse = self.known.excuse(case, judgement, stack, replay)
        if file := excuse or self.known.awaiting(case, judgement, stack, replay):
            self.excused += bool(excuse) and counted
            if file in self._met:
                self._met[file].hits += 1
            else:
                self._met[file] = file.finding("known" if excuse else "new", replay(file.record))
            return True
        if new := self._home(case, judgement):
            new.fold(case, judgement)
        return new is not None

    def _beyond(self, case: Case, judgement: Judgement) -> None:
        """A fault that is known for some values must not hide one at others. The case counts as excused once."""
        excused = self.excused
        for rest in self.known.beyond(case, judgement, self.bench.stack, self._replay):
            earlier = list(self.bench.device.history)
            if (found := self.bench.run(rest)).verdict.is_fault:
                self.handle(rest, found, earlier)
        self.excused = excused

    def _home(self, case: Case, judgement: Judgement) -> New | None:
        """An error's condition names its cause. Wrong results may have several, told apart by scope and route."""
        alike = [new for new in self.new if new.judgement.symptom == judgement.symptom and new.status != "unshrunk"]
        own = traits(case, judgement.call)
        inside = [new for new in alike if new.scope.holds(own)]
        if judgement.verdict is not Verdict.WRONG:
            return next(iter(inside or alike), None)
        by_values = judgement.symptom.check == "values"
        if home := next((new for new in inside if not by_values or self._route(case) in new.routes), None):
            return home
        peers = [new for new in alike if _family(traits(new.case, new.judgement.call)) == _family(own)]
        return peers[0] if len(peers) >= (MOST_ALIKE if by_values else 1) else None

    def _route(self, case: Case) -> frozenset[str]:
        return frozenset(step.partition(":")[0] for step in self.bench.screened(case)[1])

    def _shrink(self, case: Case, judgement: Judgement) -> None:
        met = case, judgement
        if judgement.symptom.check == "upload":
            case, judgement = self._upload_alone(case, judgement)
        shrinker = self._shrinker(judgement.symptom)
        self._settle(met, shrinker.shrink(case, judgement, lambda *seen: self._home(*seen) is not None), shrinker)
        # Where sizes decide between a hang and a wrong result, the hang hides that from the search.
        beside = [other for other, seen in shrinker.on_device.items() if seen.verdict is Verdict.WRONG]
        if judgement.verdict is Verdict.HANG and beside:
            self.handle(least := min(beside, key=size), shrinker.on_device[least], [])

    def _shrinker(self, symptom: Symptom) -> Shrinker:
        def wanted(other: Case, found: Judgement) -> bool:
            replay = self._rescreen if shrinker.by_screen else self._replay
            return not self.known.excuse(other, found, self.bench.stack, replay)

        shrinker = Shrinker(self.bench, symptom, wanted)
        return shrinker

    def _settle(self, met: tuple[Case, Judgement], least: tuple[Case, Judgement], shrinker: Shrinker) -> None:
        """A shrunk fault joins a finding, or becomes one."""
        (start, first), (case, judgement) = met, least
        if home := self._home(case, judgement):
            home.fold(start, first)
            home.routes.add(self._route(start))
            return
        new = self._keep(
            New(
                case, judgement, Scope.around(traits(case, judgement.call)), dry=shrinker.by_screen or self.bench.is_dry
            )
        )
        new.scope, new.matters = explain(case, judgement, shrinker)
        new.scope = new.scope.including(traits(start, first.call))
        if judgement.symptom.check == "values":
            new.routes = {self._route(start), self._route(case)}
            if is_sweep(start) and (found := ranges.around(case, judgement)):
                new.scope = replace(new.scope, values=ranges.around(start, first, found))

    def _upload_alone(self, case: Case, judgement: Judgement) -> tuple[Case, Judgement]:
        """The same fault with no op in it, so that the searches of all ops come to one file."""
        for name in case.calls[judgement.call].names:
            if (tensor := case.tensors.get(name)) and tensor.on_device:
                alone = Case.of("to_torch", tensor)
                if (found := self.bench.alone(alone)).verdict.is_fault:
                    return alone, found
        return case, judgement

    def _with_history(self, case: Case, judgement: Judgement, earlier: list[Case]) -> None:
        joined, recurred = with_history(self.bench, earlier, case, judgement.symptom)
        if recurred is None:
            blamed = replace(judgement, call=len(joined.calls) - len(case.calls) + judgement.call)
            self._keep(New(joined, blamed, Scope.around(traits(case, judgement.call)), status="flaky"))
        elif not self._absorbs(joined, recurred):
            self._shrink(joined, recurred)

    def _rescreen(self, record: CaseFile) -> Judgement:
        return self.bench.rescreen(record.case)

    def _replay(self, record: CaseFile) -> Judgement:
        """The screen vouches for a fault that it shows, since on the device another may come first.

        Otherwise the process is new afterwards, even if an earlier search replayed it: that keeps this one repeatable.
        """
        case, seen = record.case, record.seen
        if seen and seen.dry and self._rescreen(record).symptom == seen.symptom:
            return self._rescreen(record)
        judgement = self.bench.replay(case)
        if case not in self._replayed:
            self._replayed.add(case)
            self.bench.device.restart()
        return judgement

    def _keep(self, new: New) -> New:
        try:
            reading.parse(writing.dumps(self._record(new)))
        except reading.BadFile as error:
            raise BrokenDeclaration(f"a case was drawn that no file can hold ({error}): {new.case}") from None
        self.new.append(new)
        self._save(new)
        return new

    def _forget(self, sighting: New) -> None:
        self.new.remove(sighting)
        with contextlib.suppress(OSError):
            self._path(sighting).unlink()

    def _save(self, new: New) -> None:
        """On disk from the moment that it is seen. If the disk fails, the finding still reaches the terminal."""
        with contextlib.suppress(OSError):
            atomic.write(self._path(new), writing.dumps(self._record(new)))

    def _path(self, new: New) -> Path:
        folder = "flaky" if new.status == "flaky" else "unshrunk" if new.status == "unshrunk" else "pending"
        return self.out / folder / writing.file_name(self._record(new))

    def _record(self, new: New) -> CaseFile:
        note = "It failed once after these calls, and not again in a new process." if new.status == "flaky" else ""
        return CaseFile(
            new.case,
            note,
            seen=Seen.of(new.judgement, self.bench.stack, dry=new.dry, scope=new.scope, matters=new.matters),
        )


def _family(own: Traits) -> object:
    """Wrong results of two families are never taken for one fault, unless one shrinks into the other."""
    numbers = {"block" if dtype in BLOCK_FLOATS else dtype if dtype in FLOATS else "integer" for dtype in own.dtype}
    return numbers, own.memory <= {"dram", "l1"}, "empty" in own.edge, "an earlier call" in own.extras
