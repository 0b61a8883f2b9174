"""From a blind search to a known fault and its fix, through the commands."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from places import shipped

from ttconform import cli
from ttconform.cases.files import reading
from ttconform.shrink.moves import elements

BLIND = ("run", "--tt-known", "off", "-k", "reshape_on_device")


def cases_by_verdict(ttconform):
    found = {}
    for finding in ttconform.summary()["findings"]:
        record = reading.read(Path(finding["file"]))[1]
        if finding["verdict"] in ("hang", "wrong") or "MeshBuffer must be large enough" in finding["message"]:
            found.setdefault(f"{finding['verdict']} {record.seen.check}", []).append(
                (elements(record.case), finding["file"])
            )
    return {verdict: min(files) for verdict, files in found.items()}


def run_script(ttconform, file, device):
    """With ttconform made unimportable."""
    (script := ttconform.folder / "script.py").write_text(ttconform("script", file).stdout)
    launch = f"import runpy, sys; sys.modules['ttconform'] = None; runpy.run_path({str(script)!r})"
    shell = ttconform("env", "--tt-device", device).stdout + 'exec "$0" -c "$1"'
    return subprocess.run(
        ["sh", "-c", shell, sys.executable, launch], cwd=ttconform.folder, capture_output=True, text=True
    )


@pytest.mark.release
def test_the_assertion_is_found_on_the_dry_device(ttconform):
    done = ttconform(*BLIND, "--tt-device", "dry")
    lines = done.stdout.splitlines()
    assert done.returncode == 1 and "Traceback" not in done.stdout
    assert "dry device" in lines[0] and "dry device (device values were not checked)" in lines[-1]
    assert "refused: ttnn.reshape_on_device raises on a call that its documentation allows" in done.stdout
    size, file = cases_by_verdict(ttconform)["refused call"]
    assert size <= 64 and Path(file).parent == ttconform.folder / "regressions"
    assert ttconform("replay", file, "--tt-device", "dry").returncode == 1
    assert "MeshBuffer must be large enough" in run_script(ttconform, file, "dry").stderr


def test_its_siblings_are_found_on_the_simulator(ttconform, sim):
    assert ttconform(*BLIND, "--tt-device", "sim", "--tt-cases", 24).returncode == 1
    found = cases_by_verdict(ttconform)
    assert found["refused call"][0] <= 64
    assert max(found["wrong values"][0], found["hang call"][0]) <= 2
    replayed = ttconform("replay", "--json", "--tt-device", "sim", found["wrong values"][1], found["hang call"][1])
    assert [json.loads(line)["verdict"] for line in replayed.stdout.splitlines()] == ["wrong", "hang"]
    assert "AssertionError" in run_script(ttconform, found["wrong values"][1], "sim").stderr


def test_replay_exit_codes(ttconform):
    (bad := ttconform.folder / "bad.toml").write_text("format = 1\n")
    passes, unchecked, fault = (shipped(name) for name in ("reshape_volume_mismatch", "permute_column_2", "add_empty"))
    for files, code in (([passes], 0), ([passes, unchecked], 125), ([unchecked, fault], 1), ([fault, bad], 2)):
        assert cli.main(["replay", "--tt-device", "dry", *map(str, files)]) == code, files
