"""The references of the layers of a network. Images have their channels last. Standalone scripts quote these."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F

from ttconform.oracles.references.general import affine, matmul, require, with_residual

Tensor = torch.Tensor
Pair = Sequence[int]


def linear(a: Tensor, b: Tensor, bias: Tensor | None = None, **transposes: bool) -> Tensor:
    product = matmul(a, b, **transposes)
    return product if bias is None else added(product, bias)


def added(x: Tensor, other: Tensor) -> Tensor:
    """`other` broadcasts to the shape of `x`, and may have more leading ones."""
    total = x + other
    require(total.numel() == x.numel(), "an addend that broadcasts to the result")
    return total.reshape(x.shape)


def addmm(x: Tensor, a: Tensor, b: Tensor, alpha: float = 1, beta: float = 1) -> Tensor:
    return torch.addmm(x.double(), a.double(), b.double(), alpha=alpha, beta=beta)


def standardised(x: Tensor, dims: Sequence[int], epsilon: float) -> Tensor:
    centred = x.double() - x.double().mean(list(dims), keepdim=True)
    return centred * torch.rsqrt(centred.square().mean(list(dims), keepdim=True) + epsilon)


def layer_norm(
    x: Tensor,
    epsilon: float = 1e-12,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    residual_input_tensor: Tensor | None = None,
) -> Tensor:
    return affine(standardised(with_residual(x, residual_input_tensor), [-1], epsilon), weight, bias)


def grouped(x: Tensor, num_groups: int) -> Tensor:
    require(x.dim() == 4 and num_groups > 0 and x.shape[-1] % num_groups == 0, "channels that fill the groups")
    return torch.unflatten(x, -1, (num_groups, x.shape[-1] // num_groups))


def group_norm(x: Tensor, num_groups: int, inplace: bool = True, epsilon: float = 1e-12) -> Tensor:
    return standardised(grouped(x, num_groups), [1, 2, 4], epsilon).reshape(x.shape)


def batch_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    training: bool = False,
    eps: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    given = [tensor for tensor in (running_mean, running_var, weight, bias) if tensor is not None]
    require(x.dim() > 1 and all(tensor.numel() == x.shape[1] for tensor in given), "one parameter for each channel")
    shape = [-1] + [1] * (x.dim() - 2)
    if training:
        result = standardised(x, [0, *range(2, x.dim())], eps)
    elif running_mean is None or running_var is None:
        raise ValueError("running statistics")
    else:
        result = (x - running_mean.reshape(shape)) * torch.rsqrt(running_var.reshape(shape) + eps)
    result = result if weight is None else result * weight.reshape(shape)
    return result if bias is None else result + bias.reshape(shape)


def planes(x: Tensor, batch: int, height: int, width: int, channels: int) -> Tensor:
    """torch's form of an image, which ttnn takes whole or with its pixels in one dimension."""
    require(x.dim() > 1 and x.shape[-1] == channels, "as many channels as are named")
    image = x.double().reshape(batch, height, width, channels)
    if x.squeeze().shape not in (image.squeeze().shape, image.flatten(0, 2).squeeze().shape) or (
        x.shape[-2] not in (width, batch * height * width)
    ):
        raise NotImplementedError("an image is [N, H, W, C] or [1, 1, NHW, C]")
    return image.permute(0, 3, 1, 2)


def pixels(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).reshape(1, 1, -1, x.shape[1])


def conv2d(
    input_tensor: Tensor,
    weight_tensor: Tensor,
    device: object,
    in_channels: int,
    out_channels: int,
    batch_size: int,
    input_height: int,
    input_width: int,
    kernel_size: Pair,
    bias_tensor: Tensor | None = None,
    transposed: bool = False,
    **window: Any,
) -> Tensor:
    require(tuple(weight_tensor.shape[2:]) == tuple(kernel_size), "weights of the kernel's size")
    if bias_tensor is not None and bias_tensor.shape[:-1] != (1, 1, 1):
        raise NotImplementedError("a bias is [1, 1, 1, C]")
    convolve = F.conv_transpose2d if transposed else F.conv2d
    image = planes(input_tensor, batch_size, input_height, input_width, in_channels)
    result = convolve(image, weight_tensor.double(), None if bias_tensor is None else bias_tensor.flatten(), **window)
    require(result.shape[1] == out_channels, "weights for the channels that are named")
    return pixels(result)


