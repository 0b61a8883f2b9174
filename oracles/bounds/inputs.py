"""What an input's pattern says about how its roundings add up. Listed values say nothing: they may be in any order."""

from ttconform.cases import Tensor, Values

CENTRED = ("noise", "wide", "small", "sparse", "signs", "digits")
VARIED = ("noise", "wide", "positive", "negative")


def is_patterned(tensor: Tensor) -> bool:
    return isinstance(tensor.values, Values)


def is_centred(tensor: Tensor) -> bool:
    """Its elements are drawn one by one, and are as often negative as positive."""
    values = tensor.values
    if not isinstance(values, Values) or values.pattern not in CENTRED:
        return False
    return values.low == (None if values.high is None else -values.high)


def is_varied(tensor: Tensor) -> bool:
    """Its elements are drawn one by one, with all their bits."""
    values = tensor.values
    if not isinstance(values, Values) or values.pattern not in VARIED or values.period > 1 or values.whole:
        return False
    return values.low is None or values.high is None or values.high - values.low >= 1
