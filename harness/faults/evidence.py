"""What the reports say of a finding beyond its file, worked out where the ops and the device are at hand."""

import functools
from collections.abc import Iterable

from msgspec.structs import replace

from ttconform.cases import CaseFile, Finding, Judgement, Symptom
from ttconform.cases.files import reading
from ttconform.faults.scripts import script_of
from ttconform.judge.probe import Bench
from ttconform.ops.plan import plan
from ttconform.promises.exclusions import support_cell
from ttconform.reports.text import wording
from ttconform.shrink import explain


def add(findings: Iterable[Finding], bench: Bench) -> None:
    """Never raises: a finding without its details is better than none."""
    for finding in findings:
        try:
            record = _as_found(finding.text, finding.symptom)
            _describe(finding, record, bench)
            finding.script = _script(finding.text, finding.symptom, bench)
        except Exception as error:
            finding.script = f"raise SystemExit({wording.plain(f'There is no script: {error}')!r})\n"


def _describe(finding: Finding, record: CaseFile, bench: Bench) -> None:
    case, seen = record.case, record.seen
    steps = plan(case)
    blamed = [index for index, step in enumerate(steps) if step.op.name == finding.symptom.op]
    index = seen.call if seen else blamed[-1] if blamed else len(steps) - 1
    said = wording.sentences(seen.matters if seen else "")
    if finding.status != "fixed":
        said |= explain.evidence(case, Judgement(finding.symptom, "", index, finding.misses), bench.facts)
    finding.matters = wording.matters(said)
    finding.result = explain.missed_result(case, index, finding.misses) if finding.misses else None
    if index in blamed:
        finding.cell = support_cell(case, index, bench.facts)


@functools.lru_cache(maxsize=1024)
def _as_found(text: str, symptom: Symptom) -> CaseFile:
    """What a file recorded of another symptom does not hold for this one."""
    record = reading.parse(text)
    return record if record.seen and record.seen.symptom == symptom else replace(record, seen=None)


@functools.lru_cache(maxsize=1024)
def _script(text: str, symptom: Symptom, bench: Bench) -> str:
    return script_of(_as_found(text, symptom), bench)
