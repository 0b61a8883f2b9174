"""The process that runs cases on ttnn. It says what it is about to do, since it may not live to say more."""

import contextlib
import enum
import functools
import math
import re
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import ttnn

from ttconform.cases import Call, Case, Check, Grid, Memory, MemoryConfig, Tensor, Verdict
from ttconform.cases.outcome import OVERHANG, Facts, Result, Stage, Step, Stop, Trouble
from ttconform.cases.values import materialise
from ttconform.devices.child import convert, frames, guards, routes, stops

WATCHED = 8  # the latest tensors that are checked for damage, besides a call's own


def serve(pipe: Connection) -> None:
    mode, l1_small = pipe.recv()
    try:
        device = ttnn.open_device(device_id=0, l1_small_size=l1_small)
    except Exception as error:
        pipe.send(stops.from_exception(type(error).__name__, str(error)))
        return
    _drop_stray_locks()
    frames.print_on_crash()
    size = device.compute_with_storage_grid_size()
    grid = Grid(size.x, size.y, device.dram_grid_size().x)
    if mode == "screen":
        device.disable_and_clear_program_cache()
    pipe.send(grid)
    while True:
        request = pipe.recv()
        if request == "facts":
            pipe.send(_facts(device, grid))
            continue
        case, predicted, forget = request
        if forget and mode != "screen":
            device.clear_program_cache()
        run = Run(case, device, grid, mode, pipe.send)
        whole = functools.partial(run.all, predicted)
        stop, route = routes.captured(whole) if mode == "screen" else (whole(), ())
        pipe.send((stop, route + (OVERHANG,) * run.overhangs))


def _drop_stray_locks() -> None:
    """Without a card, the driver names a lock after a number that no board has, another each time, and leaves it."""
    for lock in set(re.findall(r"/dev/shm/TT_UMD_LOCK\.\w+_\d{4,}_PCIe", Path("/proc/self/maps").read_text())):
        with contextlib.suppress(OSError):
            Path(lock).unlink()


def _facts(device: Any, grid: Grid) -> Facts:
    docs = {name: op.__doc__ or "" for name, op in convert.registered().items()}
    spaces = {"": ttnn} | {f"{name}.": value for name, value in vars(ttnn).items() if _is_submodule(value)}
    enums = {
        prefix + name: tuple(kind.__members__)
        for prefix, space in spaces.items()
        for name, kind in vars(space).items()
        if isinstance(kind, enum.EnumMeta)
    }
    return Facts(device.arch().name.lower().partition("_")[0], grid, tuple(convert.DTYPES), docs, enums)


def _is_submodule(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith("ttnn.")


class Run:
    """One case. Its tensors are uploaded at first use and live until it ends."""

    def __init__(self, case: Case, device: Any, grid: Grid, mode: str, tell: Callable[[object], None]) -> None:
        self.case, self.device, self.grid, self.mode, self.tell = case, device, grid, mode, tell
        self.live: dict[str, Any] = {}
        self.known: dict[str, Any] = {}  # the values of those tensors whose values can be known
        self.stage = Stage()
        self.overhangs = self.in_op = False

    def all(self, predicted: Sequence[Sequence[Tensor]]) -> Stop | None:
        try:
            for call, results in zip(self.case.calls, predicted, strict=False):
                self.tell(self._step(call, results))
        except convert.Lacking as error:
            return Stop(Verdict.UNSUPPORTED, "", str(error), stage=self.stage, by_op=False)
        except convert.Unmade as error:
            return Stop(Verdict.UNCHECKED, "", str(error), stage=self.stage, by_op=False)
        except Exception as error:
            stop = stops.from_exception(type(error).__name__, str(error))
            stop.stage = self.stage
            stop.by_op = self.in_op and isinstance(error, stops.REFUSALS) and stop.trouble is not Trouble.UNBOUND
            return stop
        finally:
            # Or a kernel that is still queued would fail the next case.
            self._synchronise()
            self.live.clear()
        return None

    def _enter(self, stage: Stage) -> None:
        self.stage, self.in_op = stage, False
        self.tell(stage)

    def _synchronise(self) -> None:
        if self.mode != "screen":
            ttnn.synchronize_device(self.device)

    def _step(self, call: Call, predicted: Sequence[Tensor]) -> Step:
        step = Step()
        for name in call.names:
            if name not in self.live:
                self._enter(Stage(Check.UPLOAD, name))
                self._upload(name, self.case.tensors[name], step)
        self._enter(Stage(Check.CALL))
        function = convert.lookup(call.op)
        for leaf in call.leaves:
            if isinstance(leaf, MemoryConfig):
                self._check_grid(leaf.memory, "its memory config")
        args = convert.argument(call.args, self.live, self.device)
        kwargs = {key: convert.argument(value, self.live, self.device) for key, value in call.kwargs.items()}
        placed = guards.place(predicted, self.device, self.grid) if self.mode == "real" else []
        self.in_op = True
        returned = function(*args, **kwargs)
        self._synchronise()

        self._enter(Stage(Check.READ_BACK))
        tensors = convert.results(returned)
        on_host = all(name in self.known for name in call.names)
        for tensor in tensors:
            spec = convert.describe(tensor)
            readable = self.mode == "real" or (on_host and not spec.on_device)
            step.results.append(Result(spec, convert.read(tensor) if readable else None))
        for name in {*call.names, *list(self.known)[-WATCHED:]} & set(self.known):
            if not _same(now := convert.read(self.live[name]), self.known[name]):
                step.changed[name] = self.known[name] = now
                if now is None:
                    del self.known[name]
        step.guards_intact = guards.intact(placed)
        if call.result and tensors:
            self.live[call.result], spec = tensors[0], step.results[0].spec
            self.overhangs |= spec.on_device and math.prod(self.live[call.result].padded_shape) > math.prod(spec.plane)
            if step.results[0].values is not None:
                self.known[call.result] = step.results[0].values
        return step

    def _check_grid(self, memory: Memory, whose: str) -> None:
        if not isinstance(memory, str) and not self.grid.holds(memory):
            most = list(self.grid.limit(memory.buffer))
            raise convert.Lacking(f"the shard grid of {whose}, {list(memory.grid)}, is larger than this chip's {most}")

    def _upload(self, name: str, tensor: Tensor, step: Step) -> None:
        self._check_grid(tensor.memory, name)
        if self.mode == "screen" and tensor.on_device:
            self.live[name] = routes.allocate(tensor, self.device)
            return
        values = materialise(tensor)
        made = values if tensor.memory == "torch" else convert.to_host(tensor, values)
        if self.mode == "real" or not tensor.on_device:
            step.stored[name] = self.known[name] = convert.read(made)
        if tensor.on_device:
            made = ttnn.to_device(made, self.device, memory_config=convert.memory_config(tensor.memory))
            if self.mode == "real" and not _same(back := convert.read(made), self.known[name]):
                step.garbled[name] = back
        self.live[name] = made


def _same(a: Any, b: Any) -> bool:
    return a is not None and b is not None and (np.array_equal(a, b) or np.array_equal(a, b, equal_nan=True))
