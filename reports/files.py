"""The output folder."""

import contextlib
import math
from pathlib import Path
from typing import Any

import msgspec

from ttconform.cases import Status
from ttconform.cases.arguments import map_leaves
from ttconform.cases.files import atomic
from ttconform.cases.files.words import BadFile
from ttconform.reports import support
from ttconform.reports.html import page
from ttconform.reports.markdown import tables
from ttconform.reports.record import Record

REPORTS = ("summary.json", "record.json", "report.html", "support.md", "support.csv")


def clear(folder: Path, *others: Path) -> None:
    """Remove an earlier run's reports. Its case files stay. A folder that cannot be written is told of later."""
    for path in (*(folder / name for name in REPORTS), *others):
        with contextlib.suppress(OSError):
            if path.is_file():
                path.unlink()


def write(record: Record, folder: Path) -> None:
    atomic.write(folder / "summary.json", msgspec.json.format(_json(summary(record))) + b"\n")
    atomic.write(folder / "record.json", _json(record))
    matrix = support.Matrix(record)
    atomic.write(folder / "report.html", page.render(record, matrix))
    atomic.write(folder / "support.md", tables.markdown(matrix, record.stack))
    atomic.write(folder / "support.csv", tables.csv(matrix))


def _json(value: Any) -> bytes:
    """JSON has no number for an infinity or NaN, so those are the strings "inf", "-inf" and "nan"."""

    def spelt(leaf: Any) -> Any:
        return str(leaf) if isinstance(leaf, float) and not math.isfinite(leaf) else leaf

    return msgspec.json.encode(map_leaves(spelt, msgspec.to_builtins(value)))


def read(path: Path) -> Record:
    """The record of a run, from its output folder or its record.json."""
    path = path / "record.json" if path.is_dir() else path.with_name(path.name.replace("summary.json", "record.json"))
    try:
        return msgspec.json.decode(path.read_bytes(), type=Record, strict=False)
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}; name the output folder of a run") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadFile(f"{path}: not the record of a run: {error}") from None


def summary(record: Record) -> dict[str, Any]:
    return {
        "device": record.stack.device,
        "chip": record.stack.chip,
        "ttnn": record.stack.ttnn,
        "seed": record.seed,
        "seconds": record.seconds,
        "ops": record.ops,
        "left_out": record.left_out,
        "untested": record.untested,
        "cases": record.cases,
        "valid": record.valid,
        "empty": record.empty,
        "weak": record.weak,
        "worst": {
            op: {dtype: {"ulps": one.ulps, "index": one.index, "inputs": one.inputs} for dtype, one in worst.items()}
            for op, worst in record.worst.items()
        },
        "structures": sum(tally.structures for tally in record.tallies),
        "screened": sum(tally.screened for tally in record.tallies),
        "interrupted": record.interrupted,
        "shard": record.shard,
        "problems": record.problems,
        "findings": [
            {
                "op": finding.symptom.op,
                "verdict": finding.symptom.verdict,
                "message": finding.message,
                "known": finding.known,
                "status": finding.status,
                "file": finding.file,
            }
            for finding in record.findings
            if finding.status is not Status.FIXED
        ],
        "fixed": [finding.file for finding in record.findings if finding.status is Status.FIXED],
    }
