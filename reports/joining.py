"""One record of several: of a run's shards, or of whole runs."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from ttconform.cases.files.words import BadFile
from ttconform.reports.record import NOTHING_JUDGED, Record

MOST_NAMED = 8  # ops in one message
# What the shards of one run have in common, by the option that sets it.
SHARED = {"--tt-seed": "seed", "--tt-cases": "cases_each", "--tt-known": "blind"}


def join(records: Mapping[Path, Record]) -> Record:
    """Raises BadFile if they do not belong together. What is missing from them is among the result's problems."""
    parts: dict[Path, Record] = {}
    for folder, record in records.items():
        if record not in parts.values():  # a copy of a folder counts once
            parts[folder] = record
    # A run whose device did not open does not know its stack.
    begun = {folder: record for folder, record in parts.items() if record.tallies or not record.problems}
    _check_alike(begun)
    _check_shards({folder: record for folder, record in begun.items() if record.shard})
    first, runs = next(iter((begun or parts).values())), list(parts.values())
    joined = Record(
        stack=first.stack,
        seed=first.seed,
        other_seeds=sorted({seed for run in begun.values() for seed in (run.seed, *run.other_seeds)} - {first.seed}),
        profile=first.profile,
        seconds=max(run.seconds for run in runs),
        tallies=sorted((tally for run in runs for tally in run.tallies), key=lambda t: (t.op, t.replay)),
        chosen=sorted({op for run in runs for op in run.chosen or ()}),
        problems=[f"{folder}: {text}" for folder, run in parts.items() for text in _troubles(run)],
        failed=sorted({item for run in runs for item in run.failed}),
    )
    tested = {tally.op for run in runs for tally in run.searches if tally.op not in run.untested}
    joined.untested = dict(sorted((op, why) for run in runs for op, why in run.untested.items() if op not in tested))
    joined.left_out = sorted({op for run in runs for op in run.left_out} - {tally.op for tally in joined.searches})
    shards = {run.shard for run in runs if run.shard}
    for count in sorted({count for _, count in shards}):
        joined.problems += [f"shard {k}/{count} is missing" for k in range(1, count + 1) if (k, count) not in shards]
    if never := sorted({*(joined.chosen or ())} - tested - joined.untested.keys()):
        joined.problems.append(f"never ran: {_some(never)}")
    joined.problems += [NOTHING_JUDGED] * (not joined.tested_anything)
    return joined


def _troubles(run: Record) -> list[str]:
    """Only a shard that was dealt no op may run nothing."""
    if run.problems or run.interrupted:
        return run.problems + ["it was interrupted"] * run.interrupted
    is_spare = run.shard and run.chosen and len(run.chosen) < run.shard[0]
    return [] if run.tallies or run.untested or run.failed or is_spare else ["it ran nothing"]


def _check_alike(runs: Mapping[Path, Record]) -> None:
    for folder, first in list(runs.items())[:1]:
        for other, run in runs.items():
            if run.stack != first.stack:
                raise BadFile(f"{folder} is of {first.stack}, but {other} of {run.stack}; see `ttconform diff`")
            if run.profile != first.profile:
                raise BadFile(f"{folder} is of the profile {first.profile}, but {other} of {run.profile}")


def _check_shards(shards: Mapping[Path, Record]) -> None:
    """Ops are dealt out by their places in the list, so from two lists some get no shard."""
    for (folder, one), (other, run) in itertools.combinations(shards.items(), 2):
        start = f"{folder} and {other} are not shards of one run"
        for option, field in SHARED.items():
            if getattr(one, field) != getattr(run, field):
                raise BadFile(f"{start}: they differ in {option.removeprefix('--tt-')}; give each the same {option}")
        if one.chosen and run.chosen and (odd := sorted({*one.chosen} ^ {*run.chosen})):
            raise BadFile(f"{start}: their op lists differ in {_some(odd)}")


def _some(ops: list[str]) -> str:
    return ", ".join(ops[:MOST_NAMED]) + f" and {len(ops) - MOST_NAMED} more" * (len(ops) > MOST_NAMED)
