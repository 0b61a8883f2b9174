"""The known faults of a release, as a Markdown page: a row for each cause, the most harmful first."""

from collections.abc import Callable, Iterable

from packaging.version import Version

from ttconform.cases import CaseFile, Check, Seen, Severity, Verdict
from ttconform.cases.causes import Cause
from ttconform.reports.markdown.escaping import cell
from ttconform.reports.text import wording

ATTRIBUTES = (Check.SHAPE, Check.DTYPE, Check.LAYOUT, Check.MEMORY, Check.COUNT)
EMPTY = "Empty tensors"
SECTIONS: dict[str, Callable[[Seen], bool]] = {
    "Wrong values, with no error": lambda seen: seen.verdict is Verdict.WRONG and seen.check not in ATTRIBUTES,
    "Hangs, crashes and undefined behaviour": lambda seen: (
        seen.verdict not in (Verdict.WRONG, Verdict.REFUSED) and seen.check is not Check.INVALID_CALL
    ),
    "Wrong shape, dtype, layout or memory, with no error": lambda seen: seen.verdict is Verdict.WRONG,
    "Errors on calls that the documentation allows": lambda seen: seen.verdict is Verdict.REFUSED,
    "Invalid calls that raise nothing, crash or hang": lambda seen: True,
    EMPTY: lambda seen: True,
}
RARE = ("hard values", "dram shards", "column-major shards", "mixed dtypes", "an earlier call")  # in models
HEAD = ("| Cause | What goes wrong | Blame | Smallest case | Releases | Witnesses |", "|---|---|---|---|---|---|")


def render(causes: Iterable[Cause], release: Version) -> str:
    rows: dict[str, list[tuple[object, str]]] = {title: [] for title in SECTIONS}
    for cause in causes:
        if lasting := cause.lasting(release):
            worst = min(lasting.values(), key=_rank)
            rows[list(SECTIONS)[_rank(worst)[0]]].append(((_rank(worst), cause.name), _row(cause, worst, lasting)))
    lines = [
        f"# Known faults of ttnn {release}",
        "",
        f"`ttconform faults --release {release}` writes this page from the regression files. It lists the "
        f"{sum(map(len, rows.values()))} causes that were seen on this release or an earlier one, and are not recorded "
        "as fixed. In each section, those that a model is likeliest to meet come first. The shipped causes are "
        "model-labelled, and none was seen on silicon.",
    ]
    for title, found in rows.items():
        lines += ["", f"## {title}", "", *HEAD, *(row for _, row in sorted(found))] if found else []
    return "\n".join(lines) + "\n"


def _rank(file: CaseFile) -> tuple[int, int]:
    """Its section, and how far its call lies from those that models make."""
    seen, tensors = file.seen, file.case.tensors.values()
    assert seen and file.known
    is_empty, scope = any(not tensor.volume for tensor in tensors), file.known.scope
    section = EMPTY if is_empty else next(title for title, holds in SECTIONS.items() if holds(seen))
    oddities = (
        *(need in scope.needs for need in RARE),
        seen.detail == Severity.PRECISION.value,
        any(not 2 <= tensor.rank <= 4 for tensor in tensors) and scope.rank is not None,
        any(tensor.layout == "row_major" for tensor in tensors),
        not any(tensor.dtype in ("bfloat16", "bfloat8_b") for tensor in tensors),
        scope.values is not None and not any(low <= 8 and high >= -8 and low < high for low, high in scope.values),
    )
    return list(SECTIONS).index(section), sum(oddities)


def _row(cause: Cause, worst: CaseFile, lasting: dict[str, CaseFile]) -> str:
    assert worst.seen
    told = " ".join(filter(None, (cause.title or worst.seen.message, cause.reason, cause.source)))
    seen_on = min(Version(file.seen.ttnn) for file in lasting.values() if file.seen)
    fixes = [file.known.fixed_in for file in lasting.values() if file.known and file.known.fixed_in]
    releases = f"from {seen_on}" + (f", fixed in {max(fixes, key=Version)}" if len(fixes) == len(lasting) else "")
    case = "; ".join(wording.case(worst.case))
    cells = (cell(text) if text else "" for text in (cause.name, told, cause.blame, case, releases))
    return f"| {' | '.join(cells)} | {len(lasting)} |"
