"""A case file's content, and what a run makes of cases."""

from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict

from ttconform.cases.canonical import Data, fields
from ttconform.cases.model import Case
from ttconform.cases.outcome import Stack
from ttconform.cases.scope import Scope
from ttconform.cases.tensors import Tensor
from ttconform.cases.verdicts import Check, Element, Judgement, Misses, Statistic, Symptom, Verdict, Word, Worst


class Label(Word):
    """Of what is said about a fault."""

    NEEDS = "needs"
    ANY = "any"
    NEAREST_PASS = "nearest pass"
    NEAREST_RUN = "nearest that runs"
    WHERE = "where"
    DOCUMENTED = "documented"
    NOTE = "note"


Matters = dict[Label, str]


def read_matters(text: str) -> Matters:
    """A file has them in one string: "needs: tile layout.  any: dtype." What has no label is a note."""
    said: Matters = {}
    for sentence in filter(str.strip, text.split("  ")):
        label = next((label for label in Label if sentence.strip().startswith(f"{label}: ")), Label.NOTE)
        told = sentence.strip().removeprefix(f"{label}: ").removesuffix(".")
        said[label] = f"{said[label]}. {told}" if label in said else told
    return said


class Explanation(Struct, frozen=True, kw_only=True):
    """What varying one thing at a time has shown of a fault."""

    scope: Scope
    needs: dict[str, list[str]] = {}  # by axis, the labels without which the case passed
    extras: list[str] = []  # those of the scope's needs without which it passed
    free: list[str] = []  # the axes along which it kept failing
    resized: bool = False  # it passed at other sizes
    needs_sizes: bool = False  # even at sizes inside its scope
    nearest: Case | None = None  # without the fault
    nearest_passes: bool = False  # it was not merely unchecked
    mishap: str = ""  # what an op's declaration raised on a case near it


class Status(Word):
    NEW = "new"
    FLAKY = "flaky"
    KNOWN = "known"
    FIXED = "fixed"


class Seen(Data, frozen=True, kw_only=True):
    """The fault that a regression file records."""

    verdict: Verdict
    op: str
    check: Check = Check.NONE
    detail: str = ""
    message: str = ""
    place: str = ""  # where an error was raised
    route: tuple[str, ...] = ()  # the device operations that the case ran
    call: int = 0
    statistic: Statistic | None = None  # the one that is past its limit, if no single element is
    element: Element | None = None  # the wrong one that the message names
    ttnn: str
    device: str
    chip: str
    dry: bool = False  # the dry device shows it too
    flaky: bool = False  # it did not recur in a new process
    matters: Matters = {}
    scope: Scope | None = None  # where the search met it: what `accept` starts from

    @classmethod
    def of(
        cls, judgement: Judgement, stack: Stack, *, dry: bool, scope: Scope, matters: Matters | None = None
    ) -> "Seen":
        told = {key: getattr(judgement, key) for key in ("message", "place", "call", "statistic", "element")}
        return cls(**asdict(judgement.symptom), **told, **asdict(stack), dry=dry, matters=matters or {}, scope=scope)

    def written(self) -> Any:
        matters = "  ".join(f"{label}: {text}." for label, text in self.matters.items())
        return fields(self) | ({"matters": matters} if matters else {})

    @property
    def symptom(self) -> Symptom:
        return Symptom(self.verdict, self.op, self.check, self.detail)

    @property
    def stack(self) -> Stack:
        return Stack(self.ttnn, self.device, self.chip)


class Manifestation(Data, frozen=True, kw_only=True):
    """One way in which a cause shows: a symptom, in these ops and inside this scope."""

    ops: tuple[str, ...]  # "@name" stands for a family
    verdict: Verdict
    check: Check = Check.NONE
    detail: str = ""
    scope: Scope

    @property
    def symptoms(self) -> list[Symptom]:
        return [Symptom(self.verdict, op, self.check, self.detail) for op in self.ops]


class Known(Data, frozen=True):
    """A file's [accepted] table."""

    scope: Scope
    title: str = ""  # what goes wrong, and when
    blame: str = ""  # the device operation, source file or function
    cause: str = ""  # in place of those two: the name of the file that has them, if this is a further witness
    reason: str = ""
    fixed_in: str | None = None  # the ttnn release from which the fault is not excused
    ops: tuple[str, ...] = ()  # the other ops that have it from the same cause; "@name" stands for a family
    also: tuple[Manifestation, ...] = ()  # the other ways in which that cause shows


class CaseFile(Data, frozen=True):
    case: Case
    note: str = ""
    source: str = ""
    seen: Seen | None = None
    known: Known | None = field(default=None, name="accepted")

    @property
    def manifestations(self) -> list[Manifestation]:
        """The ways in which its fault shows, that of its own case first."""
        if not (seen := self.seen):
            return []
        known = self.known or Known(seen.scope or Scope())
        ops = (seen.op, *known.ops)
        own = Manifestation(ops=ops, verdict=seen.verdict, check=seen.check, detail=seen.detail, scope=known.scope)
        return [own, *known.also]


class Finding(Struct, kw_only=True):
    """One distinct fault in one run."""

    status: Status
    file: str  # absolute path
    text: str  # of that file, so that it can travel between machines
    symptom: Symptom
    message: str
    misses: Misses | None = None
    script: str = ""  # shows it with torch and ttnn alone
    hits: int = 1  # cases that showed it
    said: Matters = {}  # as in Seen, with what this run adds
    result: Tensor | None = None  # how the result that has the misses is laid out
    saved: bool = True  # the file could be written
    cell: str = ""  # its key in Tally.support, if the call is valid
    title: str = ""  # of its cause, if it is known
    blame: str = ""
    ops: tuple[str, ...] = ()  # those that its file speaks for, with each family spelt out but "@all"

    @property
    def known(self) -> bool:
        return self.status in (Status.KNOWN, Status.FIXED)


class Example(Struct, frozen=True, array_like=True):
    """The shortest case that had some verdict in some cell of the support matrix."""

    tables: str  # of its file
    message: str = ""
    detail: str = ""  # of its symptom


class Tally(Struct, kw_only=True):
    """What one pytest item did: the search of an op, or the replay of a file."""

    op: str
    replay: bool = False
    cleared: str = ""  # the digest of the replayed case, if that was judged and showed no fault
    cases: dict[str, int] = {}  # by verdict
    valid: dict[str, int] = {}  # the same for the cases whose calls are valid, and have elements to judge
    empty: int = 0  # passes of a valid call on an empty tensor, which prove nothing about values
    weak: int = 0  # cases that are unchecked since a spoiled result would have passed too
    structures: int = 0
    screened: int = 0  # drawn cases that were tried on the screen
    excused: int = 0
    support: dict[str, dict[str, int]] = {}  # "dtype layout memory documented|undocumented" to cases by verdict
    examples: dict[str, dict[str, Example]] = {}  # under the same keys
    error: float = 0.0  # the largest error of a passing case, as a share of its bound
    worst: dict[str, Worst] = {}  # by the result's dtype, over passing and wrong cases alike
    findings: list[Finding] = []
