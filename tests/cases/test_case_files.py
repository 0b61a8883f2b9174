"""The file format: as people type it, as they mistype it, and as it has to stay."""

import math

import pytest
import tomli
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from places import DATA

from ttconform.cases import Case, CaseFile, Complex, Config, Element, Reference, Tensor, Values
from ttconform.cases.files import reading, writing
from ttconform.cases.files.tensors import PATTERNS
from ttconform.cases.files.words import BadFile
from ttconform.cases.values import materialise
from ttconform.config.settings import SHIPPED

SAMPLE = DATA / "format1.toml"
CLEAN = """format = 1

[tensors.x]
shape = [2, 40]
dtype = "bfloat16"
layout = "row_major"

[[calls]]
op = "permute"
args = ["$x", [1, 0]]
kwargs = { memory_config = { memory = "l1" } }
"""
OPS = ("permute", "reshape")


def read(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "case.toml").write_bytes(text.encode(encoding))
    return reading.read(path, OPS)[1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("format", "\ufeffformat"),
        ("bfloat16", "BFLOAT16"),
        ("bfloat16", "ttnn.bfloat16"),
        ("bfloat16", "DataType.BFLOAT16"),
        ("row_major", "ttnn.ROW_MAJOR_LAYOUT"),
        ("row_major", "Row-Major"),
        ('"permute"', '"ttnn.permute"'),
        ('"permute"', '"TTNN.Permute"'),
        ('{ memory = "l1" }', '"ttnn.L1_MEMORY_CONFIG"'),
    ],
)
def test_other_spellings_mean_the_same(tmp_path, old, new):
    assert read(tmp_path, CLEAN.replace(old, new)) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("shape", "shpae", "tensors.x: unknown key 'shpae'; did you mean 'shape'?"),
        ("bfloat16", "bflot16", "tensors.x.dtype: unknown value 'bflot16'; did you mean 'bfloat16'?"),
        ("permute", "permut", "calls[0].op: 'permut' is not a declared op; did you mean 'permute'?"),
        ("$x", "$y", "calls[0].args: '$y' is no tensor and no earlier result"),
        ('"$x"', '"x"', "write '$x'"),
        ("format = 1", "format = 2", "upgrade ttconform"),
        ("format = 1", "", "format = 1"),
        ("[[calls]]", "[calls]", "double brackets"),
        ("[2, 40]", "[2, -1]", "tensors.x.shape"),
        ("[2, 40]", '"2x40"', "tensors.x.shape"),
        ("[2, 40]", "[1000000, 1000000]", "limit of"),
        ("bfloat16", "bfloat8_b", "exists only with layout"),
        ('"bfloat16"', '"uint8"\nvalues = [300]', "from 0 to 255"),
        ('"row_major"', '"row_major"\nmemory = { sharded = "height", grid = [1, 1], shard = [1, 40] }', "need 2 cores"),
        ("[1, 0]", '"ttnn.__class__"', "unknown constant"),
        ("[1, 0]", "1979-05-27", "takes numbers"),
        ("[1, 0]", '{ complex = ["$x"] }', "the real and the imaginary tensor"),
        ("[1, 0]", '{ config = "open_device" }', "args.config: unknown value 'open_device'"),
        ("[1, 0]", '{ config = "CoreCoord", x = 1 }', "unknown key 'x'"),
        ("[1, 0]", '{ config = "CoreCoord", args = ["$x"] }', "'$x' is no tensor"),
        ("[1, 0]", '{ config = "CoreCoord", kwargs = { "x=1, y" = 1 } }', "cannot name an argument"),
        ("shape =", "shape", "not valid TOML"),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_key(tmp_path, old, new, told):
    with pytest.raises(BadFile) as error:
        read(tmp_path, CLEAN.replace(old, new))
    assert str(error.value).startswith(str(tmp_path / "case.toml"))
    assert told in str(error.value)
    assert "\n" not in str(error.value)


