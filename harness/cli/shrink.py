"""`ttconform shrink`."""

import argparse
from pathlib import Path

from ttconform import cli
from ttconform.cases import CaseFile, Judgement, Where
from ttconform.cases.files import atomic, reading, writing
from ttconform.cli.common import open_probe
from ttconform.config import folders, options
from ttconform.reports.text import terminal, wording


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="those with no fault are passed over")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only the paths of the shrunk files")
    options.add_device(parser.add_argument)
    options.add_regressions(parser.add_argument)


def main(given: argparse.Namespace) -> int:
    """0 if a file was shrunk. Otherwise 125 if one could not be judged, and 1 if none has a fault."""
    for path in given.files:
        reading.read(path)  # most mistakes show before torch has loaded
    for note in folders.check(given, Path.cwd()):
        cli.complain(note)
    probe = open_probe(given)
    from ttconform.faults.evidence import diagnosed
    from ttconform.faults.files import File, is_clear
    from ttconform.shrink.descent import shrink
    from ttconform.shrink.moves import elements

    files, codes = [File.read(path).checked(probe) for path in given.files], set[int]()
    for path, file in zip(given.files, files, strict=True):
        start = file.record.case
        judgement = probe(start, Where.NEW_PROCESS)
        if not judgement.verdict.is_fault:
            codes.add(cli.FAULT if is_clear(file.record, judgement) else cli.NOT_JUDGED)
            if not given.quiet or len(files) == 1:
                cli.complain(f"{path}: no fault to shrink: it is {judgement.verdict} on {probe.stack}")
            continue
        if file.record.seen and file.record.seen.symptom != judgement.symptom:
            cli.complain(f"{path}: it fails in another way than it records; shrinking the fault that it has now")
        least = shrink(probe, start, judgement)
        case, seen = least.case, diagnosed(probe, least)
        record = CaseFile(case.tidied(), f"Shrunk from {wording.plain(path.name)}.", file.record.source, seen)
        saved = Path(options.value(given, "regressions")) / writing.file_name(record)
        if not (kept := saved.exists()):
            atomic.write(saved, writing.dumps(record))
        codes.add(0)
        if given.quiet:
            print(saved, flush=True)
            continue
        print(terminal.fault(record, Judgement(seen.symptom, seen.message, seen.call), probe.stack))
        sizes = (
            f"{wording.counted(elements(c), 'element')} in {wording.counted(len(c.calls), 'call')}"
            for c in (start, case)
        )
        print(f"  {' -> '.join(sizes)}\n  {'already saved as' if kept else 'saved'} {saved}", flush=True)
    return next(code for code in (0, cli.NOT_JUDGED, cli.FAULT) if code in codes)
