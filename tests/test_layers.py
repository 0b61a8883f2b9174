"""Imports follow the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ROWS = re.findall(
    r"^\| `(\w+)/` \| `ttconform[.\w]*` \| .*? \| (.+) \|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
FOLDERS = [folder for folder, _ in ROWS]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


@pytest.mark.parametrize(("folder", "allowed"), ROWS, ids=FOLDERS)
def test_a_layer_imports_only_what_it_may(folder, allowed):
    may = {
        folder,
        *(FOLDERS[: FOLDERS.index(folder)] if "all of the above" in allowed else re.findall(r"\w+", allowed)),
    }
    for path in (ROOT / folder).rglob("*.py"):
        for name in imports(path):
            package, _, rest = name.partition(".")
            assert package != "ttnn" or folder == "devices", path
            if package == "ttconform":
                part = rest.partition(".")[0]
                assert (
                    part if part in FOLDERS else "harness" if folder == "harness" else part or "ttconform"
                ) in may | {"suites", "regressions"}, (path, name)


def test_the_table_was_read():
    assert len(ROWS) == 7
