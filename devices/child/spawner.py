"""The parent's end of the zygote."""

import atexit
import contextlib
import fcntl
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from ttconform.devices.errors import DeviceError
from ttconform.devices.toolchain import cache

# No listening port, and nothing left in /dev/shm.
CLOSED = {
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "TT_METAL_INSPECTOR": "0",
    "TT_METAL_INSPECTOR_RPC": "0",
    "TT_METAL_SHM_TRACKING_DISABLED": "1",
}
# One thread for torch, and no backtrace, which costs more than the case.
QUIET = {
    "TT_METAL_DISABLE_BACKTRACE": "1",
    "TT_METAL_DISABLE_XIP_DUMP": "1",
    "TT_LOGGER_LEVEL": "error",
    "LOGURU_LEVEL": "ERROR",
    "MALLOC_TOP_PAD_": str(2**26),  # or each large tensor's memory is handed back and faulted in again
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


SCRATCH = "ttconform-scratch-"


class Killed(DeviceError):
    """The zygote was ended from outside. A new one will do."""


class Spawner:
    def __init__(self) -> None:
        _sweep()
        self.scratch = Path(tempfile.mkdtemp(prefix=SCRATCH, dir=_temporary()))
        self._in_use: int | None = os.open(self.scratch, os.O_RDONLY)
        with contextlib.suppress(OSError):
            fcntl.flock(self._in_use, fcntl.LOCK_EX)
        self._asking = threading.Lock()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        litter = dict.fromkeys(("TMPDIR", "TT_METAL_LOGS_PATH", "TT_METAL_RUNTIME_ROOT"), str(self.scratch))
        paths = os.pathsep.join(map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "ttconform.devices.child.zygote", str(theirs.fileno()), self.scratch],
                env={**os.environ, **CLOSED, **QUIET, **litter, "PYTHONPATH": paths},
                cwd=self.scratch,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._used = False
        atexit.register(self.close)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def spawn(self, environment: dict[str, str], descriptors: list[int], command: Sequence[str] = ()) -> int:
        """A child that serves a device, or that runs the command in this process's folder."""
        self._used = True
        return self._ask((environment, list(command), os.getcwd() if command else ""), descriptors)

    def end(self, pid: int) -> int | None:
        """The child's exit code, or None if the zygote is gone."""
        with contextlib.suppress(DeviceError):
            return self._ask(pid, [])
        return None

    def close(self) -> None:
        self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2 if self._used else 0)
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.scratch, ignore_errors=True)
        if self._in_use is not None:
            os.close(self._in_use)
        self._in_use = None

    def _ask(self, request: object, descriptors: list[int]) -> int:
        with self._asking:
            try:
                socket.send_fds(self._control, [pickle.dumps(request)], descriptors)
                answer = pickle.loads(self._control.recv(2**16))
            except (OSError, EOFError):
                self.close()
                code = self._process.returncode
                kind = Killed if -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP) else DeviceError
                raise kind(f"the process that imports ttnn ended with code {code}") from None
            except BaseException:
                self.close()  # an answer that arrives late would pass for the next one
                raise
        if isinstance(answer, str):
            raise DeviceError(f"ttnn cannot be imported: {answer}")
        return int(answer)


def _temporary() -> str:
    """The dry device's kernels lie here."""
    return tempfile.gettempdir() if cache.is_plain(tempfile.gettempdir()) else "/tmp"


def _sweep() -> None:
    """Remove the scratch folders of runs that were killed along with their zygotes."""
    for folder in Path(_temporary()).glob(f"{SCRATCH}*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, descriptor)
            status = os.fstat(descriptor)
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > 10:  # a new one is not locked yet
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder, ignore_errors=True)


_shared: list[Spawner] = []


def shared() -> Spawner:
    """This process's spawner. Calling it early lets ttnn load while the parent loads torch."""
    if not _shared or not _shared[0].alive:
        _shared[:] = [Spawner()]
    return _shared[0]


def close() -> None:
    """For a process that lives on after its run."""
    if _shared:
        _shared.pop().close()
