"""What one experiment has asked the probe, and whether it may ask more."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from ttconform.cases import Case, Judgement, Symptom, Verdict, Where
from ttconform.devices import DeviceError
from ttconform.judge.probe import Probe

T = TypeVar("T")
# Runs are counted, not timed, so that the result is repeatable.
SCREEN_RUNS = 1500
DEATHS = 40  # on the screen, where each costs a new process
HANGS = {"card": 4, "sim": 28, "dry": 28}  # on a card each costs a reset
BROKEN = Symptom(Verdict.DEVICE_ERROR, "")  # of a case on which an op's declaration raises


class Shrunk(NamedTuple):
    case: Case
    judgement: Judgement
    where: Where  # the cheapest place that shows the fault
    tried: Mapping[Case, Judgement]  # there, on the way
    mishap: str = ""


class Trials:
    def __init__(self, probe: Probe, where: Where, earlier: Mapping[Case, Judgement] = {}, mishap: str = "") -> None:
        self.probe, self.where, self.tried, self.mishap = probe, where, dict(earlier), mishap
        self._losses = sum(map(self._is_loss, earlier.values()))

    def __call__(self, case: Case) -> Judgement:
        if case not in self.tried:
            self.tried[case] = found = self.guarded(lambda: self.probe(case, self.where), Judgement(BROKEN))
            self._losses += self._is_loss(found)
        return self.tried[case]

    def guarded(self, work: Callable[[], T], otherwise: T) -> T:
        """A reference, a model or a rule may raise on a case that its author never drew. That costs the case alone."""
        try:
            return work()
        except DeviceError:
            raise
        except Exception as error:
            self.mishap = self.mishap or f"{type(error).__name__}: {error}"
            return otherwise

    @property
    def spent(self) -> bool:
        if self.where is Where.SCREEN:
            return len(self.tried) > SCREEN_RUNS or self._losses > DEATHS
        return self._losses >= HANGS["card" if self.where is Where.NEW_PROCESS else self.probe.stack.device]

    def _is_loss(self, found: Judgement) -> bool:
        return found.verdict is Verdict.HANG or (found.verdict is Verdict.CRASH and self.where is Where.SCREEN)
