"""Reading a case file. A file is data: nothing in it is ever run."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli
from packaging.version import InvalidVersion, Version

from ttconform.cases import sharding
from ttconform.cases.dtypes import BLOCK_FLOATS, FORMATS
from ttconform.cases.files.scopes import scope
from ttconform.cases.findings import Accepted, CaseFile, Seen, Sign
from ttconform.cases.model import (
    COMPLEX,
    CONFIGS,
    DEVICE,
    EVERYDAY_PATTERNS,
    HARD_PATTERNS,
    LAYOUT_CONSTANTS,
    Call,
    Case,
    Compute,
    Config,
    Memory,
    Placed,
    Sharded,
    Tensor,
    Values,
    is_reference,
)
from ttconform.cases.scope import Scope
from ttconform.cases.verdicts import Verdict
from ttconform.cases.words import BUFFERS, FIDELITIES, MEMORIES, constant, meant, word
from ttconform.cases.words import BadFile as BadFile
from ttconform.cases.words import closest as closest

FORMAT = 1
PATTERNS = (*EVERYDAY_PATTERNS, *HARD_PATTERNS)
MOST_BYTES = 4 * 2**20
MOST_ELEMENTS = 2**30  # stored, over all tensors of a file
MOST_CALLS = 1000
MOST_RANK = 16
MOST_NESTING = 4
LARGEST_GRID = sharding.Grid(14, 10, 12)  # a whole Blackhole's cores, and Wormhole's DRAM banks
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
CONSTANT = re.compile(r"ttnn(\.[A-Za-z][A-Za-z0-9_]*)+")
CONSTANTS = (
    *(f"ttnn.{name}" for name in FORMATS),
    *LAYOUT_CONSTANTS.values(),
    *(f"ttnn.{buffer.upper()}_MEMORY_CONFIG" for buffer in BUFFERS),
)
COMPUTE_KEYS = ("compute_kernel_config", "compute_config")
COMPUTE_FIELDS = {"math_fidelity": "fidelity", "fp32_dest_acc_en": "fp32", "math_approx_mode": "approximate"}
T = TypeVar("T", bound=msgspec.Struct)


def read(path: Path, ops: Collection[str] | None = None) -> tuple[str, CaseFile]:
    """A file's text and what it says."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise BadFile(f"larger than the limit of {MOST_BYTES // 2**20} MiB; use a value pattern, not a list")
        text = data.decode("utf-8-sig")
        return text, parse(text, ops)
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadFile(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except BadFile as error:
        raise BadFile(f"{path}: {error}") from None


def parse(text: str, ops: Collection[str] | None = None) -> CaseFile:
    """`ops` are the declared ops; None takes any name."""
    try:
        top = tomli.loads(text)
        _check_integers(top, "")
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise BadFile(f"not valid TOML: {error}") from None
    except ValueError:  # Python's own limit on digits
        raise BadFile("it has an integer of thousands of digits, past the limit of 64 bits") from None
    version = top.get("format")
    if type(version) is int and version > FORMAT:
        raise BadFile(f"format: {version} is newer than this ttconform reads ({FORMAT}); upgrade ttconform")
    _table(top, "", ("format", "note", "source", "tensors", "calls", "seen", "accepted"))
    if type(version) is not int or version != FORMAT:
        raise BadFile(
            f"format: start the file with `format = {FORMAT}`" + ", with no quotes" * isinstance(version, str)
        )
    tensors = {
        _name(k, "tensors"): _tensor(v, f"tensors.{k}") for k, v in _table(top.get("tensors", {}), "tensors").items()
    }
    if sum(math.prod(max(size, 1) for size in tensor.plane) for tensor in tensors.values()) > MOST_ELEMENTS:
        raise BadFile(f"tensors: more than the limit of {MOST_ELEMENTS} stored elements")
    fields = {"case": Case(tensors, _calls(top.get("calls"), tensors, ops))}
    extra: dict[str, Any] = {key: top[key] for key in ("note", "source") if key in top}
    for key, kind in (("seen", Seen), ("accepted", Accepted)):
        if key in top:
            extra[key] = _history(top[key], key, kind)
    record = _struct(fields | extra, "", CaseFile)
    _check_history(record)
    return record


def _check_integers(value: Any, where: str) -> None:
    """TOML's own limit, which tomli does not hold a file to."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, dict | list) or (isinstance(item, int) and abs(item) >= 2**63):
                _check_integers(item, f"{where}.{key}" if isinstance(key, str) else f"{where}[{key}]")
    else:
        raise BadFile(f"{where[1:]}: an integer past the limit of 64 bits; if it is a float, write it as in 1e30")


def _history(value: Any, where: str, kind: type[T]) -> T:
    """[seen], [accepted] or an entry of its `also`."""
    table = dict(_table(value, where, kind.__struct_fields__))
    if "scope" in table:
        table["scope"] = scope(_table(table["scope"], f"{where}.scope", Scope.__struct_fields__), f"{where}.scope")
    if "verdict" in table:
        table["verdict"] = word(table["verdict"], f"{where}.verdict", [verdict.value for verdict in Verdict])
    if isinstance(table.get("ops"), list):
        table["ops"] = [name.removeprefix("ttnn.") if isinstance(name, str) else name for name in table["ops"]]
    if isinstance(table.get("also"), list):
        table["also"] = [_history(sign, f"{where}.also[{index}]", Sign) for index, sign in enumerate(table["also"])]
    return _struct(table, where, kind)


def _check_history(record: CaseFile) -> None:
    if record.accepted and not record.seen:
        raise BadFile("accepted: needs a [seen] table; remove it and run `ttconform accept` on the file")
    if record.seen and not 0 <= record.seen.call < len(record.case.calls):
        raise BadFile(f"seen.call: there is no call {record.seen.call}; they count from 0")
    releases = {
        "seen.ttnn": record.seen and record.seen.ttnn,
        "accepted.fixed_in": record.accepted and record.accepted.fixed_in,
    }
    for key, release in releases.items():
        try:
            Version("0" if release is None else str(release))
        except InvalidVersion:
            raise BadFile(f'{key}: {release!r} is not a release such as "0.81.1"') from None


def _table(value: Any, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadFile(f"{where}: must be a table")
    for key in value if keys else ():
        if keys and key not in keys:
            raise BadFile(f"{where + ': ' if where else ''}unknown key {key!r}; {closest(key, keys)}")
    return value


def _struct(value: Any, where: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(_table(value, where, kind.__struct_fields__), kind)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$")
        raise BadFile(f"{(where + key.rstrip('`')).lstrip('.')}: {problem}") from None


def _name(name: Any, where: str) -> str:
    if not isinstance(name, str) or not NAME.fullmatch(name) or f"${name}" == DEVICE:
        raise BadFile(f"{where}: {name!r} cannot name a tensor; use letters, digits and _, and not 'device'")
    return name


def _memory(value: Any, where: str) -> Memory:
    if not isinstance(value, dict):
        return word(value, where, MEMORIES)
    words = {
        "sharded": ("height", "width", "block"),
        "orientation": ("row_major", "col_major"),
        "buffer": ("l1", "dram"),
    }
    spelt = {key: word(value[key], f"{where}.{key}", words[key]) for key in words if key in value}
    spec = _struct(value | spelt, where, Sharded)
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
        spec = _struct(value | {"pattern": word(value.get("pattern", "ramp"), where, PATTERNS)}, where, Values)
        limits = [limit for limit in (spec.low, spec.high) if limit is not None]
        if not 0 <= spec.seed < 2**32 or not all(map(math.isfinite, limits)) or limits != sorted(limits):
            raise BadFile(f"{where}: seed must fit 32 bits, and low and high be finite and in order")
        if not 0 < spec.period <= MOST_ELEMENTS or not abs(spec.scale) < 2**62:
            raise BadFile(f"{where}: period must be from 1 to {MOST_ELEMENTS}, and scale be finite")
        return spec
    if value == []:
        raise BadFile(f"{where}: list at least one value")
    return [value] if isinstance(value, int | float) else value


def _tensor(value: Any, where: str) -> Tensor:
    table = dict(_table(value, where, Tensor.__struct_fields__))
    if "dtype" in table:
        table["dtype"] = word(table["dtype"], f"{where}.dtype", FORMATS)
    table["layout"] = word(table.get("layout", "tile"), f"{where}.layout", LAYOUT_CONSTANTS)
    table["memory"] = _memory(table.get("memory", "dram"), f"{where}.memory")
    table["values"] = _values(table.get("values", "ramp"), f"{where}.values")
    tensor = _struct(table, where, Tensor)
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


def _argument(value: Any, where: str, names: Collection[str], depth: int = 0) -> Any:
    if isinstance(value, list):
        if depth > MOST_NESTING:
            raise BadFile(f"{where}: lists nest deeper than the limit of {MOST_NESTING}")
        return tuple(_argument(item, where, names, depth + 1) for item in value)
    if isinstance(value, dict):
        if "config" in value:
            return _config(value, where, depth)
        if "sharded" in value:
            return _placed(value, where)
        if len(_table(value, where, ("memory", "compute", COMPLEX, "none", "config"))) != 1:
            raise BadFile(f"{where}: a table argument has one key: memory, compute, complex or none")
        if COMPLEX in value:
            parts = value[COMPLEX]
            if not isinstance(parts, list) or len(parts) != 2 or not all(map(is_reference, parts)):
                raise BadFile(f'{where}.complex: takes the real and the imaginary tensor, as in ["$x", "$y"]')
            return {COMPLEX: tuple(_text(part, where, names) for part in parts)}
        if "memory" in value:
            return _placed(value["memory"], f"{where}.memory")
        return _compute(value["compute"], f"{where}.compute") if "compute" in value else None
    if isinstance(value, str):
        return _text(value, where, names)
    if not isinstance(value, int | float):
        raise BadFile(f"{where}: takes numbers of up to 64 bits, true, false, strings and lists")
    return value


def _placed(value: Any, where: str) -> Placed:
    return Placed(_memory(value, where) if isinstance(value, dict) else word(value, where, BUFFERS))


def _compute(value: Any, where: str) -> Compute:
    """A fidelity alone, or a table, also under ttnn's names for its keys."""
    given = value if isinstance(value, dict) else {"fidelity": value}
    table = {COMPUTE_FIELDS.get(key, key): item for key, item in given.items()}
    if len(table) < len(given):
        raise BadFile(f"{where}: a key is given under both of its names")
    if "fidelity" in table:
        table["fidelity"] = word(table["fidelity"], f"{where}.fidelity" if given is value else where, FIDELITIES)
    return _struct(table, where, Compute)


def _keyword(key: str, value: Any, where: str, names: Collection[str], depth: int) -> Any:
    """Some keywords take one kind of thing in every op."""
    is_table = isinstance(value, dict)
    if is_table and not value.keys().isdisjoint(("none", "memory" if key not in COMPUTE_KEYS else "compute")):
        return _argument(value, where, names, depth)
    if key in ("dtype", "output_dtype", "weights_dtype"):
        return f"ttnn.{word(value, where, FORMATS)}"
    if key in ("layout", "output_layout"):
        return LAYOUT_CONSTANTS[word(value, where, LAYOUT_CONSTANTS)]
    if key in ("memory_config", "output_mem_config", "output_memory_config"):
        return _placed(value, where)
    if key == "device" and value != DEVICE:
        raise BadFile(f'{where}: write "{DEVICE}" to pass the open device')
    return _compute(value, where) if key in COMPUTE_KEYS else _argument(value, where, names, depth)


def _config(value: Any, where: str, depth: int) -> Config:
    given = _struct(value, where, Config)
    spelt = given.config.strip().lower().removeprefix("ttnn.")
    if not (name := next((name for name in CONFIGS if name.lower() == spelt), None)):
        raise BadFile(f"{where}.config: unknown value {given.config!r}; {closest(given.config, CONFIGS)}")
    return Config(name, *_arguments(given, where, (), depth + 1))


def _arguments(
    given: Call | Config, where: str, names: Collection[str], depth: int = 0
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    for key in given.kwargs:
        if not NAME.fullmatch(key):
            raise BadFile(f"{where}.kwargs: {key!r} cannot name an argument")
    args = _argument(list(given.args), f"{where}.args", names, depth)
    return args, {key: _keyword(key, item, f"{where}.kwargs.{key}", names, depth) for key, item in given.kwargs.items()}


def _text(value: str, where: str, names: Collection[str]) -> Any:
    if value.startswith("$") and value != DEVICE and value[1:] not in names:
        raise BadFile(
            f"{where}: {value!r} is no tensor and no earlier result; {closest(value, [f'${n}' for n in names])}"
        )
    if value in names:
        raise BadFile(f"{where}: write '${value}' to pass the tensor {value}")
    if named := constant(value):
        return named
    if not re.match(r"(?i)(ttnn\.)?buffertype\.", value) and (buffer := meant(value, BUFFERS)):
        return Placed(buffer)
    if fidelity := meant(value, FIDELITIES):
        return f"ttnn.MathFidelity.{fidelity}"
    if not value.lower().startswith("ttnn."):
        return value
    if value.count(".") < 2 or not CONSTANT.fullmatch(value):
        raise BadFile(f"{where}: unknown constant {value!r}; {closest(value, CONSTANTS)}")
    return value


def _calls(value: Any, tensors: dict[str, Tensor], ops: Collection[str] | None) -> tuple[Call, ...]:
    if not isinstance(value, list) or not 0 < len(value) <= MOST_CALLS:
        raise BadFile(f"calls: needs from 1 to the limit of {MOST_CALLS} [[calls]] tables, with double brackets")
    names, calls = dict.fromkeys(tensors), []
    for index, table in enumerate(value):
        where = f"calls[{index}]"
        call = _struct(table, where, Call)
        op = re.sub(r"(?i)^ttnn\.", "", call.op.strip())
        if ops is not None and op not in ops:
            op = next((name for name in ops if name.lower() == op.lower()), op)
        if ops is not None and op not in ops:
            raise BadFile(f"{where}.op: {call.op!r} is not a declared op; {closest(op, ops)}")
        args, kwargs = _arguments(call, where, names)
        result = None if call.result is None else _name(call.result.removeprefix("$"), f"{where}.result")
        if result in names:
            raise BadFile(f"{where}.result: {result!r} already names a tensor; choose another name")
        if result:
            names[result] = None
        calls.append(Call(op, args, kwargs, result))
    return tuple(calls)
