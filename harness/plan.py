"""What each call of a case should give, worked out without a device."""

import functools
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ttconform.cases import BLOCK_FLOATS, FORMATS, Bound, Call, Case, Config, Placed, Tensor, Traits, sharding
from ttconform.cases.model import is_reference, leaves
from ttconform.cases.reading import MOST_ELEMENTS
from ttconform.cases.values import materialise, widened
from ttconform.declaration import INPUT, PLACEMENT, Op, Rule, declared
from ttconform.spelling import is_idle, spelled

INDICES = "index values in range"


class Miscalled(Exception):
    """The op's reference does not take these arguments at all."""


@dataclass(frozen=True)
class Planned:
    op: Op
    call: Bound
    results: tuple[Tensor, ...] = ()
    invalid: str = ""  # the kind of mistake, in words that no torch release changes
    why: str = ""  # the reference's own words for it

    @property
    def has_elements(self) -> bool:
        """It is valid, and neither its first tensor nor all of its results are empty."""
        sizes = [result.volume for result in self.results]
        return not self.invalid and (any(sizes) or not sizes) and all(x.volume for x in self.call.inputs[:1])


@functools.lru_cache(maxsize=256)
def plan(case: Case) -> tuple[Planned, ...]:
    """One entry for each call, up to the first invalid one."""
    specs, values = dict(case.tensors), {name: _blank(tensor) for name, tensor in case.tensors.items()}
    planned: list[Planned] = []
    for written in case.calls:
        op = declared()[written.op]
        try:
            call = spelled(op, written)
        except TypeError as error:
            raise Miscalled(f"{op.name} does not take these arguments: {error}") from error
        bound = Bound.of(call, specs)
        try:
            answers = reference_of(op, *arguments(as_given(op, call, bound), values))
            if op.requires and not op.requires(bound):
                raise NotImplementedError(op.requires.__doc__ or "they do not fit together")
            if bound.output and bound.output.shape != answers[0].shape:
                same_size = bound.output.volume == answers[0].numel()
                raise ValueError("an output tensor of the result's " + ("dimensions" if same_size else "shape"))
            if bound.output and bound.dtypes - {bound.output.dtype}:
                raise ValueError("an output tensor of the dtype asked for")
            if any(specs[name].shape != answers[index].shape for name, index in op.written(call).items()):
                raise ValueError("a tensor of the result's shape to write into")
        except (TypeError, AttributeError, NotImplementedError, OverflowError) as error:
            raise Miscalled(f"{call.op} does not take these arguments: {_first_line(error)}") from error
        except (RuntimeError, IndexError, ValueError) as error:
            kind = "a dimension in range" if isinstance(error, IndexError) else "arguments that torch takes"
            if re.search("index (.* )?out of (bounds|range)", str(error)):
                kind = INDICES
            own = type(error) is ValueError
            return (*planned, Planned(op, bound, (), str(error) if own else kind, "" if own else _first_line(error)))
        if sum(answer.numel() for answer in answers) > MOST_ELEMENTS:
            raise Miscalled(f"the result of {call.op} is past the limit of {MOST_ELEMENTS} elements")
        results = tuple(result_spec(op, bound, tuple(answer.shape), index) for index, answer in enumerate(answers))
        planned.append(Planned(op, bound, results))
        if call.result and results:
            specs[call.result], values[call.result] = results[0], widened(answers[0], results[0].dtype)
    return tuple(planned)


def as_declared(case: Case) -> Case:
    """The planned calls, spelled as their declarations take them."""
    calls = tuple(spelled(step.op, call) for call, step in zip(case.calls, plan(case), strict=False))
    return case if all(map(operator.is_, calls, case.calls)) else Case(case.tensors, calls)


def is_valid(case: Case) -> bool | None:
    """None if it is no call of these ops at all."""
    try:
        return not plan(case)[-1].invalid
    except Miscalled:
        return None


def traits(case: Case, index: int) -> Traits:
    planned = plan(case)[index]
    return Traits.of(case, index, planned.call, planned.results)


def as_given(op: Op, call: Call, bound: Bound) -> Call:
    """The call as its reference takes it."""
    call = spelled(op, call)
    kwargs = {key: value for key, value in call.kwargs.items() if key not in PLACEMENT and not is_idle(op, key, value)}
    given = Call(call.op, call.args, kwargs | {"stored": bound.x.dtype} if op.typed else kwargs)
    return given.mapped(lambda leaf: leaf.args if isinstance(leaf, Config) else leaf)


def arguments(given: Call, values: Mapping[str, torch.Tensor]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    filled = given.mapped(lambda leaf: values[leaf[1:]] if is_reference(leaf) else leaf)
    return filled.args, filled.kwargs


def reference_of(op: Op, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[torch.Tensor]:
    return list(leaves(op.reference(*args, **kwargs)))


def result_dtype(op: Op, call: Bound, index: int) -> str | None:
    asked = call.output.dtype if call.output and not index else str(call.kwargs.get("dtype", ""))[5:]
    dtype = asked if asked in FORMATS and op.memory is None else _ruled(op.dtype, call, index, "dtype")
    if dtype == "fp8_e4m3" and result_layout(op, call, index) == "tile":
        return None  # it has no tiled form
    # A block float has no row-major form.
    return "bfloat16" if dtype in BLOCK_FLOATS and result_layout(op, call, index) == "row_major" else dtype


def result_layout(op: Op, call: Bound, index: int) -> str | None:
    return call.output.layout if call.output and not index else _ruled(op.layout, call, index, "layout")


def asked_memory(op: Op, call: Bound) -> Any:
    """Where the result has to lie, or None if that is ttnn's choice."""
    config = call.kwargs.get("memory_config")
    if call.output:
        return call.output.memory
    return config.memory if isinstance(config, Placed) else op.memory(call) if op.memory else None


def result_spec(op: Op, call: Bound, shape: tuple[int, ...], index: int) -> Tensor:
    """The result as far as it is promised, and like the first tensor in the rest."""
    like = call.x if call.inputs else Tensor((), "bfloat16")
    dtype = result_dtype(op, call, index)
    memory = asked_memory(op, call) or sharding.buffer(like.memory)
    layout = result_layout(op, call, index) or like.layout
    return Tensor(shape, dtype if dtype in FORMATS and dtype else like.dtype, layout, memory).but()


def _ruled(rule: Rule, call: Bound, index: int, attribute: str) -> str | None:
    said = rule(call) if callable(rule) else rule
    one = said if said is None or isinstance(said, str) else said[index]
    return str(getattr(call.x, attribute)) if one == INPUT else one


def _blank(tensor: Tensor) -> torch.Tensor:
    """Only integers can make a call invalid, as indices."""
    if FORMATS[tensor.dtype].range:
        return widened(materialise(tensor), tensor.dtype)
    return torch.zeros((), dtype=torch.float64).expand(tensor.shape)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
