"""Between a Case's data and ttnn's objects. Runs in the child."""

import enum
import functools
import re
from typing import Any

import torch
import ttnn

from ttconform.cases import DEVICE, FORMATS, Compute, Config, Memory, Placed, Sharded, Tensor
from ttconform.cases.model import COMPLEX, LAYOUT_CONSTANTS, is_reference, leaves
from ttconform.cases.values import widened

LAYOUTS = {"tile": ttnn.TILE_LAYOUT, "row_major": ttnn.ROW_MAJOR_LAYOUT}
DTYPES = {name: getattr(ttnn, name) for name in FORMATS if hasattr(ttnn, name)}
CONSTANTS = {f"ttnn.{name}": dtype for name, dtype in DTYPES.items()}
CONSTANTS |= {constant: LAYOUTS[name] for name, constant in LAYOUT_CONSTANTS.items()}


class Lacking(Exception):
    """The case names something that this ttnn does not have."""


class Unmade(Exception):
    """An argument cannot be made from what the case says of it."""


def lookup(name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), ttnn)
    except AttributeError:
        raise Lacking(f"this ttnn has no ttnn.{name}") from None


def memory_config(memory: Memory) -> Any:
    if isinstance(memory, str):
        return ttnn.L1_MEMORY_CONFIG if memory == "l1" else ttnn.DRAM_MEMORY_CONFIG
    corner = ttnn.CoreCoord(memory.grid[0] - 1, memory.grid[1] - 1)
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), corner)])
    return ttnn.MemoryConfig(
        getattr(ttnn.TensorMemoryLayout, f"{memory.sharded.upper()}_SHARDED"),
        getattr(ttnn.BufferType, memory.buffer.upper()),
        ttnn.ShardSpec(cores, list(memory.shard), getattr(ttnn.ShardOrientation, memory.orientation.upper())),
    )


def to_host(tensor: Tensor, values: torch.Tensor) -> Any:
    """On the host, so that no kernel runs and the padding holds what the case says."""
    padding = {"pad_value": float(tensor.padding)} if tensor.padding != 0 and tensor.layout == "tile" else {}
    # Ragged shards are padded when the host tensor is made, so it has to know of them.
    shards = {"memory_config": memory_config(tensor.memory)} if isinstance(tensor.memory, Sharded) else {}
    return ttnn.from_torch(values, dtype=lookup(tensor.dtype), layout=LAYOUTS[tensor.layout], **padding, **shards)


def argument(value: Any, live: dict[str, Any], device: Any) -> Any:
    if isinstance(value, tuple):
        return [argument(item, live, device) for item in value]
    if isinstance(value, dict):
        return ttnn.complex_tensor(*argument(value[COMPLEX], live, device))
    if isinstance(value, Placed):
        return memory_config(value.memory)
    if isinstance(value, Config):
        kwargs = {key: argument(item, live, device) for key, item in value.kwargs.items()}
        try:
            return lookup(value.config)(*argument(value.args, live, device), **kwargs)
        except TypeError as error:
            takes = " or ".join(re.findall(r"\d\. __init__\(self,? ?(.*)\) -> ", str(error))[:3])
            raise Unmade(
                f"ttnn.{value.config} does not take these arguments" + f", but {takes}" * bool(takes)
            ) from None
    if isinstance(value, Compute):
        return ttnn.WormholeComputeKernelConfig(
            math_fidelity=getattr(ttnn.MathFidelity, value.fidelity),
            math_approx_mode=value.approximate,
            fp32_dest_acc_en=value.fp32,
        )
    if not isinstance(value, str):
        return value
    if is_reference(value):
        return live[value[1:]]
    if value.startswith("ttnn.") and value not in CONSTANTS:
        member = lookup(value[5:])
        if not isinstance(member, enum.Enum):
            raise Lacking(f"{value} is not a constant")
        return member
    return device if value == DEVICE else CONSTANTS.get(value, value)


def results(returned: Any) -> list[Any]:
    """The tensors among what an op returns. A complex one counts as its two parts."""
    parts = [(leaf.real, leaf.imag) if type(leaf).__name__ == "ComplexTensor" else leaf for leaf in leaves(returned)]
    return [leaf for leaf in leaves(parts) if isinstance(leaf, ttnn.Tensor | torch.Tensor)]


def describe(tensor: Any) -> Tensor:
    if isinstance(tensor, torch.Tensor):
        return Tensor(tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."), "row_major", "torch")
    memory: Memory = "host"
    if tensor.storage_type() == ttnn.StorageType.DEVICE:
        config = tensor.memory_config()
        memory = config.buffer_type.name.lower()
        if config.is_sharded():
            spec = config.shard_spec
            size = spec and spec.grid.bounding_box().grid_size()
            shards = (
                ((size.x, size.y), tuple(spec.shape), spec.orientation.name.lower())
                if spec
                else ((1, 1), (1, 1), "row_major")
            )
            fields: tuple[Any, ...] = (config.memory_layout.name.lower().removesuffix("_sharded"), *shards, memory)
            memory = Sharded(*fields)
    return Tensor(tuple(tensor.shape), tensor.dtype.name.lower(), tensor.layout.name.lower(), memory)


def read(tensor: Any) -> Any:
    """The values as an array, or None if the tensor has been freed. float32 holds every float that ttnn has."""
    if isinstance(tensor, torch.Tensor):
        return (tensor.double() if tensor.is_floating_point() else tensor.long()).numpy().copy()
    if not tensor.is_allocated():
        return None
    values = ttnn.to_torch(tensor)
    return (values.float() if values.is_floating_point() else widened(values, tensor.dtype.name.lower())).numpy()
