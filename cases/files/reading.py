"""Reading a case file. A file is data: nothing in it is ever run."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tomli
from packaging.version import InvalidVersion, Version

from ttconform.cases.files.arguments import read_arguments
from ttconform.cases.files.migration import migrated
from ttconform.cases.files.scopes import scope
from ttconform.cases.files.tensors import MOST_ELEMENTS, read_tensor
from ttconform.cases.files.words import NAME, BadFile, T, closest, struct_of, table_of, word
from ttconform.cases.findings import CaseFile, Known, Manifestation, Seen, read_matters
from ttconform.cases.model import Call, Case
from ttconform.cases.scope import Scope
from ttconform.cases.tensors import Tensor
from ttconform.cases.verdicts import Check, Verdict

FORMAT = 1
MOST_BYTES = 4 * 2**20
MOST_CALLS = 1000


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
    table_of(top, "", ("format", "note", "source", "tensors", "calls", "seen", "accepted"))
    if type(version) is not int or version != FORMAT:
        raise BadFile(
            f"format: start the file with `format = {FORMAT}`" + ", with no quotes" * isinstance(version, str)
        )
    tensors = {
        _name(k, "tensors"): read_tensor(v, f"tensors.{k}")
        for k, v in table_of(top.get("tensors", {}), "tensors").items()
    }
    if sum(math.prod(max(size, 1) for size in tensor.plane) for tensor in tensors.values()) > MOST_ELEMENTS:
        raise BadFile(f"tensors: more than the limit of {MOST_ELEMENTS} stored elements")
    fields = {"case": Case(tensors, _calls(top.get("calls"), tensors, ops))}
    extra: dict[str, Any] = {key: top[key] for key in ("note", "source") if key in top}
    for key, kind in (("seen", Seen), ("accepted", Known)):
        if key in top:
            extra[key] = _history(top[key], key, kind)
    record = struct_of(fields | extra, "", CaseFile)
    _check_history(record)
    return migrated(record)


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
    table = dict(table_of(value, where, kind.__struct_fields__))
    if "scope" in table:
        table["scope"] = scope(table_of(table["scope"], f"{where}.scope", Scope.__struct_fields__), f"{where}.scope")
    if "verdict" in table:
        table["verdict"] = word(table["verdict"], f"{where}.verdict", [verdict.value for verdict in Verdict])
    if "check" in table:
        table["check"] = table["check"] and word(table["check"], f"{where}.check", [c.value for c in Check if c.value])
    if isinstance(table.get("matters"), str):
        table["matters"] = read_matters(table["matters"])
    if isinstance(table.get("ops"), list):
        table["ops"] = [name.removeprefix("ttnn.") if isinstance(name, str) else name for name in table["ops"]]
    if isinstance(table.get("also"), list):
        table["also"] = [
            _history(way, f"{where}.also[{index}]", Manifestation) for index, way in enumerate(table["also"])
        ]
    return struct_of(table, where, kind)


def _check_history(record: CaseFile) -> None:
    if record.known and not record.seen:
        raise BadFile("accepted: needs a [seen] table; remove it and run `ttconform accept` on the file")
    if record.seen and not 0 <= record.seen.call < len(record.case.calls):
        raise BadFile(f"seen.call: there is no call {record.seen.call}; they count from 0")
    if record.known and record.known.cause and (record.known.title or record.known.blame):
        raise BadFile("accepted.cause: the file that it names has the title and blame; leave those out here")
    releases = {
        "seen.ttnn": record.seen and record.seen.ttnn,
        "accepted.fixed_in": record.known and record.known.fixed_in,
    }
    for key, release in releases.items():
        try:
            Version("0" if release is None else str(release))
        except InvalidVersion:
            raise BadFile(f'{key}: {release!r} is not a release such as "0.81.1"') from None


def _name(name: Any, where: str) -> str:
    if not isinstance(name, str) or not NAME.fullmatch(name) or name == "device":
        raise BadFile(f"{where}: {name!r} cannot name a tensor; use letters, digits and _, and not 'device'")
    return name


def _calls(value: Any, tensors: dict[str, Tensor], ops: Collection[str] | None) -> tuple[Call, ...]:
    if not isinstance(value, list) or not 0 < len(value) <= MOST_CALLS:
        raise BadFile(f"calls: needs from 1 to the limit of {MOST_CALLS} [[calls]] tables, with double brackets")
    names, calls = dict.fromkeys(tensors), []
    for index, table in enumerate(value):
        where = f"calls[{index}]"
        call = struct_of(table, where, Call)
        op = re.sub(r"(?i)^ttnn\.", "", call.op.strip())
        if ops is not None and op not in ops:
            op = next((name for name in ops if name.lower() == op.lower()), op)
        if ops is not None and op not in ops:
            raise BadFile(f"{where}.op: {call.op!r} is not a declared op; {closest(op, ops)}")
        args, kwargs = read_arguments(call, where, names)
        result = None if call.result is None else _name(call.result.removeprefix("$"), f"{where}.result")
        if result in names:
            raise BadFile(f"{where}.result: {result!r} already names a tensor; choose another name")
        if result:
            names[result] = None
        calls.append(Call(op, args, kwargs, result))
    return tuple(calls)
