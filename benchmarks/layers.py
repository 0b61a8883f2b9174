"""One call of each family of ops that accumulates or normalises, at any inner size."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ttconform.cases import DEVICE, FLOATS, Case, Compute, Tensor, Values

ROWS = 64


class Family(NamedTuple):
    arguments: Callable[[Callable[..., Tensor], int], tuple[Any, ...]]  # given a maker of tensors and the inner size
    dtypes: tuple[str, ...] = FLOATS[:3]
    key: str = "compute_kernel_config"  # of its compute config, if it takes one
    op: str = ""
    inner: dict[int, int] = {0: -1}  # the inner axis of each input that a lost block is lost from
    blank: float | None = None  # if it normalises: the value that adds nothing to a row's sum


def product(t: Any, k: int) -> Any:
    return t(ROWS, k), t(k, 64), {}


def row_norm(t: Any, k: int) -> Any:
    return t(ROWS, k), {key: t(k, dtype="bfloat16") for key in ("weight", "bias")}


def convolution(t: Any, k: int) -> Any:
    """Two taps of half the inner size each."""
    x = t(1, 1, ROWS + 1, k // 2)
    weights = t(32, k // 2, 1, 2, dtype="float32" if x.dtype == "float32" else "bfloat16")
    sizes = {"batch_size": 1, "input_height": 1, "input_width": ROWS + 1, "in_channels": k // 2, "out_channels": 32}
    given = {"input_tensor": x, "weight_tensor": weights.but(layout="row_major", memory="host"), "device": DEVICE}
    return (given | sizes | {"kernel_size": (1, 2)},)


def decoding(t: Any, k: int) -> Any:
    return t(1, 3, 32, 32, dtype="bfloat16"), t(3, 1, k, 32), t(3, 1, k, 32), {"cur_pos": (k - 1,) * 3}


def prefill(t: Any, k: int) -> Any:
    return t(1, 1, ROWS, 64), t(1, 1, k, 64), t(1, 1, k, 64), {"is_causal": False}


def pooling(t: Any, k: int) -> Any:
    return t(1, 1, k, 32).but(layout="row_major"), 1, k // 32, 32, 32, (1, 1), {}


def along_rows(*args: Any, **kwargs: Any) -> Callable[[Any, int], Any]:
    return lambda t, k: (t(ROWS, k), *args, kwargs)


HALF, NARROW, ATTENTION = (
    ("bfloat16",),
    ("bfloat16", "bfloat8_b", "bfloat4_b"),
    "transformer.scaled_dot_product_attention",
)
FAMILIES = {
    "matmul": Family(product, FLOATS),
    "linear": Family(lambda t, k: (*product(t, k)[:2], {"bias": t(1, 64)}), FLOATS),
    "conv2d": Family(convolution, key="compute_config"),
    "sum": Family(along_rows(-1, True)),
    "sum of rows": Family(lambda t, k: (t(k, ROWS), 0, True, {}), op="sum", inner={0: 0}),
    "mean": Family(along_rows(-1, True)),
    "var": Family(along_rows(-1, True)),
    "cumsum": Family(along_rows(-1), FLOATS[:2], ""),
    "mse_loss": Family(
        lambda t, k: (t(1, k), t(1, k), {"reduction": "ttnn.LossReductionMode.MEAN"}),
        FLOATS[:2],
        "",
        inner={0: -1, 1: -1},
    ),
    "adaptive_avg_pool2d": Family(pooling, HALF, "", inner={0: -2}),
    "softmax": Family(along_rows(-1), blank=-math.inf),
    "scale_mask_softmax": Family(
        lambda t, k: (t(1, 1, ROWS, k), 0.5, t(1, 1, 1, k, dtype="bfloat16"), {"numeric_stable": True}), blank=-math.inf
    ),
    "rms_norm": Family(row_norm, blank=0),
    "layer_norm": Family(row_norm, blank=0),
    "group_norm": Family(
        lambda t, k: (t(1, 1, k, 32), {"num_groups": 32, "inplace": False}), HALF, inner={0: -2}, blank=0
    ),
    "batch_norm": Family(lambda t, k: (t(1, 4, 1, k), {"training": True}), FLOATS[:2], blank=0),
    "attention": Family(prefill, NARROW, op=ATTENTION, inner={2: -2}),
    "attention decode": Family(decoding, NARROW, op=f"{ATTENTION}_decode", inner={2: -2}),
    "moreh_matmul": Family(product, HALF),
    "moreh_sum": Family(along_rows(dim=1, keepdim=True), HALF),
    "moreh_softmax": Family(along_rows(1), HALF, blank=-math.inf),
    "moreh_layer_norm": Family(along_rows(1), HALF, blank=0),
}


def layer(name: str, inner: int, dtype: str, config: Compute | None = None, values: Values = Values("noise")) -> Case:  # noqa: B008
    family, seeds = FAMILIES[name], iter(range(values.seed, values.seed + 99, 11))

    def tensor(*shape: int, dtype: str = dtype) -> Tensor:
        return Tensor(shape, dtype, values=Values(values.pattern, next(seeds)))

    *args, kwargs = family.arguments(tensor, inner)
    return Case.of(family.op or name, *args, **kwargs, **{family.key: config} if config else {})
