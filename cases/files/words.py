"""The words of a case file, in the ways that people write them."""

import difflib
import re
from collections.abc import Collection
from typing import Any, TypeVar

import msgspec

from ttconform.cases.arguments import LAYOUT_CONSTANTS, Constant
from ttconform.cases.dtypes import FORMATS
from ttconform.cases.tensors import OFF_DEVICE

BUFFERS = ("dram", "l1")
MEMORIES = (*BUFFERS, *OFF_DEVICE)
FIDELITIES = ("LoFi", "HiFi2", "HiFi3", "HiFi4")
# The enums that declared ops take. Their members are in capitals.
ENUMS = ("BcastOpDim", "BcastOpMath", "LossReductionMode", "UnaryOpType")
# "fp8", "bf8", "half" and "float" are not here: each could mean another format too.
SHORT = {
    "bf16": "bfloat16",
    "fp32": "float32",
    "f32": "float32",
    **{f"{start}{bits}{end}": f"bfloat{bits}_b" for start in ("bfloat", "bfp") for bits in "48" for end in ("", "b")},
    "bf8b": "bfloat8_b",
    "bf4b": "bfloat4_b",
    "e4m3": "fp8_e4m3",
    "float8e4m3fn": "fp8_e4m3",
    "i32": "int32",
    "u32": "uint32",
    "u16": "uint16",
    "u8": "uint8",
    "i8": "int8",
    "tiled": "tile",
    "tilized": "tile",
    "rm": "row_major",
    "columnmajor": "col_major",
}
PREFIX = re.compile(
    r"^((ttnn|torch)\.)?((types|datatype|layout|buffertype|tensormemorylayout|shard\w+|mathfidelity)(\.|::))?"
)
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
T = TypeVar("T", bound=msgspec.Struct)


class BadFile(Exception):
    """One line that names the file, the key and the likely fix."""


def closest(word: object, known: Collection[str]) -> str:
    """The end of a message about a word that is not among the known ones."""
    folded = {choice.lower(): choice for choice in known}
    near = [f"did you mean {folded[one]!r}?" for one in difflib.get_close_matches(str(word).lower(), folded, n=1)]
    listed = ["use one of " + ", ".join(known)] * (len(near) < len(known) <= 16)
    return " Else ".join(near + listed) or "nothing like it is known"


def meant(value: object, known: Collection[str]) -> str | None:
    """Which of the known words it is, also as ttnn spells them: ttnn.TILE_LAYOUT, DataType.BFLOAT16, row-major."""
    letters = _letters(PREFIX.sub("", str(value).strip().lower()))
    bare = re.sub("(layout|memoryconfig|sharded|interleaved)$", "", letters)
    spellings = {letters, bare, _letters(SHORT.get(bare, bare))}
    return next((word for word in known if _letters(word) in spellings), None)


def word(value: object, where: str, known: Collection[str]) -> str:
    if (found := meant(value, known)) is None:
        raise BadFile(f"{where}: unknown value {value!r}; {closest(value, known)}")
    return found


def constant(value: str) -> Constant | None:
    """The dtype, layout or member of an enum that it names, as an argument."""
    if dtype := meant(value, FORMATS):
        return Constant.of(dtype)
    if layout := meant(value, LAYOUT_CONSTANTS):
        return LAYOUT_CONSTANTS[layout]
    kind, _, member = re.sub(r"(?i)^ttnn\.", "", value.strip()).rpartition(".")
    if meant(kind, ("MathFidelity",)) and (fidelity := meant(member, FIDELITIES)):
        return Constant.of(f"MathFidelity.{fidelity}")
    return Constant.of(f"{name}.{member.upper()}") if (name := meant(kind, ENUMS)) and member.isidentifier() else None


def _letters(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())


def table_of(value: Any, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadFile(f"{where}: must be a table")
    for key in value if keys else ():
        if keys and key not in keys:
            raise BadFile(f"{where + ': ' if where else ''}unknown key {key!r}; {closest(key, keys)}")
    return value


def struct_of(value: Any, where: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(table_of(value, where, kind.__struct_encode_fields__), kind)
    except msgspec.ValidationError as error:
        problem, _, key = str(error).partition(" - at `$")
        raise BadFile(f"{(where + key.rstrip('`')).lstrip('.')}: {problem}") from None
