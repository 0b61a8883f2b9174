"""A device and the screen in front of it, as the probe uses them: one run, and its judgement."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from msgspec.structs import replace

from ttconform.cases import Case, Check, Facts, Judgement, Outcome, Stack, Symptom, Tensor, Verdict, Where
from ttconform.devices import Device, Screen, Target, dry
from ttconform.judge.results import judge
from ttconform.ops.plan import plan
from ttconform.promises.docstrings import completed

Results = Sequence[Sequence[Tensor]]  # of each call


class Observation(NamedTuple):
    judgement: Judgement
    route: tuple[str, ...] = ()  # only the screen tells
    results: Results = ()


class Timeout(NamedTuple):
    """Seconds that a call may compute, compiling aside, before it counts as hung."""

    base: float
    per_element: float = 0  # one simulated core may have to visit them all, in each of several kernels
    per_row: float = 0  # of a row-major tensor, which a kernel may send round all cores

    def seconds(self, tensors: list[Tensor]) -> float:
        rows = sum(tensor.plane[0] for tensor in tensors if tensor.layout == "row_major")
        return self.base + self.per_element * sum(math.prod(tensor.plane) for tensor in tensors) + self.per_row * rows


SHORT = Timeout(0.7, 7e-6, 1.4e-3)
LONG = Timeout(5, 4e-4, 1e-2)  # the slowest sound call seen, a normalize_global, took 1e-4 s an element
CARD = Timeout(30)  # a hang costs a reset, so there is no short one


class Devices:
    def __init__(self, target: Target) -> None:
        torch.set_num_threads(1)  # the other cores are the compiler's
        self.device = Device(target)

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.device.target.chip)

    @cached_property
    def facts(self) -> Facts:
        return replace(self.device.facts, docs=completed(self.device.facts.docs))

    @property
    def stack(self) -> Stack:
        return self.device.stack

    @property
    def history(self) -> tuple[Case, ...]:
        return tuple(self.device.history)

    def restart(self, *, screen: bool = False) -> None:
        self.device.restart()
        if screen and "screen" in vars(self):
            self.screen.restart()

    def outcome(
        self, case: Case, where: Where, placed: Results, meanwhile: Callable[[], bool] | None = None
    ) -> Outcome:
        """`placed` is where the results will lie, which is poisoned first."""
        device, planned = self.screen if where is Where.SCREEN else self.device, plan(case)
        timeout = CARD if device.target.kind == "card" else LONG if where is Where.NEW_PROCESS else SHORT
        seconds = timeout.seconds([tensor for step in planned for tensor in (*step.call.tensors, *step.results)])
        device.prepare(case, max(step.op.promise.l1_small for step in planned))
        return device.run(case, placed, timeout=seconds, forget=where is Where.DEVICE, meanwhile=meanwhile)

    def kernels(self, case: Case) -> list[str]:
        """Those that the case builds, on a dry device of its own."""
        fresh = Devices(dry.target(self.device.target.chip))
        try:
            fresh.device.run(Case({}, ()), (), timeout=LONG.base)  # opening builds the kernels that dispatch
            own = fresh.device.built()
            fresh.outcome(case, Where.DEVICE, [step.results for step in plan(case)])
            return sorted(fresh.device.built() - own)
        finally:
            fresh.device.close()

    def observe(self, case: Case, where: Where, placed: Results, meanwhile: Callable[[], bool] | None) -> Observation:
        if (last := plan(case)[-1]).undefined:
            why = f"not run: no device checks the values of indices, and {last.why}"
            return Observation(Judgement(Symptom(Verdict.UNCHECKED, last.op.name), why, len(plan(case)) - 1))
        outcome = self.outcome(case, where, placed, meanwhile)
        judgement = judge(case, outcome, self.facts.docs, self.facts.chip)
        if judgement.symptom.check in (Check.GUARD, Check.DAMAGE):  # a stray write may have hit more than was seen
            (self.screen if where is Where.SCREEN else self.device).restart()
        return Observation(judgement, outcome.route, [[result.spec for result in s.results] for s in outcome.steps])
