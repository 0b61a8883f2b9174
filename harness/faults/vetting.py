"""Mistakes in a file that only its ops, or the installed ttnn, can tell. None of them is a fault of ttnn."""

import inspect
import re
from collections.abc import Collection, Iterator
from typing import Any

from ttconform.cases import FORMATS, Call, Case, CaseFile, Compute, Config, Facts, Placed, Verdict
from ttconform.cases.model import LAYOUT_CONSTANTS, is_reference, leaves
from ttconform.cases.scope import EXTRAS
from ttconform.cases.words import BadFile, closest
from ttconform.devices.child.stops import UNBOUND
from ttconform.judge.probe import Bench
from ttconform.judge.stops import UNMADE
from ttconform.ops.declaration import PLACEMENT, declared, examples
from ttconform.ops.plan import Miscalled, TooLarge, check_size, is_valid, plan
from ttconform.ops.signatures import overloads

Slot = int | str  # of an argument: its position or its keyword
CHOICES = {"a dtype": tuple(FORMATS), "a layout": tuple(LAYOUT_CONSTANTS), "a memory config": ("dram", "l1")}
# A binding that refuses one of these for another may well contradict its docstring.
AKIN = ({"a tensor", "a number", "None"}, {"a list", "a number", "None"})


def history(record: CaseFile) -> None:
    """The ops and the keywords that a known fault speaks of."""
    families = {"@all", *(f"@{op.family}" for op in declared().values() if op.family)}
    own = {"output_tensor", *EXTRAS, *(key for call in record.case.calls for key in call.kwargs)}
    for index, sign in enumerate(record.signs):
        where = f"accepted.also[{index - 1}]" if index else "accepted" if record.accepted else "seen"
        for name in sign.ops:
            if name not in (known := sorted(families) if name.startswith("@") else declared()):
                raise BadFile(f"{where}.ops: {name!r} is not a declared op or family; {closest(name, known)}")
        for need in sign.scope.needs:
            if need not in own and need not in _keywords(sign.ops):
                hint = closest(need, sorted({*own, *_keywords(sign.ops)}))
                raise BadFile(f"{where}.scope.needs: {need!r} is no keyword of its ops; {hint}")


def _keywords(names: Collection[str]) -> Iterator[str]:
    """The cheapest to learn come first."""
    ops = [op for op in declared().values() if {op.name, f"@{op.family}", "@all"}.intersection(names)]
    yield from PLACEMENT
    for op in ops:
        yield from inspect.signature(op.reference).parameters if inspect.isfunction(op.reference) else ()
    for op in ops:
        yield from (key for case in examples(op) for key in case.calls[-1].kwargs)


def calls(case: Case, bench: Bench) -> None:
    """Raises BadFile or Miscalled."""
    _constants(case, bench.facts)
    try:
        check_size(case)
        plan(case)
    except TooLarge:
        raise
    except Miscalled:
        starts = (Case(case.tensors, case.calls[: end + 1]) for end in range(len(case.calls)))
        _arguments(case, next(index for index, start in enumerate(starts) if is_valid(start) is None), bench.facts)
        raise
    _binding(case, bench)


def _constants(case: Case, facts: Facts) -> None:
    """Each has to exist, and to stand where the op's own cases have one of its kind."""
    for index, call in enumerate(case.calls):
        for slot, value in _slots(call):
            where, usual = _where(index, slot), _usual(call.op, slot)
            for name in _members(value):
                kind, _, member = name.removeprefix("ttnn.").rpartition(".")
                if kind not in facts.enums:
                    raise BadFile(f"{where}: ttnn has no enum {kind!r}; {closest(kind, facts.enums)}")
                if member not in facts.enums[kind]:
                    raise BadFile(f"{where}: ttnn.{kind} has no {member!r}; {closest(member, facts.enums[kind])}")
            wanted = next(iter(usual)) if len(usual) == 1 else ""
            choices = CHOICES.get(wanted) or [f"{wanted}.{one}" for one in facts.enums.get(wanted[5:], ())]
            if choices and _kind(value) not in (wanted, "None") and not isinstance(value, tuple | Config):
                raise BadFile(f"{where}: {call.op} takes {wanted} there, not {value!r}; {closest(value, choices)}")


