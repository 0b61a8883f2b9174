"""The words of ttnn's documentation that allow a call."""

import re

from ttconform.cases import Bound
from ttconform.declaration import Op

MOST = 420  # characters


def allowing(op: Op, call: Bound, doc: str) -> str:
    """Quoted from its docstring: what it does, its rows for these tensors, and the limits that the call meets."""
    text = re.sub(r":\w+:`|`", "", doc)
    prose = re.sub(r"(?m)^\s*(\.\. .*|\* - .*|>>> .*)$", "", text)
    sentences = [" ".join(part.split()) for part in re.split(r"(?<=[.])\s|\n\s*\n|\n\s*[-*] ", prose) if part.strip()]
    if not sentences:
        return ""
    met = [re.sub(r":\w+:`|`", "", limit.quote) for limit in op.limits]
    sharded = call.is_sharded
    met += ["Sharded", "sharded format"] * sharded
    absent = ["is sharded"] * (not sharded) + ["are ROW_MAJOR"] * all(t.layout == "tile" for t in call.inputs)
    sentences[1:] = [said for said in sentences[1:] if not any(words in said for words in absent)]
    quotes = [sentences[0], *_rows(text, call), *(said for said in sentences if any(words in said for words in met))]
    kept: list[str] = []
    for quote in dict.fromkeys(quote.rstrip(".").lstrip("-* ") for quote in quotes):
        if sum(map(len, kept)) + len(quote) <= MOST:
            kept.append(quote)
    return "; ".join(f'"{quote}"' for quote in kept or [sentences[0][:MOST]])


def _rows(text: str, call: Bound) -> list[str]:
    """For each kind of tensor in the call, the first row of a table that lists it."""
    rows = [
        " | ".join(" ".join(entry.split()) for entry in re.split(r"\n\s*- ", row))
        for row in re.findall(r"\* - (.*(?:\n[ \t]+- .*)*)", text)
    ]

    def lists(row: str, dtype: str, layout: str) -> bool:
        named = re.search(rf"\b({dtype}|{dtype.removesuffix('_b')})\b", row)
        return bool(named) and (layout in row or not re.search("tile|row_major", row))

    found = (next((row for row in rows if lists(row.lower(), t.dtype, t.layout)), "") for t in call.inputs)
    return list(filter(None, found))
