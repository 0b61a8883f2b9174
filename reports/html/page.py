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
    failed = 0 if new or record.problems else len(record.failed)
    gaps = record.problems or record.interrupted or not record.cases
    word = "Failed" if new or failed else "Not fully tested" if gaps else "Passed"
    reasons = {
        "no new fault": word == "Passed",
        wording.counted(new, "new fault"): new,
        wording.counted(failed, "failed test"): failed,
        "errors of the runner": record.problems,
        "interrupted": record.interrupted,
        "no case was run": not record.cases,
        f"{wording.counted(len(record.untested), 'op')} not tested": record.untested,
        "values not checked": record.stack.device == "dry",
    }
    return word, ", ".join(reason for reason, holds in reasons.items() if holds)


def _shown(finding: Finding, met: set[str]) -> dict[str, Any]:
    file, misses, op = reading.parse(finding.text), finding.misses, finding.symptom.op
    seen, known = (
        file.seen if file.seen and file.seen.symptom == finding.symptom else None,
        file.known or Known(Scope()),
    )
    title, symptom = finding.title or known.title, wording.plain(f"ttnn.{op} {wording.verb(finding.symptom)}")
    others = dict.fromkeys(name for way in file.manifestations for name in way.ops if name != op)
    said = {"symptom": title and symptom, "blame": finding.blame or known.blame}
    said |= {
        str(label): wording.plain(text) for label, text in (finding.said or (seen.matters if seen else {})).items()
    }
    if misses:
        said["where"] = where(misses, finding.result)
    said |= {"known": known.reason, "also in": ", ".join(others)}
    tensors = [wording.tensor(tensor) for tensor in file.case.tensors.values()]
    return {
        "finding": finding,
        "name": Path(finding.file).name,
        "title": title or symptom,
        "gist": ", ".join([f"ttnn.{op}"] * bool(title) + tensors[:1]),
        "cause": known.cause,
        "ops": sorted({op, *others, *finding.ops, *met}),
        "met": sorted(met),
        "call": "\n".join(wording.case(file.case, seen.call if seen else -1)),
        "said": {label: text for label, text in said.items() if text},
        "picture": picture(misses, finding.result) if misses else None,
    }
