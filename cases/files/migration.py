"""What releases up to 0.4.2 wrote as words alone, turned into the keys that later ones write."""

import re

from msgspec.structs import replace

from ttconform.cases.findings import CaseFile
from ttconform.cases.verdicts import Check, Element

FLAKY = "It failed once after these calls, and not again in a new process."
ELEMENT = re.compile(r"(?:result (\d{1,9}): )?.*?; at \[([\d, ]{1,200})\]")


def migrated(record: CaseFile) -> CaseFile:
    if not (seen := record.seen):
        return record
    if seen.check is Check.VALUES and not (seen.element or seen.statistic) and (found := ELEMENT.match(seen.message)):
        seen = replace(seen, element=Element(tuple(map(int, re.findall(r"\d+", found[2]))), int(found[1] or 0)))
    return replace(record, seen=replace(seen, flaky=seen.flaky or record.note == FLAKY))
