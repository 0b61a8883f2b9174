"""A device that survives whatever a case does to its process."""

import math
import shutil
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ttconform.cases import Case, Facts, Outcome, Sharded, Stack, Stage, Step, Stop, Tensor, Trouble, Verdict
from ttconform.devices import chips
from ttconform.devices.boards import recovery
from ttconform.devices.child import spawner, stops
from ttconform.devices.child.process import Died, Overgrown, Process, Silent
from ttconform.devices.errors import DeviceError
from ttconform.devices.target import Target
from ttconform.devices.toolchain import cache, installed

LIFETIME = 500  # cases in one process: ttnn's program cache only grows
MOST_SHARDS = 2048  # in one process of the dry device. Its 8192nd read hangs, and each shard is a read
TRIES = 10  # at a case whose process is killed from outside
OPENING = 120  # seconds
CLOSING = 10  # seconds that a process gets to close its board
ROOM = 2**24  # bytes below which a disk counts as full
TILE = Tensor((32, 32), "bfloat16")
KNOWN_GOOD = Case.of("add", TILE, TILE)


class Opening(NamedTuple):
    """How a process opens its device."""

    l1_small: int = 0  # bytes of L1_SMALL a core. Any at all moves tensors off the end of L1
    whole: bool = False  # with more cores than a board has


class Unopened(DeviceError):
    pass


def _shards(*cases: Case) -> int:
    memories = (tensor.memory for case in cases for tensor in case.tensors.values())
    return sum(math.prod(memory.grid) for memory in memories if isinstance(memory, Sharded))


def _may_be_chance(stop: Stop) -> bool:
    return stop.trouble in (Trouble.KILLED, Trouble.DAMAGED_CACHE, Trouble.BUILD)


