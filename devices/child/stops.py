"""What ttnn's exceptions and a dead process's last words amount to."""

import re
import signal

from ttconform.cases import Stop, Trouble, Verdict
from ttconform.cases.verdicts import MEMORY_FAULT
from ttconform.devices.child import frames

NO_MEMORY = re.compile(
    r"Out of Memory|beyond max L1 size|clash with L1 buffers|bad_alloc|MemoryError|can't allocate memory"
)
MACHINE = re.compile(
    r"No space left on device|Disk quota exceeded|Too many open files|Read-only file system|File too large"
    r"|cannot rename"
)
BUILD_FAILED = re.compile(r"build failed|Failed to generate binaries|(compile|link) failure")
DAMAGED_BINARY = re.compile(r"tt_elffile|\.elf: ")
# With these an op turns a call down. Any other exception is one of Python over how it was called.
REFUSALS = (RuntimeError, ValueError, LookupError, AssertionError, ArithmeticError)
SIMULATOR_STOP = re.compile(r"ERROR: (\w+): (.*)")
BLAMES_SOFTWARE = ("UndefinedBehavior", "UnpredictableValueUsed", "NonContractualBehavior")
BLAMES_MACHINE = ("SystemError", "ConfigurationError")
BUILD, DAMAGED = "a kernel does not compile", "the kernel cache is damaged"
LAST_WORDS = {"Floating": signal.SIGFPE, "Segmentation": signal.SIGSEGV, "Bus": signal.SIGBUS, "Illegal": signal.SIGILL}


def from_exception(kind: str, text: str) -> Stop:
    text = text.partition("\nbacktrace:")[0].strip()
    if MACHINE.search(text):
        return Stop(Verdict.DEVICE_ERROR, "", _line(text, MACHINE))
    if BUILD_FAILED.search(text):
        reason = _line(text, re.compile("error[: ]|overflow")).rpartition("error: ")[2]
        return Stop(Verdict.REFUSED, f"{BUILD}: {general(reason)}", f"{BUILD}: {reason}", Trouble.BUILD)
    if DAMAGED_BINARY.search(text):
        return Stop(Verdict.DEVICE_ERROR, DAMAGED, f"{DAMAGED}: {_tidy(text)}", Trouble.DAMAGED_CACHE)
    if "incompatible function arguments" in text:
        text = "incompatible function arguments"
    verdict = Verdict.NO_MEMORY if NO_MEMORY.search(kind + text) else Verdict.REFUSED
    if found := re.match(r"(TT_\w+) @ (\S+?):\d+: (.*?)(?:\ninfo:\n(.*))?$", text, re.DOTALL):
        macro, path, condition, info = found.groups("")
        # A bare throw has no condition of its own, so the start of its message has to tell it apart.
        told = condition if macro != "TT_THROW" and condition != "false" else info.strip().partition("\n")[0]
        where = f"{macro} in {(place := path.rpartition('/')[2])}: {condition}"
        return Stop(verdict, general(told), _tidy(f"{where}: {info}" if info else where), place=place)
    trouble = Trouble.UNBOUND if kind == "TypeError" or "bad_cast" in text else None
    return Stop(verdict, general(f"{kind}: {text}"), _tidy(f"{kind}: {text}"), trouble)


def from_death(code: int | None, log: str) -> Stop:
    if found := SIMULATOR_STOP.search(log):
        category = found[1]
        verdict = Verdict.UNDEFINED if category in BLAMES_SOFTWARE else Verdict.NOT_SIMULATED
        told = f"{category}: {found[2].strip()}"
        return Stop(Verdict.DEVICE_ERROR if category in BLAMES_MACHINE else verdict, general(told), told)
    if MACHINE.search(log):
        return Stop(Verdict.DEVICE_ERROR, "", _line(log, MACHINE))
    how = signal.Signals(-code).name if code and code < 0 else f"exit code {code}"
    if code is None or how in ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", "SIGXFSZ"):
        return Stop(Verdict.DEVICE_ERROR, "killed", f"the process was ended from outside ({how})", Trouble.KILLED)
    last = _tidy(
        " ".join(line for line in log.splitlines() if re.search(r"what\(\)|Error|corrupt|free\(\)|malloc", line))
    )
    place = frames.innermost(log)
    told = f"the process died of {how}" + f" in {place}" * bool(place) + f": {last}" * bool(last)
    return Stop(Verdict.CRASH, MEMORY_FAULT if how in ("SIGSEGV", "SIGBUS", "SIGABRT") else how, told, place=place)


def from_silence(log: str) -> Stop:
    """A thread that crashes while another holds Python's lock gets no further than its first words."""
    dying = [number for words, number in LAST_WORDS.items() if f"Fatal Python error: {words}" in log]
    return from_death(-dying[0], log) if dying else Stop(Verdict.HANG, "", "no answer in time")


def general(text: str) -> str:
    """A condition without its paths and numbers."""
    text = re.sub(r"(?<![\w)])/[\w./+-]+|\(\w+\.[ch]pp:\d+\)", "", " ".join(text.split()))
    text = re.sub(r"(?<![A-Za-z_\d])-?(0x[0-9a-fA-F]+|\d+(\.\d+)?)", "N", text)
    text = re.sub(r"DataType::\w+(?!\w*\s*(\|\||or\b|$))", "DataType", text) if "==" not in text else text
    return re.sub(r"[\[({](N(, ?N)*)?[\])}]", "[N]", text).replace("[N]", "()")[:160]


def _tidy(text: str) -> str:
    return re.sub(r"(?<![\w)])/[\w./+-]+/", "", " ".join(text.split()))[:600]


def _line(text: str, pattern: re.Pattern[str]) -> str:
    return _tidy(next((line for line in text.splitlines() if pattern.search(line)), text))
