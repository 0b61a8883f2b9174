"""What the installed ttnn's documentation excludes, read from its docstrings."""

import functools
import re
from dataclasses import dataclass

from ttconform.cases import FORMATS, Bound, Case, Facts, Placed, Sharded, Tensor
from ttconform.cases.model import OUTPUT_KEYS, leaves
from ttconform.declaration import Limit, Op
from ttconform.plan import plan, traits

TENSOR_PAGE = "https://github.com/tenstorrent/tt-metal/blob/main/docs/source/ttnn/ttnn/tensor.rst"
GENERAL = (
    Limit("a tensor has rank 1 to 8", lambda call: any(not 1 <= t.rank <= 8 for t in call.inputs), TENSOR_PAGE),
    Limit(
        "a row-major row on the device is a multiple of 4 bytes",
        lambda call: any(
            t.on_device and t.layout == "row_major" and t.plane[1] * FORMATS[t.dtype].size % 4 for t in call.inputs
        ),
        TENSOR_PAGE,
    ),
)
# ttnn offers these for a few ops alone, which say so in their tables.
SPECIAL_DTYPES = {"int8", "fp8_e4m3"}
KINDS = ("height", "width", "block")


@dataclass(frozen=True)
class Docstring:
    text: str  # with its white space folded
    parameters: tuple[str, ...]
    tables: tuple[tuple[str, frozenset[tuple[str, str]]], ...]  # each title, with its pairs of dtype and layout
    shardings: frozenset[tuple[str, str]]  # pairs of kind and buffer
    only_chip: str  # if it keeps the op to one

    def table(self, parameter: str, first: bool) -> frozenset[tuple[str, str]] | None:
        """The table that is titled with the parameter, else one that speaks for it."""
        for title, pairs in self.tables:
            if parameter and re.search(rf"\b{re.escape(parameter)}\b", title):
                return pairs
        return (
            self.tables[0][1] if self.tables and (first or (len(self.tables) == 1 and not self.tables[0][0])) else None
        )


@functools.lru_cache(maxsize=1024)
def parsed(doc: str) -> Docstring:
    tables = []
    for title, body in re.findall(r"\.\. list-table::(.*)\n((?:[ \t]*(?:[:*-].*)?\n)*)", doc + "\n"):
        pairs = frozenset(
            (dtype, layout)
            for row in body.lower().split("* -")[1:]
            for dtype in FORMATS
            if re.search(rf"\b({dtype}|{dtype.removesuffix('_b')})\b", row)
            for layout in ("tile", "row_major")
            if layout in row or not re.search("tile|row_major", body.lower())
        )
        if pairs:
            tables.append((title.strip(), pairs))
    text = " ".join(doc.split())
    offers = re.findall(
        r"^\s*- (?!Not)(.*Sharded.*)", doc.partition("Memory Support:")[2].partition("\n\n")[0], re.MULTILINE
    )
    offers += re.findall(r"sharded format \(.*?\), in DRAM or L1", text)
    shardings = frozenset(
        (kind, buffer)
        for line in map(str.lower, offers)
        for kind in KINDS
        for buffer in ("l1", "dram")
        if kind in line and buffer in line
    )
    arguments = re.split(r"Keyword|Returns:", doc.partition("Args:")[2])[0]
    parameters = re.findall(r"^[\s*]*(?::attr:`)?(\w+)`?\s*(?:\(.*?\))?:", arguments, re.MULTILINE)
    only = re.search(r"Implemented for (Blackhole|Wormhole) only", text)
    return Docstring(text, tuple(parameters), tuple(tables), shardings, only[1] if only else "")


def exclusion(op: Op, call: Bound, doc: str, chip: str) -> str | None:
    """Why the documentation does not promise this call on this chip, if it does not."""
    if (only := parsed(doc).only_chip) and only.lower() != chip:
        return f"Implemented for {only} only"
    if _contradicts_its_output(call):
        return "the output tensor has the dtype and the memory that are asked for"
    return excluded_by_op(op, call, doc) or next((limit.quote for limit in GENERAL if limit.excludes(call)), None)


def _contradicts_its_output(call: Bound) -> bool:
    if not (output := call.output):
        return False
    own = {"dtype": f"ttnn.{output.dtype}", "memory_config": Placed(output.memory)}
    return any(call.kwargs.get(key, value) != value for key, value in own.items())


def support_cell(case: Case, index: int, facts: Facts) -> str:
    """Where that call counts in the support table: nowhere, if it is invalid or takes no tensor."""
    step = plan(case)[index]
    if step.invalid or not step.call.inputs:
        return ""
    excluded = exclusion(step.op, step.call, facts.docs.get(step.op.name, ""), facts.chip)
    x, memory = step.call.x, traits(case, index).label("memory")
    return f"{x.dtype} {x.layout} {memory} {'un' * bool(excluded)}documented"


def excluded_by_op(op: Op, call: Bound, doc: str) -> str | None:
    """Why the op's own documentation does not promise these arguments, if it does not."""
    docstring = parsed(doc)
    for limit in op.limits:
        if (limit.source or limit.quote in docstring.text) and limit.excludes(call):
            return limit.quote
    named = [*zip((*docstring.parameters, *[""] * len(call.args)), call.args, strict=False), *call.kwargs.items()]
    for parameter, value in named:
        for tensor in (leaf for leaf in leaves(value) if isinstance(leaf, Tensor)):
            table = docstring.table(parameter, tensor is call.tensors[0])
            if (tensor.dtype, tensor.layout) not in table if table else tensor.dtype in SPECIAL_DTYPES:
                return f"{tensor.dtype} in {tensor.layout} layout is not listed"
    listed = {dtype for _, pairs in docstring.tables for dtype, _ in pairs} or FORMATS.keys() - SPECIAL_DTYPES
    for asked in sorted(call.dtypes - listed):
        return f"{asked} is not listed"
    for memory in call.memories:
        if not op.shards and isinstance(memory, Sharded) and (memory.sharded, memory.buffer) not in docstring.shardings:
            return f"{memory.sharded} sharding in {memory.buffer} is not listed"
    unnamed = (key for key in call.kwargs if not re.search(rf"\b{key}(`| ?\(|:)", docstring.text))
    return next((f"{key} is not listed" for key in unnamed if key in OUTPUT_KEYS or key in op.options), None)
