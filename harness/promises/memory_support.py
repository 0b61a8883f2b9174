"""The shardings that a docstring offers, in a list, a sentence or a table of program configs."""

import functools
import re
from dataclasses import dataclass

from ttconform.cases import BoundCall, MemoryConfig, Sharded
from ttconform.cases.arguments import leaves
from ttconform.cases.sharding import buffer
from ttconform.cases.tensors import SHARDINGS, Memory
from ttconform.promises.docstrings import Docstring

Place = tuple[str, str]  # a kind of sharding or "interleaved", and a buffer
ANY_TENSOR = re.compile(r"sharded format \(.*?\), in DRAM or L1")
FIRST_TENSOR = re.compile(r"[\w, ]+ sharding schemes are supported|supports only [\w ]*? or (L1 sharded tensors)")


@dataclass(frozen=True)
class Offer:
    quote: str
    places: frozenset[Place]
    others: bool  # it holds for the inputs after the first too
    results: bool


def unlisted(docstring: Docstring, call: BoundCall) -> str | None:
    """The first sharding of the call that the docstring does not offer."""
    if not call.is_sharded:
        return None
    if rows := _config_rows(docstring):
        return _unlisted_by_config(rows, docstring, call)
    offers = _offers(docstring)
    for memories, usable in (
        ([x.memory for x in call.inputs[:1]], offers),
        ([x.memory for x in call.inputs[1:]], [offer for offer in offers if offer.others]),
        (_results(call), [offer for offer in offers if offer.results]),
    ):
        for memory in memories:
            if isinstance(memory, Sharded) and not any(_place(memory) in offer.places for offer in usable):
                return _not_listed(memory)
    return _unlike_widths(offers, call)


def quotes(docstring: Docstring, call: BoundCall) -> list[str]:
    """The words that offer its shardings."""
    if not call.is_sharded:
        return []
    places = {_place(memory) for memory in call.memories}
    rows = [" | ".join(row.values()) for row in _config_rows(docstring) if _takes(row, call)]
    return rows[-1:] + [offer.quote for offer in _offers(docstring) if offer.places & places]


def _place(memory: Memory) -> Place:
    return memory.sharded if isinstance(memory, Sharded) else "interleaved", buffer(memory)


def _not_listed(memory: Sharded) -> str:
    return f"{memory.sharded} sharding in {memory.buffer} is not listed"


def _results(call: BoundCall) -> list[Memory]:
    asked = [leaf.memory for leaf in leaves((call.args, call.kwargs)) if isinstance(leaf, MemoryConfig)]
    return [*asked, call.output.memory] if call.output else asked


def _places(words: str, kinds: tuple[str, ...] = SHARDINGS) -> frozenset[Place]:
    """Shards lie in L1 unless a buffer is named."""
    buffers = [name for name in ("l1", "dram") if name in words.lower()] or ["l1"]
    return frozenset((kind, name) for kind in kinds if kind in words.lower() for name in buffers)


@functools.lru_cache(maxsize=1024)
def _offers(docstring: Docstring) -> list[Offer]:
    offers = []
    for entry in docstring.memories:
        of_input, of_result, _ = entry.partition("output may be")
        if "sharded" in of_input.lower() and not entry.startswith("Not"):
            offers.append(Offer(entry, _places(of_input), others=not of_result, results=True))
    offers += [Offer(said, _places(said), True, True) for said in ANY_TENSOR.findall(docstring.text)]
    for found in FIRST_TENSOR.finditer(docstring.text):
        places = _places(f"{found[1]} {SHARDINGS}" if found[1] else found[0])
        offers.append(Offer(found[0].strip(), places, others=False, results=False))
    return offers


def _unlike_widths(offers: list[Offer], call: BoundCall) -> str | None:
    tied = "for width/block sharded output the column shard width"
    for own in (x.memory for x in call.inputs[:1] if isinstance(x.memory, Sharded)):
        widths = {m.shard[1] for m in _results(call) if isinstance(m, Sharded) and m.sharded != "height"}
        if widths - {own.shard[1]} and any(tied in offer.quote for offer in offers if _place(own) in offer.places):
            return f"{tied} must match the input"
    return None


def _config_rows(docstring: Docstring) -> list[dict[str, str]]:
    return [row for table in docstring.tables for row in table.rows if row.keys() >= {"config", "input a", "input b"}]


def _unlisted_by_config(rows: list[dict[str, str]], docstring: Docstring, call: BoundCall) -> str | None:
    """ttnn picks a program config to suit the first operand, so shards of any other are not promised."""
    for memory in (tensor.memory for tensor in call.inputs[1:]):
        if isinstance(memory, Sharded):
            return "shards of an operand after the first depend on the program config"
    if isinstance(own := call.x.memory, Sharded) and not any(_takes(row, call) for row in rows):
        return _not_listed(own)
    mirrored = "When sharded output tensors are provided" in docstring.text
    for memory in _results(call):
        if isinstance(memory, Sharded) and not (mirrored and _place(memory) == _place(own)):
            return f"{_not_listed(memory)} for this result"
    return None


def _takes(row: dict[str, str], call: BoundCall) -> bool:
    return all(_place(x.memory) in _cell(row[key]) for x, key in zip(call.inputs, ("input a", "input b"), strict=False))


@functools.lru_cache(maxsize=64)
def _cell(text: str) -> frozenset[Place]:
    """An entry that says more than its buffers is for a special case, and is left out."""
    entries = re.findall(r"[\w ]+\((?:L1|DRAM|/)+\)", text)
    return frozenset(place for entry in entries for place in _places(entry, (*SHARDINGS, "interleaved")))
