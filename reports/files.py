"""The output folder."""

from pathlib import Path
from typing import Any

import msgspec

from ttconform.cases import atomic
from ttconform.reports.record import Record


def write(record: Record, folder: Path) -> None:
    atomic.write(folder / "summary.json", msgspec.json.format(msgspec.json.encode(summary(record))) + b"\n")
    atomic.write(folder / "record.json", msgspec.json.encode(record))


def summary(record: Record) -> dict[str, Any]:
    return {
        "device": record.stack.device,
        "chip": record.stack.chip,
        "ttnn": record.stack.ttnn,
        "seed": record.seed,
        "seconds": record.seconds,
        "ops": record.ops,
        "left_out": record.left_out,
        "cases": record.cases,
        "structures": sum(tally.structures for tally in record.tallies),
        "screened": sum(tally.screened for tally in record.tallies),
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
            if finding.status != "fixed"
        ],
        "fixed": [finding.file for finding in record.findings if finding.status == "fixed"],
    }
