"""The causes that a command knows of."""

import contextlib
from pathlib import Path

from ttconform.cases.causes import Cause, causes
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.config.settings import SHIPPED


def read(*places: Path, strict: bool = False) -> dict[str, Cause]:
    """The shipped ones, and those in these folders and files. Unless `strict`, a bad file is passed over."""
    files = {}
    paths = (path for place in (SHIPPED, *places) for path in ([place] if place.is_file() else place.rglob("*.toml")))
    for path in dict.fromkeys(map(Path.resolve, paths)):
        with contextlib.suppress(*[BadFile] * (not strict)):
            files[path.stem] = reading.read(path)[1]
    return causes(files)
