"""`ttconform trace`, and the way from a model to a bug report."""

import json
import re
import signal
import sys
from pathlib import Path

import pytest
from places import PROGRAMS

from ttconform import cli
from ttconform.cases import Case, CaseFile, Compute, Reference, Sharded, Tensor, Verdict, Where
from ttconform.cases.files import reading, writing
from ttconform.ops.plan import is_valid
from ttconform.search import starts

DRY = ("--tt-device", "dry")


def traced(ttconform):
    folder = ttconform.folder / "ttconform-trace"
    return folder, json.loads((folder / "trace.json").read_text())


@pytest.mark.release
def test_from_a_transformer_block_to_a_bug_report(ttconform, monkeypatch, capsys):
    done = ttconform("trace", *DRY, "--", sys.executable, PROGRAMS / "transformer_block.py")
    folder, calls = traced(ttconform)
    assert done.returncode == 1
    assert sorted(call["file"] for call in calls) == sorted(path.name for path in folder.glob("*.toml"))
    assert sum(call["calls"] for call in calls if call["op"] == "matmul") == 16
    [failed] = [call for call in calls if call["fate"] != "returned"]
    assert failed["site"].startswith("transformer_block.py:")
    assert reading.read(folder / failed["file"])[1].case.calls[0].args == (Reference("x"), 1, 2, 1, 256)

    monkeypatch.chdir(ttconform.folder)
    assert cli.main(["shrink", "--quiet", *DRY, *map(str, folder.glob("*.toml"))]) == 0
    [shrunk] = capsys.readouterr().out.split()
    assert reading.read(Path(shrunk))[1].case.tensors["x"].volume < 512
    assert cli.main(["issue", shrunk]) == 0
    report = capsys.readouterr().out
    for words in ("Observed behavior", "Expected behavior", "Versions", "Hardware", "The X dimension of input"):
        assert words in report
    assert "ttnn.reshape_on_device(x, " in re.search("```python\n(.*?)```", report, re.DOTALL)[1]


@pytest.mark.release
def test_nothing_is_dropped_and_a_death_is_recorded(ttconform, dry):
    (ttconform.folder / "sitecustomize.py").write_text("import os\nos.environ['OWN_SITECUSTOMIZE'] = 'ran'\n")
    own = {"PYTHONPATH": str(ttconform.folder)}
    done = ttconform("trace", *DRY, "--", sys.executable, PROGRAMS / "awkward.py", env=own)
    folder, calls = traced(ttconform)
    assert done.returncode == 128 + signal.SIGFPE, done.stderr
    lacking = {call["op"]: (call["calls"], call["inexpressible"]) for call in calls if "file" not in call}
    assert lacking["matmul"] == (3, "an argument of type CoreGrid")
    assert lacking["deallocate"] == (3, "not a declared op")
    assert lacking["Tensor.cpu"] == (1, "not a declared op")
    assert all(f"ttnn.{op}: " in done.stdout for op in lacking)

    cases = {
        (call["op"], call["fate"]): reading.read(folder / call["file"])[1].case for call in calls if "file" in call
    }
    assert all(map(is_valid, cases.values()))
    assert {"exp", "scatter", "slice"} <= {op for op, _ in cases}
    assert cases["add", "returned"].calls[0].args == (Reference("x"),) * 2
    assert cases["neg", "returned"].tensors["x"].memory == Sharded("width", (2, 1), (32, 32))
    assert cases["softmax", "returned"].calls[0].kwargs["compute_kernel_config"] == Compute("HiFi2", False, True)
    assert dry(cases["add", "never returned"], Where.NEW_PROCESS).verdict is Verdict.CRASH


def test_a_command_that_is_stuck_can_be_ended(ttconform):
    program = """if True:
        import signal, time, torch, ttnn
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        ttnn.to_torch.function = lambda tensor: (print("stuck", flush=True), time.sleep(600))
        ttnn.to_torch(ttnn.from_torch(torch.ones(2)))"""
    process = ttconform.start("ttconform", "trace", *DRY, "--", sys.executable, "-c", program)
    assert "stuck\n" in process.stdout
    process.terminate()
    process.communicate()
    assert process.returncode == 128 + signal.SIGKILL
    assert [call["fate"] for call in traced(ttconform)[1]] == ["returned", "never returned"]


@pytest.mark.parametrize("words", [[], ["--", "no-such-command"], ["--", sys.executable, "-c", "pass"]])
def test_a_command_that_cannot_be_traced(ttconform, words):
    done = ttconform("trace", *DRY, *words)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr


def test_a_search_finds_the_fault_beside_a_case_that_runs(ttconform):
    x = Tensor((32, 64), "bfloat16")
    (ttconform.folder / "start.toml").write_text(writing.dumps(CaseFile(Case.of("rms_norm", x, weight=x))))
    ttconform("run", *DRY, "--tt-op", "rms_norm", "--tt-cases", 1, "--tt-known", "off", "--tt-from", "start.toml")
    summary = ttconform.summary()
    assert 8 < sum(summary["cases"].values()) <= 2 + starts.NEIGHBOURS
    assert any("Gamma tensor height" in finding["message"] for finding in summary["findings"])
