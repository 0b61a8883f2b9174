"""The kinds of limit that many docstrings state in prose."""

import math
from collections.abc import Container, Sequence

from ttconform.cases import BLOCK_FLOATS, FLOATS, Bound
from ttconform.ops.declaration import Limit


def takes(
    quote: str,
    *,
    dtypes: Sequence[str] = (),
    layout: str = "",
    ranks: Container[int] = range(99),
    source: str | None = None,
) -> Limit:
    """What the first tensor has to be. `dtypes` holds for a dtype that the call asks for too."""

    def excludes(call: Bound) -> bool:
        firsts = call.inputs[:1]
        unlisted = dtypes and {*(x.dtype for x in firsts), *call.dtypes} - set(dtypes)
        return bool(unlisted) or any(layout not in ("", x.layout) or x.rank not in ranks for x in firsts)

    return Limit(quote, excludes, source)


def interleaved(quote: str) -> Limit:
    return Limit(quote, lambda call: call.is_sharded)


def one_dtype(quote: str) -> Limit:
    return Limit(quote, lambda call: len({tensor.dtype for tensor in call.inputs}) > 1)


def _broadcasts_outer_dimension(call: Bound) -> bool:
    rank = max(tensor.rank for tensor in call.inputs)
    return len({((1,) * (rank - tensor.rank) + tensor.shape)[:-5] for tensor in call.inputs}) > 1


BINARY = (
    Limit("The size of dimensions higher than 5 must match", _broadcasts_outer_dimension),
    one_dtype("Operands must have the same dtype"),
)


def reduced_axes(call: Bound) -> set[int]:
    dim = call.get(1, "dim")
    return {axis % max(call.x.rank, 1) for axis in ([dim] if isinstance(dim, int) else dim or range(call.x.rank))}


SHARDED_REDUCTION = (
    Limit(
        "sharded ROW_MAJOR inputs",
        lambda c: c.is_sharded and (c.x.layout != "tile" or min(reduced_axes(c), default=0) < c.x.rank - 2),
    ),
    Limit("Output sharding will mirror the input", lambda c: c.is_sharded and "memory_config" in c.kwargs),
)


def _mixes_integers(call: Bound) -> bool:
    dtypes = {tensor.dtype for tensor in call.inputs}
    return len(dtypes) > 1 and not dtypes <= set(FLOATS)


def _reuses_shards(call: Bound) -> bool:
    a, b = (math.prod(tensor.shape[:-2]) for tensor in call.inputs[:2])
    return a == 1 != b and call.is_sharded


def _raises_integers_oddly(call: Bound) -> bool:
    exponent = call.get(1, "exponent")
    return call.x.dtype not in FLOATS and not (isinstance(exponent, int | float) and exponent >= 0 == exponent % 1)


def _casts_its_output(call: Bound) -> bool:
    dtypes = {call.x.dtype, (call.output or call.x).dtype}
    return len(dtypes) > 1 and dtypes != set(FLOATS[:2])


ON_DEVICE = (
    "must be on-device",
    "must be on the device",
    "must be on TT accelerator device",
    "Needs to be on the device",
    "System memory is not supported",
    "Host memory is not supported",
)
# These hold for every op whose docstring has their words, with no mention in its declaration.
STATED = (
    *(Limit(quote, lambda call: any(not x.on_device for x in call.inputs)) for quote in ON_DEVICE),
    Limit("all other dtype pairs must match", _mixes_integers),
    Limit("matching ranks, interleaved (L1 or DRAM), and non-sharded", _reuses_shards),
    Limit("Integer inputs require a scalar exponent with an integral value", _raises_integers_oddly),
    Limit("Only TTT (tensor-tensor-tensor) variant is supported", lambda call: len(call.inputs) < 3),
    Limit("INT32 is supported only for Tensor-scalar-scalar", lambda c: c.x.dtype == "int32" and c.inputs[1:]),
    Limit("Preallocated output for integer types is not supported", lambda c: c.output and c.x.dtype not in FLOATS),
    Limit(
        "Dim-based reductions do not support BFLOAT4_B",
        lambda call: call.x.dtype == "bfloat4_b" and call.get(1, "dim") is not None,
    ),
    Limit("is not supported for TILE-layout inputs", lambda c: c.kwargs.get("inplace", True) and c.x.layout == "tile"),
    Limit(
        "BFLOAT8_B/BFLOAT4_B is supported only for approx=True",
        lambda call: call.x.dtype in BLOCK_FLOATS and not call.kwargs.get("fast_and_approximate_mode"),
    ),
    Limit("output_tensor dtype must match input dtype, or be FLOAT32", _casts_its_output),
    Limit("All parameter tensors must share the same dtype", lambda c: len({x.dtype for x in c.inputs[1:]}) > 1),
    Limit("The last dimension of the input tensor must be even", lambda call: sum(call.x.shape[-1:]) % 2),
    takes("Input tensor must have BFLOAT16 or FLOAT32 data type", dtypes=FLOATS[:2]),
    one_dtype("tensors should have same dtype as input"),
    one_dtype("both input tensors must have the same dtype"),
)
