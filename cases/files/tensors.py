"""A tensor as a file gives it."""

import math
from typing import Any

from ttconform.cases import sharding
from ttconform.cases.arguments import LAYOUT_CONSTANTS
from ttconform.cases.dtypes import BLOCK_FLOATS, FORMATS
from ttconform.cases.files.words import MEMORIES, BadFile, struct_of, table_of, word
from ttconform.cases.tensors import EVERYDAY_PATTERNS, HARD_PATTERNS, SHARDINGS, Memory, Sharded, Tensor, Values

PATTERNS = (*EVERYDAY_PATTERNS, *HARD_PATTERNS)
MOST_ELEMENTS = 2**30  # stored, over all tensors of a file
MOST_RANK = 16
LARGEST_GRID = sharding.Grid(14, 10, 12)  # a whole Blackhole's cores, and Wormhole's DRAM banks


def read_memory(value: Any, where: str) -> Memory:
    if not isinstance(value, dict):
        return word(value, where, MEMORIES)
    words = {
        "sharded": SHARDINGS,
        "orientation": ("row_major", "col_major"),
        "buffer": ("l1", "dram"),
    }
    spelt = {key: word(value[key], f"{where}.{key}", words[key]) for key in words if key in value}
    spec = struct_of(value | spelt, where, Sharded)
    if not all(0 < size < 2**31 for size in (*spec.grid, *spec.shard)):
        raise BadFile(f"{where}: grid and shard sizes must be at least 1 and fit 31 bits")
    if not LARGEST_GRID.holds(spec):
        most = list(LARGEST_GRID.limit(spec.buffer))
        raise BadFile(f"{where}.grid: no chip has {list(spec.grid)} in {spec.buffer}; [x, y] is at most {most}")
    return spec


def _values(value: Any, where: str) -> Any:
    if isinstance(value, str):
        value = {"pattern": value}
    if isinstance(value, dict):
        spec = struct_of(value | {"pattern": word(value.get("pattern", "ramp"), where, PATTERNS)}, where, Values)
        limits = [limit for limit in (spec.low, spec.high) if limit is not None]
        if not 0 <= spec.seed < 2**32 or not all(map(math.isfinite, limits)) or limits != sorted(limits):
            raise BadFile(f"{where}: seed must fit 32 bits, and low and high be finite and in order")
        if not 0 < spec.period <= MOST_ELEMENTS or not abs(spec.scale) < 2**62:
            raise BadFile(f"{where}: period must be from 1 to {MOST_ELEMENTS}, and scale be finite")
        return spec
    if value == []:
        raise BadFile(f"{where}: list at least one value")
    return [value] if isinstance(value, int | float) else value


def read_tensor(value: Any, where: str) -> Tensor:
    table = dict(table_of(value, where, Tensor.__struct_fields__))
    if "dtype" in table:
        table["dtype"] = word(table["dtype"], f"{where}.dtype", FORMATS)
    table["layout"] = word(table.get("layout", "tile"), f"{where}.layout", LAYOUT_CONSTANTS)
    table["memory"] = read_memory(table.get("memory", "dram"), f"{where}.memory")
    table["values"] = _values(table.get("values", "ramp"), f"{where}.values")
    tensor = struct_of(table, where, Tensor)
    if isinstance(spec := tensor.values, Values) and spec.is_vast and (spec.whole or FORMATS[tensor.dtype].range):
        raise BadFile(f"{where}.values: for whole numbers, low and high must fit 62 bits")
    if tensor.rank > MOST_RANK or not all(0 <= size <= MOST_ELEMENTS for size in tensor.shape):
        raise BadFile(f"{where}.shape: at most {MOST_RANK} sizes, each from 0 to the limit of {MOST_ELEMENTS}")
    if tensor.dtype in BLOCK_FLOATS and tensor.layout != "tile":
        raise BadFile(f'{where}.layout: {tensor.dtype} exists only with layout = "tile"')
    if isinstance(tensor.memory, Sharded) and (why := sharding.misfit(tensor.memory, tensor)):
        raise BadFile(f"{where}.memory: {why}")
    span = FORMATS[tensor.dtype].range
    for key, numbers in (("values", tensor.values), ("padding", (tensor.padding,))):
        for number in () if isinstance(numbers, Values) else numbers:
            if span and not (span[0] <= number <= span[1] and number == int(number)):
                raise BadFile(
                    f"{where}.{key}: {tensor.dtype} holds whole numbers from {span[0]} to {span[1]}, not {number}"
                )
    return tensor
