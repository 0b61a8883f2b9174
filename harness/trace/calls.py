"""From the tracer's log to case files, and a count of the calls that none can hold."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from ttconform.cases import FORMATS, Case, CaseFile, Tensor, Values
from ttconform.cases.files import reading
from ttconform.cases.files.words import BadFile
from ttconform.devices.child import stops
from ttconform.ops import plan as planning
from ttconform.ops.declaration import examples
from ttconform.ops.registry import declared
from ttconform.reports.text import wording


@dataclass
class Traced:
    """One distinct call."""

    op: str
    site: str  # where the program first made it
    case: Case | None = None
    lacks: str = ""  # why there is no case
    events: Counter[str] = field(default_factory=Counter)
    error: str = ""

    @property
    def count(self) -> int:
        return self.events["enter"]

    @property
    def fate(self) -> str:
        """Empty if it always returned."""
        if self.count > self.events["return"] + self.events["raise"]:
            return "never returned"
        return f"raised {self.error}" if self.error else ""

    def file(self) -> CaseFile:
        assert self.case
        note = f"Traced: {wording.counted(self.count, 'call')}, first at {self.site}."
        return CaseFile(self.case, wording.plain(note + f" It {self.fate}" * bool(self.fate)))


def calls(log: Iterable[bytes]) -> list[Traced]:
    """In the order first made. What a declared op calls inside itself is part of that op."""
    by_key: dict[str, Traced] = {}
    distinct: dict[object, Traced] = {}
    for line in log:
        try:
            event, key, detail = json.loads(line)
        except ValueError:
            continue  # cut short by a kill
        if event == "enter" and detail and not any(op in declared() for op in detail["inside"]):
            new = _traced(detail)
            by_key[key] = distinct.setdefault(new.case or (new.op, new.lacks), new)
        if traced := by_key.get(key):
            traced.events[event] += 1
            if event == "raise" and not traced.error:
                kind, _, text = detail.partition(": ")
                traced.error = stops.from_exception(kind, text).text
    return list(distinct.values())


def _traced(call: dict[str, Any]) -> Traced:
    traced = Traced(call["op"], call["site"], lacks=call.get("lacks", ""))
    if traced.op not in declared():
        traced.lacks = "not a declared op"
    elif not traced.lacks:
        try:
            traced.case = _case(call)
        except (BadFile, planning.Miscalled) as error:
            traced.lacks = str(error)
        except Exception as error:  # one odd call must not cost the rest of the trace
            traced.lacks = f"its reference fails on it: {type(error).__name__}: {error}"
    return traced


def _case(call: dict[str, Any]) -> Case:
    """By way of the file format, which checks everything that a file is checked for."""
    for tensor in call["tensors"].values():
        if tensor["dtype"] not in FORMATS:
            raise BadFile(f"a tensor of dtype {tensor['dtype']}")
    table = {
        "format": reading.FORMAT,
        "tensors": call["tensors"],
        "calls": [{k: call[k] for k in ("op", "args", "kwargs")}],
    }
    case = _filled(_as_declared(reading.parse(tomlkit.dumps(table)).case).tidied())
    if not planning.plan(case)[0].undefined:
        return case
    # The program's indices were presumably in range: take the widest range that is.
    integers = {name: tensor for name, tensor in case.tensors.items() if FORMATS[tensor.dtype].range}
    sizes = sorted({size for tensor in case.tensors.values() for size in tensor.shape if size} | {1}, reverse=True)
    narrower = (
        case.with_tensors({name: t.but(values=Values("wide", low=0, high=size - 1.0)) for name, t in integers.items()})
        for size in sizes
    )
    return next(filter(planning.is_valid, narrower), case)


def _as_declared(case: Case) -> Case:
    """A reference takes its leading tensors by position, whatever ttnn's keywords for them are."""
    call = case.calls[0]
    leading = [key for key in call.kwargs if key.startswith("input") or key == "tensor"]
    if not leading or planning.is_valid(case) is not None:
        return case
    args = (*call.args, *(call.kwargs[key] for key in sorted(leading)))
    return case.with_call(0, args=args, kwargs={key: value for key, value in call.kwargs.items() if key not in leading})


def _filled(case: Case) -> Case:
    """Values are not traced. Floats get noise, within the range that the op's own cases keep to."""
    drawn = examples(declared()[case.calls[0].op])
    alike = (other.tensors.values() for other in drawn if len(other.tensors) == len(case.tensors))
    filled: dict[str, Tensor] = {}
    for (name, tensor), like in zip(case.tensors.items(), next(alike, case.tensors.values()), strict=True):
        if not FORMATS[tensor.dtype].range:
            limits = like.values if isinstance(like.values, Values) else Values()
            low, high = (None if limit is None else float(limit) for limit in (limits.low, limits.high))
            filled[name] = tensor.but(values=Values("noise", len(filled), low, high, limits.whole))
    return case.with_tensors(filled)
