"""ttnn's signatures of the shipped ops, as scripts/signatures has recorded them."""

import ast
import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli

from ttconform.cases import Call
from ttconform.cases.arguments import typed
from ttconform.devices.child.spawner import CLOSED

RECORDED = Path(__file__).with_suffix(".toml")


@dataclass(frozen=True)
class Signature:
    names: tuple[str, ...]
    positional: tuple[str, ...]  # those that may be given by position
    defaults: dict[str, Any]  # Ellipsis for one that a case cannot hold

    @classmethod
    def of(cls, words: Sequence[str]) -> "Signature":
        pairs = [word.partition("=")[::2] for word in words]
        names = [name for name, _ in pairs]
        defaults = {name: typed(ast.literal_eval(default)) for name, default in pairs if default}
        return cls(tuple(name for name in names if name != "*"), tuple(names[: [*names, "*"].index("*")]), defaults)

    def mismatch(self, call: Call) -> str | None:
        """Why ttnn would not take the call's arguments, whatever their types."""
        if len(call.args) > len(self.positional):
            return f"it takes at most {len(self.positional)} by position"
        leading = self.positional[: len(call.args)]
        for key in call.kwargs:
            if key in leading:
                return f"{key} is given twice"
            if key not in self.names:
                return f"it has no argument {key}, only {', '.join(self.names)}"
        given = {*leading, *call.kwargs, *self.defaults}
        return next((f"{name} is missing" for name in self.names if name not in given), None)

    def arguments(self, call: Call) -> dict[str, Any]:
        return dict(zip(self.positional, call.args, strict=False)) | call.kwargs


@functools.cache
def recorded() -> dict[str, list[str]]:
    """Each op's overloads, in all the releases that were recorded."""
    groups = tomli.loads(RECORDED.read_text())["signature"]
    return {name: group["overloads"] for group in groups for name in group["ops"].split()}


@functools.cache
def installed() -> dict[str, list[str]]:
    """The same for every op of the installed ttnn, which another process imports."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ttconform.devices.child.bindings", "signatures.json"]
        subprocess.run(command, cwd=folder, env=os.environ | CLOSED, capture_output=True, check=True)
        return dict(json.loads(Path(folder, command[-1]).read_text()))


@functools.cache
def overloads(op: str) -> list[Signature]:
    return [Signature.of(text.split()) for text in recorded().get(op, ())]


def covers(known: str, other: str) -> bool:
    """The first overload is the second, or that with more optional arguments after it."""
    words, others = known.split(), other.split()
    leading = others[: [*others, "*"].index("*")]
    return (
        words[: len(leading)] == leading
        and set(others) <= set(words)
        and all("=" in word or word == "*" for word in set(words) - set(others))
    )
