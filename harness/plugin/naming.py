"""What the reports say of a finding, and only a process with the ops and all regression files can tell."""

from collections.abc import Iterable

from ttconform.cases import Finding
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.faults.files import File
from ttconform.faults.known import KnownFaults
from ttconform.ops.registry import declared


def add(findings: Iterable[Finding], known: KnownFaults) -> None:
    """Gives each the title and blame of its cause, and the ops that it speaks for."""
    for finding in findings:
        try:
            record = reading.parse(finding.text)
        except BadFile:  # a finding without these is better than none
            continue
        names = {name for way in record.manifestations for name in way.ops}
        members = {op.name for op in declared().values() if f"@{op.search.family}" in names}
        finding.ops = tuple(sorted(members | {name for name in names if name == "@all" or name[:1] != "@"}))
        if (accepted := record.known) and accepted.cause:
            files = (file for path, file in known.files.items() if path.stem == accepted.cause)
            accepted = next((file.record.known for file in files if isinstance(file, File)), None)
        if accepted:
            finding.title, finding.blame = accepted.title, accepted.blame
