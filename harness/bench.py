"""A device and the screen in front of it: a case goes in, a judgement comes out."""

import math
from collections.abc import Callable
from functools import cached_property

import torch

from ttconform.cases import Case, Facts, Judgement, Stack, Verdict
from ttconform.devices import Device, Target, choose
from ttconform.judge import judge
from ttconform.plan import plan

# Seconds that a call may compute, compiling aside, before it counts as hung: at a glance, and to be sure.
GLANCE, CERTAIN = 0.7, 5.0
CARD = 30.0
PER_ELEMENT = 1e-5  # both grow by this share for each stored element: one simulated core may have to visit them all
PER_ROW = 2e-3  # and for each row of a row-major tensor, which a kernel may send round all cores


class Bench:
    def __init__(self, target: Target) -> None:
        torch.set_num_threads(1)  # the other cores are the compiler's
        self.device = Device(target)
        self._replays: dict[Case, Judgement] = {}
        self._screenings: dict[Case, Judgement] = {}

    @cached_property
    def screen(self) -> Device:
        return Device(choose("dry", self.device.target.chip), screen=True)

    @property
    def facts(self) -> Facts:
        return self.device.facts

    @property
    def stack(self) -> Stack:
        return self.device.stack

    @property
    def is_dry(self) -> bool:
        return self.device.target.kind == "dry"

    def run(self, case: Case, *, forget: bool = False) -> Judgement:
        """In the current process. A hang here may be mere slowness, until `alone` confirms it."""
        return self._judged(self.device, case, GLANCE, forget)[0]

    def alone(self, case: Case) -> Judgement:
        """In a new process."""
        self.device.restart()
        return self._judged(self.device, case, CERTAIN)[0]

    def replay(self, case: Case) -> Judgement:
        """`alone`, once in a run."""
        if case not in self._replays:
            self._replays[case] = self.alone(case)
        return self._replays[case]

    def screened(self, case: Case, meanwhile: Callable[[], None] = lambda: None) -> tuple[Judgement, tuple[str, ...]]:
        """What ttnn's host code makes of the case, and the route that it takes."""
        return self._judged(self.screen, case, GLANCE, meanwhile=meanwhile)

    def rescreen(self, case: Case) -> Judgement:
        """`screened`, once in a run."""
        if case not in self._screenings:
            self._screenings[case] = self.screened(case)[0]
        return self._screenings[case]

    def restart(self) -> None:
        self.device.restart()
        if "screen" in vars(self):
            self.screen.restart()

    def _judged(
        self,
        device: Device,
        case: Case,
        patience: float,
        forget: bool = False,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> tuple[Judgement, tuple[str, ...]]:
        planned = plan(case)
        if device.target.kind == "card":
            patience = CARD  # a hang costs a reset, so there is no glancing
        else:
            tensors = [tensor for step in planned for tensor in (*step.call.tensors, *step.results)]
            rows = sum(tensor.plane[0] for tensor in tensors if tensor.layout == "row_major")
            patience *= 1 + sum(math.prod(tensor.plane) for tensor in tensors) * PER_ELEMENT + rows * PER_ROW
        device.reserve(max(step.op.l1_small for step in planned))
        predicted = [step.results for step in planned]
        outcome = device.run(case, predicted, patience=patience, forget=forget, meanwhile=meanwhile)
        judgement = judge(case, outcome, self.facts.docs)
        if judgement.verdict in (Verdict.WRONG, Verdict.ACCEPTED) and judgement.symptom.check in ("guard", "damage"):
            device.restart()  # a stray write may have hit more than was seen
        return judgement, outcome.route
