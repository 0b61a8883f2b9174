"""`ttconform issue`."""

import argparse
import importlib.metadata
import platform
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ttconform import cli
from ttconform.cases import CaseFile, Check, Judgement, Seen, Verdict, Where
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.cli.common import open_probe
from ttconform.config import causes, options
from ttconform.reports.markdown import issue
from ttconform.reports.markdown.escaping import code

if TYPE_CHECKING:
    from ttconform.judge.probe import Probe
    from ttconform.ops.plan import Planned


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    options.add_device(parser.add_argument)
    options.add_regressions(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    """A recorded fault is reported as it was seen. The case is run if it records none, or if a device is named."""
    runs = bool(not reading.read(given.file)[1].seen or given.tt_device)
    probe = open_probe(given if runs else argparse.Namespace(tt_device="dry", tt_chip=given.tt_chip))
    from ttconform.faults.evidence import evidence
    from ttconform.faults.files import File, is_clear
    from ttconform.faults.scripts import script_of
    from ttconform.ops.plan import plan
    from ttconform.promises.exclusions import exclusion

    record = File.read(given.file).checked(probe).record
    if runs:
        judgement = probe(record.case, Where.NEW_PROCESS)
        if judgement.verdict.is_fault:
            record = _as_seen_now(record, judgement, probe)
        elif (clear := is_clear(record, judgement)) or not record.seen:
            cli.complain(f"{given.file}: no fault to report: it is {judgement.verdict} on {probe.stack}")
            return cli.FAULT if clear else cli.NOT_JUDGED
    seen = record.seen
    assert seen
    if seen.call >= len(steps := plan(record.case)):
        raise BadFile(f"{given.file}: seen.call: an invalid call comes before it")
    said = dict(seen.matters)
    if seen.ttnn == probe.stack.ttnn:
        said |= evidence(record.case, Judgement(seen.symptom, call=seen.call), probe.facts)
    else:
        cli.complain(f"this was seen on ttnn {seen.ttnn}; name a --tt-device to run it on {probe.stack.ttnn} first")
    expected, script = _expected(seen, steps[seen.call]), script_of(record, probe)
    known = causes.read(Path(options.value(given, "regressions")), given.file)
    cause = known.get(record.known.cause or given.file.resolve().stem) if record.known else None
    step, facts = steps[seen.call], probe.facts
    origin = issue.Origin(
        cause,
        seen.route or tuple(probe.operations(record.case)),
        probe.devices.kernels(record.case),
        "" if step.invalid else exclusion(step.op, step.call, facts.docs.get(step.op.name, ""), seen.chip) or "",
    )
    print(issue.render(record, origin, said=said, expected=expected, script=script, versions=_versions(seen)), end="")
    return 0


def _as_seen_now(record: CaseFile, judgement: Judgement, probe: "Probe") -> CaseFile:
    from ttconform.faults.evidence import diagnosed
    from ttconform.shrink.descent import as_found

    seen = record.seen
    if seen and seen.symptom == judgement.symptom and seen.stack == probe.stack:
        return record
    known = record.known if seen and seen.symptom == judgement.symptom else None
    return replace(record, note="", known=known, seen=diagnosed(probe, as_found(probe, record.case, judgement)))


def _expected(seen: Seen, step: "Planned") -> str:
    if seen.op != step.op.name:
        return "The tensor reaches the device, and reads back as it was uploaded."
    if step.invalid:
        return f"An exception that the caller can catch, since the call needs {code(step.invalid)}."
    shapes = ", ".join(code(str(list(result.shape))) for result in step.results)
    answer = f"{'A result of shape' if len(step.results) == 1 else 'Results of shapes'} {shapes}, as torch gives"
    if seen.verdict is Verdict.REFUSED:
        return f"{answer}. If the limit is meant, the documentation should state it."
    if seen.verdict is not Verdict.WRONG:
        return f"{answer}, or an exception if the call is not supported."
    return answer + {
        Check.VALUES: ", with torch's values to within the bounds in the script.",
        Check.DAMAGE: ", and every other tensor left as it was.",
        Check.GUARD: ", and no write outside it.",
        Check.OUTPUT: ", stored in the given output tensor.",
    }.get(seen.check, ", in the dtype, layout and memory that the script asserts.")


def _versions(seen: Seen) -> dict[str, str]:
    try:
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        system = platform.system()
    here = f"{system}, {platform.machine()}, Python {platform.python_version()}"
    packages = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("torch", "ttconform"))
    return {"ttnn": seen.ttnn, "The machine that wrote this report": f"{here}, {packages}"}
