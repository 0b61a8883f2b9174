"""The known faults of a release, as a Markdown page: a row for each cause, the most harmful first."""

from collections.abc import Iterable

from packaging.version import Version

from ttconform.cases import CaseFile, Severity
from ttconform.cases.causes import Cause
from ttconform.cases.verdicts import Harm
from ttconform.reports.markdown.escaping import cell
from ttconform.reports.text import wording

SECTIONS = {
    Harm.WRONG_VALUES: "Wrong values, with no error",
    Harm.STOP: "Hangs, crashes and undefined behaviour",
    Harm.WRONG_ATTRIBUTE: "Wrong shape, dtype, layout or memory, with no error",
    Harm.REFUSAL: "Errors on calls that the documentation allows",
    Harm.INVALID_CALL: "Invalid calls that raise nothing, crash or hang",
    Harm.EMPTY_TENSOR: "Empty tensors",
}
RARE = ("hard values", "dram shards", "column-major shards", "mixed dtypes", "an earlier call")  # in models
HEAD = ("| Cause | What goes wrong | Blame | Smallest case | Releases | Witnesses |", "|---|---|---|---|---|---|")


def render(causes: Iterable[Cause], release: Version) -> str:
    rows: dict[Harm, list[tuple[object, str]]] = {harm: [] for harm in Harm}
    for cause in causes:
        if lasting := cause.lasting(release):
            worst = min(lasting.values(), key=_rank)
            rows[_rank(worst)[0]].append(((_rank(worst), cause.name), _row(cause, worst, lasting)))
    lines = [
        f"# Known faults of ttnn {release}",
        "",
        f"`ttconform faults --release {release}` writes this page from the regression files. It lists the "
        f"{sum(map(len, rows.values()))} causes that were seen on this release or an earlier one, and are not recorded "
        "as fixed. In each section, those that a model is likeliest to meet come first. The shipped causes are "
        "model-labelled, and none was seen on silicon.",
    ]
    for harm, found in rows.items():
        lines += ["", f"## {SECTIONS[harm]}", "", *HEAD, *(row for _, row in sorted(found))] if found else []
    return "\n".join(lines) + "\n"


def _rank(file: CaseFile) -> tuple[Harm, int]:
    """Its section, and how far its call lies from those that models make."""
    seen, tensors = file.seen, file.case.tensors.values()
    assert seen and file.known
    scope = file.known.scope
    oddities = (
        *(need in scope.needs for need in RARE),
        seen.detail == Severity.PRECISION.value,
        any(not 2 <= tensor.rank <= 4 for tensor in tensors) and scope.rank is not None,
        any(tensor.layout == "row_major" for tensor in tensors),
        not any(tensor.dtype in ("bfloat16", "bfloat8_b") for tensor in tensors),
        scope.values is not None and not any(low <= 8 and high >= -8 and low < high for low, high in scope.values),
    )
    return seen.symptom.harm(empty=any(not tensor.volume for tensor in tensors)), sum(oddities)


def _row(cause: Cause, worst: CaseFile, lasting: dict[str, CaseFile]) -> str:
    assert worst.seen
    told = " ".join(filter(None, (cause.title or worst.seen.message, cause.reason, cause.source)))
    seen_on = min(Version(file.seen.ttnn) for file in lasting.values() if file.seen)
    fixes = [file.known.fixed_in for file in lasting.values() if file.known and file.known.fixed_in]
    releases = f"from {seen_on}" + (f", fixed in {max(fixes, key=Version)}" if len(fixes) == len(lasting) else "")
    case = "; ".join(wording.case(worst.case))
    cells = (cell(text) if text else "" for text in (cause.name, told, cause.blame, case, releases))
    return f"| {' | '.join(cells)} | {len(lasting)} |"
