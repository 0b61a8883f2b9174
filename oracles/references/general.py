"""torch's answers, for the ops whose arguments ttnn spells differently.

A reference takes the call's own arguments, with float64 or int64 tensors. It raises on an invalid call.
Standalone scripts quote these functions, so they use torch and one another alone.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F

Tensor = torch.Tensor


def require(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(what)


def unchanged(x: Tensor, *_: object, **__: object) -> Tensor:
    return x


def reshape_on_device(x: Tensor, W: int, Z: int, Y: int, X: int) -> Tensor:
    return x.reshape(W, Z, Y, X)


def sliced(
    x: Tensor, slice_start: Sequence[int], slice_end: Sequence[int], slice_step: Sequence[int] | None = None
) -> Tensor:
    steps = slice_step or [1] * x.dim()
    require(len(slice_start) == len(slice_end) == len(steps) == x.dim(), "one start, end and step for each dimension")
    return x[tuple(map(slice, slice_start, slice_end, steps))]


def unpadded(x: Tensor, output_tensor_end: Sequence[int]) -> Tensor:
    require(len(output_tensor_end) == x.dim(), "one end for each dimension")
    for axis, (end, size) in enumerate(zip(output_tensor_end, x.shape, strict=True)):
        require(-1 <= end < (size + -size % 32 if axis >= x.dim() - 2 else size), "ends inside the padded tensor")
        if end >= size:
            raise NotImplementedError("an end in the tile padding has no counterpart in torch")
    return x[tuple(slice(end + 1) for end in output_tensor_end)]


def tilized_with_padding(x: Tensor, output_tensor_shape: Sequence[int], pad_value: float) -> Tensor:
    """The padding is not part of the result's logical shape."""
    require(len(output_tensor_shape) == x.dim(), "one size for each dimension")
    require(
        all(new >= old for new, old in zip(output_tensor_shape, x.shape, strict=True)), "a shape that holds the input"
    )
    return x


def padded(x: Tensor, padding: Sequence[Sequence[int]], value: float = 0) -> Tensor:
    return F.pad(x, [size for pair in reversed(padding) for size in pair], value=value)


def repeated(x: Tensor, repetition_vector: Sequence[int]) -> Tensor:
    """Like torch.tile, ttnn takes fewer counts than dimensions."""
    return torch.tile(x, tuple(repetition_vector))


