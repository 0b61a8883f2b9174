"""Files for workers that share no file system with the controller: the way there, and the way back."""

import contextlib
import shutil
import threading
import uuid
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ttconform.cases.files import atomic
from ttconform.config.settings import Settings
from ttconform.plugin.messages import Saved

LOOK = 0.2  # seconds between looks for new files


def _sources(settings: Settings) -> dict[str, Path]:
    """By their places in a worker's folder. In a checkout the first two are one, and then stay one."""
    shipped = {"shipped": Path(settings.shipped)} if settings.shipped != settings.regressions else {}
    starts = {f"from/{index}/{Path(start).name}": Path(start) for index, start in enumerate(settings.starts)}
    return {"regressions": Path(settings.regressions), **shipped, **starts}


def pack(settings: Settings) -> dict[str, bytes]:
    """The case files that a run reads. One that cannot be read goes empty, and so fails there as it would here."""
    packed = {}
    for place, source in _sources(settings).items():
        for path in sorted(source.rglob("*.toml")) if source.is_dir() else [source] * source.exists():
            packed[name := str(place / path.relative_to(source))] = b""
            with contextlib.suppress(OSError):
                packed[name] = path.read_bytes()
    return packed


def save(saved: Saved, settings: Settings) -> None:
    """On the controller. A run adds regression files and never edits one."""
    name = Path(saved.name)
    if name.is_absolute() or ".." in name.parts:
        return
    path = Path(settings.out if saved.folder == "out" else settings.regressions, name)
    if saved.folder == "out" and saved.content is None:
        path.unlink(missing_ok=True)
    elif saved.content is not None and (saved.folder == "out" or not path.exists()):
        atomic.write(path, saved.content)


class WorkerFolder:
    """A worker's own folder for one run. What the search writes there goes to the controller at once."""

    def __init__(self, settings: Settings, packed: dict[str, bytes], send: Callable[[Saved], None]) -> None:
        self._folder, self._send = Path(f".ttconform-{uuid.uuid4().hex[:8]}").resolve(), send
        for name, content in packed.items():
            atomic.write(self._folder / name, content)
        places = {"out": Path(settings.out), **_sources(settings)}
        self._origins = {self._folder / place: origin for place, origin in places.items()}
        self.settings = replace(
            settings,
            out=str(self._folder / "out"),
            regressions=str(self._folder / "regressions"),
            shipped=str(self._folder / ("shipped" if "shipped" in places else "regressions")),
            starts=tuple(str(self._folder / place) for place in places if place.startswith("from/")),
        )
        self._sent = self._look()
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def at_home(self, file: str) -> str:
        """The controller's name for it."""
        path = Path(file)
        homes = (home / path.relative_to(own) for own, home in self._origins.items() if path.is_relative_to(own))
        return str(next(homes, path))

    def flush(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            now = self._look()
            for (folder, name), stamp in now.items():
                if self._sent.get((folder, name)) != stamp:
                    try:
                        self._send(Saved(folder, name, (self._folder / folder / name).read_bytes()))
                    except FileNotFoundError:
                        return  # what took its place has to arrive before anything is removed
                    self._sent[folder, name] = stamp
            for folder, name in self._sent.keys() - now.keys():
                self._send(Saved(folder, name, None))
            self._sent = now

    def close(self) -> None:
        self.flush()
        with self._lock:
            self._closed.set()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _look(self) -> dict[tuple[str, str], int]:
        """In the order in which a finding moves, so that one on its way is not missed."""
        found = {}
        for folder, pattern in (("out", "unshrunk/*.toml"), ("out", "*/*.toml"), ("regressions", "*.toml")):
            for path in (self._folder / folder).glob(pattern):
                with contextlib.suppress(FileNotFoundError):
                    found[folder, str(path.relative_to(self._folder / folder))] = path.stat().st_mtime_ns
        return found

    def _watch(self) -> None:
        while not self._closed.wait(LOOK):
            self.flush()
