"""A run in Markdown, for the page of a GitHub Actions job."""

import os
from pathlib import Path

from ttconform.cases import Status
from ttconform.reports.markdown.escaping import block
from ttconform.reports.record import Record
from ttconform.reports.text import accuracy, terminal, wording

MOST_SHOWN = 50  # findings of each kind; GitHub drops a summary of more than 1 MiB
LONGEST = 4000  # characters of one


def summary(record: Record) -> str:
    """Every text that is not our own stands in a code block."""
    found = record.findings
    new = [finding for finding in found if not finding.known]
    caveat = f" **{terminal.UNCHECKED.capitalize()}.**" * (record.stack.device == "dry")
    parts = [f"## ttconform: {_outcome(record, len(new))}", block(terminal.identity(record))]
    parts.append(f"{sum(record.cases.values())} cases of {len(record.ops)} ops in {record.seconds:.0f} s.{caveat}")
    if record.cases:
        rows = [list(record.cases), ["--:"] * len(record.cases), list(map(str, record.cases.values()))]
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if record.problems:
        parts += ["### Errors of the runner, not of ttnn", _lines(record.problems)]
    parts += filter(None, [accuracy.basis(record)])
    if record.untested:
        parts += ["### Not tested", _lines(terminal.untested(record))]
    if new:
        parts += ["### New faults", *(block(terminal.finding(f, record.stack)[:LONGEST]) for f in new[:MOST_SHOWN])]
        parts += [f"{len(new) - MOST_SHOWN} more are in report.html."] * (len(new) > MOST_SHOWN)
    if record.failed and not new:
        parts += ["### Failed tests", _lines(record.failed)]
    for status in (Status.FIXED, Status.KNOWN):
        if listed := [f"{wording.title(f.symptom)}  {Path(f.file).name}" for f in found if f.status == status]:
            parts.append(f"<details><summary>{len(listed)} {status}</summary>\n\n{_lines(listed)}\n\n</details>")
    return "\n\n".join(parts) + "\n\n"


def publish(record: Record) -> str:
    """Add the summary to the job's page, if there is one. Gives what went wrong."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as page:
                page.write(summary(record))
        except OSError as error:
            return f"GITHUB_STEP_SUMMARY could not be written to {path}: {error.strerror}"
    return ""


def _outcome(record: Record, new: int) -> str:
    faults = f"{new or 'no'} new fault{'s' * (new > 1)}"
    return ", ".join([*["the runner is broken"] * bool(record.problems), *["interrupted"] * record.interrupted, faults])


def _lines(lines: list[str]) -> str:
    more = [f"and {len(lines) - MOST_SHOWN} more"] * (len(lines) > MOST_SHOWN)
    return block("\n".join([*(wording.plain(line)[:LONGEST] for line in lines[:MOST_SHOWN]), *more]))
