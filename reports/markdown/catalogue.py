"""The known faults of a release, as a Markdown page."""

from collections.abc import Callable, Mapping

from packaging.version import Version

from ttconform.cases import CaseFile, Check, Known, Seen, Verdict
from ttconform.reports.markdown.escaping import cell
from ttconform.reports.text import wording

ATTRIBUTES = (Check.SHAPE, Check.DTYPE, Check.LAYOUT, Check.MEMORY, Check.COUNT)
SECTIONS: dict[str, Callable[[Seen], bool]] = {
    "Wrong values, with no error": lambda seen: seen.verdict is Verdict.WRONG and seen.check not in ATTRIBUTES,
    "Wrong shape, dtype, layout or memory, with no error": lambda seen: seen.verdict is Verdict.WRONG,
    "Invalid calls that raise nothing": lambda seen: seen.verdict is Verdict.ACCEPTED,
    "Undefined behaviour, hangs and crashes": lambda seen: seen.verdict is not Verdict.REFUSED,
    "Errors on calls that the documentation allows": lambda seen: True,
}
LONGEST = 170  # characters of a message


def render(files: Mapping[str, CaseFile], release: Version) -> str:
    """`files` are by name. One that is not known, or not of this release, is passed over."""
    rows: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for name, file in sorted(files.items()):
        seen, known = file.seen, file.known
        if seen and known and _lasts(seen, known, release):
            said = cell("; ".join(wording.case(file.case))), cell(seen.message[:LONGEST])
            also = ", ".join(map(cell, sorted({op for way in file.manifestations for op in way.ops} - {seen.op})))
            cause = cell(known.reason) if known.reason else ""
            row = f"| {cell(name)} | {' | '.join(said)} | {cause} | {also} | {cell(seen.ttnn)} |"
            rows[next(title for title, holds in SECTIONS.items() if holds(seen))].append(row)
    lines = [
        f"# Known faults of ttnn {release}",
        "",
        f"`ttconform faults --release {release}` writes this page from the regression files. It lists the "
        f"{sum(map(len, rows.values()))} that were seen on this release or an earlier one, and are not recorded as "
        "fixed. A name with `@` stands for a family of ops. The shipped files are model-labelled, and none was seen on "
        "silicon.",
    ]
    for title, found in rows.items():
        head = [
            "| File | Smallest case | What happens | Likely cause | Also in | Seen on |",
            "|---|---|---|---|---|---|",
        ]
        lines += ["", f"## {title}", "", *head, *found] if found else []
    return "\n".join(lines) + "\n"


def _lasts(seen: Seen, known: Known, release: Version) -> bool:
    return Version(seen.ttnn) <= release and not (known.fixed_in and Version(known.fixed_in) <= release)
