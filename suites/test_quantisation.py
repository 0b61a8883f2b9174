"""Quantisation with one scale and zero point. Values stay inside the range of eight bits."""

import functools
from typing import Any

import torch
from hypothesis.strategies import DrawFn

import ttconform
from ttconform.cases import FLOATS
from ttconform.oracles import Model, Problem
from ttconform.strategies import pick, tensors
from ttconform.vocabulary import rounded

op = functools.partial(ttconform.op, family="binary", effort=1 / 4)


def affine(draw: DrawFn) -> tuple[float, int]:
    return pick(draw, (1.0, 0.5, 0.375, 1.25)), pick(draw, (0, 3, -5))


def quantised(x: Any, scale: float, zero_point: int, nudge: float = 0) -> Any:
    return torch.round(x / scale + zero_point + nudge)


def requantised(x: Any, scale: float, zero_point: int, *new: Any, nudge: float = 0) -> Any:
    return quantised((x.double() - zero_point) * scale, new[0], new[1], nudge)


def near_a_tie(problem: Problem) -> torch.Tensor:
    """There either neighbour is right. A result that eight bits cannot hold has no right answer."""
    tie = problem.reference(*problem.args, nudge=2**-8) - problem.reference(*problem.args, nudge=-(2**-8))
    return tie.where(problem.expected.abs() <= 127, torch.inf)


nearest = Model(near_a_tie)


@op(quantised, within=nearest, dtype="int32", operand=1)
def test_quantize(draw: DrawFn) -> Any:
    return draw(tensors(dtypes=FLOATS[:3], layout="tile", low=-16, high=16)), *affine(draw)


@op(requantised, within=nearest, dtype="int32")
def test_requantize(draw: DrawFn) -> Any:
    return draw(tensors(dtypes=["int32"], layout="tile", low=-16, high=16)), *affine(draw), *affine(draw)


@op(lambda x, scale, zero_point: (x.double() - zero_point) * scale, within=rounded, dtype="bfloat16")
def test_dequantize(draw: DrawFn) -> Any:
    return draw(tensors(dtypes=["int32"], layout="tile", low=-128, high=127)), *affine(draw)
