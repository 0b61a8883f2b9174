"""Mistakes in a file that only its ops, or the installed ttnn, can tell. None of them is a fault of ttnn."""

import inspect
import re
from collections.abc import Collection, Iterator
from typing import Any

from ttconform.cases import FORMATS, Call, Case, CaseFile, Check, Config, Facts, MemoryConfig, Verdict, Where
from ttconform.cases.arguments import LAYOUT_CONSTANTS, Argument, Constant, Reference, Value, dtype_of, leaves
from ttconform.cases.canonical import inline
from ttconform.cases.files.words import BUFFERS, BadFile, closest
from ttconform.cases.scope import EXTRAS
from ttconform.judge.probe import Probe
from ttconform.ops.declaration import PLACEMENT, examples
from ttconform.ops.plan import Miscalled, TooLarge, check_size, is_valid, plan
from ttconform.ops.registry import declared
from ttconform.ops.signatures import overloads
from ttconform.reports.text import wording

Slot = int | str  # of an argument: its position or its keyword
NUMBER, STRING, LIST, NONE, DTYPE, LAYOUT = "a number", "a string", "a list", "None", "a dtype", "a layout"
CHOICES = {DTYPE: tuple(FORMATS), LAYOUT: tuple(LAYOUT_CONSTANTS), MemoryConfig.NOUN: BUFFERS}
# A binding that refuses one of these for another may well contradict its docstring.
AKIN = ({Reference.NOUN, NUMBER, NONE}, {LIST, NUMBER, NONE})


def history(record: CaseFile) -> None:
    """The ops and the keywords that a known fault speaks of."""
    families = {"@all", *(f"@{op.search.family}" for op in declared().values() if op.search.family)}
    own = {"output_tensor", *EXTRAS, *(key for call in record.case.calls for key in call.kwargs)}
    for index, way in enumerate(record.manifestations):
        where = f"accepted.also[{index - 1}]" if index else "accepted" if record.known else "seen"
        for name in way.ops:
            if name not in (known := sorted(families) if name.startswith("@") else declared()):
                raise BadFile(f"{where}.ops: {name!r} is not a declared op or family; {closest(name, known)}")
        for need in way.scope.needs:
            if need not in own and need not in _keywords(way.ops):
                hint = closest(need, sorted({*own, *_keywords(way.ops)}))
                raise BadFile(f"{where}.scope.needs: {need!r} is no keyword of its ops; {hint}")


def _keywords(names: Collection[str]) -> Iterator[str]:
    """The cheapest to learn come first."""
    ops = [op for op in declared().values() if {op.name, f"@{op.search.family}", "@all"}.intersection(names)]
    yield from PLACEMENT
    for op in ops:
        yield from inspect.signature(op.reference).parameters if inspect.isfunction(op.reference) else ()
    for op in ops:
        yield from (key for case in examples(op) for key in case.calls[-1].kwargs)


def calls(case: Case, probe: Probe) -> None:
    """Raises BadFile or Miscalled."""
    _constants(case, probe.facts)
    try:
        check_size(case)
        plan(case)
    except TooLarge:
        raise
    except Miscalled:
        starts = (Case(case.tensors, case.calls[: end + 1]) for end in range(len(case.calls)))
        _arguments(case, next(index for index, start in enumerate(starts) if is_valid(start) is None), probe.facts)
        raise
    _binding(case, probe)


def _constants(case: Case, facts: Facts) -> None:
    """Each has to exist, and to stand where the op's own cases have one of its kind."""
    for index, call in enumerate(case.calls):
        for slot, value in _slots(call):
            where, usual = _where(index, slot), _usual(call.op, slot)
            for constant in _members(value):
                kind, _, member = constant.name.rpartition(".")
                if kind not in facts.enums:
                    raise BadFile(f"{where}: ttnn has no enum {kind!r}; {closest(kind, facts.enums)}")
                if member not in facts.enums[kind]:
                    raise BadFile(f"{where}: ttnn.{kind} has no {member!r}; {closest(member, facts.enums[kind])}")
            wanted = next(iter(usual)) if len(usual) == 1 else ""
            choices = CHOICES.get(wanted) or [f"{wanted}.{one}" for one in facts.enums.get(Constant(wanted).name, ())]
            if choices and _kind(value) not in (wanted, NONE) and not isinstance(value, tuple | Config):
                hint = closest(wording.argument(value), choices)
                raise BadFile(f"{where}: {call.op} takes {wanted} there, not {_shown(value)}; {hint}")


def _binding(case: Case, probe: Probe) -> None:
    """That the arguments can be made and passed."""
    judgement = probe(case, Where.SCREEN)
    if judgement.unbound:
        _arguments(case, judgement.call, probe.facts)
    elif judgement.symptom.check is Check.UNMADE and judgement.verdict is Verdict.UNCHECKED:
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
        is_odd = kind not in usual and not any({kind, *usual} <= akin for akin in AKIN) if usual else kind == STRING
        if is_odd and not is_listed:
            takes = " or ".join(sorted(usual)) or documented.get(str(slot)) or "no string"
            raise BadFile(f"{where}: ttnn.{call.op} takes {takes} there, not {_shown(value)}")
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


def _shown(value: Value) -> str:
    return repr(value) if isinstance(value, str) else inline(value)


def _kind(value: Value) -> str:
    match value:
        case Argument():
            return value.NOUN
        case Constant():
            return Constant.of(value.enum) if value.enum else DTYPE if dtype_of(value) else LAYOUT
        case str():
            return STRING
        case tuple():
            return LIST
    return NONE if value is None else NUMBER


def _members(value: Any) -> Iterator[Constant]:
    """Of enums, also inside configs."""
    for leaf in leaves(value):
        if isinstance(leaf, Config):
            yield from _members((leaf.args, leaf.kwargs))
        elif isinstance(leaf, Constant) and leaf.enum:
            yield leaf
