"""The user's cache folder: downloads, runtime roots and compiled kernels."""

import hashlib
import os
from pathlib import Path

import platformdirs
from filelock import FileLock

from ttconform.devices import installed


def folder() -> Path:
    return Path(os.environ.get("TTCONFORM_CACHE") or platformdirs.user_cache_dir("ttconform")).absolute()


def lock(path: Path) -> FileLock:
    """Held while `path` is made, so that two first runs at once make it once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def name(*parts: object) -> str:
    """A folder name that is particular to this ttnn and these parts."""
    return f"{installed.version()}-{hashlib.sha256(repr((installed.root(), *parts)).encode()).hexdigest()[:10]}"


def runtime_root(sfpi: Path) -> Path:
    """ttnn's own root with another compiler, as a folder of links, so that site-packages stays untouched."""
    real, made = installed.root(), folder() / "roots" / name(sfpi)
    with lock(made):
        (made / "runtime").mkdir(parents=True, exist_ok=True)
        links = {path.relative_to(real): path for path in (*real.iterdir(), *real.glob("runtime/*"))}
        for link, target in (links | {Path("runtime/sfpi"): sfpi}).items():
            if not os.path.lexists(made / link):
                (made / link).symlink_to(target)
    return made


def kernels(*parts: object) -> str:
    """Where a real device keeps its compiled kernels."""
    return os.path.abspath(os.environ.get("TT_METAL_CACHE") or folder() / "kernels" / name(*parts))
