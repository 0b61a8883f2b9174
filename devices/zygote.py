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
import traceback
from multiprocessing.connection import Connection

PR_SET_PDEATHSIG = 1


def main(control: socket.socket, scratch: str) -> None:
    children: set[int] = set()
    try:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        gc.disable()
        from ttconform.devices import child

        gc.freeze()
        gc.enable()
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 2**16, 2)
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
                        _settle(request, log=descriptors[1])
                        child.serve(Connection(descriptors[0]))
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
            control.recv(2**16)
            control.send(pickle.dumps(f"{type(error).__name__}: {error}"))
    finally:
        for pid in children:
            _end(pid)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _settle(environment: dict[str, str], log: int) -> None:
    os.setpgid(0, 0)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(log, 1)
    os.dup2(log, 2)
    for name, value in environment.items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


def _end(pid: int) -> int:
    """Kill a child with its compilers. Its exit code is its own if it had already died."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
