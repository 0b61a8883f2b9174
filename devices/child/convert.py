"""Between a Case's data and ttnn's objects. Runs in the child."""

import enum
import functools
import re
from typing import Any

import torch
import ttnn

from ttconform.cases import FORMATS, Config, Memory, MemoryConfig, Sharded, Tensor
from ttconform.cases.arguments import Argument, Constant, OpenDevice, Reference, Value, leaves
from ttconform.cases.values import widened

LAYOUTS = {"tile": ttnn.TILE_LAYOUT, "row_major": ttnn.ROW_MAJOR_LAYOUT}
DTYPES = {name: getattr(ttnn, name) for name in FORMATS if hasattr(ttnn, name)}


class Lacking(Exception):
    """The case names something that this ttnn does not have."""


class Unmade(Exception):
    """An argument cannot be made from what the case says of it."""


def lookup(name: str) -> Any:
    try:
        return functools.reduce(getattr, name.split("."), ttnn)
    except AttributeError:
        raise Lacking(f"this ttnn has no ttnn.{name}") from None


def registered() -> dict[str, Any]:
    ops = ttnn.query_registered_operations(include_experimental=True)
    return {op.python_fully_qualified_name.removeprefix("ttnn."): op for op in ops}


@functools.lru_cache(maxsize=1024)
def memory_config(memory: Memory) -> Any:
    return argument(MemoryConfig(memory), {}, None)


def to_host(tensor: Tensor, values: torch.Tensor) -> Any:
    """On the host, so that no kernel runs and the padding holds what the case says."""
    padding = {"pad_value": float(tensor.padding)} if tensor.padding != 0 and tensor.layout == "tile" else {}
    # Ragged shards are padded when the host tensor is made, so it has to know of them.
    shards = {"memory_config": memory_config(tensor.memory)} if isinstance(tensor.memory, Sharded) else {}
    return ttnn.from_torch(values, dtype=lookup(tensor.dtype), layout=LAYOUTS[tensor.layout], **padding, **shards)


def argument(value: Value, live: dict[str, Any], device: Any) -> Any:
    match value:
        case tuple():
            return [argument(item, live, device) for item in value]
        case Reference():
            return live[value.name]
        case OpenDevice():
            return device
        case Constant():
            if not isinstance(found := lookup(value.name), enum.Enum | ttnn.DataType | ttnn.MemoryConfig):
                raise Lacking(f"{value} is not a constant")
            return found
        case Config():
            kwargs = {key: argument(item, live, device) for key, item in value.kwargs.items()}
            try:
                return lookup(value.config)(*argument(value.args, live, device), **kwargs)
            except TypeError as error:
                takes = " or ".join(re.findall(r"\d\. __init__\(self,? ?(.*)\) -> ", str(error))[:3])
                hint = f", but {takes}" * bool(takes)
                raise Unmade(f"ttnn.{value.config} does not take these arguments{hint}") from None
        case Argument():
            return argument(value.for_ttnn(), live, device)
    return value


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
