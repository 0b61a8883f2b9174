"""Matrix products."""

import math
from typing import Any

from hypothesis.strategies import DrawFn

from ttconform import Limit, op
from ttconform.cases import BLOCK_FLOATS, FLOATS, Bound, Compute
from ttconform.oracles import Problem, accumulation, references
from ttconform.strategies import chance, dtypes, pick, shapes, sizes, tensors


def inner_size(problem: Problem) -> int:
    return problem.call.x.shape[-2 if problem.kwargs.get("transpose_a") else -1]


def default_config(problem: Problem) -> Compute:
    """ttnn multiplies two block floats at its lowest fidelity, and accumulates in float32 only for such a result."""
    operands = {tensor.dtype for tensor in problem.call.inputs}
    fp32 = problem.dtype == "float32"
    return Compute("LoFi" if operands <= set(BLOCK_FLOATS) else "HiFi3" if operands == {"float32"} else "HiFi2", fp32)


def unlike_batches(call: Bound) -> bool:
    a, b = (tensor.shape[:-2] for tensor in call.inputs[:2])
    return (
        a != b
        and (len(a) != len(b) > 0 if math.prod(b) == 1 else math.prod(a) != 1 or len(a) != len(b))
        and call.x.rank > 1
    )


@op(
    references.matmul,
    within=accumulation(inner_size, default=default_config),
    options=("memory_config", "dtype", "compute_kernel_config", "optional_output_tensor"),
    limits=[Limit("the batch dimensions of both inputs should be the same", unlike_batches)],
)
def test_matmul(draw: DrawFn) -> Any:
    a = draw(tensors(shapes(min_rank=1, max_rank=6), dtypes=FLOATS, layout="tile"))
    inner, columns, batch = a.shape[-1], draw(sizes(min_size=1)), a.shape[:-2]
    shape = pick(
        draw, [(*batch, inner, columns)] * 3 + [(inner, columns), (*[1] * len(batch), inner, columns), (inner,)]
    )
    b = draw(tensors(shape, like=a))
    if chance(draw, 4):
        b = b.but(dtype=draw(dtypes(FLOATS)))
    operands, kwargs = [a, b], {}
    for index, key in enumerate(("transpose_a", "transpose_b")):
        if (shape := operands[index].shape)[1:] and chance(draw, 6):
            operands[index], kwargs[key] = operands[index].but(shape=(*shape[:-2], shape[-1], shape[-2])), True
    return *operands, kwargs
