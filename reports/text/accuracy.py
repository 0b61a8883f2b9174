"""What the passes of a run are worth: the cases behind them, and each op's worst errors."""

import math

from ttconform.cases import Verdict
from ttconform.cases.verdicts import Worst
from ttconform.reports.record import Record
from ttconform.reports.text import wording

MOST_SHOWN = 5  # errors in the terminal, without -v


def ulps(worst: Worst) -> str:
    size = f"{worst.ulps:.3g}" if worst.ulps >= 1000 or not math.isfinite(worst.ulps) else f"{round(worst.ulps, 2):g}"
    return f"{size} ulp{'s' * (size != '1')}"


def place(worst: Worst) -> str:
    inputs = ", ".join(f"{value:.9g}" for value in worst.inputs)
    return f"at {list(worst.index)}" + f", input{'s' * (len(worst.inputs) > 1)} {inputs}" * bool(inputs)


def ranked(record: Record) -> list[tuple[str, Worst]]:
    """The largest first."""
    rows = [(op, worst) for op, by_dtype in record.worst.items() for worst in by_dtype.values()]
    return sorted(rows, key=lambda row: -row[1].ulps)


def basis(record: Record) -> str:
    """Nothing for a record that does not tell valid cases from others."""
    if not (record.valid or record.empty):
        return ""
    valid = f"{wording.counted(sum(record.valid.values()), 'valid case')} with elements"
    parts = [f"{valid}: {wording.counts(record.valid) or 'none'}."]
    if record.weak:
        parts.append(f"{record.weak:,} {Verdict.UNCHECKED} since zeros, or an eighth too much, would have passed too.")
    if record.empty:
        parts.append(f"{record.empty:,} more passed on empty tensors, which proves nothing about values.")
    return " ".join(parts)


def lines(record: Record, *, verbose: bool) -> list[str]:
    rows = [row for row in ranked(record) if row[1].ulps]
    shown = rows if verbose else rows[:MOST_SHOWN]
    title = "Worst errors" + f" (-v lists all {len(rows)})" * (len(shown) < len(rows)) + ":"
    listed = [f"  {wording.plain(f'ttnn.{op} {worst.dtype}')}: {ulps(worst)} {place(worst)}" for op, worst in shown]
    return [*filter(None, [basis(record)]), *[title] * bool(rows), *listed]
