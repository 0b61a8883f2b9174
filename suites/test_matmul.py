"""Matrix products."""

import dataclasses
import functools
import math
from typing import Any

from hypothesis.strategies import DrawFn

from ttconform import Limit, Tensor, op
from ttconform.cases import BLOCK_FLOATS, FLOATS, FORMATS, BoundCall, Compute, Config
from ttconform.cases.dtypes import tiles
from ttconform.oracles import Model, Problem, accumulation
from ttconform.oracles.bounds.errors import Error
from ttconform.oracles.bounds.formats import block_step
from ttconform.oracles.references import general, networks
from ttconform.strategies import chance, dtypes, pick, shapes, sizes, tensors

TRANSPOSES = ("transpose_a", "transpose_b")


def inner_size(problem: Problem) -> int:
    return problem.call.x.shape[-2 if problem.kwargs.get("transpose_a") else -1]


def default_config(problem: Problem) -> Compute:
    """ttnn multiplies two block floats at its lowest fidelity, and accumulates in float32 only for such a result."""
    operands = {tensor.dtype for tensor in problem.call.inputs[:2]}
    fp32 = problem.dtype == "float32"
    return Compute("LoFi" if operands <= set(BLOCK_FLOATS) else "HiFi3" if operands == {"float32"} else "HiFi2", fp32)


product = functools.partial(accumulation, inner_size, default=default_config, factors={0: -2, 1: -1})


def unlike_batches(call: BoundCall) -> bool:
    a, b = (tensor.shape[:-2] for tensor in call.inputs[:2])
    return (
        a != b
        and (len(a) != len(b) > 0 if math.prod(b) == 1 else math.prod(a) != 1 or len(a) != len(b))
        and call.x.rank > 1
    )


def transposing(model: Model) -> Model:
    """ttnn may transpose an operand in an op of its own, which regroups a block float."""

    def error(problem: Problem) -> Error:
        found, factors = model.parts(problem), [operand.abs() for operand in problem.inputs[:2]]
        transposes = {key: problem.kwargs.get(key, False) for key in TRANSPOSES}
        for place, key in enumerate(TRANSPOSES):
            if transposes[key] and (dtype := problem.call.inputs[place].dtype) in BLOCK_FLOATS:
                steps = block_step(factors[place].mT, dtype).mT
                a, b = (factors[0], steps) if place else (steps, factors[1])
                worst = general.matmul(a, b, **transposes)
                if found.alike is not None:
                    # A value that is small beside its new neighbours may be lost whole, and a tie goes outward.
                    share = 2.0 ** -FORMATS[dtype].precision
                    scatter = general.matmul(a.square(), b.square(), **transposes).sqrt() / 2
                    more = Error.share(problem.expected, 2 * share, 4 * share) + Error.noise(scatter)
                else:
                    more = Error.either(worst)
                found = dataclasses.replace(found + more, most=found.most + worst, alike=found.alike)
        return found

    return Model.of(error, model.patterns, model.probes)


