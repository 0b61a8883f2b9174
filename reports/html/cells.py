"""What a cell of the support matrix opens, as data for the page's script."""

import functools
from pathlib import Path
from typing import Any

from ttconform.cases import Example, Finding, Manifestation, Scope, Verdict
from ttconform.cases.files import reading
from ttconform.reports.record import Record
from ttconform.reports.support import Cell, Matrix, Place
from ttconform.reports.text import wording


def data(record: Record, matrix: Matrix) -> dict[str, Any]:
    """Cases and messages repeat their lines, so each line is there once, and stands in a cell as its number."""
    lines: dict[str, int] = {}
    met: dict[str, list[Finding]] = {}
    for tally in record.searches:
        met.setdefault(tally.op, []).extend(tally.findings)

    def numbers(text: str) -> list[int]:
        return [lines.setdefault(line, len(lines)) for line in text.splitlines()]

    def entry(place: Place, cell: Cell, verdict: Verdict) -> list[object]:
        example = cell.examples.get(verdict.value, Example(""))
        found = [finding for finding in cell.findings if finding.symptom.verdict is verdict]
        if verdict.is_fault and verdict.value in cell.examples:
            found += _likeliest(met[place.op], place, verdict, example.detail)
        text = example.tables and f"format = {reading.FORMAT}\n\n{example.tables}"
        names = list(dict.fromkeys(Path(finding.file).name for finding in found))
        return [verdict.value, cell.cases[verdict.value], names, numbers(wording.plain(example.message)), numbers(text)]

    cells = {
        " ".join(place): [entry(place, cell, verdict) for verdict in Verdict if verdict.value in cell.cases]
        for place, cell in matrix.cells.items()
    }
    return {"cells": cells, "lines": list(lines)}


def _likeliest(met: list[Finding], place: Place, verdict: Verdict, detail: str) -> list[Finding]:
    """Of the faults that an op's search met, those with this verdict that fit the symptom and then the cell best."""
    fits = [
        ((way.detail == detail, _takes(way.scope, place)), finding)
        for finding in met
        for way in _ways(finding.text) or [_own(finding)]
        if way.verdict is verdict
    ]
    best = max((fit for fit, _ in fits), default=None)
    return [finding for fit, finding in fits if fit == best]


@functools.lru_cache(maxsize=4096)
def _ways(text: str) -> list[Manifestation]:
    return reading.parse(text).manifestations


def _own(finding: Finding) -> Manifestation:
    return Manifestation(ops=(), verdict=finding.symptom.verdict, detail=finding.symptom.detail, scope=Scope())


def _takes(scope: Scope, place: Place) -> bool:
    pairs = ((scope.dtype, place.dtype), (scope.layout, place.layout), (scope.memory, place.memory))
    return all(entries is None or own in "+".join(entries).split("+") for entries, own in pairs)
