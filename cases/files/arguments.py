"""The arguments of a call as a file gives them. This is the one place where they are picked apart."""

import re
from collections.abc import Collection
from typing import Any

from ttconform.cases.arguments import (
    DEVICE,
    LAYOUT_CONSTANTS,
    Argument,
    Complex,
    Compute,
    Config,
    Constant,
    MemoryConfig,
    Reference,
    Value,
    kinds,
)
from ttconform.cases.dtypes import FORMATS
from ttconform.cases.files.tensors import read_memory
from ttconform.cases.files.words import (
    BUFFERS,
    FIDELITIES,
    NAME,
    BadFile,
    closest,
    constant,
    meant,
    struct_of,
    table_of,
    word,
)
from ttconform.cases.model import Call

MOST_NESTING = 4
# A file may name these classes and no other, since building them does nothing but hold their arguments.
CONFIGS = (
    "CoreCoord",
    "UnaryWithParam",
    "MatmulMultiCoreReuseMultiCast1DProgramConfig",
    "SoftmaxShardedMultiCoreProgramConfig",
)
MEMBER = re.compile(r"ttnn(\.[A-Za-z][A-Za-z0-9_]*){2,}")
CONSTANTS = (
    *map(Constant.of, FORMATS),
    *LAYOUT_CONSTANTS.values(),
    *(Constant.of(f"{buffer.upper()}_MEMORY_CONFIG") for buffer in BUFFERS),
)


def read_arguments(
    given: Call | Config, where: str, names: Collection[str], depth: int = 0
) -> tuple[tuple[Value, ...], dict[str, Value]]:
    """`names` are the tensors that they may refer to."""
    for key in given.kwargs:
        if not NAME.fullmatch(key):
            raise BadFile(f"{where}.kwargs: {key!r} cannot name an argument")
    args = tuple(_argument(item, f"{where}.args", names, depth + 1) for item in given.args)
    return args, {key: _keyword(key, item, f"{where}.kwargs.{key}", names, depth) for key, item in given.kwargs.items()}


def _argument(value: Any, where: str, names: Collection[str], depth: int) -> Value:
    if isinstance(value, list | dict) and depth > MOST_NESTING + isinstance(value, dict):
        raise BadFile(f"{where}: lists nest deeper than the limit of {MOST_NESTING}")
    if isinstance(value, list):
        return tuple(_argument(item, where, names, depth + 1) for item in value)
    if isinstance(value, dict):
        return _table(value, where, names, depth)
    if isinstance(value, str):
        return _text(value, where, names)
    if not isinstance(value, int | float):
        raise BadFile(f"{where}: takes numbers of up to 64 bits, true, false, strings and lists")
    return value


def _table(value: dict[str, Any], where: str, names: Collection[str], depth: int) -> Value:
    if Config.KEY in value:
        return _config(value, where, depth)
    if "sharded" in value:
        return _of_kind(MemoryConfig, value, where, names)
    if len(table_of(value, where, (*kinds(), "none"))) != 1:
        raise BadFile(f"{where}: a table argument has one key: {', '.join(kinds())} or none")
    ((key, inner),) = value.items()
    return None if key == "none" else _of_kind(kinds()[key], inner, f"{where}.{key}", names)


def _of_kind(kind: type[Argument], value: Any, where: str, names: Collection[str]) -> Argument:
    """The table of its fields, also under ttnn's names for them. Some kinds have shorter spellings too."""
    if kind is MemoryConfig:
        return MemoryConfig(read_memory(value, where) if isinstance(value, dict) else word(value, where, BUFFERS))
    if kind is Complex:
        parts = [_text(part, where, names) for part in value if isinstance(part, str)] if type(value) is list else []
        if [type(part) for part in parts] != [Reference] * 2 or len(value) != 2:
            raise BadFile(f'{where}: takes the real and the imaginary tensor, as in ["$x", "$y"]')
        return Complex(*parts)
    if kind is Compute and not isinstance(value, dict):
        value = {"fidelity": word(value, where, FIDELITIES)}
    own = {theirs: field for field, theirs in kind.NAMES.items()}
    table = {own.get(key, key): item for key, item in table_of(value, where).items()}
    if len(table) < len(value):
        raise BadFile(f"{where}: a key is given under both of its names")
    if kind is Compute and "fidelity" in table:
        table["fidelity"] = word(table["fidelity"], f"{where}.fidelity", FIDELITIES)
    return struct_of(table, where, kind)


def _keyword(key: str, value: Any, where: str, names: Collection[str], depth: int) -> Value:
    """Some keywords take one kind of thing in every op."""
    kind = next((kind for kind in kinds().values() if key in kind.KEYWORDS), None)
    if isinstance(value, dict) and not value.keys().isdisjoint(("none", (kind or MemoryConfig).KEY)):
        return _argument(value, where, names, depth)
    if key in ("dtype", "output_dtype", "weights_dtype"):
        return Constant.of(word(value, where, FORMATS))
    if key in ("layout", "output_layout"):
        return LAYOUT_CONSTANTS[word(value, where, LAYOUT_CONSTANTS)]
    if key == "device" and value != DEVICE.written():
        raise BadFile(f'{where}: write "{DEVICE.written()}" to pass the open device')
    return _of_kind(kind, value, where, names) if kind else _argument(value, where, names, depth)


def _config(value: Any, where: str, depth: int) -> Config:
    given = struct_of(value, where, Config)
    spelt = given.config.strip().lower().removeprefix("ttnn.")
    if not (name := next((name for name in CONFIGS if name.lower() == spelt), None)):
        raise BadFile(f"{where}.config: unknown value {given.config!r}; {closest(given.config, CONFIGS)}")
    return Config(name, *read_arguments(given, where, (), depth + 1))


def _text(value: str, where: str, names: Collection[str]) -> Value:
    if value == DEVICE.written():
        return DEVICE
    if value.startswith("$"):
        if (name := value.removeprefix("$")) not in names:
            hint = closest(value, [f"${other}" for other in names])
            raise BadFile(f"{where}: {value!r} is no tensor and no earlier result; {hint}")
        return Reference(name)
    if value in names:
        raise BadFile(f"{where}: write '${value}' to pass the tensor {value}")
    if named := constant(value):
        return named
    if not re.match(r"(?i)(ttnn\.)?buffertype\.", value) and (buffer := meant(value, BUFFERS)):
        return MemoryConfig(buffer)
    if fidelity := meant(value, FIDELITIES):
        return Constant.of(f"MathFidelity.{fidelity}")
    if not value.lower().startswith("ttnn."):
        return value
    if not MEMBER.fullmatch(value):
        raise BadFile(f"{where}: unknown constant {value!r}; {closest(value, CONSTANTS)}")
    return Constant(value)
