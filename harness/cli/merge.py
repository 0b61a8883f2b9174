"""`ttconform merge`."""

import argparse
import glob
from pathlib import Path

from ttconform import cli
from ttconform.cases import Finding
from ttconform.cases.files import atomic, reading
from ttconform.cases.files.words import BadFile
from ttconform.config import folders, options
from ttconform.config.settings import SHIPPED
from ttconform.reports import files, joining
from ttconform.reports.markdown import job_page
from ttconform.reports.record import Record
from ttconform.reports.text import terminal


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER", help="an output folder of a run")
    parser.add_argument("--tt-out", metavar="DIR", help="where the joined reports go (default: ttconform-out)")
    options.add_regressions(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    out, regressions = (Path(options.value(given, name)).resolve() for name in ("out", "regressions"))
    if out in (path.parent if path.is_file() else path for path in map(Path.resolve, given.folders)):
        raise BadFile(f"{out} is one of the folders to merge; name another with --tt-out")
    files.clear(out)
    for note in folders.check(given, Path.cwd()):
        cli.complain(note)
    record = joining.join({folder: _read(folder) for folder in given.folders})
    places: dict[str, str] = {}
    for finding in (finding for tally in record.tallies for finding in tally.findings):
        name = Path(finding.file).name
        finding.file = places[name] = places.get(name) or str(_place(finding, out, regressions))
    files.write(record, out)
    record.problems += filter(None, [job_page.publish(record)])
    new = [finding for finding in record.findings if not finding.known]
    print(f"ttconform: {terminal.identity(record)}")
    print(*(f"\n{terminal.finding(finding, record.stack)}\n" for finding in new), sep="")
    print(*terminal.summary(record, verbose=False), *terminal.last_lines(record, out), sep="\n")
    return cli.BROKEN if record.problems else cli.FAULT if new or record.failed else 0


def _read(folder: Path) -> Record:
    record = files.read(folder)
    for finding in record.findings:
        try:
            reading.parse(finding.text)
            if Path(finding.file).suffix != ".toml" or "\0" in finding.file:
                raise BadFile("not the name of a case file")
        except BadFile as error:
            raise BadFile(f"{folder}: {finding.file}: {error}") from None
    return record


def _place(finding: Finding, out: Path, regressions: Path) -> Path:
    """Where its file is on this machine. A shrunk new fault becomes a regression file, as in a run."""
    origin = Path(finding.file)
    for folder in (regressions, SHIPPED) if finding.known or origin.is_relative_to(SHIPPED) else (regressions,):
        if found := next(folder.rglob(glob.escape(origin.name)), None):
            return found
    if origin.parent.name in ("unshrunk", "flaky"):
        path = out / origin.parent.name / origin.name
    else:
        path = (out / "known" if finding.known else regressions) / origin.name
    atomic.write(path, finding.text)
    return path