def split(x: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    return torch.split(x, split_size if isinstance(split_size, int) else list(split_size), dim)


def total(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False, scalar: float = 1) -> Tensor:
    return torch.sum(x, dim if dim is None or isinstance(dim, int) else list(dim), keepdim) * scalar


def largest(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    return torch.amax(x, axes(x, dim), keepdim)


def matmul(a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    return torch.matmul(a.double().mT if transpose_a else a.double(), b.double().mT if transpose_b else b.double())


def softmax(x: Tensor, dim: int = -1, numeric_stable: bool = True) -> Tensor:
    return torch.softmax(x.double(), dim)


def softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return F.softplus(x.double(), beta, threshold)


def power(x: Tensor | float, exponent: Tensor | float) -> Tensor:
    return torch.pow(torch.as_tensor(x), exponent)


def divided(a: Tensor, b: Tensor | float, rounding_mode: str | None = None) -> Tensor:
    return torch.div(a.double(), b, rounding_mode=rounding_mode)


def where(predicate: Tensor, true_value: Tensor | float, false_value: Tensor | float) -> Tensor:
    yes, no = (torch.as_tensor(value, dtype=torch.float64) for value in (true_value, false_value))
    return torch.where(predicate != 0, yes, no)


def fitting(index: Tensor, x: Tensor, dim: int, *sources: Tensor) -> Tensor:
    """torch documents how large an index may be, but checks that only if it is not empty."""
    if not index.numel():
        for room in [(*x.shape[:dim], torch.inf, *x.shape[dim:][1:]), *(source.shape for source in sources)]:
            if len(room) != index.dim() or any(a > b for a, b in zip(index.shape, room, strict=True)):
                raise NotImplementedError("an index is no larger than the tensors that it goes with")
    return index


def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    return torch.gather(x, dim, fitting(index, x, dim))


def scatter(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return torch.scatter(x, dim, fitting(index, x, dim, src), src)


def scatter_add(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return torch.scatter_add(x, dim, fitting(index, x, dim, src), src)


def rms_norm(
    x: Tensor,
    epsilon: float = 1e-12,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    residual_input_tensor: Tensor | None = None,
) -> Tensor:
    x = with_residual(x, residual_input_tensor)
    return affine(x * torch.rsqrt(x.double().square().mean(-1, keepdim=True) + epsilon), weight, bias)


def with_residual(x: Tensor, residual: Tensor | None) -> Tensor:
    require(x.dim() > 0, "a dimension to normalise")
    require(residual is None or residual.shape == x.shape, "a residual of the input's shape")
    return x if residual is None else x + residual


def affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * per_column(weight, x)
    return x if bias is None else x + per_column(bias, x)


def per_column(weight: Tensor, x: Tensor) -> Tensor:
    """A norm's weight broadcasts. In row-major form it is one value a column, folded into rows of 32."""
    if weight.dim() > 1 and weight.shape[-1] == 32 != x.shape[-1] and weight.numel() == x.shape[-1]:
        return weight.flatten()
    while weight.dim() > x.dim() and weight.shape[0] == 1:
        weight = weight[0]
    if weight.dim() and weight.shape[-1] > x.shape[-1] > 0 and (weight.shape[-1] - 1) // 32 == (x.shape[-1] - 1) // 32:
        weight = weight[..., : x.shape[-1]]  # ttnn asks only that the padded widths match
    return weight.expand(x.shape)


def sort(x: Tensor, dim: int = -1, descending: bool = False) -> tuple[Tensor, ...]:
    return tuple(torch.sort(x, dim=dim, descending=descending))


def topk(x: Tensor, k: int, dim: int = -1, largest: bool = True) -> tuple[Tensor, ...]:
    return tuple(torch.topk(x, k, dim, largest))


def pointed_at(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Ties may come in any order, so indices are judged by the values that they name."""
    x, flat = torch.atleast_1d(x.double()), torch.atleast_1d(index.long())
    inside = flat.clamp(0, max(x.shape[dim] - 1, 0))
    uses = torch.zeros_like(x).scatter_add(dim, inside, (flat == inside).double()).gather(dim, inside)
    return x.gather(dim, inside).where((flat == inside) & (uses == 1), torch.nan).reshape(index.shape)


def sort_keys(results: list[Tensor], x: Tensor, dim: int = -1, descending: bool = False) -> list[Tensor]:
    """An index counts as the value that it names, or nan if it is out of range or repeated."""
    return [results[0], pointed_at(x, dim, results[1])]


def topk_keys(results: list[Tensor], x: Tensor, k: int, dim: int = -1, largest: bool = True) -> list[Tensor]:
    """An index counts as the value that it names, or nan if it is out of range or repeated."""
    return [results[0], pointed_at(x, dim, results[1])]


def argmax_keys(results: list[Tensor], x: Tensor, dim: int | None = None, keepdim: bool = False) -> list[Tensor]:
    """An index counts as the value that it names, or nan if it is out of range."""
    rows = x.reshape(1, -1) if dim is None or not x.dim() else x.movedim(dim, -1).reshape(-1, x.shape[dim])
    return [pointed_at(rows, -1, results[0].reshape(-1, 1)).reshape(results[0].shape)]


def axes(x: Tensor, dim: int | Sequence[int] | None) -> list[int]:
    return [dim] if isinstance(dim, int) else list(dim or range(x.dim()))


def smallest(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    return torch.amin(x, axes(x, dim), keepdim)


def mean(x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    return torch.mean(x.double(), axes(x, dim), keepdim)


def variance(
    x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False, correction: bool = True
) -> Tensor:
    squares = total((x - mean(x, dim, True)).square(), axes(x, dim), keepdim)
    return squares / (x.numel() // max(squares.numel(), 1) - correction)


def deviation(
    x: Tensor, dim: int | Sequence[int] | None = None, keepdim: bool = False, correction: bool = True
) -> Tensor:
    return variance(x, dim, keepdim, correction).sqrt()


def product(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    return x.prod() if dim is None else x.prod(dim, keepdim)


def cumsum(x: Tensor, dim: int, reverse_order: bool = False) -> Tensor:
    return x.flip(dim).cumsum(dim).flip(dim) if reverse_order else x.cumsum(dim)


def cumprod(x: Tensor, dim: int, reverse_order: bool = False) -> Tensor:
    return x.flip(dim).cumprod(dim).flip(dim) if reverse_order else x.cumprod(dim)


def moving_average(x: Tensor, alpha: float) -> Tensor:
    require(x.dim() > 0, "a dimension to run along")
    result = x.double().clone()
    for step in range(1, x.shape[-1]):
        result[..., step] = alpha * result[..., step - 1] + (1 - alpha) * x[..., step]
    return result


def embedding(index: Tensor, weight: Tensor, layout: object = None) -> Tensor:
    return F.embedding(index, weight)


def embedding_bw(index: Tensor, weight: Tensor, grad: Tensor) -> Tensor:
    require(weight.dim() == 2 and grad.shape[-1:] == weight.shape[1:], "a gradient as wide as the weights")
    if grad.shape[:-2] != (1, 1):
        raise NotImplementedError("a gradient is [1, 1, tokens, width]")
    rows = grad.double().flatten(0, -2)
    return torch.zeros(weight.shape, dtype=torch.float64).index_add(0, index.flatten(), rows)[None, None]


def bitcast(x: Tensor, dtype: str) -> Tensor:
    """The dtype asked for tells the width. A bfloat16 is the upper half of a float32."""
    shift = 16 * dtype.endswith("16")
    bits = x.float().view(torch.int32).long() if x.is_floating_point() else x << shift
    if "float" in dtype:
        return bits.int().view(torch.float32).double()
    return bits.int().long() if dtype == "ttnn.int32" else (bits & 0xFFFFFFFF) >> shift


def from_buffer(buffer: Sequence[float], shape: Sequence[int], *_: object, **__: object) -> Tensor:
    return torch.tensor(buffer, dtype=torch.float64).reshape(tuple(shape))


def of_rank(x: Tensor, torch_rank: int | None = None, **_: object) -> Tensor:
    while torch_rank is not None and x.dim() > torch_rank:
        require(x.dim() > 0 and len(x) == 1, "leading dimensions of size 1 to drop")
        x = x[0]
    return x


def uploaded(x: Tensor, *_: object, col_tilize: bool = False, **__: object) -> Tensor:
    return x.mT if col_tilize else x


def copied(source: Tensor, target: Tensor | None = None) -> Tensor:
    return source if target is None else source.expand(target.shape)


def filled(shape: Sequence[int], value: float, **_: object) -> Tensor:
    return torch.full(tuple(shape), value, dtype=torch.float64)


def counted(start: int, end: int | None = None, step: int = 1, **_: object) -> Tensor:
    """As in Python, a range that leads away from its end is empty."""
    return torch.tensor(range(start) if end is None else range(start, end, step), dtype=torch.float64)


def nonzero(x: Tensor) -> list[Tensor]:
    """The count, then four coordinates for each element that is not 0. Both are longer than they need be."""
    if x.dim() > 4:
        raise NotImplementedError("a place has four coordinates")
    places = x.reshape((1,) * (4 - x.dim()) + x.shape).nonzero()
    count = F.pad(torch.tensor([len(places)]), (0, 7))
    return [count[None, None, None], F.pad(places.flatten(), (0, 4 * x.numel() - places.numel()))[None, None, None]]


def nonzero_keys(results: list[Tensor], x: Tensor) -> list[Tensor]:
    """What follows the count, or the last place, counts as 0."""
    used = (1, 4 * int(x.count_nonzero()))
    return [result.where(torch.arange(result.numel()) < size, 0) for result, size in zip(results, used, strict=True)]


def filled_cache(cache: Tensor, x: Tensor, batch: int, update_idx: int = 0) -> Tensor:
    if cache.dim() != 4 or x.dim() != 4 or len(x) != 1 or min(batch, update_idx) < 0:
        raise NotImplementedError("one user's [1, heads, tokens, width] goes to a place counted from the start")
    require(x.shape[1::2] == cache.shape[1::2], "the cache's heads and width")
    require(update_idx + x.shape[2] <= cache.shape[2], "tokens that fit the cache")
    require(batch < len(cache), "a user of the cache")
    result = cache.clone()
    result[batch, :, update_idx : update_idx + x.shape[2]] = x[0]
    return result


def updated_cache(cache: Tensor, x: Tensor, place: int, batch_offset: int = 0) -> Tensor:
    """The tokens are [1, heads, users, width], with the users padded to 32 if they are fewer."""
    if cache.dim() != 4 or x.shape[::2] != (1, max(len(cache), 32)) or x.dim() != 4 or min(place, batch_offset) < 0:
        raise NotImplementedError("one token of each user goes to a place counted from the start")
    require(x.shape[1::2] == cache.shape[1::2], "the cache's heads and width")
    require(place < cache.shape[2] and batch_offset + len(cache) <= x.shape[2], "a place and users in range")
    result = cache.clone()
    result[:, :, place] = x[0, :, batch_offset : batch_offset + len(cache)].transpose(0, 1)
    return result
