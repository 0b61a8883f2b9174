"""report.html: one file that loads nothing, and can be read with neither colour nor JavaScript."""

import base64
import hashlib
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from ttconform.cases import Finding
from ttconform.cases.files import reading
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
    code = (TEMPLATES / "page.js.j2").read_text(encoding="utf-8")
    findings = record.findings
    return environment.get_template("page.html.j2").render(
        record=record,
        matrix=matrix,
        statuses={str(status): [_shown(found) for found in findings if found.status == status] for status in STATUSES},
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


def _shown(finding: Finding) -> dict[str, Any]:
    file, misses = reading.parse(finding.text), finding.misses
    seen = file.seen if file.seen and file.seen.symptom == finding.symptom else None
    said = {str(label): wording.plain(text) for label, text in (finding.said or (seen.matters if seen else {})).items()}
    if misses:
        said["where"] = where(misses, finding.result)
    if file.known and file.known.reason:
        said["known"] = file.known.reason
    return {
        "finding": finding,
        "name": Path(finding.file).name,
        "title": wording.plain(f"ttnn.{finding.symptom.op} {wording.verb(finding.symptom)}"),
        "gist": ", ".join(map(wording.tensor, list(file.case.tensors.values())[:1])),
        "call": "\n".join(wording.case(file.case, seen.call if seen else -1)),
        "said": said,
        "picture": picture(misses, finding.result) if misses else None,
    }
