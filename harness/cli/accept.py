"""`ttconform accept`."""

import argparse
import functools
import itertools
from pathlib import Path

from msgspec.structs import replace

from ttconform import cli
from ttconform.cases import CaseFile, Known, Scope, Seen, Where
from ttconform.cases.causes import fitting
from ttconform.cases.files import atomic, reading, writing
from ttconform.cases.files.words import BadFile, closest
from ttconform.cli.common import open_probe
from ttconform.config import causes, options
from ttconform.reports.text import wording

PROPOSED = 3  # causes for one file


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--reason", metavar="URL", help="the upstream report, or any other reason")
    parser.add_argument("--title", metavar="TEXT", help="what goes wrong, and when")
    parser.add_argument(
        "--blame", metavar="PLACE", help="default: where the error is raised, or the last device operation"
    )
    parser.add_argument("--cause", metavar="NAME", help="make the file a further witness of this known cause")
    parser.add_argument(
        "--fixed", action="store_true", help="replay, and record that the installed ttnn no longer has the fault"
    )
    options.add_device(parser.add_argument)
    options.add_regressions(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    files = [(path, *reading.read(path)) for path in given.files]
    acceptor, code = Acceptor(given), 0
    known = causes.read(Path(options.value(given, "regressions")), *given.files)
    if given.cause and (given.title or given.blame):
        raise BadFile("--cause: the cause has its title and blame already; leave those out")
    if given.cause and given.cause not in known:
        raise BadFile(f"--cause: {given.cause!r} is no known cause; {closest(given.cause, known)}")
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
        if changed.known.scope.everywhere and not fixed_in:
            print(f"  No case near it passed, so {changed.seen.op} will be listed as not tested.")
        for cause in itertools.islice(fitting(changed.seen, known), 0 if record.known or given.cause else PROPOSED):
            print(" ", wording.plain(f"It may be a known cause; if so, add --cause {cause.name}. {cause.title}"))
    return code


class Acceptor:
    """Each method gives the file's new content, or the reason that there is none."""

    def __init__(self, given: argparse.Namespace) -> None:
        self.given = given
        self.probe = functools.cache(lambda: open_probe(given))

    def known(self, path: Path, record: CaseFile) -> CaseFile | str:
        seen = record.seen if record.seen and (record.seen.scope or record.known) else self._replayed(path)
        if isinstance(seen, str):
            return seen
        return replace(record, seen=seen, known=self._named(record.known, seen, None))

    def fixed(self, path: Path) -> CaseFile | str:
        probe = self.probe()
        from ttconform.faults.files import File

        file = File.read(path).checked(probe)
        if not file.record.seen:
            return "it records no fault"
        judgement = probe(file.record.case, Where.NEW_PROCESS)
        if not file.is_fixed(judgement, probe.stack):
            return f"not shown as fixed: seen on {file.record.seen.stack}; {judgement.verdict} on {probe.stack}"
        return replace(file.record, known=self._named(file.record.known, file.record.seen, probe.stack.ttnn))

    def _named(self, known: Known | None, seen: Seen, fixed_in: str | None) -> Known:
        given = self.given
        known = known or Known(seen.scope or Scope(), blame=seen.place or "".join(seen.route[-1:]))
        known = replace(known, reason=given.reason or known.reason, fixed_in=fixed_in)
        if given.cause:
            return replace(known, cause=given.cause, title="", blame="")
        cause = "" if given.title or given.blame else known.cause
        return replace(known, cause=cause, title=given.title or known.title, blame=given.blame or known.blame)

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
