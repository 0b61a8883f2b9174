"""The user's cache folder: downloads, runtime roots and compiled kernels."""

import contextlib
import fcntl
import functools
import hashlib
import os
import shlex
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import platformdirs
from filelock import FileLock

from ttconform.devices.errors import DeviceError
from ttconform.devices.toolchain import installed

TRIM_EVERY = 600  # seconds; measuring a full cache takes a few
LINKS = Path("/var/tmp")


def folder() -> Path:
    return Path(os.environ.get("TTCONFORM_CACHE") or platformdirs.user_cache_dir("ttconform")).absolute()


def is_plain(path: Path | str) -> bool:
    """ttnn puts paths into shell commands as they are."""
    return shlex.quote(str(path)) == str(path)


def link_to(home: Path) -> Path:
    """The name under which ttnn gets a folder whose own is not plain. It lasts, since kernels are filed by path."""
    return LINKS / f"ttconform-{os.getuid()}-{hashlib.sha256(os.fsencode(home)).hexdigest()[:10]}"


def plain(path: Path) -> str:
    """The same place, by a path that ttnn can take."""
    if is_plain(path):
        return str(path)
    link = link_to(home := folder() if path.is_relative_to(folder()) else path)
    home.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(home)
    if link.lstat().st_uid != os.getuid() or link.resolve() != home.resolve():
        raise DeviceError(f"ttnn cannot take the path {home}, and {link} is not our link to it; choose a plainer one")
    return str(link / path.relative_to(home))


def lock(path: Path) -> FileLock:
    """Held while `path` is made, so that two first runs at once make it once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def name(*parts: object) -> str:
    """A folder name that is particular to this ttnn and these parts."""
    return f"{installed.version()}-{hashlib.sha256(repr((installed.root(), *parts)).encode()).hexdigest()[:10]}"


def runtime_root(sfpi: Path) -> str:
    """ttnn's own root with another compiler, as a folder of links, so that site-packages stays untouched."""
    real, made = installed.root(), folder() / "roots" / name(sfpi)
    with lock(made):
        (made / "runtime").mkdir(parents=True, exist_ok=True)
        links = {path.relative_to(real): path for path in (*real.iterdir(), *real.glob("runtime/*"))}
        for link, target in (links | {Path("runtime/sfpi"): sfpi}).items():
            if not os.path.lexists(made / link):
                (made / link).symlink_to(target)
    return plain(made)


def kernels(*parts: object) -> str:
    """Where a real device keeps its compiled kernels. A cache that the user names is the user's to trim."""
    if chosen := os.environ.get("TT_METAL_CACHE"):
        return plain(Path(chosen).absolute())
    _use(folder())
    return plain(folder() / "kernels" / name(*parts))


def size(path: Path) -> int:
    """Bytes on disk."""
    inside = (os.path.join(top, file) for top, _, files in os.walk(path) for file in files)
    return sum(os.lstat(file).st_blocks * 512 for file in ([str(path)] if path.is_file() else inside))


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
    """Remove the kernels and headers that were used longest ago, down to the cap.

    Other runs may go on: a process reads a binary once, and a kernel that is being built counts as new.
    """
    room, built = cap(), []
    for path in (*folder().glob("kernels/*/*/kernels/*/*/"), *folder().glob("kernels/*/*/*.gch")):
        with contextlib.suppress(FileNotFoundError):
            used = max((file.stat().st_atime for file in path.glob("*/*.elf")), default=path.stat().st_atime)
            built.append((used, size(path), path))
    for _, taken, path in sorted(built, reverse=True):
        room -= taken
        if room < 0 and path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif room < 0:
            path.unlink(missing_ok=True)


def trim_if_due() -> None:
    stamp = folder() / ".trimmed"
    with contextlib.suppress(OSError):
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > TRIM_EVERY:
            stamp.touch()
            trim()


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
    """Keep `ttconform cache --clear` off the kernels for as long as this process lives."""
    users = _users(home)
    fcntl.flock(users, fcntl.LOCK_SH)
    return users
