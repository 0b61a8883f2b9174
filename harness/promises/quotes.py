"""The words of ttnn's documentation that allow a call."""

import re

from ttconform.cases import BoundCall
from ttconform.ops.declaration import Op
from ttconform.promises import dtype_support, memory_support
from ttconform.promises.docstrings import parsed

MOST = 420  # characters


def allowing(op: Op, call: BoundCall, doc: str) -> str:
    """Quoted from its docstring: what it does, its rows for these tensors, and the limits that the call meets."""
    text = re.sub(r":\w+:`|`", "", doc)
    prose = re.sub(r"(?m)^\s*(\.\. .*|\* - .*|>>> .*)$", "", text)
    sentences = [" ".join(part.split()) for part in re.split(r"(?<=[.])\s|\n\s*\n|\n\s*[-*] ", prose) if part.strip()]
    if not sentences:
        return ""
    met = [re.sub(r":\w+:`|`", "", limit.quote) for limit in op.promise.limits]
    absent = ["is sharded"] * (not call.is_sharded) + ["are ROW_MAJOR"] * all(t.layout == "tile" for t in call.inputs)
    sentences[1:] = [said for said in sentences[1:] if not any(words in said for words in absent)]
    listed = *dtype_support.quotes(parsed(doc), call), *memory_support.quotes(parsed(doc), call)
    quotes = [sentences[0], *listed, *(said for said in sentences if any(words in said for words in met))]
    kept: list[str] = []
    for quote in dict.fromkeys(quote.rstrip(".").lstrip("-* ") for quote in quotes):
        if sum(map(len, kept)) + len(quote) <= MOST:
            kept.append(quote)
    return "; ".join(f'"{quote}"' for quote in kept or [sentences[0][:MOST]])
