"""A device that survives whatever a case does to its process."""

import shutil
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ttconform.cases import Case, Facts, Outcome, Stack, Step, Stop, Tensor, Verdict
from ttconform.devices import errors, installed, spawner
from ttconform.devices.process import Died, Overgrown, Process, Silent
from ttconform.devices.target import DeviceError, Target

LIFETIME = 500  # cases in one process: ttnn's program cache only grows
TRIES = 5  # at a case whose process is killed from outside
OPENING = 120  # seconds


class Device:
    """With `screen`, a dry target compiles and dispatches nothing, and tells each case's route."""

    def __init__(self, target: Target, *, screen: bool = False) -> None:
        self.target = target
        self.mode = "screen" if screen else "dry" if target.kind == "dry" else "real"
        self.history: list[Case] = []  # the cases that the current process has run
        self._process: Process | None = None
        self._l1_small = 0
        self._name = uuid.uuid4().hex

    @cached_property
    def facts(self) -> Facts:
        facts = self._ask("facts")
        assert isinstance(facts, Facts)
        return facts

    @property
    def stack(self) -> Stack:
        return Stack(installed.version(), self.target.kind, self.target.chip)

    def run(
        self, case: Case, predicted: Sequence[Sequence[Tensor]], *, patience: float, forget: bool = False
    ) -> Outcome:
        """Run a call for each entry of `predicted`, the results that it should give.

        `patience` is in seconds for each call. `forget` empties ttnn's program cache first.
        """
        # A kernel cache that is damaged or a process that is killed says nothing about the case.
        for _ in range(TRIES):
            outcome = self._attempt(case, predicted, patience, forget)
            if not outcome.stop or outcome.stop.condition not in ("killed", errors.DAMAGED):
                break
            self._repair(outcome.stop)
        stop = outcome.stop
        if stop and stop.condition.startswith(errors.BUILD) and not self.target.matched:
            stop.verdict = Verdict.DEVICE_ERROR
        return outcome

    def reserve(self, l1_small: int) -> None:
        """Open the device with so many bytes a core of L1_SMALL. Any at all moves tensors off the end of L1."""
        if l1_small != self._l1_small:
            self._l1_small = l1_small
            self.restart()

    def restart(self) -> None:
        """The next case gets a new process."""
        if self._process:
            self._process.end()
        self._process = None
        self.history = []

    def _attempt(self, case: Case, predicted: Sequence[Sequence[Tensor]], patience: float, forget: bool) -> Outcome:
        if len(self.history) == LIFETIME * (8 if self.mode == "screen" else 1):
            self.restart()
            self._drop_stand_in_kernels()
        process, steps, stage = self._open(), list[Step](), "call"
        self.history.append(case)
        try:
            process.send((case, predicted, forget))
            while not isinstance(message := process.receive(patience), tuple):
                if isinstance(message, Step):
                    steps.append(message)
                else:
                    stage = message
            return Outcome(steps, *message)
        except Died as death:
            stop = errors.from_death(stage, death.code, death.log)
        except Silent:
            stop = Stop(Verdict.HANG, stage, "", "no answer in time")
        except Overgrown:
            stop = Stop(Verdict.NO_MEMORY, stage, "", "the process took half of this machine's memory")
        except BaseException:
            self.restart()
            raise
        self.restart()
        return Outcome(steps[: len(predicted) - 1], stop)

    def _open(self) -> Process:
        problem = ""
        for _ in range(0 if self._process else TRIES):
            environment = self.target.environment | {"TT_METAL_CACHE": str(self._kernels)}
            self._process = Process(environment)
            try:
                self._process.send((self.mode, self._l1_small))
                answer = self._process.receive(OPENING)
            except Died as death:
                answer = errors.from_death("open", death.code, death.log)
            except (Silent, Overgrown):
                answer = Stop(Verdict.HANG, "open", "", "no answer in time")
            if not isinstance(answer, Stop):
                break
            problem = answer.text
            self._repair(answer)
            if answer.condition not in ("killed", errors.DAMAGED):
                break
        if not self._process:
            raise DeviceError("; ".join((f"cannot open {self.stack}: {problem}", *self.target.notes)))
        return self._process

    def _ask(self, request: str) -> object:
        for _ in range(TRIES):
            process = self._open()
            try:
                process.send(request)
                return process.receive(OPENING)
            except (Died, Silent, Overgrown):
                self.restart()
        raise DeviceError(f"{self.stack} opens, but does not answer")

    @property
    def _kernels(self) -> Path:
        """A dry device has a cache of its own that lasts for this run: no real device may meet its binaries."""
        if self.mode == "real":
            return Path(self.target.environment["TT_METAL_CACHE"])
        return spawner.shared().scratch / self._name

    def _repair(self, stop: Stop) -> None:
        self.restart()
        if stop.condition == errors.DAMAGED:
            for built in self._kernels.glob("tt-metal-cache*"):
                shutil.rmtree(built, ignore_errors=True)

    def _drop_stand_in_kernels(self) -> None:
        for built in self._kernels.glob("*/kernels") if self.mode != "real" else ():
            shutil.rmtree(built, ignore_errors=True)
