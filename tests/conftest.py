import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ttconform.devices import DeviceError, choose

BIN = Path(sys.executable).parent
os.environ["TTCONFORM_OFFLINE"] = "1"
sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "benchmarks")]


class Shell:
    """Runs the installed commands in an empty folder, as a user would."""

    def __init__(self, folder):
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "GITHUB_")) and k != "CI"}
        self.environment = inherited | {"COLUMNS": "200"}

    def start(self, program, *args, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": self.folder, **options}
        return subprocess.Popen([BIN / program, *map(str, args)], env=self.environment | (env or {}), **options)

    def call(self, program, *args, **options):
        process = self.start(program, *args, **options)
        out, err = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __call__(self, *args, **options):
        return self.call("ttconform", *args, **options)

    def summary(self, out="ttconform-out"):
        return json.loads((self.folder / out / "summary.json").read_text())


@pytest.fixture
def ttconform(tmp_path):
    return Shell(tmp_path)


def _probe(kind, chip="blackhole"):
    from ttconform.judge.devices import Devices
    from ttconform.judge.probe import Probe

    probe = Probe(Devices(choose(kind, chip, download=False)))
    yield probe
    probe.devices.restart(screen=True)


@pytest.fixture(scope="session")
def dry():
    yield from _probe("dry")


def _simulator(chip):
    """A run fetches the simulator of its own chip alone, and TT_METAL_SIMULATOR names that of one."""
    try:
        if (found := choose("sim", chip, download=False).chip) != chip:
            pytest.skip(f"the simulator is {found}'s")
    except DeviceError as error:
        pytest.skip(f"no simulator of {chip}: {error}")
    yield from _probe("sim", chip)


@pytest.fixture(scope="session")
def sim():
    yield from _simulator("blackhole")


@pytest.fixture
def wormhole_sim():
    yield from _simulator("wormhole")