def conv_transpose2d(**given: Any) -> Tensor:
    return conv2d(**given, transposed=True)


def conv1d(
    input_tensor: Tensor,
    weight_tensor: Tensor,
    input_length: int,
    kernel_size: int,
    stride: int = 1,
    padding: int = 0,
    dilation: int = 1,
    **given: Any,
) -> Tensor:
    weights = weight_tensor.unsqueeze(2) if weight_tensor.dim() == 3 else weight_tensor
    window = {
        "kernel_size": (1, kernel_size),
        "stride": (1, stride),
        "padding": (0, padding),
        "dilation": (1, dilation),
    }
    return conv2d(input_tensor, weights, input_height=1, input_width=input_length, **window, **given)  # type: ignore[arg-type]


def max_pool2d(x: Tensor, n: int, h: int, w: int, c: int, *window: Pair, ceil_mode: bool = False) -> Tensor:
    kernel, stride, padding, dilation = window
    return pixels(
        F.max_pool2d(planes(x, n, h, w, c), list(kernel), list(stride), list(padding), list(dilation), ceil_mode)
    )


def avg_pool2d(x: Tensor, n: int, h: int, w: int, c: int, *window: Pair, **options: Any) -> Tensor:
    kernel, stride, padding = window
    return pixels(F.avg_pool2d(planes(x, n, h, w, c), list(kernel), list(stride), list(padding), **options))


def adaptive_max_pool2d(x: Tensor, n: int, h: int, w: int, c: int, output_size: tuple[int, int]) -> Tensor:
    return pixels(F.adaptive_max_pool2d(planes(x, n, h, w, c), output_size))


def adaptive_avg_pool2d(x: Tensor, n: int, h: int, w: int, c: int, output_size: tuple[int, int]) -> Tensor:
    return pixels(F.adaptive_avg_pool2d(planes(x, n, h, w, c), output_size))


def upsample(x: Tensor, scale_factor: Any, mode: str = "nearest") -> Tensor:
    result: Tensor = F.interpolate(x.double().permute(0, 3, 1, 2), scale_factor=scale_factor, mode=mode)
    return result.permute(0, 2, 3, 1)


def grid_sample(x: Tensor, grid: Tensor, align_corners: bool = False) -> Tensor:
    """A grid may pack several points into its last dimension."""
    require(grid.dim() == 4 and grid.shape[-1] % 2 == 0, "pairs of coordinates")
    points = grid.double().reshape(*grid.shape[:2], -1, 2)
    return F.grid_sample(x.double().permute(0, 3, 1, 2), points, align_corners=align_corners).permute(0, 2, 3, 1)


