"""The support matrix as Markdown and as CSV."""

import io
from csv import writer

from ttconform.cases import Stack, Verdict
from ttconform.reports.markdown.escaping import cell, code
from ttconform.reports.support import LEGEND, Matrix
from ttconform.reports.text.wording import plain


def markdown(matrix: Matrix, stack: Stack) -> str:
    rows = [["op", *(cell(" ".join(column)) for column in matrix.columns)], ["---"] * (len(matrix.columns) + 1)]
    for op in matrix.ops:
        rows.append([cell(op), *(f"`{''.join(one.state.mark for one in cells)}`" for cells in matrix.row(op))])
    return "\n".join(
        [
            f"# Support in {code(str(stack))}\n",
            f"A cell has one mark for each kind of memory, in this order: {', '.join(matrix.memories)}.\n",
            *(f"- `{state.mark}` {state.meaning}" for state in LEGEND),
            "",
            *(f"| {' | '.join(row)} |" for row in rows),
            "",
        ]
    )


def csv(matrix: Matrix) -> str:
    """A row for each cell, tried or not, with its cases by verdict."""
    text, verdicts = io.StringIO(), [verdict.value for verdict in Verdict]
    table = writer(text, lineterminator="\n")
    table.writerow(["op", "dtype", "layout", "memory", "observed", "documented", *verdicts])
    for op in matrix.ops:
        for column, cells in zip(matrix.columns, matrix.row(op), strict=True):
            names = [_inert(name) for name in (op, *column)]
            for memory, one in zip(matrix.memories, cells, strict=True):
                documented = "yes" if one.documented else "no" if one.undocumented else ""
                table.writerow([*names, memory, one.observed[0], documented, *(one.cases.get(v, 0) for v in verdicts)])
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = plain(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
