"""A call as its op's declaration spells it, whichever way ttnn lets a user give the arguments.

ttnn itself always gets the call as it was written.
"""

import functools
import inspect
from typing import Any

from msgspec.structs import replace

from ttconform.cases import Call
from ttconform.ops.declaration import Op
from ttconform.ops.registry import is_shipped
from ttconform.ops.signatures import Signature, overloads

# A shipped declaration takes by position what ttnn requires, and the rest by keyword. These take so many by position.
POSITIONAL = {
    name: count
    for count, names in {
        1: "to_memory_config",
        2: "as_tensor from_buffer from_torch geglu glu moreh_full reglu softmax swiglu topk",
        3: "arange max mean min moreh_clip_grad_norm moreh_fold std sum var scale_mask_softmax "
        "scale_mask_softmax_in_place scale_causal_mask_hw_dims_softmax_in_place",
        4: "addalpha_bw clamp_bw clip_bw concat_bw slice subalpha_bw",
    }.items()
    for name in names.split()
}
SYNONYMS = {"output_dtype": "dtype", "optional_tensor": "output_tensor", "preallocated_output": "output_tensor"}
QUEUE_KEYS = ("cq_id", "queue_id")  # ttnn takes these off any call


class Spelled(Call, frozen=True):
    """A call whose spelling has been changed, so that ttnn may not take it."""


def spelled(op: Op, call: Call) -> Call:
    """Raises TypeError if none of the op's overloads takes such a call. An op of the user's is called as declared."""
    if isinstance(call, Spelled) or not is_shipped(op) or not overloads(op.name):
        return call
    own = replace(call, kwargs={key: value for key, value in call.kwargs.items() if key not in QUEUE_KEYS})
    signature = signature_of(own)
    given, defaults = signature.arguments(own), signature.defaults
    required = max((place for place, name in enumerate(signature.positional, 1) if name not in defaults), default=0)
    leading = signature.positional[: POSITIONAL.get(op.name, required)]
    args = tuple(given.pop(name) if name in given else defaults[name] for name in leading)
    # Tensors count in the order in which they come, so that has to be ttnn's.
    keys = [key for key in signature.names if key in given and not (given[key] is defaults.get(key, ...) is None)]
    new = Spelled(call.op, args, {SYNONYMS.get(key, key): given[key] for key in keys}, call.result)
    return (
        call if (len(args), new.kwargs.keys(), new.names) == (len(call.args), call.kwargs.keys(), call.names) else new
    )


def signature_of(call: Call) -> Signature:
    mismatches = []
    for signature in overloads(call.op):
        if not (mismatch := signature.mismatch(call)):
            return signature
        mismatches.append(mismatch)
    raise TypeError("; or ".join(dict.fromkeys(mismatches)))


def is_idle(op: Op, key: str, value: Any) -> bool:
    """The keyword only restates ttnn's default, and the reference has no parameter of that name."""
    if not is_shipped(op) or key in _parameters(op):
        return False
    return any(signature.defaults.get(key, ...) == value for signature in overloads(op.name))


@functools.cache
def _parameters(op: Op) -> frozenset[str]:
    return frozenset(inspect.signature(op.reference).parameters if inspect.isfunction(op.reference) else ())