def fold(x: Tensor, stride_h: int, stride_w: int) -> Tensor:
    """Each block of pixels becomes one pixel with all their channels."""
    require(x.dim() == 4 and min(stride_h, stride_w) > 0, "an image and positive strides")
    require(x.shape[1] % stride_h == 0 == x.shape[2] % stride_w, "strides that divide the image")
    n, h, w, c = x.shape
    return x.reshape(n, h // stride_h, stride_h, w // stride_w, stride_w * c).transpose(2, 3).flatten(3)


def sparse_matmul(
    a: Tensor,
    b: Tensor,
    *,
    sparsity: Tensor,
    program_config: object,
    is_input_a_sparse: bool = False,
    is_input_b_sparse: bool = True,
) -> Tensor:
    """Each of `b`'s matrices is an expert, and a product counts only where `sparsity` is not 0."""
    if a.dim() != 4 or b.dim() != 4 or len(b) != 1 or not (is_input_a_sparse or is_input_b_sparse):
        raise NotImplementedError("both tensors have rank 4, the second has one batch, and one of them is sparse")
    if is_input_a_sparse:
        mask, fits = (1, 1, *a.shape[:2]), a.shape[1] == b.shape[1] and (len(a) == 1 or not is_input_b_sparse)
    else:
        mask, fits, a = (*a.shape[:2], 1, b.shape[1]), True, a[:, :, None, None]
    if not fits or sparsity.shape != mask:
        raise NotImplementedError("the batches and the sparsity are those of no documented mode")
    products = matmul(a, b)
    return products * (sparsity != 0).reshape(*products.shape[:-2], 1, 1)


def scaled_logits(x: Tensor, scale: float | None = None, mask: Tensor | None = None, **_: object) -> Tensor:
    logits = x.double() * (1 if scale is None else scale)
    return logits if mask is None else added(logits, mask)


def scale_mask_softmax(x: Tensor, scale: float | None = None, mask: Tensor | None = None, **_: object) -> Tensor:
    return torch.softmax(scaled_logits(x, scale, mask), -1)


def attention(
    q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None = None, is_causal: bool = True, scale: float | None = None
) -> Tensor:
    require(q.dim() == k.dim() == v.dim() == 4 and k.shape[:3] == v.shape[:3], "keys and values that pair up")
    require(k.shape[1] > 0 and q.shape[1] % k.shape[1] == 0, "heads that share keys evenly")
    sides = zip(() if attn_mask is None else attn_mask.shape[:-3:-1], (k.shape[2], q.shape[2]), strict=False)
    if q.shape[0] != k.shape[0] or any(side == 1 != length for side, length in sides):
        raise NotImplementedError("ttnn's documentation broadcasts only a mask's batch and heads")
    require(attn_mask is None or not is_causal, "either a mask or is_causal")
    k, v = (tensor.double().repeat_interleave(q.shape[1] // k.shape[1], 1) for tensor in (k, v))
    return F.scaled_dot_product_attention(q.double(), k, v, attn_mask, is_causal=is_causal, scale=scale)


def attention_decode(
    q: Tensor, k: Tensor, v: Tensor, cur_pos: Sequence[int] = (), scale: float | None = None
) -> Tensor:
    """One new token for each entry of the batch, which sees the keys up to its position."""
    if not cur_pos:
        raise NotImplementedError("ttnn's documentation does not say which keys a query with no position sees")
    require(q.dim() == k.dim() == 4 and q.shape[0] == 1 and q.shape[1] == len(cur_pos), "a position for each query")
    if not all(0 <= position < k.shape[2] for position in cur_pos):
        raise NotImplementedError("a position outside the keys has no counterpart in torch")
    seen = torch.arange(k.shape[2]) <= torch.tensor(cur_pos).reshape(-1, 1, 1, 1)
    return attention(q.permute(1, 2, 0, 3), k, v, seen, False, scale).permute(2, 0, 1, 3)


def attention_softmax(x: Tensor, head_size: int | None = None, attention_mask: Tensor | None = None) -> Tensor:
    if head_size is not None and head_size < 1:
        raise NotImplementedError("such a head size has no root to divide by")
    return scale_mask_softmax(x, head_size and head_size**-0.5, attention_mask)


def concatenate_heads(x: Tensor) -> Tensor:
    require(x.dim() == 4, "four dimensions")
    return x.transpose(1, 2).flatten(2)


def split_heads(x: Tensor, num_heads: int, num_kv_heads: int | None = None, transpose_key: bool = True) -> list[Tensor]:
    counts = [num_heads, *[num_heads if num_kv_heads is None else num_kv_heads] * 2]
    require(x.dim() == 3 and min(counts) > 0 and x.shape[-1] % sum(counts) == 0, "a width that the heads fill")
    q, k, v = x.unflatten(-1, (sum(counts), x.shape[-1] // sum(counts))).transpose(1, 2).split(counts, 1)
    return [q, k.mT if transpose_key else k, v]


def sources(x: Tensor, angle: float, center: Sequence[float] | None) -> Tensor:
    """For each pixel of a rotated image, the column and the row that it comes from."""
    if x.dim() != 4 or (center is not None and len(center) != 2):
        raise NotImplementedError("an image is [N, H, W, C], and a centre has two coordinates")
    middle = complex(*center or ((x.shape[2] - 1) / 2, (x.shape[1] - 1) / 2))
    places = torch.arange(x.shape[2]).double() + 1j * torch.arange(x.shape[1]).double()[:, None]
    return torch.view_as_real((places - middle) * torch.exp(1j * torch.tensor(angle).double().deg2rad()) + middle)


def rotate(
    x: Tensor, angle: float, center: Sequence[float] | None = None, fill: float = 0, interpolation_mode: str = "nearest"
) -> Tensor:
    grid = (2 * sources(x, angle, center) + 1) / torch.tensor([x.shape[2], x.shape[1]]) - 1
    image = x.double().permute(0, 3, 1, 2)
    inside, moved = (
        F.grid_sample(planes, grid.expand(len(x), -1, -1, -1), interpolation_mode, align_corners=False)
        for planes in (torch.ones_like(image), image)
    )
    return (moved + (1 - inside) * fill).permute(0, 2, 3, 1)
