"""What the reports say of a finding beyond its file, worked out where the ops and the device are at hand."""

from collections.abc import Iterable

from ttconform.bench import Bench
from ttconform.cases import Finding, reading
from ttconform.scripting import script_of


def add(findings: Iterable[Finding], bench: Bench) -> None:
    for finding in findings:
        finding.script = script_of(reading.parse(finding.text))
