"""A case and a symptom in words."""

from collections.abc import Mapping
from typing import Any

from ttconform.cases import Call, Case, Compute, Config, Memory, Placed, Symptom, Tensor, Values, Verdict
from ttconform.cases.model import COMPLEX, DEVICE, is_reference

VERBS = {
    Verdict.ACCEPTED: "accepts an invalid call",
    Verdict.UNDEFINED: "has undefined behaviour",
    Verdict.HANG: "never finishes",
    Verdict.CRASH: "kills the process",
    Verdict.REFUSED: "raises on a call that its documentation allows",
}
WRONGS = {
    "values": "returns wrong values",
    "count": "returns the wrong number of results",
    "upload": "garbles a tensor",
    "damage": "changes a tensor that is not its result",
    "guard": "writes outside its result",
    "output tensor": "does not fill its output tensor",
    "read back": "returns a tensor that cannot be read",
}


def plain(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))


def title(symptom: Symptom) -> str:
    verb = VERBS.get(symptom.verdict) or WRONGS.get(symptom.check, f"returns the wrong {symptom.check}")
    return plain(f"{symptom.verdict}: ttnn.{symptom.op} {verb}")


def memory(place: Memory) -> str:
    if isinstance(place, str):
        return place
    geometry = f"grid {list(place.grid)}, shard {list(place.shard)}, {place.orientation}"
    return f"{place.sharded}-sharded {place.buffer} ({geometry})"


def tensor(spec: Tensor) -> str:
    values = spec.values
    listed = (
        values.pattern if isinstance(values, Values) else str(list(values[:8]))[:-1] + (", ...]" if values[8:] else "]")
    )
    if isinstance(values, Values):
        limits = {" from": values.low, " up to": values.high}
        listed += "".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
        listed += f" times {values.scale:g}" * (values.scale != 1) + f" in one of {values.period}" * (
            values.period != 1
        )
    extras = [f"values {listed}"] * (values != Values()) + [f"padding {spec.padding}"] * (spec.padding != 0)
    return ", ".join([f"{spec.dtype} {list(spec.shape)} {spec.layout} {memory(spec.memory)}", *extras])


def argument(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(argument, value))}]"
    if isinstance(value, dict):
        return f"complex({argument(value[COMPLEX])[1:-1]})"
    if isinstance(value, Placed):
        return memory(value.memory)
    if isinstance(value, Config):
        return f"ttnn.{value.config}({_arguments(value)})"
    if isinstance(value, Compute):
        return f"({value.fidelity}{', float32 accumulation' * value.fp32}{', approximate' * value.approximate})"
    if is_reference(value) or value == DEVICE:
        return str(value[1:])
    return value if isinstance(value, str) and value.startswith("ttnn.") else repr(value)


def _arguments(made: Call | Config) -> str:
    return ", ".join([*map(argument, made.args), *(f"{key}={argument(value)}" for key, value in made.kwargs.items())])


def call(made: Call) -> str:
    return f"{made.result + ' = ' if made.result else ''}ttnn.{made.op}({_arguments(made)})"


def case(whole: Case, blamed: int = -1) -> list[str]:
    """Its tensors and calls, a line each."""
    marks = ["    <- this call" * (index == blamed and len(whole.calls) > 1) for index in range(len(whole.calls))]
    lines = [f"{name} = {tensor(spec)}" for name, spec in whole.tensors.items()]
    return [*map(plain, lines), *(plain(call(made)) + mark for made, mark in zip(whole.calls, marks, strict=True))]


def sentences(matters: str) -> dict[str, str]:
    """What matters to a fault, by label: "needs: tile layout.  any: dtype." has the labels needs and any."""
    parts = (plain(sentence).partition(": ") for sentence in matters.split("  "))
    return {label if text else "note": (text or label).removesuffix(".") for label, _, text in parts if label}


def matters(said: Mapping[str, str]) -> str:
    """The inverse of `sentences`, less the empty ones."""
    return "  ".join(f"{label}: {plain(text)}." for label, text in said.items() if text)


def counts(cases: Mapping[str, int]) -> str:
    return ", ".join(f"{cases[verdict.value]} {verdict}" for verdict in Verdict if cases.get(verdict.value))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
