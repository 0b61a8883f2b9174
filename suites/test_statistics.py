"""Means, spreads, products, scans and losses."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Limit, declare, op
from ttconform.cases import BLOCK_FLOATS, FLOATS, FORMATS, Compute, Values
from ttconform.limits import SHARDED_REDUCTION, interleaved, reduced_axes, takes
from ttconform.oracles import Model, Problem, accumulation, composite
from ttconform.oracles.bounds import probes
from ttconform.oracles.bounds.engine import Engine
from ttconform.oracles.bounds.formats import ulp
from ttconform.oracles.bounds.sums import folded
from ttconform.oracles.references import formulas, general
from ttconform.strategies import chance, dims, pick, reduced_dims, shapes, tensors
from ttconform.vocabulary import CONFIGURABLE, EXACT_FLOATS


def reduction(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_size=1), dtypes=FLOATS[:3]))
    return x, draw(reduced_dims(x.rank)), chance(draw, 2)


reducing = functools.partial(
    declare, options=CONFIGURABLE, limits=SHARDED_REDUCTION, layout=None, family="reduction", effort=1 / 2
)
averaged = accumulation(
    folded,
    passes=lambda problem: len(reduced_axes(problem.call)) + 1,
    scaled=True,
    weight=lambda problem: 1 / folded(problem),
    factors={0: None},
)
test_mean = reducing("mean", reduction, general.mean, averaged)


def spread(root: bool, axes: Callable[[Problem], Any]) -> Model:
    """Its sums are in float32 and have no fidelity phases, whatever the config. The mean may be rounded on its way."""

    def slack(problem: Problem) -> torch.Tensor:
        x, expected, count = problem.inputs[0].double(), problem.expected, folded(problem)
        share = Engine(Compute(), problem.precision == 24).worst_case(problem, terms=count, passes=3)

        def root_mean_square(values: torch.Tensor) -> torch.Tensor:
            squares = general.mean(values.square(), axes(problem)).reshape(expected.shape)
            return (squares * count / max(count - 1, 1)).sqrt()

        size = root_mean_square(x)
        deviation = expected if root else expected.sqrt()
        # An error of the mean adds its square to the variance, and one of the values may add to the deviation itself.
        blur, step = size * 2.0**-10 * (problem.precision == 24), torch.zeros(())
        if (dtype := problem.call.x.dtype) in BLOCK_FLOATS:  # the input and the result may be regrouped
            lost, step = (ulp(values.abs().max(), FORMATS[dtype].precision) for values in (x, expected))
            blur = root_mean_square(torch.minimum(x.abs(), lost))
        most = torch.hypot(deviation + blur, size * share) * (1 + share / 2)
        return (most if root else most.square()) - expected + step

    return Model(slack, probes=lambda problem: probes.of_norms(problem, folded(problem)))


def corrected(draw: DrawFn) -> Any:
    return *reduction(draw), {"correction": False} if chance(draw, 3) else {}


def asked_axes(problem: Problem) -> Any:
    return sorted(reduced_axes(problem.call))


test_var = reducing("var", corrected, general.variance, spread(False, asked_axes))
test_std = reducing("std", corrected, general.deviation, spread(True, asked_axes))


def planes(draw: DrawFn) -> Any:
    return draw(tensors(shapes(min_rank=4, max_rank=4, min_size=1), dtypes=["bfloat16"], layout="tile"))


by_plane = functools.partial(
    declare, draw=planes, limits=[takes("Output shape: [N, C, 1, 1]", ranks=[4])], effort=1 / 8
)
test_var_hw = by_plane(
    "var_hw",
    reference=lambda x: general.variance(x, (-2, -1), True, False),
    within=spread(False, lambda _: (-2, -1)),
)
test_std_hw = by_plane(
    "std_hw",
    reference=lambda x: general.deviation(x, (-2, -1), True, False),
    within=spread(True, lambda _: (-2, -1)),
)


def multiplied(problem: Problem) -> torch.Tensor:
    """Each factor but a power of two rounds once. Nothing is defined where some order of them leaves the range."""
    factors = problem.on(lambda x: torch.where(torch.frexp(x.double()).mantissa.abs() > 0.5, 1 + 2.0**-7, 1.0).double())
    reach = problem.on(lambda x: torch.maximum(x.abs(), 1 / x.abs()).where(x != 0, 1))
    return (problem.expected.abs() * (factors - 1)).where(reach < 2.0**120, math.inf)


products = Model(
    lambda p: multiplied(p) + composite(0, inputs=0).slack(p),
    ("noise", "small", "positive", "negative"),
    probes=lambda _: [{0: Values("signs", seed)} for seed in range(3)],
)
NEAR_ONE: dict[str, Any] = {"low": -2, "high": 2}


@op(
    general.product,
    within=products,
    layout=None,
    limits=[
        interleaved("Sharding is not supported"),
        Limit("keepdim=True is not supported", lambda c: c.get(1, "dim") is None and c.get(2, "keepdim")),
    ],
    effort=1 / 2,
)
def test_prod(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_size=1, large=False), dtypes=EXACT_FLOATS, **NEAR_ONE))
    return x, {} if x.volume < 200 and chance(draw, 3) else {"dim": draw(dims(x.rank)), "keepdim": chance(draw, 2)}


def scan(draw: DrawFn, **domain: Any) -> Any:
    x = draw(tensors(shapes(min_rank=1, max_rank=5), dtypes=EXACT_FLOATS, layout="tile", **domain))
    return x, draw(dims(x.rank)), {"reverse_order": True} if chance(draw, 3) else {}


def length(problem: Problem) -> int:
    return int((problem.call.x.shape or (1,))[problem.args[1]])


scanning = functools.partial(
    declare, options=("memory_config", "out"), limits=[takes("1, 2, 3, 4, 5", ranks=range(1, 6))], family="scan"
)
test_cumsum = scanning("cumsum", scan, general.cumsum, accumulation(lambda problem: 16 * length(problem)))
test_cumprod = scanning("cumprod", lambda draw: scan(draw, **NEAR_ONE), general.cumprod, products, effort=1 / 2)


@op(
    general.moving_average,
    within=accumulation(lambda _: 32, passes=lambda _: 2, scaled=True),
    limits=[Limit("[1, B, C, T]", lambda call: call.x.rank != 4 or call.x.shape[0] != 1 or not 0 < call.args[1] < 1)],
    effort=1 / 4,
)
def test_ema(draw: DrawFn) -> Any:
    shape = (1, *draw(shapes(min_rank=3, max_rank=3, min_size=1, large=False)))
    return draw(tensors(shape, dtypes=["bfloat16"], layout="tile")), pick(draw, (0.25, 0.125, 0.375))


def prediction(draw: DrawFn) -> Any:
    x = draw(tensors(shapes(min_size=1), dtypes=EXACT_FLOATS, layout="tile"))
    mode = {"reduction": f"ttnn.LossReductionMode.{pick(draw, ('MEAN', 'SUM'))}"} if not chance(draw, 3) else {}
    return x, draw(tensors(x.shape, like=x)), mode


def loss_error(problem: Problem) -> torch.Tensor:
    """No term cancels another, so the error is a share of the result."""
    engine, (x, y) = Engine.of(problem, Compute()), problem.inputs[:2]
    if not (x.frac().any() or y.frac().any()) and (x - y).square().sum() <= 256:
        return problem.expected * engine.stored  # only the division rounds
    return problem.expected * engine.worst_case(problem, terms=folded(problem), passes=2 + problem.call.x.rank)


losses = Model(lambda p: loss_error(p) + 2.0**-7 * p.expected, probes=lambda p: probes.of_losses(p, folded(p)))
test_l1_loss = declare("l1_loss", prediction, formulas.loss(1), losses, family="binary", effort=1 / 4)
test_mse_loss = declare("mse_loss", prediction, formulas.loss(2), losses, family="binary", effort=1 / 4)
