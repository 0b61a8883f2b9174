"""The dtypes, layouts and ranks that a docstring lists for each tensor of a call."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ttconform.cases import FLOATS, FORMATS, BoundCall, Tensor
from ttconform.cases.arguments import leaves, map_leaves
from ttconform.cases.model import OUTPUT_KEYS
from ttconform.limits import reduced_axes
from ttconform.promises.docstrings import Docstring

# ttnn offers these for a few ops alone, which say so in their tables.
SPECIAL_DTYPES = {"int8", "fp8_e4m3"}
ORDINARY = frozenset(FORMATS.keys() - SPECIAL_DTYPES)
Name = frozenset[str]


@dataclass(frozen=True)
class Row:
    quote: str
    dtypes: frozenset[str]
    layouts: frozenset[str]
    ranks: frozenset[int]  # any, if none
    inner: int  # so many of the last dimensions may not be its `dim`
    scalar: bool  # it holds only if an operand is a number

    def lists(self, tensor: Tensor, call: BoundCall) -> bool:
        return (
            tensor.dtype in self.dtypes
            and tensor.layout in self.layouts
            and (not self.ranks or tensor.rank in self.ranks)
            and (not self.inner or max(reduced_axes(call), default=0) < tensor.rank - self.inner)
            and (not self.scalar or any(isinstance(operand, int | float) for operand in call.args))
        )


@dataclass(frozen=True)
class Listing:
    names: tuple[Name, ...]  # the parameters that it is for; all that have no other, if none
    rows: tuple[Row, ...]
    on_device: bool | None = None  # where the tensor has to lie


def promoted(docstring: Docstring, call: BoundCall) -> BoundCall:
    """The call as the op takes it, if it casts a 32-bit integer operand to the dtype of a float one."""
    floats = [tensor.dtype for tensor in call.inputs if tensor.dtype in FLOATS]
    if not floats or "the integer operand is automatically typecast" not in docstring.text:
        return call

    def cast(leaf: object) -> object:
        return leaf.but(dtype=floats[0]) if isinstance(leaf, Tensor) and leaf.dtype in ("int32", "uint32") else leaf

    return BoundCall(map_leaves(cast, call.args), call.kwargs)


def unlisted(docstring: Docstring, call: BoundCall) -> str | None:
    """The first tensor, or dtype asked for, that the docstring does not list."""
    for tensor, rows in _rows(docstring, call):
        if tensor.dtype in SPECIAL_DTYPES if rows is None else not any(row.lists(tensor, call) for row in rows):
            conditional = any(tensor.dtype in row.dtypes and tensor.layout in row.layouts for row in rows or ())
            return f"{tensor.dtype} in {tensor.layout} layout is not listed" + " for such a call" * conditional
    listings = _listings(docstring)
    results = [listing for listing in listings if _name("output") in listing.names]
    results = results or [listing for listing in listings if not listing.names] or listings[:1]
    listed = {dtype for listing in results for row in listing.rows for dtype in row.dtypes} or ORDINARY
    return next((f"{asked} is not listed" for asked in sorted(call.dtypes - listed)), None)


def quotes(docstring: Docstring, call: BoundCall) -> list[str]:
    """For each tensor, the first row that lists it."""
    found = ([row.quote for row in rows or () if row.lists(tensor, call)] for tensor, rows in _rows(docstring, call))
    return [rows[0] for rows in found if rows]


def _rows(docstring: Docstring, call: BoundCall) -> Iterator[tuple[Tensor, list[Row] | None]]:
    """Each tensor with the rows that speak for it, or None if the docstring is silent."""
    listings = _listings(docstring)
    positions = (*docstring.parameters, *[""] * len(call.args))
    for parameter, value in (*zip(positions, call.args, strict=False), *call.kwargs.items()):
        for tensor in (leaf for leaf in leaves(value) if isinstance(leaf, Tensor)):
            name = _name("output" if parameter in OUTPUT_KEYS else parameter)
            own = (
                [listing for listing in listings if parameter and name in listing.names]
                or [listing for listing in listings if any(_is_part(part, name) for part in listing.names)]
                or [listing for listing in listings if not listing.names]
                or listings[: tensor is call.tensors[0]]
            )
            rows = [row for listing in own if listing.on_device in (None, tensor.on_device) for row in listing.rows]
            yield tensor, rows if own else None


def _is_part(part: Name, name: Name) -> bool:
    """As "scale" is of `in_scale`. `input_mask` is no kind of input."""
    return bool(part - {"input"}) and part < name


@functools.lru_cache(maxsize=1024)
def _name(words: str) -> Name:
    """The same for "Weights Tensor" as for `weight_tensor`."""
    singular = (word.replace("indices", "index").removesuffix("s") for word in re.findall(r"[a-z\d]+", words.lower()))
    return frozenset(singular) - {"tensor", "parameter", "attr"}


def _names(title: str) -> tuple[Name, ...]:
    bare = re.sub(r"\(.*?\)|\[.*?\]", "", title)
    return tuple(map(_name, re.split(r",| and ", bare))) if title else ()


@functools.lru_cache(maxsize=1024)
def _listings(docstring: Docstring) -> list[Listing]:
    listings = []
    for table in docstring.tables:
        led = re.search(r"\bfor (\w+ tensor) values:", table.lead)
        title = table.title or (led[1] if led else "")
        rows = tuple(_row(cells, table.lead) for cells in table.rows if re.match("d?type", next(iter(cells))))
        if rows:
            listings.append(Listing(_names(title), rows, False if "(host)" in title else "on device" in title or None))
    for found in re.finditer(r"Supported dtypes: ([A-Z\d_, ]+)", docstring.text):
        listings.append(Listing((), (_row({"dtypes": found[1].strip()}),)))
    for found in re.finditer(r"When ([^.]*?) are tensors, they must be ([A-Z\d_]+)", docstring.text):
        layouts = {layout for listing in listings for row in listing.rows for layout in row.layouts}
        listings.append(Listing(_names(found[1]), (_row({"dtypes": found[0], "layouts": ", ".join(sorted(layouts))}),)))
    return listings


def _row(cells: dict[str, str], lead: str = "") -> Row:
    """A row that names no dtype, or no layout, leaves that open."""
    said = " ".join(cells.values()).lower()
    # ttnn has no float16: that is a bfloat16 whose first letter was lost.
    words = re.sub(r"\bfloat16", "bfloat16", re.sub(r"\(.*?\)", "", next(iter(cells.values())).lower()))
    dtypes = frozenset(dtype for dtype in FORMATS if re.search(rf"\b{dtype.removesuffix('_b')}(_b)?\b", words))
    layouts = frozenset(layout for layout in ("tile", "row_major") if layout in said.replace("row major", "row_major"))
    outer = re.search(r"\{0, 1, \.\.\., rank - (\d+)\}", said)
    return Row(
        " | ".join(filter(None, cells.values())).replace(":attr:", "").replace("`", ""),
        dtypes or ORDINARY,
        layouts or frozenset({"tile", "row_major"}),
        frozenset(map(int, re.findall(r"\d+", cells.get("ranks", "")))),
        int(outer[1]) - 1 if outer else 0,
        "scalar" in said + lead,
    )
