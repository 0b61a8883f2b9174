"""The numbers that a value pattern stands for.

They are part of the file format. Only integer arithmetic and exact float operations make them, so they
are the same under every torch and Python. Standalone scripts quote these functions.
"""

import math

import torch

from ttconform.cases.dtypes import FORMATS
from ttconform.cases.tensors import Tensor, Values


def hashed(count: int, seed: int) -> torch.Tensor:
    """32 well-mixed bits for each index."""
    bits = (torch.arange(count) + (seed * 0x9E3779B1 + 0x7F4A7C15) % 2**32) & 0xFFFFFFFF
    for _ in range(3):
        bits.bitwise_xor_(bits >> 16).mul_(0x45D9F3B).bitwise_and_(0xFFFFFFFF)
    return bits.bitwise_xor_(bits >> 16)


def swept(count: int, seed: int, moderate: bool) -> torch.Tensor:
    """Laps of the bfloat16 numbers: themselves, the float32 after and before each, then any up to the next."""
    numbers = torch.arange(2**16)
    if moderate:
        numbers = numbers[((numbers >> 7 & 0xFF) >= 127 - 8) & ((numbers >> 7 & 0xFF) < 127 + 8)]
    places = torch.arange(count)
    laps = places // len(numbers)
    offsets = torch.where(laps < 3, torch.tensor([0, 1, -1])[laps % 3], hashed(count, seed) & 0xFFFF)
    return ((numbers[places % len(numbers)] << 16) + offsets).int().view(torch.float32).double()


def float_pattern(name: str, count: int, seed: int) -> torch.Tensor:
    if name == "ramp":
        return ((torch.arange(count) + seed) % 251 + 1).double()
    bits = hashed(count, seed)
    if name in ("signs", "digits"):
        return ((bits % 2 * 2 - 1) * ((bits >> 1) % (7 if name == "digits" else 1) + 1)).double()
    if name == "small":
        return (bits % 5 - 2).double()
    if name == "sparse":
        return ((bits % 8 == 0).long() - (bits % 8 == 1).long()).double()
    reach = {"wide": 20, "extreme": 126}.get(name, 2)
    exponent = ((bits >> 24).mul_(2 * reach) >> 8).add_(127 - reach)
    if name in ("positive", "negative"):
        exponent = torch.full_like(bits, 127)
    sign = {"positive": 0, "negative": 1 << 31}.get(name, (bits & 0x800000) << 8)
    values = ((exponent << 23) | (bits & 0x7FFFFF) | sign).int().view(torch.float32).double()
    odd = {"infinite": [math.inf, -math.inf], "special": [math.inf, -math.inf, math.nan, 0.0, -0.0, 2.0**-130]}
    if name not in odd:
        return values
    choice = hashed(count, seed + 1)
    return torch.where(choice % 3 == 0, torch.tensor(odd[name]).double()[choice // 3 % len(odd[name])], values)


def integer_pattern(name: str, count: int, seed: int, least: int, most: int) -> torch.Tensor:
    if name == "ramp":
        return ((torch.arange(count) + seed) % min(251, most) + 1).double()
    bits = hashed(count, seed)
    if name in ("extreme", "infinite", "special"):
        edges = [least, most, least + 1, most - 1, 0, 1, most // 2 + 1, min(2**24 + 1, most)]
        return torch.tensor(edges)[bits % len(edges)].double()
    if name in ("signs", "digits"):
        sizes = (bits >> 1) % (7 if name == "digits" else 1) + 1
        return (sizes * (bits % 2 * 2 - 1) if least else sizes).double()
    if name == "sparse":
        return ((bits % 8 == 0).long() - (bits % 8 == 1).long()).clamp(min=least).double()
    spans = {"small": (-2, 2), "noise": (-1000, 1000), "positive": (1, 30000), "negative": (-30000, 3)}
    spans["moderate"] = (-256, 256)
    low, high = spans.get(name, (least, most))
    low, high = max(low, least), min(high, most)
    return (low + bits % (high - low + 1)).double()


def confined(values: torch.Tensor, seed: int, low: float, high: float, whole: bool) -> torch.Tensor:
    """Redraw the values outside low..high. An open side reaches 4 past the other."""
    start = low if low > -math.inf else min(high, 0) - 4
    stop = high if high < math.inf else max(low, 0) + 4
    bits = hashed(len(values), seed + 2)
    if whole:
        values = values.trunc() + 0.0  # which also turns -0 into 0
        inside = (math.ceil(start) + bits % max(math.floor(stop) - math.ceil(start) + 1, 1)).double()
    else:
        inside = start + (stop - start) * ((bits.double() + 0.5) / 2**32)
    return torch.where((values >= low) & (values <= high), values, inside)


def thinned(values: torch.Tensor, seed: int, period: int, scale: float) -> torch.Tensor:
    """Keep one element in `period`, scaled. So many seeds in a row keep each element once."""
    return torch.where(torch.arange(len(values)) % period == seed % period, values * scale, 0)


def recipe(tensor: Tensor) -> list[tuple[object, tuple[object, ...]]]:
    """The functions above that make a patterned tensor, with their arguments; each later one takes the last result."""
    spec, span = tensor.values, FORMATS[tensor.dtype].range
    assert isinstance(spec, Values)
    first = (spec.pattern, tensor.volume, spec.seed)
    steps: list[tuple[object, tuple[object, ...]]] = [
        (integer_pattern, first + span) if span else (float_pattern, first)
    ]
    if spec.pattern in ("sweep", "moderate") and not span:
        steps = [(swept, (tensor.volume, spec.seed, spec.pattern == "moderate"))]
    if spec.low is not None or spec.high is not None or spec.whole:
        low, high = -math.inf if spec.low is None else spec.low, math.inf if spec.high is None else spec.high
        if span:
            low, high = max(low, span[0]), min(high, span[1])
        steps.append((confined, (spec.seed, low, high, spec.whole or bool(span))))
    if (spec.period, spec.scale) != (1, 1):
        steps.append((thinned, (spec.seed, spec.period, spec.scale)))
    return steps


def materialise(tensor: Tensor) -> torch.Tensor:
    """The tensor's values, in the torch dtype that carries them to ttnn."""
    if isinstance(tensor.values, Values):
        made: tuple[torch.Tensor, ...] = ()
        for function, args in recipe(tensor):
            assert callable(function)
            made = (function(*made, *args),)
        flat = made[0]
    else:
        listed = torch.tensor(tensor.values, dtype=torch.float64)
        flat = listed.repeat(-(-tensor.volume // len(listed)))[: tensor.volume]
    return flat.reshape(tensor.shape).to(getattr(torch, FORMATS[tensor.dtype].torch))


def widened(values: torch.Tensor, dtype: str) -> torch.Tensor:
    """Stored values as an oracle takes them: float64, or int64 for an integer dtype."""
    span = FORMATS[dtype].range
    if span is None:
        return values.double()
    # ttnn may hand back an unsigned tensor in the signed type of the same width.
    return values.long() if span[0] < 0 else values.long() & span[1]


def poisoned(tensor: Tensor) -> Tensor:
    """A tensor like this one, filled with what stale memory is made to hold."""
    value = 113 if FORMATS[tensor.dtype].range else -14336
    return tensor.but(values=(value,), padding=value)
