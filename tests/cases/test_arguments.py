"""A new kind of argument needs its own definition and no more, and a new field changes no case's identity."""

import math

import pytest

from ttconform.cases import Case, CaseFile, Constant, Reference, Tensor, Values
from ttconform.cases.files import reading, writing
from ttconform.devices.child.spawner import CLOSED

NEW_KIND = """
import json, os, ttnn
from ttconform.cases import Argument, Call, Case, CaseFile, Grid, Tensor
from ttconform.cases.arguments import traced_kinds
from ttconform.cases.files import reading, writing
from ttconform.devices.child import convert, tracer
from ttconform.reports.scripts.literals import Literals
from ttconform.reports.scripts.quoting import Quoter
from ttconform.reports.text import wording
from ttconform.shrink import moves

class Cores(Argument, frozen=True):
    KEY, NOUN, TTNN, NAMES = "cores", "a grid of cores", "CoreGrid", {"across": "x", "down": "y"}
    across: int
    down: int = 1

case = Case.of("matmul", *[Tensor((1, 1), "bfloat16")] * 2, core_grid=Cores(3, 2))
text, literals = writing.dumps(CaseFile(case)), Literals(Quoter())
assert "core_grid = { cores = { across = 3, down = 2 } }" in text and reading.parse(text).case == case
assert wording.call(case.calls[0]) == "ttnn.matmul(x, y, core_grid=ttnn.CoreGrid(x=3, y=2))"
assert literals.arguments(case.calls[0]) == "x, y, core_grid=cores"
assert literals.configs == ["cores = ttnn.CoreGrid(x=3, y=2)"]
built = convert.argument(Cores(3, 2), {}, None)
os.environ[tracer.KINDS] = json.dumps(traced_kinds())
assert tracer.Describer(ttnn).argument(built) == {"cores": {"x": 3, "y": 2}}
assert reading.parse(text.replace("across", "x").replace("down", "y")).case == case
from ttconform import declare, oracles
from ttconform.ops.registry import register
register([declare("matmul", None, lambda a, b, core_grid: a @ b, oracles.exact)])
*_, least = moves.descend(case, (moves.plainer_attributes,), lambda _: True, Grid())
assert least.calls[0].kwargs == {"core_grid": Cores(3)}
"""


def test_a_new_kind_is_read_written_built_scripted_traced_and_shrunk(ttconform):
    """In a process of its own, since a kind lasts."""
    done = ttconform.call("python", "-c", NEW_KIND, env=CLOSED)
    assert done.returncode == 0, done.stderr[-2000:]


def test_a_declaration_and_a_file_give_the_same_arguments():
    case = Case.of("typecast", Tensor((2,), "bfloat16"), "ttnn.float32")
    for call in (case.calls[0], reading.parse(writing.dumps(CaseFile(case))).case.calls[0]):
        assert list(map(type, call.args)) == [Reference, Constant]


def test_a_field_with_a_default_changes_no_name():
    class Later(Tensor, frozen=True):
        tile: tuple[int, int] = (32, 32)

    kinds = Tensor((2,), "bfloat16"), Later((2,), "bfloat16"), Later((2,), "bfloat16", tile=(16, 32))
    names = [writing.file_name(CaseFile(Case.of("neg", tensor))) for tensor in kinds]
    assert names[0] == names[1] == "neg-684025e2.toml" != names[2]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"padding": math.nan}, {"padding": -math.nan}, True),
        ({"values": Values(low=0)}, {"values": Values(low=0.0, scale=1.0)}, True),
        ({"values": (0.0,)}, {"values": (-0.0,)}, False),
        ({"padding": 0}, {"padding": -0.0}, False),
    ],
)
def test_cases_are_equal_if_their_files_are(one, other, same):
    a, b = (Case.of("neg", Tensor((2,), "bfloat16", **fields)) for fields in (one, other))
    assert (a == b, a.digest == b.digest) == (same, same)
