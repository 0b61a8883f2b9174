"""Arguments that several families of ops take."""

from hypothesis.strategies import DrawFn

from ttconform.cases import Shape, Tensor
from ttconform.strategies.attributes import tensors
from ttconform.strategies.choices import chance, pick


def indices(draw: DrawFn, shape: Shape, size: int, layout: str, dtypes: tuple[str, ...] = ("uint32",)) -> Tensor:
    return draw(tensors(shape, dtypes=dtypes, layout=layout, low=0, high=max(size - 1, 0)))


def window(draw: DrawFn, kernels: tuple[int, ...]) -> tuple[dict[str, tuple[int, ...]], tuple[int, ...]]:
    """A kernel with its stride, padding and dilation, mostly square, and the least image that it fits."""

    def side() -> tuple[int, ...]:
        kernel = pick(draw, kernels)
        return kernel, pick(draw, (1, 1, 2, 3)), pick(draw, (0, kernel // 2)), pick(draw, (1, 1, 1, 2))

    sides = (side(), side()) if chance(draw, 3) else (side(),) * 2
    least = tuple((kernel - 1) * dilation + 1 - 2 * padding for kernel, _, padding, dilation in sides)
    return dict(zip(("kernel_size", "stride", "padding", "dilation"), zip(*sides, strict=True), strict=True)), least
