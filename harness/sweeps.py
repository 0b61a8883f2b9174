"""The cases that the search of an element-wise op starts with: all values of a dtype in one call."""

from collections.abc import Iterator

from ttconform.cases import Case, Facts, Tensor, Values
from ttconform.declaration import Op
from ttconform.plan import is_valid


def sweeps(op: Op, facts: Facts) -> Iterator[Case]:
    if op.family == "unary" and is_valid(case := op.case(Tensor((256, 256), "bfloat16", values=Values("sweep")))):
        yield case
