"""Poison where a result is about to lie, and guard tensors on both sides of it. Runs in the child."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import torch
import ttnn

from ttconform.cases import Grid, Tensor
from ttconform.cases.sharding import buffer
from ttconform.cases.values import materialise, poisoned
from ttconform.devices.child import convert


@functools.lru_cache(maxsize=32)
def _on_host(tensor: Tensor) -> Any:
    return convert.to_host(tensor, materialise(tensor))


def _upload(tensor: Tensor, device: Any) -> Any:
    return ttnn.to_device(_on_host(tensor), device, memory_config=convert.memory_config(tensor.memory))


def place(results: Sequence[Tensor], device: Any, grid: Grid) -> list[tuple[Tensor, Any]]:
    """Leave a poisoned hole that fits the results, between the guards returned.

    The allocator takes the first hole that fits. More poison lies past the second guard, for an op
    whose intermediate tensors take the hole.
    """
    results = [poisoned(tensor) for tensor in results if tensor.on_device and tensor.volume]
    guards, poison = [], []
    # A result that cannot be allocated is for the op to report.
    with contextlib.suppress(RuntimeError):
        for spec in {guard_for(buffer(tensor.memory), grid) for tensor in results}:
            near = [tensor for tensor in results if buffer(tensor.memory) == spec.memory]
            for _ in range(2):
                guards.append((spec, _upload(spec, device)))
                poison += [_upload(tensor, device) for tensor in near]
    for tensor in poison:
        ttnn.deallocate(tensor)
    return guards


def guard_for(memory: str, grid: Grid) -> Tensor:
    """One page in every bank."""
    return Tensor((grid.dram if memory == "dram" else grid.x * grid.y, 16), "int32", "row_major", memory)


def intact(guards: list[tuple[Tensor, Any]]) -> bool:
    return all(torch.equal(ttnn.to_torch(guard), ttnn.to_torch(_on_host(spec))) for spec, guard in guards)
