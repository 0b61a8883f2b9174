"""Writing a case file."""

import hashlib
from typing import Any

import msgspec
import tomlkit

from ttconform.cases.files.reading import FORMAT
from ttconform.cases.findings import CaseFile, Sign
from ttconform.cases.model import Compute, Values


def dumps(record: CaseFile) -> str:
    head = {"format": FORMAT, "note": record.note, "source": record.source}
    blocks = [_lines({key: value for key, value in head.items() if value})]
    blocks += [f"[tensors.{name}]\n{_lines(_fields(tensor))}" for name, tensor in record.case.tensors.items()]
    blocks += [f"[[calls]]\n{_lines(_fields(call))}" for call in record.case.calls]
    blocks += [f"[{key}]\n{_lines(_fields(table))}" for key in ("seen", "accepted") if (table := getattr(record, key))]
    return "\n".join(blocks)


def with_history(text: str, record: CaseFile) -> str:
    """A file's text with the record's [seen] and [accepted] tables, and its comments kept."""
    document, fresh = tomlkit.parse(text), tomlkit.parse(dumps(record))
    for key in ("seen", "accepted"):
        if key in fresh and document.get(key) != fresh[key]:
            document[key] = fresh[key]
    return tomlkit.dumps(document)


def file_name(record: CaseFile) -> str:
    """One case may fail in another way on another release, and each way needs its own file."""
    seen, case = record.seen, record.case
    if seen is None:
        return f"{case.calls[-1].op}-{case.digest}.toml"
    told = " ".join((case.key, seen.verdict.value, seen.check, seen.detail))
    return f"{seen.op}-{hashlib.sha256(told.encode()).hexdigest()[:8]}.toml"


def _fields(struct: msgspec.Struct) -> dict[str, Any]:
    """Those that differ from their defaults."""
    defaults = {
        field.name: field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        for field in msgspec.structs.fields(struct)
    }
    return {key: value for key, value in msgspec.structs.asdict(struct).items() if repr(value) != repr(defaults[key])}


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{key} = {_inline(value)}\n" for key, value in table.items())


def _inline(value: Any) -> str:
    if value is None:
        return "{ none = true }"
    if isinstance(value, Compute):
        return f"{{ compute = {_inline(_fields(value))} }}"
    if isinstance(value, Values) and value == Values(value.pattern):
        return _inline(value.pattern)
    if isinstance(value, msgspec.Struct):
        return _inline(_fields(value))
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_inline(item)}" for key, item in value.items()) + " }" if value else "{}"
    if isinstance(value, tuple) and value and isinstance(value[0], Sign):
        return "[\n" + "".join(f"    {_inline(sign)},\n" for sign in value) + "]"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return str(tomlkit.item(msgspec.to_builtins(value)).as_string())
