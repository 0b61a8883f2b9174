"""Every shipped declaration against its op's signature, which is read from the installed ttnn."""

import functools
import itertools

import pytest
import torch
from hypothesis import strategies as st

from ttconform import Op
from ttconform.cases import DEVICE, BoundCall, Case, MemoryConfig, Tensor, Verdict, Where
from ttconform.cases.values import materialise, widened
from ttconform.judge.values import tolerances
from ttconform.ops import plan as planning
from ttconform.ops import signatures
from ttconform.ops.declaration import PLACEMENT
from ttconform.ops.registry import declared, is_shipped
from ttconform.ops.signatures import Signature
from ttconform.ops.spelling import spelled
from ttconform.oracles import exact
from ttconform.promises.exclusions import excluded_by_op
from ttconform.strategies.streams import stream

pytestmark = pytest.mark.release


@functools.cache
def samples():
    """Of each op's calls, a small one for each set of arguments, with the overload that it takes."""
    found = []
    for name, op in declared().items():
        if is_shipped(op) and name in signatures.installed():
            cases = itertools.islice(stream(st.composite(lambda draw, op=op: op.case(op.draw(draw)))(), name), 4)
            sizes = {case: [tensor.volume for tensor in case.tensors.values()] for case in cases}
            ordered = sorted(sizes, key=lambda case: (not all(sizes[case]), sum(sizes[case])), reverse=True)
            for case in {(len(c.calls[0].args), *c.calls[0].kwargs): c for c in ordered}.values():
                overloads = [Signature.of(text.split()) for text in signatures.installed()[name]]
                found += [(case, one) for one in overloads if not one.mismatch(case.calls[0])][:1]
    return found


def demands(case, docs):
    """All that a result is held to."""
    planned, call = planning.plan(case)[0], planning.plan(case)[0].spelled
    if planned.invalid:
        return planned.invalid
    values = {name: widened(materialise(tensor), tensor.dtype) for name, tensor in case.tensors.items()}
    wanted = tolerances(planned.op, call, planned.call, values, [result.dtype for result in planned.results])
    numbers = [
        tensor.nan_to_num(12345).float().numpy().tobytes()
        for one in wanted
        for tensor in (one.problem.expected, one.bound)
    ]
    return planned.results, planned.op.writes.of(call), excluded_by_op(planned.op, planned.call, docs[call.op]), numbers


def by_keyword(case, given):
    return case.with_call(0, args=(), kwargs=dict(reversed(given.items())))


def test_the_recorded_signatures_are_those_of_ttnn():
    stale = {
        name: overload
        for name, op in declared().items()
        for overload in signatures.installed().get(name, ())
        if is_shipped(op)
        and not any(signatures.covers(known, overload) for known in signatures.recorded().get(name, ()))
    }
    assert not stale, "run scripts/signatures"


def test_a_declaration_takes_its_own_calls_as_it_draws_them():
    """Otherwise its count of positional arguments belongs in spelling.py."""
    assert len({case.calls[0].op for case, _ in samples()}) > 400
    moved = []
    for case, _ in samples():
        call, own = case.calls[0], spelled(declared()[case.calls[0].op], case.calls[0])
        if own.args[: len(call.args)] != call.args or any(
            v is not None for k, v in call.kwargs.items() if k not in own.kwargs
        ):
            moved.append(call)
    assert not moved


def test_every_spelling_of_a_call_is_judged_alike(dry):
    unlike = []
    for case, signature in samples():
        given = signature.arguments(case.calls[0])
        full = {key: value for key, value in signature.defaults.items() if value is not ...} | given
        leading = list(itertools.takewhile(full.__contains__, signature.positional))
        rest = {key: value for key, value in full.items() if key not in leading}
        by_position = case.with_call(0, args=tuple(full[key] for key in leading), kwargs=rest)
        wanted = demands(case, dry.facts.docs)
        for other in (by_keyword(case, given), by_position):
            try:
                if demands(other, dry.facts.docs) != wanted:
                    unlike.append(other.calls[0])
            except Exception as error:
                unlike.append((other.calls[0], error))
    assert not unlike, "\n".join(map(str, unlike))


