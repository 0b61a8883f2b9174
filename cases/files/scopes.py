"""A scope as a file gives it. An entry that no call can have would excuse nothing, and in silence."""

import re
from typing import Any

from ttconform.cases.arguments import LAYOUT_CONSTANTS
from ttconform.cases.dtypes import FORMATS
from ttconform.cases.files.words import MEMORIES, BadFile, closest, meant, word
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.cases.scope import EXTRAS, GROSS, USUAL_RANK, Scope
from ttconform.cases.tensors import SHARDINGS

ENTRIES = {
    "dtype": tuple(FORMATS),
    "layout": tuple(LAYOUT_CONSTANTS),
    "memory": (*MEMORIES, *SHARDINGS),
    "edge": ("aligned", "ragged", "empty"),
    "rank": ("0", "1", USUAL_RANK, "5-8"),
}
ALONE = ("dram", "aligned", "empty", USUAL_RANK)  # a call that has one of these has no other on that axis
RANKS = {USUAL_RANK: {"2", "3", "4"}, "5-8": {"5", "6", "7", "8"}}


def scope(table: dict[str, Any], where: str) -> Scope:
    fields: dict[str, Any] = {}
    for key, value in table.items():
        given, place = value if isinstance(value, list) else [value], f"{where}.{key}"
        if key == "needs":
            fields[key] = tuple(_need(need, place) for need in given)
        elif key == "ceiling":
            if type(value) not in (int, float) or not 0 <= value <= GROSS:
                raise BadFile(f"{place}: takes a share from 0 to {GROSS}, past which an error is gross; not {value!r}")
            fields[key] = float(value)
        elif key == "everywhere":
            if not isinstance(value, bool):
                raise BadFile(f"{place}: takes true or false, not {value!r}")
            fields[key] = value
        elif not given:
            raise BadFile(f"{place}: an empty list takes no call; leave the key out to take any")
        elif key == "route":
            fields[key] = tuple(_operation(name, place) for name in given)
        elif key == "values":
            fields[key] = tuple(_range(pair, place) for pair in given)
        else:
            entries = _ranks([str(entry) for entry in given], place) if key == "rank" else given
            fields[key] = tuple(_entry(entry, place, ENTRIES[key]) for entry in entries)
    return Scope(**fields)


def _entry(entry: object, where: str, known: tuple[str, ...]) -> str:
    """The empty one is that of a call with no tensor."""
    parts = [word(part, where, known) for part in str(entry).split("+")] if entry != "" else []
    if len(set(parts)) > 1 and (alone := next((part for part in parts if part in ALONE), None)):
        raise BadFile(f"{where}: no call has {entry!r}, since {alone!r} means that it has no other; list them apart")
    return "+".join(parts)


def _operation(name: object, where: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Z]\w*", name):
        raise BadFile(f'{where}: takes device operations as seen.route names them, such as "FillPad"; not {name!r}')
    return name.removesuffix("Operation").removesuffix("Device")


def _range(pair: Any, where: str) -> tuple[float, float]:
    is_pair = isinstance(pair, list) and len(pair) == 2 and all(type(end) in (int, float) for end in pair)
    if not is_pair or not pair[0] <= pair[1]:
        raise BadFile(f"{where}: takes a list of [low, high], as in [[-inf, -5], [8, 16]], not {pair!r}")
    return float(pair[0]), float(pair[1])


def _ranks(entries: list[str], where: str) -> list[str]:
    """A part of a class would excuse the rest of it too."""
    for name, members in RANKS.items():
        if members <= set(entries):
            entries = [entry for entry in entries if entry not in members] + [name]
        elif part := sorted(members & set(entries)):
            raise BadFile(f'{where}: rank {part[0]} counts only as "{name}"; use one of {", ".join(ENTRIES["rank"])}')
    return entries


def _need(need: object, where: str) -> str:
    """Which keywords there are is for the ops to say."""
    if extra := meant(need, EXTRAS):
        return extra
    if not isinstance(need, str) or not need.isidentifier():
        raise BadFile(f"{where}: unknown value {need!r}; {closest(need, EXTRAS)}, or a keyword argument's name")
    return "output_tensor" if need in OUTPUT_KEYS else need
