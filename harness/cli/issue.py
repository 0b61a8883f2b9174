"""`ttconform issue`."""

import argparse
import importlib.metadata
import platform
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ttconform import cli
from ttconform.cases import CaseFile, Judgement, Seen, Verdict
from ttconform.cases.files import reading
from ttconform.cli.common import open_bench
from ttconform.config import options
from ttconform.reports.markdown import issue
from ttconform.reports.markdown.escaping import code
from ttconform.reports.text import wording

if TYPE_CHECKING:
    from ttconform.judge.probe import Bench
    from ttconform.ops.plan import Planned


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    options.add_device(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    """A recorded fault is reported as it was seen. The case is run if it records none, or if a device is named."""
    runs = bool(not reading.read(given.file)[1].seen or given.tt_device)
    bench = open_bench(given if runs else argparse.Namespace(tt_device="dry", tt_chip=given.tt_chip))
    from ttconform.faults.known import File, is_clear
    from ttconform.faults.scripts import script_of
    from ttconform.ops.plan import plan
    from ttconform.shrink.explain import evidence

    record = File.read(given.file).checked(bench).record
    if runs:
        judgement = bench.alone(record.case)
        if judgement.verdict.is_fault:
            record = _as_seen_now(record, judgement, bench)
        elif (clear := is_clear(record, judgement)) or not record.seen:
            cli.complain(f"{given.file}: no fault to report: it is {judgement.verdict} on {bench.stack}")
            return cli.FAULT if clear else cli.NOT_JUDGED
    seen = record.seen
    assert seen
    if seen.call >= len(steps := plan(record.case)):
        raise reading.BadFile(f"{given.file}: seen.call: an invalid call comes before it")
    said = wording.sentences(seen.matters)
    if seen.ttnn == bench.stack.ttnn:
        said |= evidence(record.case, Judgement(seen.symptom, call=seen.call), bench.facts)
    else:
        cli.complain(f"this was seen on ttnn {seen.ttnn}; name a --tt-device to run it on {bench.stack.ttnn} first")
    expected, script = _expected(seen, steps[seen.call]), script_of(record, bench)
    print(issue.render(record, said=said, expected=expected, script=script, versions=_versions(seen)), end="")
    return 0


def _as_seen_now(record: CaseFile, judgement: Judgement, bench: "Bench") -> CaseFile:
    from ttconform.shrink.diagnosis import diagnosed

    seen = record.seen
    if seen and seen.symptom == judgement.symptom and seen.stack == bench.stack:
        return record
    return replace(record, note="", seen=diagnosed(record.case, judgement, bench, shrink=False)[1])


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
        "values": ", with torch's values to within the bounds in the script.",
        "damage": ", and every other tensor left as it was.",
        "guard": ", and no write outside it.",
        "output tensor": ", stored in the given output tensor.",
    }.get(seen.check, ", in the dtype, layout and memory that the script asserts.")


def _versions(seen: Seen) -> dict[str, str]:
    try:
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        system = platform.system()
    here = f"{system}, {platform.machine()}, Python {platform.python_version()}"
    packages = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("torch", "ttconform"))
    return {"ttnn": seen.ttnn, "The machine that wrote this report": f"{here}, {packages}"}
