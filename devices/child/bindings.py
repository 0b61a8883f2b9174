"""The signatures of the installed ttnn's ops. Run as a module, it writes them to a JSON file.

Each overload is a row of words: `name`, `name=default`, and `*` before those that are taken by keyword alone.
"""

import enum
import inspect
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import ttnn

from ttconform.cases.arguments import LAYOUT_CONSTANTS
from ttconform.devices.child.convert import registered

PARAMETER = re.compile(r"[( ](?:(\*),|(\w+): [^=]*?(?:= \\=?(\d+))?(?=, \*|, \w+: |\) ->))")


def overloads(function: Any) -> list[str]:
    if inspect.isfunction(function):
        return [" ".join(_of_python(function))]
    bound = function if hasattr(function, "__nb_signature__") else type(function).__call__
    return [
        " ".join(_of_nanobind(text, defaults or ())) for text, _, defaults in getattr(bound, "__nb_signature__", ())
    ]


def _of_python(function: Any) -> Iterator[str]:
    parameters = inspect.signature(function).parameters.values()
    first = next((one for one in parameters if one.kind is one.KEYWORD_ONLY), None)
    for one in parameters:
        yield from "*" * (one is first)
        yield one.name if one.default is one.empty else f"{one.name}={_literal(one.default)}"


def _of_nanobind(text: str, defaults: Sequence[Any]) -> Iterator[str]:
    """nanobind writes a default as its index. Its signatures need not be valid Python."""
    for star, name, index in PARAMETER.findall(text):
        yield star or (f"{name}={_literal(defaults[int(index)])}" if index else name)


def _literal(value: Any) -> str:
    """As a case has it, or `...` for what it cannot hold."""
    if isinstance(value, ttnn.DataType):
        return repr(f"ttnn.{value.name.lower()}")
    if isinstance(value, ttnn.Layout):
        return repr(LAYOUT_CONSTANTS[value.name.lower()])
    if isinstance(value, enum.Enum):
        return repr(f"ttnn.{type(value).__name__}.{value.name}")
    if isinstance(value, float):
        return repr(float(str(np.float32(value))))  # 0.01, where C++ holds 0.009999999776
    if isinstance(value, list | tuple):
        return repr(tuple(value)).replace(" ", "")
    return repr(value) if value is None or isinstance(value, int | str) else "..."


if __name__ == "__main__":
    found = {name: overloads(op.function) for name, op in registered().items()}
    Path(sys.argv[1]).write_text(json.dumps(found))
