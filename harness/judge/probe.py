"""A device and the screen in front of it: a case goes in, a judgement comes out."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch
from msgspec.structs import replace

from ttconform.cases import Case, Facts, Grid, Judgement, Sharded, Stack, Symptom, Tensor, Verdict, sharding
from ttconform.devices import Device, Target, choose
from ttconform.judge.results import judge
from ttconform.ops.plan import INDICES, as_declared, plan
from ttconform.promises.docstrings import completed


class Patience(NamedTuple):
    """Seconds that a call may compute, compiling aside, before it counts as hung."""

    base: float
    per_element: float = 0  # one simulated core may have to visit them all, in each of several kernels
    per_row: float = 0  # of a row-major tensor, which a kernel may send round all cores

    def seconds(self, tensors: list[Tensor]) -> float:
        rows = sum(tensor.plane[0] for tensor in tensors if tensor.layout == "row_major")
        return self.base + self.per_element * sum(math.prod(tensor.plane) for tensor in tensors) + self.per_row * rows


GLANCE = Patience(0.7, 7e-6, 1.4e-3)
CERTAIN = Patience(5, 4e-4, 1e-2)  # the slowest sound call seen, a normalize_global, took 1e-4 s an element
CARD = Patience(30)  # a hang costs a reset, so there is no glancing
REMEMBERED = 4096  # structures whose results the screen has shown


class Bench:
    def __init__(self, target: Target) -> None:
        torch.set_num_threads(1)  # the other cores are the compiler's
        self.device = Device(target)
        self._replays: dict[Case, Judgement] = {}
        self._screenings: dict[Case, Judgement] = {}
        self._shown: dict[int, list[list[Tensor]]] = {}

    @cached_property
    def screen(self) -> Device:
        return Device(choose("dry", self.device.target.chip), screen=True)

    @cached_property
    def facts(self) -> Facts:
        return replace(self.device.facts, docs=completed(self.device.facts.docs))

    @property
    def stack(self) -> Stack:
        return self.device.stack

    @property
    def is_dry(self) -> bool:
        return self.device.target.kind == "dry"

    def run(self, case: Case, *, forget: bool = False, patience: Patience = GLANCE) -> Judgement:
        """In the current process. At a glance, a hang may be mere slowness."""
        return self._judged(self.device, case, patience, forget)[0]

    def alone(self, case: Case) -> Judgement:
        """In a new process."""
        self.device.restart()
        return self.run(case, patience=CERTAIN)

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

    def placed(self, case: Case) -> list[list[Tensor]]:
        """Each call's results as ttnn will store them. It promises little of that, but the screen shows it."""
        if case.structure not in self._shown:
            self.screened(case)
        placed = [list(step.results) for step in plan(case)]
        for results, shown in zip(placed, self._shown.get(case.structure, ()), strict=False):
            for index, (result, seen) in enumerate(zip(results, shown, strict=False)):
                results[index] = _stored_like(result, seen, self.facts.grid)
        return placed

    def restart(self) -> None:
        self.device.restart()
        if "screen" in vars(self):
            self.screen.restart()

    def _judged(
        self,
        device: Device,
        case: Case,
        patience: Patience,
        forget: bool = False,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> tuple[Judgement, tuple[str, ...]]:
        planned = plan(case)
        if planned[-1].invalid == INDICES:
            why = f"not run: no device checks the values of indices, and {planned[-1].why}"
            return Judgement(Symptom(Verdict.UNCHECKED, planned[-1].op.name), why, len(planned) - 1), ()
        tensors = [tensor for step in planned for tensor in (*step.call.tensors, *step.results)]
        seconds = (CARD if device.target.kind == "card" else patience).seconds(tensors)
        device.reserve(max(step.op.l1_small for step in planned))
        predicted = self.placed(case) if device.mode == "real" else [step.results for step in planned]
        outcome = device.run(case, predicted, patience=seconds, forget=forget, meanwhile=meanwhile)
        if device.mode == "screen":
            if len(self._shown) == REMEMBERED:
                self._shown.clear()
            self._shown[case.structure] = [[result.spec for result in step.results] for step in outcome.steps]
        judgement = judge(as_declared(case), outcome, self.facts.docs, self.facts.chip)
        if judgement.verdict in (Verdict.WRONG, Verdict.ACCEPTED) and judgement.symptom.check in ("guard", "damage"):
            device.restart()  # a stray write may have hit more than was seen
        return judgement, outcome.route


def _stored_like(result: Tensor, seen: Tensor, grid: Grid) -> Tensor:
    if not seen.on_device:
        return result
    memory, result = seen.memory, result.but(dtype=seen.dtype, layout=seen.layout)
    if isinstance(memory, Sharded) and (sharding.misfit(memory, result) or not grid.holds(memory)):
        memory = sharding.fitted(memory, result, grid)
    return result.but(memory=memory)