class Device:
    lifetime = LIFETIME

    def __init__(self, target: Target) -> None:
        self.target = target
        self.mode = "dry" if target.kind == "dry" else "real"
        self.history: list[Case] = []  # the cases that the current process has run
        self.said: dict[Verdict, str] = {}  # the latest reason for each verdict that a case stopped with
        self._process: Process | None = None
        self._opening, self._unswept = Opening(), 0
        self._name = uuid.uuid4().hex
        self._examining = self._interrupted = False

    @cached_property
    def facts(self) -> Facts:
        self._reopen(self._opening._replace(whole=False))
        facts = self._ask("facts")
        assert isinstance(facts, Facts)
        return facts

    @property
    def stack(self) -> Stack:
        return Stack(installed.version(), self.target.kind, self.target.chip)

    def run(
        self,
        case: Case,
        predicted: Sequence[Sequence[Tensor]],
        *,
        timeout: float,
        forget: bool = False,
        meanwhile: Callable[[], bool] | None = None,
    ) -> Outcome:
        """Run a call for each entry of `predicted`, the results that it should give.

        `timeout` is in seconds for each call. `forget` empties ttnn's program cache first. `meanwhile` is
        called again and again while the process works, until it returns False.
        """
        # A kernel cache that is damaged or a process that is killed says nothing about the case.
        # A compiler that is killed looks like a kernel that does not compile, but not twice in the same way.
        failed_builds = set()
        for _ in range(TRIES):
            outcome = self._attempt(case, predicted, timeout, forget, meanwhile)
            if not (stop := outcome.stop) or stop.condition in failed_builds or not _may_be_chance(stop):
                break
            if stop.trouble is Trouble.BUILD:
                failed_builds.add(stop.condition)
            self._repair(stop)
        stop = outcome.stop
        if stop and stop.trouble is Trouble.BUILD and not self.target.matched:
            stop.verdict = Verdict.DEVICE_ERROR
        if stop and stop.trouble is Trouble.BUILD and (full := self._full()):
            stop.verdict, stop.text = Verdict.DEVICE_ERROR, full
        if stop and not stop.verdict.is_fault:
            self.said[stop.verdict] = stop.text
        return outcome

    def _full(self) -> str:
        """A compiler that has no room cannot write its complaint either."""
        for folder in (self._kernels, spawner.shared().scratch):
            if shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free < ROOM:
                return f"the disk of {folder} is full"
        return ""

    def built(self) -> set[str]:
        """The names of the kernels in its cache."""
        return {path.name for path in self._kernels.glob("*/kernels/*")}

    def prepare(self, case: Case, l1_small: int) -> None:
        """Open the device as the case needs it."""
        self._reopen(Opening(l1_small, bool(self.target.whole) and not chips.fits(case, self.target.chip)))

    def _reopen(self, opening: Opening) -> None:
        if opening != self._opening:
            self._opening = opening
            self.restart()

    def restart(self) -> None:
        """The next case gets a new process."""
        lease = self.target.lease
        try:
            if self._process and lease and not self._process.ends_within(CLOSING):
                lease.suspect = True
        finally:
            self._kill()

    def prove(self) -> None:
        """Make sure of a board that is new or that a process died on. Raises Retired if it stays sick."""
        if self.target.lease and not self._examining:
            try:
                recovery.heal(self.target.lease, self._examine)
            except KeyboardInterrupt:
                self._interrupted = True
                raise

    def close(self, *, hurry: bool = False) -> None:
        """Unless in a hurry or interrupted, leave a board fit for its next user."""
        lease = self.target.lease
        try:
            if not hurry and not self._interrupted:
                self.restart()
                if lease and lease.suspect and not lease.sickness:
                    self.prove()
        finally:
            self._kill()

    def _kill(self) -> None:
        process, self._process, self.history = self._process, None, []
        if process:
            process.end()

    def _abandon(self) -> None:
        """Kill a process that may have left kernels running."""
        if self.target.lease:
            self.target.lease.suspect = True
        self._kill()

    def _examine(self) -> str:
        """What is amiss with the known-good case, in a process of its own."""
        self._examining = True
        try:
            outcome = self.run(KNOWN_GOOD, [[TILE]], timeout=OPENING / 4)
        except Unopened as error:
            return str(error)
        finally:
            self._examining = False
            self.restart()
        if stop := outcome.stop:
            if stop.verdict is Verdict.DEVICE_ERROR or stop.trouble is Trouble.BUILD:
                raise DeviceError(f"{self.stack} cannot add two tiles: {stop.text}")  # no reset would help
            return f"adding two tiles ends in: {stop.text}"
        step = outcome.steps[0]
        sums = step.results[0].values
        right = self.mode != "real" or (sums == 2 * next(iter(step.stored.values()))).all()
        return "" if right and not step.garbled else "adding two tiles gives wrong values"

    def _attempt(
        self,
        case: Case,
        predicted: Sequence[Sequence[Tensor]],
        timeout: float,
        forget: bool,
        meanwhile: Callable[[], bool] | None,
    ) -> Outcome:
        if len(self.history) == self.lifetime or (self.mode == "dry" and _shards(*self.history, case) > MOST_SHARDS):
            self.restart()
        if not self._process and self._unswept >= self.lifetime:
            self._sweep()
        self._unswept += 1
        process, steps, stage = self._ready(), list[Step](), Stage()
        self.history.append(case)
        try:
            process.send((case, predicted, forget))
            while isinstance(message := process.receive(timeout, meanwhile), Step | Stage):
                if isinstance(message, Step):
                    steps.append(message)
                else:
                    stage = message
            return Outcome(steps, *message)
        except Died as death:
            stop = stops.from_death(death.code, death.log)
        except Silent:
            stop = stops.from_silence(process.log())
        except Overgrown:
            stop = Stop(Verdict.NO_MEMORY, "", "the process took half of this machine's memory")
        except BaseException:
            self._interrupted = True
            self._abandon()
            raise
        self._abandon()
        stop.stage = stage
        return Outcome(steps[: len(predicted) - 1], stop)

    def _ready(self) -> Process:
        self.prove()
        try:
            return self._open()
        except Unopened:
            if not self.target.lease or self._examining:
                raise
        self.prove()
        return self._open()

    def _open(self) -> Process:
        problem = ""
        if not self._process and self.mode == "real":
            cache.trim_if_due()
        for _ in range(0 if self._process else 3 * TRIES):
            try:
                answer = self._start()
            except spawner.Killed:
                answer = stops.from_death(None, "")
            except Died as death:
                answer = stops.from_death(death.code, death.log)
            except (Silent, Overgrown):
                answer = Stop(Verdict.HANG, "", "no answer in time")
            except KeyboardInterrupt:
                self._interrupted = True
                self._abandon()
                raise
            if not isinstance(answer, Stop):
                break
            self._abandon()
            self._repair(answer)
            repeated, problem = answer.text == problem, answer.text
            if not _may_be_chance(answer) or (repeated and answer.trouble is not Trouble.KILLED):
                break
        if not self._process:
            raise Unopened("; ".join((f"cannot open {self.stack}: {self._full() or problem}", *self.target.notes)))
        return self._process

    def _start(self) -> object:
        self._process = self._spawn()
        return self._process.receive(OPENING)

    def _spawn(self) -> Process:
        lease, environment = self.target.lease, self.target.environment | {"TT_METAL_CACHE": str(self._kernels)}
        environment |= self.target.whole if self._opening.whole else {}
        process = Process(environment, held=lease.descriptor if lease else None)
        process.send((self.mode, self._opening.l1_small))
        return process

    def _ask(self, request: str) -> object:
        for _ in range(TRIES):
            process = self._ready()
            try:
                process.send(request)
                return process.receive(OPENING)
            except (Died, Silent, Overgrown):
                self._abandon()
        raise DeviceError(f"{self.stack} opens, but does not answer")

    @property
    def _kernels(self) -> Path:
        """A dry device has a cache of its own that lasts for this run: no real device may meet its binaries."""
        if self.mode == "real":
            return Path(self.target.environment["TT_METAL_CACHE"])
        return spawner.shared().scratch / self._name

    def _repair(self, stop: Stop) -> None:
        self.restart()
        if stop.trouble is Trouble.DAMAGED_CACHE:
            for built in self._kernels.glob("tt-metal-cache*"):
                shutil.rmtree(built, ignore_errors=True)

    def _sweep(self) -> None:
        """Remove the stand-in kernels, and the session folders that Open MPI leaves when its process is killed."""
        self._unswept = 0
        stand_ins = self._kernels.glob("*/kernels") if self.mode != "real" else ()
        for litter in (*stand_ins, *spawner.shared().scratch.glob("ompi.*/*")):
            shutil.rmtree(litter, ignore_errors=True)
