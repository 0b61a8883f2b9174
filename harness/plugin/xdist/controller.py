"""The pytest plugin of xdist's controller: what its workers are given, and what becomes of their messages."""

import contextlib
import functools
import os
import threading
import time
from typing import Any

import msgspec
import pytest

from ttconform.cases import Stack
from ttconform.config import options
from ttconform.config.settings import Settings
from ttconform.devices import DeviceError, card, choice, choose
from ttconform.devices.boards import leases
from ttconform.devices.toolchain import installed
from ttconform.plugin import messages
from ttconform.plugin.reporter import Results
from ttconform.plugin.xdist import remote
from ttconform.plugin.xdist.internals import give_workers, worker_specs
from ttconform.plugin.xdist.scheduling import Scheduler

STOPPING = 6  # seconds that interrupted workers get to hand in their findings


def is_remote(spec: Any) -> bool:
    return bool(not spec.popen or spec.chdir or spec.via)


def survey(config: pytest.Config, settings: Settings) -> tuple[Settings, messages.Hello]:
    """Settle the device before any worker starts. If all are remote, this machine need not have the one named."""
    local = sum(not is_remote(spec) for spec in worker_specs(config))
    if not local and settings.device != "auto":
        return settings, messages.Hello(Stack(installed.version(), settings.device, settings.chip))
    target = choose(settings.device, settings.chip, hold=False)
    if is_card := choice.means_card(settings.device):
        _check_boards(local, settings.chip)
    settled = msgspec.structs.replace(settings, device="card" if is_card else target.kind, chip=target.chip)
    return settled, messages.Hello(Stack(installed.version(), target.kind, target.chip), target.notes)


def _check_boards(workers: int, chip: str) -> None:
    boards = card.usable(chip)
    if workers > len(boards):
        addresses = ", ".join(board.address for board in boards)
        raise pytest.UsageError(
            f"ttconform: each of the {workers} workers needs a board of its own, and this run may use "
            f"{len(boards)} ({addresses}). -n auto starts one for each free board."
        )
    if workers > (free := len(boards) - len(busy := leases.obstacles(boards))):
        raise DeviceError(f"too few boards are free ({free} for {workers} workers): {'; '.join(busy)}")


class Controller:
    def __init__(self, config: pytest.Config, settings: Settings, results: Results) -> None:
        self.config, self.settings, self.results = config, settings, results
        self._lines: list[tuple[Any, threading.Event]] = []
        self._leaving: dict[Any, bool] = {}
        self._scheduler: Scheduler | None = None
        self._stack: Stack | None = None
        self._lock = threading.Lock()
        self._files: dict[str, bytes] = {}
        if any(map(is_remote, worker_specs(config))):
            self._files = remote.pack(settings)
            self._rewrite_arguments()
        if config.option.maxworkerrestart is None:  # with --tx alone, xdist would start a broken worker for ever
            config.option.maxworkerrestart = 2 * len(worker_specs(config))

    def _rewrite_arguments(self) -> None:
        """Workers get the command line as it is, and xdist takes each word that names a file here for a test."""
        config, words = self.config, list[str]()
        paths = config.args if config.args_source is pytest.Config.ArgsSource.ARGS else []
        if any(os.path.exists(path.partition("::")[0]) for path in paths) and not (
            config.option.rsyncdir or config.getini("rsyncdirs")
        ):
            raise pytest.UsageError("ttconform: remote workers do not have these paths; choose ops with --tt-op or -k")
        for word in map(str, config.invocation_params.args):
            option = words[-1] if words else ""
            if word not in paths and os.path.exists(word.partition("::")[0]) and option[:1] == "-" != word[:1]:
                words[-1] += f"={word}" if option.startswith("--") else word
            else:
                words.append(word)
        extra = options.SELF_CONTAINED if not paths and "--tt-run" not in words else ()
        give_workers(config, [*extra, *words])

    def pytest_configure_node(self, node: Any) -> None:
        channel, closed = node.gateway.newchannel(), threading.Event()
        channel.setcallback(functools.partial(self._receive, node, closed), endmarker=None)
        self._lines.append((channel, closed))
        node.workerinput["ttconform"] = {
            "channel": channel,
            "settings": msgspec.to_builtins(self.settings),
            "elapsed": time.time() - self.settings.started,
            "files": self._files if is_remote(node.gateway.spec) else None,
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_xdist_make_scheduler(self) -> Scheduler | None:
        if self.config.option.dist == "load":
            self._scheduler = Scheduler(len(worker_specs(self.config)), self._leaving, self._complain)
        return self._scheduler

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self.results.take(messages.Working(""), node.gateway.id)
        if error:
            self._complain(f"worker {node.gateway.id} was lost: {str(error).strip().splitlines()[-1]}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Any:
        try:
            return (yield)
        finally:
            self._stop_workers()
            if self._scheduler and self._scheduler.is_deserted and self._scheduler.pending:
                self._complain(f"no worker has a device left; tests not run: {len(self._scheduler.pending)}")

    def _stop_workers(self) -> None:
        with self.results.interrupts.deferred():
            for channel, _ in self._lines:
                with contextlib.suppress(OSError):
                    channel.send("stop")
            deadline = time.monotonic() + STOPPING
            for _, closed in self._lines:
                closed.wait(max(deadline - time.monotonic(), 0))

    def _receive(self, node: Any, closed: threading.Event, encoded: bytes | None) -> None:
        """In the thread that reads from this worker, so ahead of the worker's next word to xdist."""
        if encoded is None:
            closed.set()
            return
        match message := messages.decode(encoded):
            case messages.Hello():
                self._greet(node, message)
            case messages.Leaving():
                self._leaving.setdefault(node, message.began)
            case messages.Saved():
                try:
                    remote.save(message, self.settings)
                except OSError as error:
                    self._complain(f"{message.name} of worker {node.gateway.id} could not be saved: {error}")
            case messages.Problem() if is_remote(node.gateway.spec):
                self._complain(f"worker {node.gateway.id}: {message.text}")
            case _:
                self.results.take(message, node.gateway.id)

    def _greet(self, node: Any, hello: messages.Hello) -> None:
        with self._lock:
            self._stack = self._stack or hello.stack
        if hello.stack == self._stack:
            self.results.take(hello)
        else:
            self._complain(f"worker {node.gateway.id} is not used: it has {hello.stack}, and this run {self._stack}")
            self._leaving[node] = False

    def _complain(self, problem: str) -> None:
        self.results.take(messages.Problem(problem))
