"""Writing a case file."""

import hashlib

import tomlkit
from msgspec.structs import replace

from ttconform.cases.canonical import inline, lines
from ttconform.cases.files.reading import FORMAT
from ttconform.cases.findings import CaseFile


def dumps(record: CaseFile) -> str:
    head = {"format": FORMAT, "note": record.note, "source": record.source}
    blocks = ["".join(f"{key} = {inline(value)}\n" for key, value in head.items() if value), record.case.key]
    if record.seen:
        blocks.append(f"[seen]\n{lines(record.seen)}")
    if known := record.known:
        also = "".join(f"    {inline(other)},\n" for other in known.also)
        blocks.append(f"[accepted]\n{lines(replace(known, also=()))}" + f"also = [\n{also}]\n" * bool(also))
    return "\n".join(blocks)


def with_history(text: str, record: CaseFile) -> str:
    """A file's text with the record's [seen] and [accepted] tables, and its comments kept."""
    document, fresh = tomlkit.parse(text), tomlkit.parse(dumps(record))
    for key in ("seen", "accepted"):
        if key in fresh and document.get(key) != fresh[key]:
            document[key] = fresh[key]
    return tomlkit.dumps(document)


def file_name(record: CaseFile) -> str:
    """One case may fail in another way on another release, and each way needs its own file."""
    seen, case = record.seen, record.case
    if seen is None:
        return f"{case.calls[-1].op}-{case.digest}.toml"
    told = " ".join((case.key, seen.verdict.value, seen.check.value, seen.detail))
    return f"{seen.op}-{hashlib.sha256(told.encode()).hexdigest()[:8]}.toml"
