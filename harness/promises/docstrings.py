"""The parts of a ttnn docstring: its parameters, its tables and its lists."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

REFERRAL = re.compile(r"(?:are the same as for|Same as|port of) (?::func:)?`*(?:ttnn\.)?([\w.]*\w)")


@dataclass(frozen=True)
class Table:
    title: str
    lead: str  # the line before it
    rows: tuple[dict[str, str], ...]  # the cells under their headings, which are in lower case


@dataclass(frozen=True, eq=False)
class Docstring:
    text: str  # with its white space folded
    parameters: tuple[str, ...]  # those that it takes by position
    tables: tuple[Table, ...]
    memories: tuple[str, ...]  # the entries under "Memory Support"


def completed(docs: Mapping[str, str]) -> dict[str, str]:
    """Each docstring, followed by that of an op whose behaviour it claims."""
    return {
        name: "\n\n".join([doc, *(docs[other] for other in REFERRAL.findall(folded(doc)) if other in docs)])
        for name, doc in docs.items()
    }


def folded(text: str) -> str:
    return " ".join(text.split())


@functools.lru_cache(maxsize=1024)
def parsed(doc: str) -> Docstring:
    arguments = re.split(r"Keyword|Returns:|Note:", doc.partition("Args:")[2])[0]
    parameters = re.findall(r"^[\s*]*(?::attr:`)?(\w+)`?\s*(?:\(.*?\))?:", arguments, re.MULTILINE)
    memories = re.split(r"\n\s*- ", doc.partition("Memory Support:")[2].partition("\n\n")[0])[1:]
    tables = (*_list_tables(doc), *_ruled_tables(doc))
    return Docstring(folded(doc), tuple(parameters), tables, tuple(map(folded, memories)))


def _table(title: str, lead: str, lines: list[list[str]]) -> Table:
    headings, *rows = ([folded(cell) for cell in line] for line in lines)
    cells = (dict(zip(map(str.lower, headings), row, strict=False)) for row in rows)
    return Table(folded(title), folded(lead), tuple(cells))


def _list_tables(doc: str) -> Iterator[Table]:
    for found in re.finditer(r"\.\. list-table::(.*)\n((?:[ \t]*(?:[:*-].*)?\n)*)", doc + "\n"):
        rows = [re.split(r"\n\s*-(?=\s)", row.partition("\n\n")[0] + "\n") for row in found[2].split("* -")[1:]]
        if rows:
            yield _table(found[1], doc[: found.start()].rstrip().rpartition("\n")[2], rows)


def _ruled_tables(doc: str) -> Iterator[Table]:
    """Those between lines of equals signs, whose columns are two or more spaces apart."""
    rule = r"[ \t]*=+(?: +=+)+[ \t]*\n"
    for headings, body in re.findall(rf"{rule}(.*)\n{rule}((?:.*\n)+?){rule}", doc + "\n"):
        yield _table("", "", [re.split(r"\s{2,}", line.strip()) for line in (headings, *body.splitlines())])
