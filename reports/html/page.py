"""report.html: one file that loads nothing, and can be read with neither colour nor JavaScript."""

import base64
import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from ttconform.cases import Finding, Known, Scope
from ttconform.cases.files import reading
from ttconform.reports.html import cells
from ttconform.reports.html.picture import picture
from ttconform.reports.record import STATUSES, Record
from ttconform.reports.support import EMPTY, LAYOUTS, LEGEND, Matrix
from ttconform.reports.text import accuracy, terminal, wording
from ttconform.reports.text.misses import where

TEMPLATES = Path(__file__).parent


def render(record: Record, matrix: Matrix) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["counted"] = wording.counted
    code = (TEMPLATES / "page.js.j2").read_text(encoding="utf-8")
    findings, met = record.findings, record.met
    shown = [_shown(finding, met[finding.file]) for finding in findings]
    return environment.get_template("page.html.j2").render(
        record=record,
        matrix=matrix,
        statuses={str(status): [one for one in shown if one["finding"].status == status] for status in STATUSES},
        names={one["name"] for one in shown},
        outcome=_outcome(record),
        cells=cells.data(record, matrix),
        verdicts=Counter(found.symptom.verdict.value for found in findings),
        errors=sorted(matrix.errors.items(), key=lambda item: (-item[1], item[0])),
        unmeasured=[op for op in matrix.ops if op not in matrix.errors],
        basis=accuracy.basis(record),
        untested=terminal.untested(record),
        worst=[(op, one.dtype, accuracy.ulps(one), accuracy.place(one)) for op, one in accuracy.ranked(record)],
        counted=[(tally, wording.counts(tally.valid)) for tally in record.searches if tally.valid or tally.empty],
        legend=LEGEND,
        layouts=LAYOUTS,
        empty=EMPTY,
        code=code,
        code_hash=base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
    )


def _outcome(record: Record) -> tuple[str, str]:
    """In a word, and why. Only a run that exits with 0 has passed."""
    new = sum(not finding.known for finding in record.findings)
    failures = {
        wording.counted(new, "new fault"): new,
        wording.counted(len(record.failed), "failed test"): not new and record.failed,
    }
    gaps = {
        "errors of the runner": record.problems,
        "interrupted": record.interrupted,
        "no case was run": not record.cases,
    }
    untested = {f"{wording.counted(len(record.untested), 'op')} not tested": record.untested}
    word = "Failed" if any(failures.values()) else "Not fully tested" if any(gaps.values()) else "Passed"
    reasons = {"no new fault": not new} | failures | gaps | untested
    return word, ", ".join(reason for reason, holds in reasons.items() if holds)


def _shown(finding: Finding, met: set[str]) -> dict[str, Any]:
    file, misses = reading.parse(finding.text), finding.misses
    known, symptom = (
        file.known or Known(Scope()),
        wording.plain(f"ttnn.{finding.symptom.op} {wording.verb(finding.symptom)}"),
    )
    ops = {finding.symptom.op, *met, *(finding.ops or (op for way in file.manifestations for op in way.ops))}
    seen = file.seen if file.seen and file.seen.symptom == finding.symptom else None
    said = {str(label): wording.plain(text) for label, text in (finding.said or (seen.matters if seen else {})).items()}
    if misses:
        said["where"] = where(misses, finding.result)
    title = finding.title or known.title
    said = {"symptom": title and symptom, "blame": finding.blame or known.blame} | said | {"known": known.reason}
    return {
        "finding": finding,
        "name": Path(finding.file).name,
        "title": title or symptom,
        "gist": ", ".join(
            [f"ttnn.{finding.symptom.op}"] * bool(title) + [*map(wording.tensor, file.case.tensors.values())][:1]
        ),
        "cause": known.cause,
        "ops": sorted(ops),
        "met": sorted(met),
        "call": "\n".join(wording.case(file.case, seen.call if seen else -1)),
        "said": {label: text for label, text in said.items() if text},
        "picture": picture(misses, finding.result) if misses else None,
    }
