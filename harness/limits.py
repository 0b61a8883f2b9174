"""The kinds of limit that many docstrings state in prose."""

from collections.abc import Container, Sequence

from ttconform.cases import BoundCall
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

    def excludes(call: BoundCall) -> bool:
        firsts = call.inputs[:1]
        unlisted = dtypes and {*(x.dtype for x in firsts), *call.dtypes} - set(dtypes)
        return bool(unlisted) or any(layout not in ("", x.layout) or x.rank not in ranks for x in firsts)

    return Limit(quote, excludes, source)


def interleaved(quote: str) -> Limit:
    return Limit(quote, lambda call: call.is_sharded)


def one_dtype(quote: str) -> Limit:
    return Limit(quote, lambda call: len({tensor.dtype for tensor in call.inputs}) > 1)


def _broadcasts_outer_dimension(call: BoundCall) -> bool:
    rank = max(tensor.rank for tensor in call.inputs)
    return len({((1,) * (rank - tensor.rank) + tensor.shape)[:-5] for tensor in call.inputs}) > 1


BINARY = (
    Limit("The size of dimensions higher than 5 must match", _broadcasts_outer_dimension),
    one_dtype("Operands must have the same dtype"),
)


def reduced_axes(call: BoundCall) -> set[int]:
    dim = call.get(1, "dim")
    return {axis % max(call.x.rank, 1) for axis in ([dim] if isinstance(dim, int) else dim or range(call.x.rank))}


SHARDED_REDUCTION = (
    Limit(
        "sharded ROW_MAJOR inputs",
        lambda c: c.is_sharded and (c.x.layout != "tile" or min(reduced_axes(c), default=0) < c.x.rank - 2),
    ),
    Limit("Output sharding will mirror the input", lambda c: c.is_sharded and "memory_config" in c.kwargs),
)
