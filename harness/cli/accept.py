"""`ttconform accept`."""

import argparse
import functools
from pathlib import Path

from msgspec.structs import replace

from ttconform import cli
from ttconform.cases import CaseFile, Known, Scope, Seen, Where
from ttconform.cases.files import atomic, reading, writing
from ttconform.cli.common import open_probe
from ttconform.config import options
from ttconform.reports.text import wording


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--reason", metavar="URL", help="the upstream report, or any other reason")
    parser.add_argument(
        "--fixed", action="store_true", help="replay, and record that the installed ttnn no longer has the fault"
    )
    options.add_device(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    files = [(path, *reading.read(path)) for path in given.files]
    acceptor, code = Acceptor(given), 0
    for path, text, record in files:
        changed = acceptor.fixed(path) if given.fixed else acceptor.known(path, record)
        if isinstance(changed, str):
            cli.complain(f"{path}: {changed}")
            code = cli.FAULT
            continue
        assert changed.seen and changed.known
        atomic.write(path.resolve(), writing.with_history(text, changed))
        fixed_in = changed.known.fixed_in
        print(f"{path}: {f'fixed in ttnn {fixed_in}' if fixed_in else 'known'}; {wording.title(changed.seen.symptom)}")
    return code


class Acceptor:
    """Each method gives the file's new content, or the reason that there is none."""

    def __init__(self, given: argparse.Namespace) -> None:
        self.reason: str | None = given.reason
        self.probe = functools.cache(lambda: open_probe(given))

    def known(self, path: Path, record: CaseFile) -> CaseFile | str:
        seen = record.seen if record.seen and (record.seen.scope or record.known) else self._replayed(path)
        if isinstance(seen, str):
            return seen
        known = record.known or Known(seen.scope or Scope())
        return replace(record, seen=seen, known=replace(known, reason=self.reason or known.reason, fixed_in=None))

    def fixed(self, path: Path) -> CaseFile | str:
        probe = self.probe()
        from ttconform.faults.files import File

        file = File.read(path).checked(probe)
        if not file.record.seen:
            return "it records no fault"
        judgement = probe(file.record.case, Where.NEW_PROCESS)
        if not file.is_fixed(judgement, probe.stack):
            return f"not shown as fixed: seen on {file.record.seen.stack}; {judgement.verdict} on {probe.stack}"
        known = file.record.known or Known(file.record.seen.scope or Scope())
        return replace(file.record, known=replace(known, reason=self.reason or known.reason, fixed_in=probe.stack.ttnn))

    def _replayed(self, path: Path) -> Seen | str:
        """A file that a person wrote does not yet say what goes wrong."""
        probe = self.probe()
        from ttconform.faults.evidence import diagnosed
        from ttconform.faults.files import File
        from ttconform.shrink.descent import as_found

        case = File.read(path).checked(probe).record.case
        judgement = probe(case, Where.NEW_PROCESS)
        if not judgement.verdict.is_fault:
            return f"there is no fault to accept: it is {judgement.verdict} on {probe.stack}"
        return diagnosed(probe, as_found(probe, case, judgement))
