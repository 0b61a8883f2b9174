"""What a device did with a case, before anyone judges it."""

from enum import Enum, auto
from typing import Any, NamedTuple

from msgspec import Struct

from ttconform.cases.canonical import Data
from ttconform.cases.sharding import Grid
from ttconform.cases.tensors import Tensor
from ttconform.cases.verdicts import Check, Verdict

OVERHANG = "Overhang:"  # in a route: a result that is passed on has more padding than its shape needs


class Stack(Data, frozen=True):
    """What a verdict was reached on."""

    ttnn: str
    device: str
    chip: str

    def __str__(self) -> str:
        device = {"card": "card", "sim": "simulator", "dry": "dry device"}.get(self.device, self.device)
        return f"ttnn {self.ttnn}, {self.chip} {device}"


class Facts(Struct, frozen=True):
    """What an open device says of itself."""

    chip: str
    grid: Grid
    dtypes: tuple[str, ...]
    docs: dict[str, str]  # the docstring of every op
    enums: dict[str, tuple[str, ...]] = {}  # the members of each


class Result(Struct):
    spec: Tensor  # of sharded memory, the kind and the buffer are exact
    values: Any = None  # an array of floats or of int64; None where the device computes none


class Step(Struct):
    """One call that returned."""

    stored: dict[str, Any] = {}  # the tensors uploaded for it, as ttnn stores them
    garbled: dict[str, Any] = {}  # those that read back otherwise even before the call
    results: list[Result] = []
    changed: dict[str, Any] = {}  # the tensors that read back otherwise after it
    guards_intact: bool = True


class Trouble(Enum):
    """What the harness has to tell apart among the ways in which a case ends early."""

    KILLED = auto()  # from outside
    DAMAGED_CACHE = auto()
    BUILD = auto()  # a kernel does not compile
    UNBOUND = auto()  # the arguments do not fit the binding


class Stage(NamedTuple):
    check: Check = Check.CALL
    tensor: str = ""  # the one that is being uploaded


class Stop(Struct):
    """How a case ended early. `refused` stands for any exception: only the op's declaration can say more."""

    verdict: Verdict
    condition: str
    text: str
    trouble: Trouble | None = None
    stage: Stage = Stage()
    by_op: bool = True  # not in making its arguments, nor in passing them
    place: str = ""  # the source file that raised, or the innermost frame of ttnn in a crash


class Outcome(Struct):
    steps: list[Step]
    stop: Stop | None = None  # in the call after the last step
    route: tuple[str, ...] = ()  # the device operations that the case ran; only the screen tells


class Where(Enum):
    """The places in which the probe runs a case."""

    SCREEN = auto()
    DEVICE = auto()  # in the current process, with an empty program cache; a hang may be mere slowness
    SEQUENCE = auto()  # the same with all that the earlier cases have left, so it is run every time
    NEW_PROCESS = auto()
