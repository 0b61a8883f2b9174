"""The frame of ttnn in which a process crashes. The child prints its stack as it dies, and the parent reads it."""

import ctypes
import faulthandler
import functools
import re
import signal

SIGNALS = (signal.SIGFPE, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL)
DEPTH = 64
NAMED = re.compile(r"\((_ZZ?NK?4ttnn\w+)[.\w]*\+0x")


@functools.cache  # which keeps the handler alive
def print_on_crash() -> object:
    """Python's own handler runs first, so a crash shows even if this one blocks."""
    libc, stack = ctypes.CDLL(None), (ctypes.c_void_p * DEPTH)()
    libc.backtrace(stack, DEPTH)  # its first call loads a library, which a handler may not

    def last_words(number: int) -> None:
        libc.signal(number, None)
        libc.backtrace_symbols_fd(stack, libc.backtrace(stack, DEPTH), 2)
        signal.raise_signal(number)

    handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(last_words)
    faulthandler.disable()
    for number in SIGNALS:
        libc.signal(number, handler)
    faulthandler.enable(2, all_threads=False)
    return handler


def innermost(log: str) -> str:
    """The function's name, less its namespaces, types and parameters."""
    if not (found := NAMED.search(log)):
        return ""
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    name = (demangle(found[1].encode(), None, None, None) or b"").decode()
    name = re.split(r"[(<]", name.replace("(anonymous namespace)::", ""))[0].rpartition(" ")[2]
    return re.sub(r"\b[a-z_][a-z_0-9]*::", "", name)
