"""`ttconform accept`."""

import argparse
import functools
from pathlib import Path

from msgspec.structs import replace

from ttconform import cli
from ttconform.cases import Accepted, CaseFile, Scope, Seen
from ttconform.cases.files import atomic, reading, writing
from ttconform.cli.common import open_bench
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
        assert changed.seen and changed.accepted
        atomic.write(path.resolve(), writing.with_history(text, changed))
        fixed_in = changed.accepted.fixed_in
        print(f"{path}: {f'fixed in ttnn {fixed_in}' if fixed_in else 'known'}; {wording.title(changed.seen.symptom)}")
    return code


class Acceptor:
    """Each method gives the file's new content, or the reason that there is none."""

    def __init__(self, given: argparse.Namespace) -> None:
        self.reason: str | None = given.reason
        self.bench = functools.cache(lambda: open_bench(given))

    def known(self, path: Path, record: CaseFile) -> CaseFile | str:
        seen = record.seen if record.seen and (record.seen.scope or record.accepted) else self._replayed(path)
        if isinstance(seen, str):
            return seen
        accepted = record.accepted or Accepted(seen.scope or Scope())
        return replace(
            record, seen=seen, accepted=replace(accepted, reason=self.reason or accepted.reason, fixed_in=None)
        )

    def fixed(self, path: Path) -> CaseFile | str:
        bench = self.bench()
        from ttconform.faults.known import File

        file = File.read(path).checked(bench)
        if not file.record.seen:
            return "it records no fault"
        judgement = bench.alone(file.record.case)
        if not file.is_fixed(judgement, bench.stack):
            return f"not shown as fixed: seen on {file.record.seen.stack}; {judgement.verdict} on {bench.stack}"
        accepted = file.record.accepted or Accepted(file.record.seen.scope or Scope())
        return replace(
            file.record, accepted=replace(accepted, reason=self.reason or accepted.reason, fixed_in=bench.stack.ttnn)
        )

    def _replayed(self, path: Path) -> Seen | str:
        """A file that a person wrote does not yet say what goes wrong."""
        bench = self.bench()
        from ttconform.faults.known import File
        from ttconform.shrink.diagnosis import diagnosed

        case = File.read(path).checked(bench).record.case
        judgement = bench.alone(case)
        if not judgement.verdict.is_fault:
            return f"there is no fault to accept: it is {judgement.verdict} on {bench.stack}"
        return diagnosed(case, judgement, bench, shrink=False)[1]
