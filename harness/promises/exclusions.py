"""What the installed ttnn's documentation excludes, read from its docstrings."""

import re

from ttconform.cases import BLOCK_FLOATS, FORMATS, BoundCall, Case, Constant, Facts, MemoryConfig, sharding
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.ops.declaration import Limit, Op
from ttconform.ops.plan import plan, result_layout, traits
from ttconform.promises import dtype_support, memory_support
from ttconform.promises.docstrings import parsed
from ttconform.promises.dtype_support import SPECIAL_DTYPES as SPECIAL_DTYPES
from ttconform.promises.stated import STATED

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


def exclusion(op: Op, call: BoundCall, doc: str, chip: str) -> str | None:
    """Why the documentation does not promise this call on this chip, if it does not."""
    if (only := re.search(r"Implemented for (Blackhole|Wormhole) only", parsed(doc).text)) and only[1].lower() != chip:
        return only[0]
    if _contradicts_its_output(call):
        return "the output tensor has the dtype and the memory that are asked for"
    return excluded_by_op(op, call, doc) or next((limit.quote for limit in GENERAL if limit.excludes(call)), None)


def _contradicts_its_output(call: BoundCall) -> bool:
    if not (output := call.output):
        return False
    own = {"dtype": Constant.of(output.dtype), "memory_config": MemoryConfig(output.memory)}
    return any(call.kwargs.get(key, value) != value for key, value in own.items())


def support_cell(case: Case, index: int, facts: Facts) -> str:
    """Where that call counts in the support table: by its first tensor, or else by the one that it makes.

    An invalid call counts nowhere, and nor does one that leaves the layout of what it makes to ttnn.
    """
    step = plan(case)[index]
    if step.invalid or not (step.call.inputs or step.results):
        return ""
    x = (step.call.inputs or step.results)[0]
    if not (step.call.inputs or x.dtype in BLOCK_FLOATS or result_layout(step.op, step.call, 0)):
        return ""
    excluded = exclusion(step.op, step.call, facts.docs.get(step.op.name, ""), facts.chip)
    memory = traits(case, index).label("memory") if step.call.inputs else sharding.kind(x.memory)
    return f"{x.dtype} {x.layout} {memory} {'un' * bool(excluded)}documented"


def excluded_by_op(op: Op, call: BoundCall, doc: str) -> str | None:
    """Why the op's own documentation does not promise these arguments, if it does not."""
    docstring = parsed(doc)
    call = dtype_support.promoted(docstring, call)
    for limit in (*op.promise.limits, *STATED):
        if (limit.source or limit.quote in docstring.text) and limit.excludes(call):
            return limit.quote
    if why := dtype_support.unlisted(docstring, call):
        return why
    if not op.promise.shards and (why := memory_support.unlisted(docstring, call)):
        return why
    unnamed = (key for key in call.kwargs if not re.search(rf"\b{key}(`| ?\(|:)", docstring.text))
    return next((f"{key} is not listed" for key in unnamed if key in OUTPUT_KEYS or key in op.search.options), None)
