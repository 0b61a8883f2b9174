"""The one text of a value: TOML, less every field that has its default.

Files are written in it, and a case's identity is made from it. So a new field with a default changes neither.
"""

import enum
import functools
import numbers
from typing import Any

import msgspec
import tomlkit


class Data(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    def written(self) -> Any:
        """What stands for it in a file."""
        return fields(self)


def fields(data: Data) -> dict[str, Any]:
    """Those that differ from their defaults. They are compared as text, since NaN differs from itself."""
    found = {}
    for name, default, text, is_float in _defaults(type(data)):
        if (value := getattr(data, name)) is not default:
            value = float(value) if is_float and value is not None else value
            if not text or value != default or inline(value) != text:
                found[name] = value
    return found


def lines(data: Data) -> str:
    return "".join([f"{key} = {inline(value)}\n" for key, value in data.written().items()])


def inline(value: Any) -> str:
    if type(value) in (int, float):
        return repr(value)
    if isinstance(value, str):
        return _string(value.value if isinstance(value, enum.Enum) else str(value))
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, Data):
        return inline(value.written())
    if isinstance(value, dict):
        return "{ " + ", ".join([f"{key} = {inline(item)}" for key, item in value.items()]) + " }" if value else "{}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real):  # as numpy's are
        return repr(int(value) if isinstance(value, numbers.Integral) else float(value))
    return "{ none = true }" if value is None else repr(value)


@functools.lru_cache(maxsize=4096)
def _string(text: str) -> str:
    return tomlkit.string(text).as_string()


@functools.cache
def _defaults(kind: type[Data]) -> list[tuple[str, Any, str, bool]]:
    found = []
    for field in msgspec.structs.fields(kind):
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        is_float = field.type in (float, float | None)
        default = float(default) if is_float and isinstance(default, int) else default
        found.append((field.name, default, "" if field.required else inline(default), is_float))
    return found
