"""A result's error bounds as Python source. A script never allows less than the judge does."""

import math

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, Statistic
from ttconform.reports.scripts.literals import LISTED, Literals

TINY = 2.0**-126
STATISTICS = {
    "slope": "(got * wanted).sum() / wanted.square().sum()",
    "mean": "(got - wanted).mean()",
    "RMS": "(got - wanted).square().mean().sqrt()",
}


def allowed(
    literals: Literals,
    name: str,
    expected: torch.Tensor,
    bound: torch.Tensor,
    dtype: str,
    pinned: tuple[int, ...] | None,
) -> list[str]:
    """Statements that set `allowed` for the expected values called `name`.

    Few bounds are written out. Many become a rule, which is exact at the `pinned` element, where the fault was seen.
    """
    free = bound.isinf()
    # Beside an infinity or a NaN, a finite bound decides nothing.
    moot = ~expected.isfinite() & ~free
    if _is_exact(expected[~moot], bound[~moot], dtype):
        subnormal = bool(((expected != 0) & (expected.abs() < TINY)).any())
        return ["allowed = 2.0**-126  # subnormal numbers may be flushed to zero" if subnormal else "allowed = 0"]
    if len(distinct := set(map(_up, bound[~moot].unique()[: LISTED + 1].tolist()))) == 1:
        return [f"allowed = {literals.quote(distinct.pop())}"]
    if bound.numel() <= LISTED:
        listed = literals.numbers(list(map(_up, bound.where(~moot, 0).flatten().tolist())), "float64")
        return [f"allowed = {listed}{f'.reshape({list(bound.shape)})' * (bound.dim() != 1)}"]
    relative, absolute = _rule(expected[~moot & ~free].abs(), bound[~moot & ~free])
    lines = [f"allowed = {relative} * {name}.double().abs().nan_to_num(0, 0) + {absolute}"]
    if pinned and len(pinned) == bound.dim() and all(i < size for i, size in zip(pinned, bound.shape, strict=True)):
        lines.append(f"allowed{list(pinned)} = {literals.quote(_up(float(bound[pinned])))}")
    if free.any():
        bits = "".join(map(str, free.flatten().int().tolist()))
        mask = f'torch.tensor([bit == "1" for bit in f"{{{int(bits, 2):#x}:0{len(bits)}b}}"])'
        lines.append(f'allowed[{mask}.reshape(allowed.shape)] = float("inf")  # no answer is defined')
    return lines


def within_limits(statistic: Statistic, limits: tuple[float, float], got: str, name: str) -> list[str]:
    """Statements that hold one region of a result to the limits of a statistic."""
    box = ", ".join(f"{start}:{stop}" for start, stop in zip(statistic.start, statistic.stop, strict=False)) or "..."
    least, most = limits
    return [
        "# No single element need be wrong: the error is judged as a whole too.",
        f"got, wanted = {got}[{box}], {name}.double()[{box}]",
        "got, wanted = got[wanted.isfinite()], wanted[wanted.isfinite()]",
        f"value = float({STATISTICS[statistic.name]})",
        f'assert {least!r} <= value <= {most!r}, f"{statistic.name} {{value:.4g}}"',
    ]


def _is_exact(expected: torch.Tensor, bound: torch.Tensor, dtype: str) -> bool:
    """The dtype holds every expected value, and the bound reaches no other number of it."""
    spec = FORMATS.get(dtype)
    if not spec or spec.range or dtype in (*BLOCK_FLOATS, "fp8_e4m3"):
        return bool((bound == 0).all())
    held = expected.to(getattr(torch, spec.torch)).double() == expected
    half = torch.ldexp(torch.full_like(bound, 0.51), torch.frexp(expected).exponent - spec.precision)
    return bool((held & (bound <= half.where(expected != 0, 0) + TINY)).all())


def _rule(sizes: torch.Tensor, bound: torch.Tensor) -> tuple[float, float]:
    """The factor and the offset of a line above every bound."""
    if not bound.numel():
        return 0.0, 0.0
    shares = (bound / sizes).nan_to_num(0.0, math.inf)
    typical = shares.where(shares <= 2 * shares.median(), 0).nan_to_num(0.0, 0.0).max()
    lines = [(slope, _up(float((bound - slope * sizes).clamp(min=0).max()))) for slope in (_up(float(typical)), 0.0)]
    return min(lines, key=lambda line: line[0] * float(sizes.median()) + line[1])


def _up(number: float) -> float:
    """To three digits, and never down."""
    near = float(f"{number:.3g}")
    return near if near >= number else float(f"{number * 1.005:.3g}")