def test_configs_and_complex_tensors_are_read_and_written(tmp_path):
    cores = '{ config = "ttnn.corecoord", args = [2, 1] }'
    config = f'{{ config = "SoftmaxShardedMultiCoreProgramConfig", kwargs = {{ grid = {cores} }} }}'
    record = read(tmp_path, CLEAN.replace("[1, 0]", f'{{ complex = ["$x", "$x"] }}, {config}'))
    assert record.case.calls[0].args[1:] == (
        Complex(Reference("x"), Reference("x")),
        Config("SoftmaxShardedMultiCoreProgramConfig", (), {"grid": Config("CoreCoord", (2, 1))}),
    )
    assert reading.parse(writing.dumps(record)) == record


def test_other_encodings_and_huge_files_are_refused(tmp_path):
    with pytest.raises(BadFile, match="save it as UTF-8"):
        read(tmp_path, CLEAN, "utf-16")
    with pytest.raises(BadFile, match="limit of 4 MiB"):
        read(tmp_path, CLEAN + "#" * 2**22)


VALUES = st.recursive(
    st.sampled_from(
        ["0", "-1", "2", "1e400", "nan", "true", "9" * 30, '""', '"$x"', '"tile"', '"ttnn.a.b"', "1979-05-27", "{}"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.builds(
            "{{ {} = {} }}".format,
            st.sampled_from(["memory", "compute", "sharded", "pattern", "low", "dtype", "config", "complex"]),
            inner,
        )
    ),
    max_leaves=4,
)


@seed(0)
@settings(max_examples=600, deadline=None, database=None)
@given(st.data())
def test_any_value_under_any_key_is_read_or_refused(data):
    lines = SAMPLE.read_text().splitlines()
    index = data.draw(st.sampled_from([i for i, line in enumerate(lines) if " = " in line]))
    lines[index] = f"{lines[index].partition(' = ')[0]} = {data.draw(VALUES)}"
    try:
        record = reading.parse("\n".join(lines))
    except BadFile as error:
        assert "\n" not in str(error)
    else:
        assert reading.parse(writing.dumps(record)) == record


def test_a_format_1_file_opens_whole():
    text, record = reading.read(SAMPLE)
    assert writing.dumps(record) == text
    assert record.case.tensors["x"].memory.shard == (32, 32)
    assert math.isnan(record.case.tensors["x"].padding)
    assert record.known.fixed_in == "0.81.1"


def test_every_shipped_file_survives_a_round_trip():
    paths = list(SHIPPED.rglob("*.toml"))
    assert len(paths) > 31
    for path in paths:
        record = reading.read(path)[1]
        assert reading.parse(writing.dumps(record)) == record, path
        before, after = (tomli.loads(text).get("seen", {}) for text in (path.read_text(), writing.dumps(record)))
        assert before.get("matters") == after.get("matters") and before.keys() <= after.keys(), path


def test_text_stays_text():
    record = CaseFile(Case.of("permute", Tensor((1,), "int32"), '"]\n[x'), note='"""\n\x1b\\')
    assert reading.parse(writing.dumps(record)) == record


def test_patterns_keep_their_numbers():
    rows = [line.split(" ", 2) for line in (SAMPLE.parent / "patterns.txt").read_text().splitlines()]
    assert {pattern for pattern, _, _ in rows} == {*PATTERNS, "confined"}
    for pattern, dtype, numbers in rows:
        values = Values("wide", 5, low=0.5, high=9) if pattern == "confined" else Values(pattern, 5)
        assert str(materialise(Tensor((12,), dtype, values=values)).tolist()) == numbers, (pattern, dtype)


def test_what_older_releases_only_said_in_words_is_read_into_keys():
    seen = '[seen]\nverdict = "wrong"\nop = "permute"\ncheck = "values"\nttnn = "0.76.0"\ndevice = "sim"\nchip = "b"\n'
    message = 'message = "result 1: 2 of 80 values differ; at [3, 1] it gives 0, torch gives 4 (allowed: 0 off)"\n'
    note = 'format = 1\nnote = "It failed once after these calls, and not again in a new process."'
    record = reading.parse(CLEAN.replace("format = 1", note) + seen + message)
    assert (record.seen.element, record.seen.flaky) == (Element((3, 1), 1), True)
    assert not reading.parse(CLEAN + seen).seen.flaky
