"""Convolutions, pools and resampling."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from hypothesis.strategies import DrawFn

import ttconform
from ttconform import Limit, Tensor
from ttconform.cases import DEVICE, TILE, BoundCall, Compute
from ttconform.limits import takes
from ttconform.oracles import Model, Problem, accumulation, regrouped
from ttconform.oracles.references import networks
from ttconform.strategies import chance, pick, tensors
from ttconform.strategies.arguments import window
from ttconform.vocabulary import EXACT_FLOATS

op = functools.partial(ttconform.op, l1_small=2**15, effort=1 / 2, layout=None)
SIDES = (1, 2, 3, 4, 5, 7, 8, 8, 9, 16, 17, 32)
CHANNELS = (32, 32, 16, 16, 8, 64, 3, 1, 17, 24, 48, 96)
DTYPES = ("bfloat16", "bfloat16", "bfloat16", "float32", "bfloat8_b")


def image(draw: DrawFn, least: tuple[int, ...] = (1, 1), channels: int = 0, **attributes: Any) -> Tensor:
    sides = (max(pick(draw, SIDES), size) for size in least)
    shape = (pick(draw, (1, 1, 2, 3)), *sides, channels or pick(draw, CHANNELS))
    return draw(tensors(shape, **{"dtypes": DTYPES, **attributes}))


def flattened(draw: DrawFn, x: Tensor) -> Tensor:
    return x.but(shape=(1, 1, math.prod(x.shape[:3]), x.shape[3])) if chance(draw, 2) else x


def convolution(draw: DrawFn, transposed: bool = False) -> dict[str, Any]:
    given, least = window(draw, (3, 3, 1, 2, 5))
    x = image(draw, tuple(pad * 2 + 1 for pad in given["padding"]) if transposed else least)
    inputs = x.shape[3]
    groups = pick(draw, (1, 1, 1, inputs, math.gcd(inputs, 2)))
    outputs = inputs if groups == inputs > 1 else -(-pick(draw, CHANNELS) // groups) * groups
    shape = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    on_host = functools.partial(
        tensors, dtypes=["float32" if x.dtype == "float32" else "bfloat16"], layout="row_major", memory="host"
    )
    return {
        "input_tensor": flattened(draw, x),
        "weight_tensor": draw(on_host((*shape, *given["kernel_size"]))),
        **({"bias_tensor": draw(on_host((1, 1, 1, outputs)))} if chance(draw, 2) else {}),
        "device": DEVICE,
        **dict(zip(("batch_size", "input_height", "input_width", "in_channels"), x.shape, strict=True)),
        "out_channels": outputs,
        **given,
        "groups": groups,
    }


def taps(problem: Problem) -> int:
    """The channels of each are padded to a tile, and groups are multiplied as one sparse matrix."""
    return math.prod(problem.call.inputs[1].shape[2:]) * -(-problem.call.x.shape[-1] // 32) * 32


convolved = accumulation(
    taps,
    default=lambda _: Compute(fp32=False),
    passes=lambda p: 1 + ("bias_tensor" in p.kwargs),
    factors={0: None, 1: -1},
)
HOST_ROWS = Limit(
    "weights and bias on the host are row-major",
    lambda call: any(t.layout != "row_major" or t.dtype not in EXACT_FLOATS for t in call.inputs[1:]),
    "the docstring of ttnn.conv2d",
)
conv = functools.partial(
    op, within=convolved, limits=[HOST_ROWS], options=("memory_config", "dtype", "compute_config"), family="conv"
)
test_conv2d = conv(networks.conv2d, name="conv2d", effort=1)(convolution)


@conv(networks.conv_transpose2d)
def test_conv_transpose2d(draw: DrawFn) -> Any:
    given = convolution(draw, transposed=True)
    return given | {"output_padding": tuple(pick(draw, range(stride)) for stride in given["stride"])}


@conv(networks.conv1d)
def test_conv1d(draw: DrawFn) -> Any:
    given = convolution(draw)
    x, weight, length = (
        given["input_tensor"],
        given["weight_tensor"],
        given.pop("input_height") * given.pop("input_width"),
    )
    given["input_tensor"] = x.but(shape=(given["batch_size"], length, x.shape[3]))
    given["weight_tensor"] = weight.but(shape=(*weight.shape[:2], weight.shape[3]))
    return {key: value[1] if isinstance(value, tuple) else value for key, value in given.items()} | {
        "input_length": length
    }


def pooling(draw: DrawFn) -> Any:
    given, least = window(draw, (2, 2, 3, 3, 1, 5))
    x = image(
        draw, tuple(size + 2 * pad for size, pad in zip(least, given["padding"], strict=True)), dtypes=DTYPES[::4]
    )
    return flattened(draw, x), *x.shape, *given.values()


def pooled_dtype(call: BoundCall) -> str | None:
    return "bfloat16" if call.x.dtype != "float32" else None


pool = functools.partial(op, dtype=pooled_dtype, family="pool")
picked = Model(regrouped.slack, moves=True)


def window_mean(area: Callable[[Problem], int], weight: Callable[[Problem], float]) -> Model:
    """ttnn adds up a window in float32 if it is larger than a tile's height."""
    return accumulation(
        area, default=lambda p: Compute(fp32=area(p) > TILE), passes=lambda _: 2, scaled=True, weight=weight
    )


def kernel_area(problem: Problem) -> int:
    return int(math.prod(problem.call.get(5, "kernel_size")))


