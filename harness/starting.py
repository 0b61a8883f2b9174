"""Cases that a search starts from, before it draws any."""

from collections.abc import Iterator
from pathlib import Path

from ttconform.cases import Case, Facts
from ttconform.declaration import Op
from ttconform.known import File
from ttconform.settings import Settings


def cases(op: Op, facts: Facts, settings: Settings) -> Iterator[Case]:
    for start in map(Path, settings.starts):
        for path in sorted(start.rglob("*.toml")) if start.is_dir() else [start]:
            if (file := File.read(path)).op == op.name:
                yield file.checked().record.case
