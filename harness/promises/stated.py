"""The limits that hold for every op whose docstring has their words."""

import math

from ttconform.cases import BLOCK_FLOATS, FLOATS, BoundCall
from ttconform.limits import one_dtype, takes
from ttconform.ops.declaration import Limit


def _mixes_integers(call: BoundCall) -> bool:
    dtypes = {tensor.dtype for tensor in call.inputs}
    return len(dtypes) > 1 and not dtypes <= set(FLOATS)


def _reuses_shards(call: BoundCall) -> bool:
    a, b = (math.prod(tensor.shape[:-2]) for tensor in call.inputs[:2])
    return a == 1 != b and call.is_sharded


def _raises_integers_oddly(call: BoundCall) -> bool:
    exponent = call.get(1, "exponent")
    return call.x.dtype not in FLOATS and not (isinstance(exponent, int | float) and exponent >= 0 == exponent % 1)


def _casts_its_output(call: BoundCall) -> bool:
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