def _binding(case: Case, bench: Bench) -> None:
    """That the arguments can be made and passed."""
    judgement = bench.rescreen(case)
    if UNBOUND.search(judgement.symptom.detail):
        _arguments(case, judgement.call, bench.facts)
    elif judgement.symptom.check == UNMADE and judgement.verdict is Verdict.UNCHECKED:
        raise BadFile(f"calls[{judgement.call}]: {judgement.message}")


def _arguments(case: Case, index: int, facts: Facts) -> None:
    """Of a call whose arguments were turned away: the first that neither docstring nor declaration allows."""
    call = case.calls[index]
    documented = dict(re.findall(r"(?m)^[\s*]*(?::attr:`)?([a-z]\w*)`? ?(\(.*?\))?:", facts.docs.get(call.op, "")))
    for slot, value in _slots(call):
        where, usual, kind = _where(index, slot), _usual(call.op, slot), _kind(value)
        if isinstance(slot, str) and documented and not usual and slot not in documented:
            raise BadFile(f"{where}: ttnn.{call.op} has no such keyword; {closest(slot, documented)}")
        is_listed = isinstance(value, str) and f'"{value}"' in facts.docs.get(call.op, "").replace("'", '"')
        is_odd = kind not in usual and not any({kind, *usual} <= akin for akin in AKIN) if usual else kind == "a string"
        if is_odd and not is_listed:
            takes = " or ".join(sorted(usual)) or documented.get(str(slot)) or "no string"
            raise BadFile(f"{where}: ttnn.{call.op} takes {takes} there, not {value!r}")
    for slot, value in _slots(call):
        if any(type(leaf) is int and not -(2**31) <= leaf < 2**32 for leaf in leaves(value)):
            raise BadFile(f"{_where(index, slot)}: ttnn.{call.op} takes no integer past the limit of 32 bits")


def _slots(call: Call) -> list[tuple[Slot, Any]]:
    return [*enumerate(call.args), *call.kwargs.items()]


def _where(index: int, slot: Slot) -> str:
    return f"calls[{index}]" + (f".args[{slot}]" if isinstance(slot, int) else f".kwargs.{slot}")


def _usual(op: str, slot: Slot) -> set[str]:
    """The kinds of argument that the op's own cases have there."""
    calls = (call for case in examples(declared()[op]) for call in case.calls if call.op == op)
    return {_kind(value) for call in calls for own, value in _slots(call) if _name(op, own) == _name(op, slot)}


def _name(op: str, slot: Slot) -> Slot:
    """The keyword of a position, if all of the op's overloads agree on it."""
    names = {one.positional[slot] for one in overloads(op) if isinstance(slot, int) and slot < len(one.positional)}
    return names.pop() if len(names) == 1 else slot


def _kind(value: Any) -> str:
    if isinstance(value, tuple | Config | dict):
        return {tuple: "a list", Config: "a config", dict: "a complex tensor"}[type(value)]
    if not isinstance(value, str):
        return {Placed: "a memory config", Compute: "a compute config", type(None): "None"}.get(type(value), "a number")
    if value.startswith("$"):
        return "a tensor" if is_reference(value) else "the device"
    if not value.startswith("ttnn."):
        return "a string"
    return "a dtype" if value[5:] in FORMATS else value.rpartition(".")[0] if value.count(".") > 1 else "a layout"


def _members(value: Any) -> Iterator[str]:
    """Of enums, also inside configs."""
    for leaf in leaves(value):
        if isinstance(leaf, Config):
            yield from _members((leaf.args, leaf.kwargs))
        elif _kind(leaf).startswith("ttnn."):
            yield leaf