def largest_share(problem: Problem) -> float:
    """A window that is cut short by the image's edge may be divided by as little as 1."""
    cut_short = problem.kwargs.get("ceil_mode") or not problem.kwargs.get("count_include_pad", True)
    return 1 / abs(problem.kwargs.get("divisor_override") or (1 if cut_short else kernel_area(problem)))


@pool(networks.max_pool2d, within=picked, effort=1)
def test_max_pool2d(draw: DrawFn) -> Any:
    return *pooling(draw), {"ceil_mode": True} if chance(draw, 3) else {}


@pool(networks.avg_pool2d, within=window_mean(kernel_area, largest_share))
def test_avg_pool2d(draw: DrawFn) -> Any:
    options = {"ceil_mode": True, "count_include_pad": False, "divisor_override": 3}
    return *pooling(draw)[:-1], {key: value for key, value in options.items() if chance(draw, 3)}


def adapting(draw: DrawFn) -> Any:
    x = image(draw, dtypes=DTYPES[::4])
    sides = [pick(draw, (1, 1, size, max(size // 2, 1), min(size, 3))) for size in x.shape[1:3]]
    return x.but(shape=(1, 1, math.prod(x.shape[:3]), x.shape[3])), *x.shape, sides


def windows(problem: Problem) -> list[float]:
    """The mean height and width of those that an adaptive pool takes."""
    sides = problem.call.get(5, "output_size")
    return [size / max(side, 1) for size, side in zip(problem.args[2:4], sides, strict=True)]


def widest_window(problem: Problem) -> int:
    return math.prod(math.ceil(side) + (side % 1 > 0) for side in windows(problem))


def narrowest_share(problem: Problem) -> float:
    return 1 / math.prod(max(math.floor(side), 1) for side in windows(problem))


test_adaptive_max_pool2d = pool(networks.adaptive_max_pool2d, name="adaptive_max_pool2d", within=picked, effort=1 / 4)(
    adapting
)
test_adaptive_avg_pool2d = pool(
    networks.adaptive_avg_pool2d,
    name="adaptive_avg_pool2d",
    within=window_mean(widest_window, narrowest_share),
    effort=1 / 4,
)(adapting)


@op(
    networks.upsample,
    within=Model.chosen(
        lambda p: window_mean(lambda _: 4, lambda _: 1) if p.kwargs.get("mode") == "bilinear" else regrouped
    ),
)
def test_upsample(draw: DrawFn) -> Any:
    scale = pick(draw, (2, 2, 3, 1, (2, 1), (3, 2)))
    if chance(draw, 3):
        return (
            image(draw, channels=pick(draw, (32, 64, 96, 16)), dtypes=["bfloat16"], layout="row_major"),
            scale,
            {"mode": "bilinear"},
        )
    return image(draw, layout=None if chance(draw, 4) else "row_major"), pick(draw, (scale, scale, scale, 1.5, 2.5))


@op(networks.fold, within=regrouped, options=(), layout="row_major", limits=[takes("in ROW_MAJOR", layout="row_major")])
def test_fold(draw: DrawFn) -> Any:
    x, strides = image(draw, layout=None if chance(draw, 3) else "row_major"), [pick(draw, (2, 2, 1, 3)) for _ in "hw"]
    sides = (size + -size % stride for size, stride in zip(x.shape[1:3], strides, strict=True))
    return x.but(shape=(x.shape[0], *sides, x.shape[3])), *strides


def sampling_error(problem: Problem) -> torch.Tensor:
    """A weight is cut to bfloat16, and so is its complement: either may be off by a share of 1, not of itself."""
    return problem.inputs[0].abs().amax((1, 2), keepdim=True) * 2.0**-5


@op(networks.grid_sample, within=Model(sampling_error))
def test_grid_sample(draw: DrawFn) -> Any:
    x = image(draw, channels=pick(draw, (32, 32, 64, 96, 16)), dtypes=["bfloat16"], layout="row_major")
    shape = (x.shape[0], pick(draw, SIDES), pick(draw, SIDES), pick(draw, (2, 2, 2, 4)))
    grid = draw(tensors(shape, dtypes=("bfloat16", "float32"), layout="row_major", low=-1.25, high=1.25))
    return x, grid, {"align_corners": True} if chance(draw, 2) else {}


def rotation_error(problem: Problem) -> torch.Tensor:
    """ttnn works out places with 16 bits of fraction, so a source half way between two pixels may be either."""
    x, given = problem.inputs[0], problem.kwargs
    if given.get("interpolation_mode") == "bilinear":
        return sampling_error(problem) + abs(given.get("fill", 0)) * 2.0**-5  # type: ignore[no-any-return]
    places = networks.sources(x, problem.args[1], given.get("center"))
    return torch.where(((places % 1 - 0.5).abs() < 2.0**-8).any(-1, keepdim=True), math.inf, 0.0)


ROWS_OF_PIXELS = Limit(
    "in NHWC format", lambda call: call.x.layout != "row_major" or call.x.dtype != "bfloat16" or call.x.shape[-1] % 16
)


@op(networks.rotate, within=Model(rotation_error), limits=[ROWS_OF_PIXELS], effort=1 / 4)
def test_rotate(draw: DrawFn) -> Any:
    x = image(draw, channels=pick(draw, (32, 32, 64, 96, 16)), dtypes=["bfloat16"], layout="row_major")
    options = {"center": (1.0, 2.0), "fill": 0.5, "interpolation_mode": "bilinear"}
    return x, pick(draw, (90.0, 180.0, 30.0, -45.0, 0.0)), {k: value for k, value in options.items() if chance(draw, 3)}
