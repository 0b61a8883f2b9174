"""Cases that a search starts from, before it draws any: given files, and their neighbours."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from ttconform.cases import Case
from ttconform.cases.files.words import BadFile
from ttconform.config.settings import Settings
from ttconform.faults.files import File
from ttconform.judge.probe import Probe
from ttconform.mutate import neighbours, repeats

NEIGHBOURS = 16  # of each case


@functools.cache
def files(starts: tuple[str, ...]) -> list[File]:
    """Raises BadFile for a file that cannot be read, and for a folder with none."""
    found: list[File] = []
    for start in map(Path, starts):
        paths = sorted(start.rglob("*.toml")) if start.is_dir() else [start]
        if not paths:
            raise BadFile(f"{start}: there is no case file in this folder")
        found += map(File.read, paths)
    return found


def cases(op: str, probe: Probe, settings: Settings) -> Iterator[Case]:
    """Every given case of the op, then a neighbour of each in turn, so that a budget is shared among them."""
    given = list(dict.fromkeys(file.checked(probe).record.case for file in files(settings.starts) if file.op == op))
    near = [itertools.islice(neighbours.usable(case, _around(case), probe.facts), NEIGHBOURS) for case in given]
    yield from given
    seen = set(given)
    for case in _in_turn(near):
        if case not in seen:
            seen.add(case)
            yield case


def _around(case: Case) -> Iterator[Case]:
    return _in_turn(
        [
            neighbours.sizes(case),
            repeats.other_dtypes(case),
            neighbours.layouts(case),
            neighbours.memories(case, ("dram", "l1", "height")),
            neighbours.edges(case),
            neighbours.values(case),
            repeats.equal_volumes(case),
            neighbours.extras(case),
        ]
    )


def _in_turn(streams: Iterable[Iterator[Case]]) -> Iterator[Case]:
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*streams)))
