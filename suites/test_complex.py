"""Ops on complex tensors."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from hypothesis.strategies import DrawFn

from ttconform import Op, declare
from ttconform.cases import Complex, MemoryConfig, Values
from ttconform.oracles import Model, selected, stepwise, ulps
from ttconform.oracles.references.complex import gradient_on_parts, on_parts, paired, polar
from ttconform.strategies import tensors
from ttconform.vocabulary import EXACT_FLOATS, PLACED, whole

LEAST_RADIUS = 2.0**-126  # torch.polar has no gradient by the radius at 0, and no meaning below
complex_op = functools.partial(declare, family="complex", effort=1 / 8)


def alike(draw: DrawFn, count: int) -> Any:
    x = draw(tensors(dtypes=EXACT_FLOATS))
    return x, *(draw(tensors(x.shape, like=x)) for _ in range(count - 1))


def with_zeros(draw: DrawFn) -> Complex:
    """Else a test for zero would have the same answer everywhere."""
    return Complex(*(part.but(values=Values("small", seed)) for seed, part in enumerate(alike(draw, 2))))


def forward(name: str, function: Callable[..., Any], within: Model, options: tuple[str, ...] = PLACED) -> Op:
    return complex_op(name, lambda draw: Complex(*alike(draw, 2)), on_parts(function), within, options=options)


def backward(name: str, function: Callable[..., Any], within: Model, *, to_complex: bool = False, **domain: Any) -> Op:
    """`domain` confines the real part."""

    def arguments(draw: DrawFn) -> Any:
        imaginary, *grad = alike(draw, 2 + to_complex)
        real = draw(tensors(imaginary.shape, like=imaginary, **domain))
        return Complex(*grad) if to_complex else grad[0], Complex(real, imaginary), placed

    placed = {"memory_config": MemoryConfig("dram")}  # it has no default
    return complex_op(
        f"{name}_bw", arguments, gradient_on_parts(function), within, options=(), layout=None, sharding=False
    )


test_complex_tensor = complex_op("complex_tensor", lambda draw: alike(draw, 2), paired, selected, options=())
# These three hand back a part as it is, wherever that lies.
test_real = forward("real", torch.real, selected, ())
test_imag = forward("imag", torch.imag, selected, ())
test_conj = forward("conj", torch.conj, selected, ())
test_is_real = complex_op("is_real", with_zeros, on_parts(torch.isreal), whole, options=PLACED)
test_is_imag = complex_op("is_imag", with_zeros, on_parts(lambda z: z.real == 0), whole, options=PLACED)
test_angle = forward("angle", torch.angle, ulps(2, float32=4))
test_polar = forward("polar", polar, ulps(2, float32=6))

test_real_bw = backward("real", torch.real, Model(selected.slack))
test_imag_bw = backward("imag", torch.imag, Model(selected.slack))
test_conj_bw = backward("conj", torch.conj, Model(selected.slack), to_complex=True)
test_angle_bw = backward("angle", torch.angle, stepwise(4))
test_polar_bw = backward("polar", polar, stepwise(4).inside(LEAST_RADIUS, place=2), to_complex=True, low=LEAST_RADIUS)
