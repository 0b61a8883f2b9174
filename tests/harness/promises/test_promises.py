"""Which calls the installed ttnn's docstrings promise, so that a refusal is a fault, and which they do not."""

import pytest

from ttconform.cases import Case, MemoryConfig, Sharded, Tensor, Verdict, Where
from ttconform.devices.toolchain import installed
from ttconform.ops.plan import plan
from ttconform.promises import quotes
from ttconform.promises.exclusions import exclusion

pytestmark = pytest.mark.release
OLD = installed.version() == "0.76.0"
X, INTEGERS = Tensor((64, 64), "bfloat16"), Tensor((2, 32, 32), "int32")
INDEX = Tensor((64, 64), "uint32", values=(0,))
IMAGE = Tensor((1, 1, 64, 64), "bfloat16")
HEIGHT, WIDTH = Sharded("height", (2, 1), (32, 64)), Sharded("width", (2, 1), (64, 32))
BLOCK, IN_DRAM = Sharded("block", (2, 2), (32, 32)), Sharded("width", (2, 1), (64, 32), buffer="dram")
POOL = (1, 8, 8, 64, (2, 2), (2, 2), (0, 0))

PROMISED = {
    **{f"matmul, {s.sharded} shards": Case.of("matmul", X.but(memory=s), X) for s in (HEIGHT, WIDTH, BLOCK)},
    "matmul, a result like its operand": Case.of("matmul", X.but(memory=HEIGHT), X, memory_config=MemoryConfig(HEIGHT)),
    "linear, which refers to matmul": Case.of("linear", X.but(memory=HEIGHT), X),
    "a sentence on sharding schemes": Case.of("avg_pool2d", IMAGE.but(memory=HEIGHT), *POOL),
    "a list of memories": Case.of("typecast", X.but(memory=IN_DRAM), "ttnn.float32"),
    "a table that a sentence introduces": Case.of("gather", X, 0, INDEX),
    "a row for the outer dimensions": Case.of("cumprod", INTEGERS, 0),
    "operands by keyword": Case.of("matmul", input_tensor_b=X, input_tensor_a=X.but(memory=HEIGHT)),
}
EXCLUDED = {
    "width sharding in dram is not listed": Case.of("matmul", X.but(memory=IN_DRAM), X),
    "depend on the program config": Case.of("matmul", X, X.but(memory=WIDTH)),
    "for this result": Case.of("matmul", X.but(memory=HEIGHT), X, memory_config=MemoryConfig(WIDTH)),
    "and non-sharded": Case.of("matmul", X.but(shape=(1, 64, 64), memory=HEIGHT), X.but(shape=(2, 64, 64))),
    "height sharding in l1 is not listed": Case.of("addmm", X, X.but(memory=HEIGHT), X),
    "not listed for such a call": Case.of("cumprod", INTEGERS, -1),
    "int32 in tile layout is not listed": Case.of("rms_norm", X, weight=Tensor((64,), "int32")),
    "all other dtype pairs must match": Case.of("add", X, X.but(dtype="uint16")),
    "must be on-device": Case.of("rms_norm", X, weight=Tensor((64,), "bfloat16", memory="host")),
    "is not supported for TILE-layout inputs": Case.of("group_norm", IMAGE, num_groups=2),
    "multiple": Case.of("full", (3, 3), 1.0, layout="ttnn.TILE_LAYOUT"),
}


def excluded(case, probe):
    planned = plan(case)[0]
    assert not planned.invalid
    return exclusion(planned.op, planned.call, probe.facts.docs[planned.op.name], probe.facts.chip)


@pytest.mark.parametrize("case", PROMISED.values(), ids=PROMISED)
def test_it_is_promised(dry, case):
    assert excluded(case, dry) is None


@pytest.mark.parametrize(("why", "case"), EXCLUDED.items(), ids=EXCLUDED)
def test_it_is_not_promised(dry, why, case):
    assert why in excluded(case, dry)


def test_a_promise_follows_the_release(dry):
    assert (
        bool(excluded(Case.of("group_norm", IMAGE.but(shape=(1, 1, 50, 64)), num_groups=2, inplace=False), dry)) == OLD
    )
    assert bool(excluded(Case.of("sum", X.but(memory=IN_DRAM), -1), dry)) == OLD


@pytest.mark.parametrize("op", ["matmul", "linear"])
def test_the_refusal_of_a_listed_sharding_is_a_fault(dry, op):
    case = Case.of(op, Tensor((64, 32), "bfloat16", memory=Sharded("height", (1, 1), (64, 32))), X.but(shape=(32, 32)))
    assert dry(case, Where.SEQUENCE).verdict is (Verdict.REFUSED if OLD else Verdict.UNCHECKED)
    assert "Height Sharded (L1)" in quotes.allowing(plan(case)[0].op, plan(case)[0].call, dry.facts.docs[op])


def test_the_refusal_of_another_is_not(dry):
    assert (
        dry(Case.of("matmul", X.but(memory=HEIGHT), X.but(memory=WIDTH)), Where.SEQUENCE).verdict is Verdict.UNSUPPORTED
    )
