"""What a case can come to."""

from enum import Enum, IntEnum, auto
from typing import Literal

from ttconform.cases.canonical import Data
from ttconform.cases.tensors import Shape


class Word(str, Enum):
    """In files and in sentences it stands as its value."""

    def __str__(self) -> str:
        return str(self.value)


class Verdict(Word):
    """Faults come first, the most harmful first."""

    WRONG = "wrong"
    ACCEPTED = "accepted"
    UNDEFINED = "undefined"
    HANG = "hang"
    CRASH = "crash"
    REFUSED = "refused"
    PASS = "pass"
    UNCHECKED = "unchecked"
    UNSUPPORTED = "unsupported"
    NO_MEMORY = "no-memory"
    NOT_SIMULATED = "not-simulated"
    DEVICE_ERROR = "device-error"

    @property
    def is_fault(self) -> bool:
        return self in FAULTS

    @property
    def is_judged(self) -> bool:
        return self in FAULTS or self in (Verdict.PASS, Verdict.UNSUPPORTED)


FAULTS = tuple(Verdict)[: tuple(Verdict).index(Verdict.PASS)]


class Check(Word):
    """The check that failed, or the stage that ttnn stopped in."""

    NONE = ""
    UPLOAD = "upload"
    CALL = "call"
    READ_BACK = "read back"
    UNMADE = "call not made"  # the op never got its arguments, so the verdict says nothing of it
    INVALID_CALL = "invalid call"
    COUNT = "count"
    DTYPE = "dtype"
    SHAPE = "shape"
    LAYOUT = "layout"
    MEMORY = "memory"
    VALUES = "values"
    OUTPUT = "output tensor"
    DAMAGE = "damage"
    GUARD = "guard"


ATTRIBUTES = (Check.SHAPE, Check.DTYPE, Check.LAYOUT, Check.MEMORY, Check.COUNT)
MISPLACED = (Check.LAYOUT, Check.MEMORY)  # such a result still has its values judged, and wrong ones come first


class Severity(Word):
    """The classes of wrong values, the worst first."""

    NON_FINITE = "non-finite"
    GROSS = "gross"
    PRECISION = "precision"


# The detail of a crash. Damaged memory ends a process by one signal or another, wherever the heap happens to lie.
MEMORY_FAULT = "memory fault"


class Harm(IntEnum):
    """The order in which faults are listed."""

    WRONG_VALUES = auto()
    STOP = auto()
    WRONG_ATTRIBUTE = auto()
    REFUSAL = auto()
    INVALID_CALL = auto()
    EMPTY_TENSOR = auto()


class Symptom(Data, frozen=True):
    """What stays the same while a fault shrinks."""

    verdict: Verdict
    op: str
    check: Check = Check.NONE
    detail: str = ""  # an error's condition without numbers and paths, or the Severity of a value error

    def harm(self, *, empty: bool) -> Harm:
        """`empty` if the case has an empty tensor."""
        if empty:
            return Harm.EMPTY_TENSOR
        if self.verdict is Verdict.ACCEPTED or self.check is Check.INVALID_CALL:
            return Harm.INVALID_CALL
        if self.verdict is Verdict.WRONG:
            return Harm.WRONG_ATTRIBUTE if self.check in ATTRIBUTES else Harm.WRONG_VALUES
        return Harm.REFUSAL if self.verdict is Verdict.REFUSED else Harm.STOP


class Misses(Data, frozen=True):
    """Where a result is wrong."""

    shape: Shape
    count: int
    indices: tuple[int, ...]  # flat and ascending; an even sample if there are very many
    result: int = 0


class Element(Data, frozen=True):
    index: Shape
    result: int = 0


class Statistic(Data, frozen=True):
    """A measure of the error over a box of a result."""

    name: Literal["slope", "mean", "RMS"]
    start: Shape
    stop: Shape
    result: int = 0


class Worst(Data, frozen=True):
    """The element of a result that lies furthest from torch's, among those that have a defined answer."""

    ulps: float
    dtype: str  # of the result, whose last place is the unit
    index: Shape
    inputs: tuple[float, ...] = ()  # their values there, if the op works element by element


class Judgement(Data, frozen=True):
    symptom: Symptom
    message: str = ""
    call: int = 0  # the blamed call; the last one if none is
    misses: Misses | None = None
    error: float = 0.0  # the largest error, as a share of its bound
    statistic: Statistic | None = None  # the one that is past its limit, if no single element is
    worst: Worst | None = None
    element: Element | None = None  # the wrong one that the message names
    unbound: bool = False  # ttnn's binding did not take the arguments
    weak: bool = False  # it is unchecked since a spoiled result would have passed too
    place: str = ""  # where an error was raised: a source file, or the innermost frame of ttnn in a crash
    loss: float = 0.0  # the largest error far past its bound, as a share of torch's value

    @property
    def verdict(self) -> Verdict:
        return self.symptom.verdict
