"""The user's cache folder: downloads, runtime roots and compiled kernels."""

import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import platformdirs
from filelock import FileLock

from ttconform.devices import installed
from ttconform.devices.target import DeviceError

TRIM_EVERY = 6 * 3600  # seconds; measuring a full cache takes a few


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
    """Where a real device keeps its compiled kernels. A cache that the user names is the user's to trim."""
    if chosen := os.environ.get("TT_METAL_CACHE"):
        return os.path.abspath(chosen)
    _use(folder())
    return str(folder() / "kernels" / name(*parts))


def size(path: Path) -> int:
    """Bytes on disk."""
    return sum(os.lstat(os.path.join(top, file)).st_blocks * 512 for top, _, files in os.walk(path) for file in files)


@contextlib.contextmanager
def unused() -> Iterator[bool]:
    """Whether no run is using the kernels; if so, none can start until this ends."""
    with _users(folder()) as users:
        try:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def trim() -> None:
    """Remove the kernels that were used longest ago, down to the cap."""
    built = [
        (max((elf.stat().st_atime for elf in path.glob("*/*.elf")), default=0), path)
        for path in folder().glob("kernels/*/*/kernels/*/*/")
    ]
    room = cap()
    for _, path in sorted(built, reverse=True):
        room -= size(path)
        if room < 0:
            shutil.rmtree(path)


def cap() -> float:
    try:
        return float(os.environ.get("TTCONFORM_CACHE_GB") or 5) * 1e9
    except ValueError:
        raise DeviceError("TTCONFORM_CACHE_GB must be a number of gigabytes") from None


def _users(home: Path) -> IO[bytes]:
    home.mkdir(parents=True, exist_ok=True)
    return (home / ".users.lock").open("ab")


@functools.cache
def _use(home: Path) -> IO[bytes]:
    """Trim if that is due and safe, then hold the kernels for as long as this process lives."""
    stamp = home / ".trimmed"
    if not stamp.exists() or time.time() - stamp.stat().st_mtime > TRIM_EVERY:
        with unused() as safe:
            if safe:
                trim()
                stamp.touch()
    users = _users(home)
    fcntl.flock(users, fcntl.LOCK_SH)
    return users
