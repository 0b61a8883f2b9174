"""What a run prints."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ttconform.cases import CaseFile, Finding, Judgement, Stack, Status
from ttconform.cases.files import reading
from ttconform.reports.record import Record
from ttconform.reports.text import accuracy, matters, wording
from ttconform.reports.text.wording import counts

UNCHECKED = "device values were not checked"


def short(path: Path | str) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def identity(record: Record) -> str:
    seeds = ", ".join(map(str, [record.seed, *record.other_seeds]))
    shard = "; shard {}/{}".format(*record.shard) if record.shard else ""
    return wording.plain(f"{record.stack}; profile {record.profile}, seed {seeds}{shard}")


def header(record: Record, notes: Iterable[str], *, triaged: bool) -> list[str]:
    lines = [f"ttconform: {identity(record)}{'; blind search' * record.blind}"]
    if record.stack.device == "dry":
        lines.append("The dry device runs no kernel: device values are not checked.")
    if not triaged:
        lines.append("The shipped known faults were not triaged on this release, device and chip: expect new findings.")
    return lines + [f"Note: {wording.plain(note)}." for note in notes]


def fault(record: CaseFile, judgement: Judgement, stack: Stack) -> str:
    lines = [*wording.case(record.case, judgement.call), wording.plain(judgement.message)]
    if record.seen and record.seen.symptom == judgement.symptom:
        lines += matters.lines(record.seen.matters)
    return "\n  ".join([f"{wording.title(judgement.symptom):<60} ({stack})", *lines])


def finding(found: Finding, stack: Stack) -> str:
    record, path = reading.parse(found.text), short(found.file)
    lines = [fault(record, Judgement(found.symptom, found.message, record.seen.call if record.seen else -1), stack)]
    if found.status is Status.FLAKY:
        lines.append("flaky: it did not recur in a new process; the file holds the calls before it")
    if record.known and record.known.fixed_in:
        lines.append(f"this was recorded as fixed in ttnn {record.known.fixed_in}")
    if found.saved:
        lines.append(f"saved {path}    replay: ttconform replay {shlex.quote(path)}")
    else:
        lines += ["no folder could take its file, so here is the text:", *map(wording.plain, found.text.splitlines())]
    return "\n  ".join(lines)


def summary(record: Record, *, verbose: bool) -> list[str]:
    by_status = {status: [f for f in record.findings if f.status is status] for status in Status}
    lines = accuracy.lines(record, verbose=verbose)
    if known := by_status[Status.KNOWN]:
        lines.append(f"{len(known)} known faults{'' if verbose else ' (-v lists their files)'}:")
        lines += map(_listed, known) if verbose else _by_op(known)
    for status, advice in (
        (Status.FIXED, "fixed; record that with `ttconform accept --fixed FILE...`"),
        (Status.FLAKY, "flaky"),
        (Status.NEW, "new; once triaged, `ttconform accept FILE...` makes them known"),
    ):
        if by_status[status]:
            lines += [f"{len(by_status[status])} {advice}:", *map(_listed, by_status[status])]
    for tally in record.thin:
        lines.append(f"warning: {tally.op} was hardly tested: {counts(tally.cases)}; {tally.excused} excused as known")
    if record.left_out:
        lines += textwrap.wrap(
            f"Left out by this profile (run --tt-profile ci): {', '.join(record.left_out)}", 110, subsequent_indent="  "
        )
    return lines + [f"error: {wording.plain(problem)}" for problem in record.problems]


def untested(record: Record) -> list[str]:
    """A line for each reason."""
    ops: dict[str, list[str]] = {}
    for op, why in record.untested.items():
        ops.setdefault(why, []).append(op)
    return [wording.plain(f"{', '.join(names)}: {why}") for why, names in ops.items()]


def last_lines(record: Record, out: Path) -> list[str]:
    statuses = Counter(found.status for found in record.findings)
    faults = ", ".join(f"{statuses[status]} {status}" for status in Status if statuses[status] or status is Status.NEW)
    caveat = f" ({UNCHECKED})" * (record.stack.device == "dry")
    cases = f"{sum(record.cases.values())} cases ({counts(record.cases) or 'none'})"
    cases += f", {record.empty} of the passes on empty tensors" * bool(record.empty)
    cases += f"; {wording.counted(len(record.untested), 'op')} not tested" * bool(record.untested)
    ending = "interrupted; " * record.interrupted + "errors of the runner; " * bool(record.problems)
    last = f"ttconform: {record.stack}{caveat}: {cases}; faults: {faults}; {ending}reports in {short(out)}"
    return [*(f"not tested: {line}" for line in untested(record)), wording.plain(last)]


def _listed(found: Finding) -> str:
    return f"  {wording.title(found.symptom)}  {short(found.file)}"


def _by_op(findings: list[Finding]) -> list[str]:
    ops: dict[str, Counter[str]] = {}
    for found in findings:
        ops.setdefault(found.symptom.op, Counter())[found.symptom.verdict.value] += 1
    return [f"  ttnn.{wording.plain(op)}: {counts(verdicts)}" for op, verdicts in sorted(ops.items())]