@op(
    general.matmul,
    within=transposing(product()),
    options=("memory_config", "dtype", "compute_kernel_config", "optional_output_tensor"),
    limits=[Limit("the batch dimensions of both inputs should be the same", unlike_batches)],
    family="matmul",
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
    for index, key in enumerate(TRANSPOSES):
        if (shape := operands[index].shape)[1:] and chance(draw, 6):
            operands[index], kwargs[key] = operands[index].but(shape=(*shape[:-2], shape[-1], shape[-2])), True
    return *operands, kwargs


def with_bias(draw: DrawFn) -> Any:
    a, b, kwargs = test_matmul.draw(draw)
    if b.rank == 1 or chance(draw, 4):
        return a, b, kwargs
    columns = b.shape[-2 if "transpose_b" in kwargs else -1]
    return a, b, kwargs | {"bias": draw(tensors((1,) * min(a.rank - 1, pick(draw, (1, 0))) + (columns,), like=b))}


def batched_bias(call: BoundCall) -> bool:
    return unlike_batches(call) or ("bias" in call.kwargs and math.prod(call.kwargs["bias"].shape[:-1]) != 1)


test_linear = test_matmul.but(
    "linear",
    draw=with_bias,
    reference=networks.linear,
    within=transposing(product(passes=lambda p: 1 + ("bias" in p.kwargs))),
    limits=[Limit("The limitations and behaviours are the same as for matmul", batched_bias)],
)


def lowest_fidelity(problem: Problem) -> Compute:
    return Compute("LoFi" if problem.dtypes & set(BLOCK_FLOATS) else "HiFi2", fp32=False)


def matrix(draw: DrawFn, rows: int, columns: int, **attributes: Any) -> Tensor:
    return draw(tensors((rows, columns), dtypes=FLOATS[:3], layout="tile", **attributes))


@op(
    networks.addmm,
    within=accumulation(
        lambda p: p.call.inputs[1].shape[-1], default=lowest_fidelity, passes=lambda _: 3, factors={1: -2, 2: -1}
    ),
    options=("memory_config", "compute_kernel_config"),
    dtype=None,
    limits=[Limit("needs to be of shape (n, p)", lambda c: c.x.shape != (c.inputs[1].shape[0], c.inputs[2].shape[1]))],
    family="matmul",
    effort=1 / 2,
)
def test_addmm(draw: DrawFn) -> Any:
    n, m, p = (draw(sizes(min_size=1)) for _ in range(3))
    x = matrix(draw, n, p)
    factors = {key: pick(draw, (2.0, 0.5)) for key in ("alpha", "beta") if chance(draw, 3)}
    return x, matrix(draw, n, m, like=x), matrix(draw, m, p, like=x), factors


def one_row_of_cores(a: Tensor, b: Tensor) -> Config:
    """Each core makes one column of tiles."""
    blocks = dict.fromkeys(("in0_block_w", "out_subblock_h", "out_subblock_w", "per_core_N"), 1)
    cores = {"compute_with_storage_grid_size": Config("CoreCoord", (tiles(b.shape[-1]), 1))}
    fields = {"per_core_M": tiles(a.shape[-2]), "fuse_batch": False, "mcast_in0": True}
    return Config("MatmulMultiCoreReuseMultiCast1DProgramConfig", (), cores | blocks | fields)


def fits_a_row_of_cores(call: BoundCall) -> bool:
    """its program config has to be the one that gives each core of a row one column of tiles"""
    return bool(call.kwargs["program_config"] == one_row_of_cores(*call.inputs[:2]))


def fitted_to_a_row_of_cores(call: BoundCall) -> Any:
    a, b = call.inputs[:2]
    return *call.args, call.kwargs | ({"program_config": one_row_of_cores(a, b)} if min(a.rank, b.rank) > 1 else {})


@op(
    networks.sparse_matmul,
    # With a program config, ttnn's default is its lowest fidelity.
    within=product(default=lambda problem: Compute("LoFi", problem.dtype == "float32")),
    options=("memory_config", "dtype", "compute_kernel_config"),
    requires=fits_a_row_of_cores,
    repair=fitted_to_a_row_of_cores,
    sharding=False,
    family="matmul",
    effort=1 / 4,
)
def test_sparse_matmul(draw: DrawFn) -> Any:
    experts, batch, mode = pick(draw, (2, 4)), pick(draw, (1, 2)), pick(draw, ("b", "a", "ab"))
    m, k, n = (pick(draw, (32, 32, 64, 96, 1, 40)) for _ in range(3))
    outer = {"b": (batch, pick(draw, (1, 3))), "a": (batch, experts), "ab": (1, experts)}[mode]
    a = draw(tensors((*outer, m, k), dtypes=FLOATS, layout="tile"))
    b = draw(tensors((1, experts, k, n), like=a))
    chosen = pick(draw, ((1, 0, 1), (0, 1), (1,), (0, 1, 0, 0, 1)))
    sparsity = Tensor((*outer, 1, experts) if mode == "b" else (1, 1, *outer), "bfloat16", "row_major", values=chosen)
    sparse = {f"is_input_{side}_sparse": side in mode for side in "ab"}
    return a, b, {"sparsity": sparsity, "program_config": one_row_of_cores(a, b)} | sparse