def test_an_optional_argument_may_be_left_out(dry):
    rejected = {}
    for case, signature in samples():
        given = signature.arguments(case.calls[0])
        for key in given.keys() & signature.defaults.keys():
            try:
                demands(by_keyword(case, {name: given[name] for name in given if name != key}), dry.facts.docs)
            except Exception as error:
                # The other arguments may have no meaning without it, which a reference says in so many words.
                if not isinstance(error.__cause__, NotImplementedError):
                    rejected[case.calls[0].op, key] = error
    assert not rejected, "\n".join(map(str, rejected.items()))


def test_a_reference_has_the_defaults_of_ttnn():
    """It is given each default outright, which the harness never does for one that it takes among `**kwargs`."""
    unlike, compared = set(), 0
    for case, signature in samples():
        op, arguments = declared()[case.calls[0].op], signature.arguments(case.calls[0])
        values = {name: widened(materialise(tensor), tensor.dtype) for name, tensor in case.tensors.items()}
        for key, default in signature.defaults.items():
            if default is ... or default is None or key in PLACEMENT:
                continue
            call = by_keyword(case, {name: arguments[name] for name in arguments if name != key}).calls[0]
            args, kwargs = planning.arguments(
                planning.as_given(op, call, BoundCall.of(spelled(op, call), case.tensors)), values
            )
            try:
                told = planning.reference_of(op, args, kwargs | {key: default})
            except (TypeError, ValueError, RuntimeError, NotImplementedError):
                continue  # it has no such keyword, or the default does not suit the other arguments
            compared += 1
            for a, b in zip(planning.reference_of(op, args, kwargs), told, strict=True):
                if a.shape != b.shape or not torch.allclose(a, b, rtol=1e-6, atol=0, equal_nan=True):
                    unlike.add((op.name, key))
    assert compared > 100
    assert not unlike


X = Tensor((32, 64), "bfloat16")
SPELLINGS = [
    Case.of("topk", X),
    Case.of("transpose", dim2=0, dim1=1, input_tensor=X),
    Case.of("argmax", X, 1, True),
    Case.of("repeat", X, repeat_dims=(2, 1)),
    Case.of("sort", X, -1, True, False),
    Case.of("arange", 7, device=DEVICE),
    Case.of("zeros", (32, 32), "ttnn.float32", "ttnn.TILE_LAYOUT", DEVICE),
    Case.of("typecast", X, "ttnn.bfloat16", "ttnn.float32"),
    Case.of("tilize_with_zero_padding", X.but(layout="row_major"), output_dtype="ttnn.bfloat8_b"),
    Case.of("to_memory_config", X, MemoryConfig("l1"), "ttnn.bfloat16"),
    Case.of("assign", X, memory_config=MemoryConfig("l1")),
    Case.of("copy", input_b=X.but(dtype="float32"), input_a=X),
    Case.of("to_torch", X.but(shape=(1, 1, 2, 2)), torch_rank=3),
]


@pytest.mark.parametrize("case", SPELLINGS, ids=lambda case: case.calls[0].op)
def test_ttnn_gives_what_a_spelling_is_held_to(dry, case):
    assert (judgement := dry(case, Where.SEQUENCE)).verdict is Verdict.UNCHECKED, judgement


def test_a_call_that_fits_no_signature_is_the_files_mistake(ttconform):
    head = 'format = 1\n[tensors.x]\nshape = [32, 64]\ndtype = "bfloat16"\n[[calls]]\n'
    (ttconform.folder / "pad.toml").write_text(head + 'op = "pad"\nargs = ["$x", [[0, 0], [0, 1]]]')
    (ttconform.folder / "elu.toml").write_text(head + 'op = "elu"\nargs = ["$x", 0.5]')
    done = ttconform("replay", "--tt-device", "dry", "pad.toml", "elu.toml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "value is missing" in done.stderr
    assert "at most 1 by position" in done.stderr


def test_a_users_own_declaration_is_called_as_it_is_written(monkeypatch):
    monkeypatch.setitem(declared(), "argmax", Op("argmax", lambda draw: None, lambda x, axis: x.argmax(axis), exact))
    assert planning.plan(Case.of("argmax", Tensor((5, 7), "bfloat16"), 1))[0].results[0].shape == (5,)
