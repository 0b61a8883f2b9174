"""A case file's content, and what a run makes of cases."""

from msgspec import Struct

from ttconform.cases.model import Case, Data, Tensor
from ttconform.cases.outcome import Stack
from ttconform.cases.scope import Scope
from ttconform.cases.verdicts import Judgement, Misses, Statistic, Symptom, Verdict, Worst


class Seen(Data, frozen=True, kw_only=True):
    """The fault that a regression file records."""

    verdict: Verdict
    op: str
    check: str = ""
    detail: str = ""
    message: str = ""
    call: int = 0
    statistic: Statistic | None = None  # the one that is past its limit, if no single element is
    ttnn: str
    device: str
    chip: str
    dry: bool = False  # the dry device shows it too
    matters: str = ""  # what it needs and what it does not, in words
    scope: Scope | None = None  # where the search met it: what `accept` starts from

    @classmethod
    def of(cls, judgement: Judgement, stack: Stack, *, dry: bool, scope: Scope, matters: str = "") -> "Seen":
        symptom = judgement.symptom
        return cls(
            verdict=symptom.verdict,
            op=symptom.op,
            check=symptom.check,
            detail=symptom.detail,
            message=judgement.message,
            call=judgement.call,
            statistic=judgement.statistic,
            ttnn=stack.ttnn,
            device=stack.device,
            chip=stack.chip,
            dry=dry,
            matters=matters,
            scope=scope,
        )

    @property
    def symptom(self) -> Symptom:
        return Symptom(self.verdict, self.op, self.check, self.detail)

    @property
    def stack(self) -> Stack:
        return Stack(self.ttnn, self.device, self.chip)


class Sign(Data, frozen=True, kw_only=True):
    """One way in which a cause shows: a symptom, in these ops and inside this scope."""

    ops: tuple[str, ...]  # "@name" stands for a family
    verdict: Verdict
    check: str = ""
    detail: str = ""
    scope: Scope

    @property
    def symptoms(self) -> list[Symptom]:
        return [Symptom(self.verdict, op, self.check, self.detail) for op in self.ops]


class Accepted(Data, frozen=True):
    scope: Scope
    reason: str = ""
    fixed_in: str | None = None  # the ttnn release from which the fault is not excused
    ops: tuple[str, ...] = ()  # the other ops that have it from the same cause; "@name" stands for a family
    also: tuple[Sign, ...] = ()  # the other ways in which that cause shows


class CaseFile(Data, frozen=True):
    case: Case
    note: str = ""
    source: str = ""
    seen: Seen | None = None
    accepted: Accepted | None = None

    @property
    def signs(self) -> list[Sign]:
        """The ways in which its fault shows, that of its own case first."""
        if not (seen := self.seen):
            return []
        accepted = self.accepted or Accepted(seen.scope or Scope())
        ops = (seen.op, *accepted.ops)
        own = Sign(ops=ops, verdict=seen.verdict, check=seen.check, detail=seen.detail, scope=accepted.scope)
        return [own, *accepted.also]


class Finding(Struct, kw_only=True):
    """One distinct fault in one run."""

    status: str  # "new", "flaky", "known" or "fixed"
    file: str  # absolute path
    text: str  # of that file, so that it can travel between machines
    symptom: Symptom
    message: str
    misses: Misses | None = None
    script: str = ""  # shows it with torch and ttnn alone
    hits: int = 1  # cases that showed it
    matters: str = ""  # as in Seen, with what this run adds
    result: Tensor | None = None  # how the result that has the misses is laid out
    saved: bool = True  # the file could be written
    cell: str = ""  # its key in Tally.support, if the call is valid

    @property
    def known(self) -> bool:
        return self.status in ("known", "fixed")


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
    error: float = 0.0  # the largest error of a passing case, as a share of its bound
    worst: dict[str, Worst] = {}  # by the result's dtype, over passing and wrong cases alike
    findings: list[Finding] = []
