"""Softmax and the norms."""

from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, op
from ttconform.cases import TILE, Bound, Compute
from ttconform.cases.dtypes import tiles
from ttconform.oracles import Problem, normalisation, references
from ttconform.strategies import chance, dims, pick, shapes, tensors

DTYPES = ("bfloat16", "float32", "bfloat8_b")
CONFIGURABLE = ("memory_config", "compute_kernel_config")


def softmax_dim(problem: Problem) -> int:
    return int(problem.call.get(1, "dim", -1))


def softmax_scale(problem: Problem) -> torch.Tensor:
    """An error in x - max(x) is an absolute one, so the exponential turns it into a relative one that grows with it."""
    x, dim, expected = problem.inputs[0].double(), softmax_dim(problem), problem.expected
    reach = (x.amax(dim, keepdim=True) - x + x.abs() * (problem.call.x.dtype == "float32")) / 4
    return expected * (1 + reach + (reach * expected).sum(dim, keepdim=True))


softmaxed = normalisation(
    lambda problem: (problem.call.x.shape or (1,))[softmax_dim(problem)],
    default=lambda problem: Compute(fp32=problem.call.x.dtype == "float32", approximate=True),
    passes=4,
    scale=softmax_scale,
    approximate=2.0**-3,
)


@op(
    references.softmax,
    within=softmaxed,
    options=CONFIGURABLE,
    limits=[Limit("must be on-device, interleaved", lambda c: c.is_sharded)],
)
def test_softmax(draw: DrawFn) -> Any:
    x = draw(tensors(dtypes=DTYPES, layout="tile", low=-16, high=16))
    return x, draw(dims(x.rank))


def rms_scale(problem: Problem) -> torch.Tensor:
    """The same norm with every sum's terms taken apart, so that none cancels."""
    kwargs, x = problem.kwargs, problem.inputs[0]
    residual = kwargs.get("residual_input_tensor", 0)
    size = torch.rsqrt((x + residual).double().square().mean(-1, keepdim=True) + kwargs.get("epsilon", 1e-12))
    scale = (x.abs() + abs(residual)) * size
    scale = scale * (references.per_column(kwargs["weight"], x).abs() if "weight" in kwargs else 1)
    return scale + (references.per_column(kwargs["bias"], x).abs() if "bias" in kwargs else 0)  # type: ignore[no-any-return]


def misshapen_weight(call: Bound) -> bool:
    weights = [call.kwargs[key] for key in ("weight", "bias") if key in call.kwargs]
    return any(w.plane[1] != (call.x.plane[1] if w.layout == "tile" else TILE) for w in weights)


@op(
    references.rms_norm,
    within=normalisation(
        lambda p: p.call.x.shape[-1], default=lambda _: Compute(fp32=False, approximate=True), passes=3, scale=rms_scale
    ),
    options=CONFIGURABLE,
    limits=[
        Limit("last padded dim must", misshapen_weight),
        Limit(
            "must also be sharded",
            lambda c: c.is_sharded and set(c.memories) != {c.x.memory} and "memory_config" in c.kwargs,
        ),
    ],
)
def test_rms_norm(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_rank=1), dtypes=DTYPES, layout="tile"))
    width, kwargs = x.shape[-1], dict[str, Any]()
    form = pick(draw, ("vector",) * 4 + ("row",) * 2 + ("folded",) * 2 + ("full",))
    shape = {"row": (1,) * (x.rank - 1) + (width,), "full": x.shape}.get(form, (width,))
    folded = form == "folded" and width and width % TILE == 0
    weights = tensors(
        (1, 1, tiles(width), TILE) if folded else shape, dtypes=DTYPES[:2], layout="row_major" if folded else "tile"
    )
    kwargs |= {key: draw(weights) for key in ("weight", "bias") if chance(draw, 2)}
    if chance(draw, 3):
        kwargs["epsilon"] = pick(draw, (1e-5, 1e-2, 1.0))
    if chance(draw, 6):
        kwargs["residual_input_tensor"] = draw(tensors(x.shape, like=x))
    return x, kwargs
