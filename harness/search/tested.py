"""Whether a search has tested its op. Invalid calls and empty tensors pass even where no kernel can run."""

import re
from collections.abc import Mapping

import pytest

from ttconform.cases import Tally, Verdict
from ttconform.cases.verdicts import FAULTS
from ttconform.reports.text import wording

NO_TIME = "the time budget ran out before this op"
NO_CASE = "it ran no case: this ttnn lacks the dtypes of all that it drew"
FAIR = 16  # cases that an op gets, if fewer were asked for and none of them has tested it


def sound(tally: Tally, *, dry: bool) -> int:
    """Valid cases with elements in which the device showed all that it can, and nothing was amiss."""
    return tally.valid.get(Verdict.PASS.value, 0) + tally.valid.get(Verdict.UNCHECKED.value, 0) * dry


def is_broken(tally: Tally, *, dry: bool) -> bool:
    """A call that needs no kernel may pass, or be refused, on a device that can run none."""
    errors, passes = tally.valid.get(Verdict.DEVICE_ERROR.value, 0), sound(tally, dry=dry)
    return errors > (passes and passes + _faults(tally))


def is_settled(tally: Tally, *, dry: bool) -> bool:
    return bool(sound(tally, dry=dry) or is_broken(tally, dry=dry))


def lack(tally: Tally, said: Mapping[Verdict, str], *, dry: bool) -> str:
    """Why the op counts as not tested, if it does. `said` has the device's latest words for each verdict."""
    if (sound(tally, dry=dry) or _faults(tally)) and not is_broken(tally, dry=dry):
        return ""
    if not tally.valid:
        return f"it ran no valid case with elements, only invalid or empty ones ({wording.counts(tally.cases)})"
    causes = [said[verdict] for verdict in reversed(Verdict) if verdict.value in tally.valid and verdict in said]
    return "; ".join([f"its valid cases were {wording.counts(tally.valid)}", *causes[:1]])


def is_named(item: pytest.Item, op: str, ops: tuple[str, ...]) -> bool:
    """By --tt-op, by its node id, or by a word of -k."""
    words = set(re.findall(r"[\w.]+", item.config.option.keyword.lower()))
    ids = {arg.rpartition("::")[2] for arg in item.config.args if "::" in arg}
    return op in ops or item.name in ids or not words.isdisjoint({op.lower(), item.name.lower()})


def _faults(tally: Tally) -> int:
    return sum(tally.valid.get(verdict.value, 0) for verdict in FAULTS)
