"""A case and a symptom in words."""

from collections.abc import Mapping

from ttconform.cases import Call, Case, Check, Compute, Config, Memory, MemoryConfig, Symptom, Tensor, Values, Verdict
from ttconform.cases.arguments import Argument, Complex, Constant, OpenDevice, Reference, Value

VERBS = {
    Verdict.ACCEPTED: "accepts an invalid call",
    Verdict.UNDEFINED: "has undefined behaviour",
    Verdict.HANG: "never finishes",
    Verdict.CRASH: "kills the process",
    Verdict.REFUSED: "raises on a call that its documentation allows",
}
WRONGS = {
    Check.VALUES: "returns wrong values",
    Check.COUNT: "returns the wrong number of results",
    Check.UPLOAD: "garbles a tensor",
    Check.DAMAGE: "changes a tensor that is not its result",
    Check.GUARD: "writes outside its result",
    Check.OUTPUT: "does not fill its output tensor",
    Check.READ_BACK: "returns a tensor that cannot be read",
}


def plain(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(char if char.isprintable() else "?" for char in " ".join(text.split()))


def verb(symptom: Symptom) -> str:
    return VERBS.get(symptom.verdict) or WRONGS.get(symptom.check, f"returns the wrong {symptom.check}")


def title(symptom: Symptom) -> str:
    return plain(f"{symptom.verdict}: ttnn.{symptom.op} {verb(symptom)}")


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


def argument(value: Value) -> str:
    match value:
        case tuple():
            return f"[{', '.join(map(argument, value))}]"
        case Reference():
            return value.name
        case OpenDevice():
            return "device"
        case Complex():
            return f"complex({argument(value.real)}, {argument(value.imaginary)})"
        case MemoryConfig():
            return memory(value.memory)
        case Compute():
            return f"({value.fidelity}{', float32 accumulation' * value.fp32}{', approximate' * value.approximate})"
        case Config():
            return f"ttnn.{value.config}({_arguments(value)})"
        case Argument():
            return argument(value.for_ttnn())
    return value if isinstance(value, Constant) else repr(value)


def _arguments(made: Call | Config) -> str:
    return ", ".join([*map(argument, made.args), *(f"{key}={argument(value)}" for key, value in made.kwargs.items())])


def call(made: Call) -> str:
    return f"{made.result + ' = ' if made.result else ''}ttnn.{made.op}({_arguments(made)})"


def case(whole: Case, blamed: int = -1) -> list[str]:
    """Its tensors and calls, a line each."""
    marks = ["    <- this call" * (index == blamed and len(whole.calls) > 1) for index in range(len(whole.calls))]
    lines = [f"{name} = {tensor(spec)}" for name, spec in whole.tensors.items()]
    return [*map(plain, lines), *(plain(call(made)) + mark for made, mark in zip(whole.calls, marks, strict=True))]


def counts(cases: Mapping[str, int]) -> str:
    return ", ".join(f"{cases[verdict.value]} {verdict}" for verdict in Verdict if cases.get(verdict.value))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
