"""A process that imports ttnn once and forks a child for each device, in a few milliseconds.

It leaves when its socket closes, however its parent ended, and takes its children and scratch folder along.
"""

import contextlib
import ctypes
import gc
import os
import pickle
import resource
import shutil
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

PR_SET_PDEATHSIG = 1
DYING = 10  # seconds; a process that is stuck in a card's driver may never die


def main(control: socket.socket, scratch: str) -> None:
    children: set[int] = set()
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        gc.disable()
        from ttconform.devices.child import server

        gc.freeze()
        gc.enable()
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 2**18, 3)
            if not message:
                return
            request = pickle.loads(message)
            if isinstance(request, int):
                children.discard(request)
                answer = _end(request)
            else:
                if (answer := os.fork()) == 0:
                    try:
                        control.close()
                        _live(descriptors, server.serve, *request)
                    except BaseException:
                        traceback.print_exc()
                    os._exit(70)
                children.add(answer)
                for descriptor in descriptors:
                    os.close(descriptor)
            control.send(pickle.dumps(answer))
    except ConnectionError:
        pass
    except Exception as error:
        with contextlib.suppress(OSError):
            control.recv(2**18)
            control.send(pickle.dumps(f"{type(error).__name__}: {error}"))
    finally:
        for pid in children:
            _end(pid)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _live(
    descriptors: list[int],
    serve: Callable[[Connection], None],
    environment: dict[str, str],
    command: list[str],
    folder: str,
) -> None:
    """The descriptors are the pipe, the log and perhaps a board's lock, which is held by being open."""
    os.setpgid(0, 0)
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(descriptors[1], 1)
    os.dup2(descriptors[1], 2)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, bool(command))
    if command:
        os.chdir(folder)
        os.execve(command[0], command, environment)
    for name, value in environment.items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    with contextlib.suppress(EOFError):
        serve(Connection(descriptors[0]))
    # ttnn closes the device as its last reference goes, and stops the firmware in its exit handlers.
    gc.collect()
    libc.exit(0)


def _end(pid: int) -> int:
    """Kill a child with its compilers. Its exit code is its own if it had already died."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    deadline = time.monotonic() + DYING
    while time.monotonic() < deadline:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.001)
    return -signal.SIGKILL


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
