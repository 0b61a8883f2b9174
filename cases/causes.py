"""A cause: one defect of ttnn, with the files that witness it."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from packaging.version import Version

from ttconform.cases.findings import CaseFile, Seen
from ttconform.cases.verdicts import Check


class Cause(Struct, frozen=True):
    name: str  # of the file that gives its title and blame, less the suffix
    title: str
    blame: str
    reason: str
    source: str
    witnesses: dict[str, CaseFile]  # by name, that file first

    def lasting(self, release: Version) -> dict[str, CaseFile]:
        """The witnesses that were seen on this release or an earlier one, and are not recorded as fixed."""
        return {
            name: file
            for name, file in self.witnesses.items()
            if file.seen and file.known and Version(file.seen.ttnn) <= release
            if not (file.known.fixed_in and Version(file.known.fixed_in) <= release)
        }


def causes(files: Mapping[str, CaseFile]) -> dict[str, Cause]:
    """Of the known files among these, which are by name. One whose cause has no file stands for it."""
    groups: dict[str, dict[str, CaseFile]] = {}
    for name, file in sorted(files.items(), key=lambda pair: (bool(pair[1].known and pair[1].known.cause), pair[0])):
        if file.known:
            groups.setdefault(file.known.cause or name, {})[name] = file
    found = {}
    for name, witnesses in groups.items():
        known = next(file.known for file in witnesses.values() if file.known)
        source = next((file.source for file in witnesses.values() if file.source), "")
        found[name] = Cause(name, known.title, known.blame, known.reason, source, witnesses)
    return found


def fitting(seen: Seen, among: Mapping[str, Cause]) -> Iterator[Cause]:
    """Those that may be behind a new fault: the same error at the same place, or a like fault on its route."""
    for cause in among.values():
        for other in (file.seen for file in cause.witnesses.values() if file.seen):
            alike = (other.verdict, other.check) == (seen.verdict, seen.check)
            alike &= seen.check is Check.VALUES or other.detail == seen.detail
            is_near = other.op == seen.op or cause.blame in seen.route
            if alike and (other.place == seen.place if seen.place else is_near):
                yield cause
                break
