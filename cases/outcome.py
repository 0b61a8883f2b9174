"""What a device did with a case, before anyone judges it."""

from typing import Any

from msgspec import Struct

from ttconform.cases.model import Data, Tensor
from ttconform.cases.sharding import Grid
from ttconform.cases.verdicts import Verdict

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


class Stop(Struct):
    """How a case ended early. `refused` stands for any exception: only the op's declaration can say more."""

    verdict: Verdict
    stage: str  # "upload NAME", "call" or "read back"
    condition: str
    text: str
    by_op: bool = True  # not in making its arguments, nor in passing them


class Outcome(Struct):
    steps: list[Step]
    stop: Stop | None = None  # in the call after the last step
    route: tuple[str, ...] = ()  # the device operations that the case ran; only the screen tells
