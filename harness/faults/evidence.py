"""What is recorded and said of a fault, worked out where the ops and the device are at hand."""

import functools
from collections.abc import Iterable

from msgspec.structs import replace

from ttconform.cases import Case, Facts, Judgement, Misses, Sharded, Symptom, Tensor, Verdict, Where
from ttconform.cases.files import reading
from ttconform.cases.findings import CaseFile, Finding, Label, Matters, Seen, Status
from ttconform.faults.scripts import script_of
from ttconform.judge.probe import Probe
from ttconform.ops.plan import plan
from ttconform.promises import quotes
from ttconform.promises.exclusions import support_cell
from ttconform.reports.text import matters, wording
from ttconform.reports.text.misses import where
from ttconform.shrink.explain import explain
from ttconform.shrink.trials import Shrunk


def diagnosed(probe: Probe, shrunk: Shrunk) -> Seen:
    found, case, judgement = explain(probe, shrunk), shrunk.case, shrunk.judgement
    said = matters.explained(case, found) | evidence(case, judgement, probe.facts)
    dry = shrunk.where is Where.SCREEN or probe.is_dry
    seen = Seen.of(judgement, probe.stack, dry=dry, scope=found.scope, matters=said)
    return replace(seen, route=tuple(probe.operations(case)))


def evidence(case: Case, judgement: Judgement, facts: Facts) -> Matters:
    """What can be said with no further run: where the wrong elements lie, or what allows a refused call."""
    planned = plan(case)[judgement.call]
    if judgement.misses:
        return {Label.WHERE: where(judgement.misses, missed_result(case, judgement.call, judgement.misses))}
    if judgement.verdict is Verdict.REFUSED and judgement.symptom.op == planned.op.name:
        quoted = wording.plain(quotes.allowing(planned.op, planned.call, facts.docs.get(planned.op.name, "")))
        return {Label.DOCUMENTED: quoted} if quoted else {}
    return {}


def missed_result(case: Case, call: int, misses: Misses) -> Tensor | None:
    """How the wrong result is laid out. Where it asks for no shards, those of an input of its shape may tell more."""
    planned = plan(case)[call]
    alike = [t for t in (*planned.results[misses.result :][:1], *planned.call.inputs) if t.shape == misses.shape]
    best = max(alike, key=lambda tensor: isinstance(tensor.memory, Sharded), default=None)
    return Tensor(best.shape, best.dtype, best.layout, best.memory) if best else None


def add(findings: Iterable[Finding], probe: Probe) -> None:
    """Never raises: a finding without its details is better than none."""
    for finding in findings:
        try:
            record = _as_found(finding.text, finding.symptom)
            _describe(finding, record, probe)
            finding.script = _script(finding.text, finding.symptom, probe)
        except Exception as error:
            finding.script = f"raise SystemExit({wording.plain(f'There is no script: {error}')!r})\n"


def _describe(finding: Finding, record: CaseFile, probe: Probe) -> None:
    case, seen = record.case, record.seen
    steps = plan(case)
    blamed = [index for index, step in enumerate(steps) if step.op.name == finding.symptom.op]
    index = seen.call if seen else blamed[-1] if blamed else len(steps) - 1
    finding.said = dict(seen.matters) if seen else {}
    if finding.status is not Status.FIXED:
        finding.said |= evidence(case, Judgement(finding.symptom, "", index, finding.misses), probe.facts)
    finding.result = missed_result(case, index, finding.misses) if finding.misses else None
    if index in blamed:
        finding.cell = support_cell(case, index, probe.facts)


@functools.lru_cache(maxsize=1024)
def _as_found(text: str, symptom: Symptom) -> CaseFile:
    """What a file recorded of another symptom does not hold for this one."""
    record = reading.parse(text)
    return record if record.seen and record.seen.symptom == symptom else replace(record, seen=None)


@functools.lru_cache(maxsize=1024)
def _script(text: str, symptom: Symptom, probe: Probe) -> str:
    return script_of(_as_found(text, symptom), probe)
