"""The cases with known answers get them. The verdicts in data/expected.csv are model-labelled."""

import csv
import json
from pathlib import Path

import pytest
from places import DATA, shipped

from ttconform.devices.toolchain import installed

pytestmark = pytest.mark.release
ROWS = list(csv.DictReader((DATA / "expected.csv").read_text().splitlines()))
RELEASE = installed.version()


def verdicts(ttconform, device):
    if f"ttnn {RELEASE}" not in ROWS[0]:
        pytest.skip(f"no answers are known for ttnn {RELEASE}")
    done = ttconform("replay", "--json", "--tt-device", device, *(shipped(row["case"]) for row in ROWS))
    assert done.returncode == 1, done.stderr
    return {Path(line["file"]).stem: line["verdict"] for line in map(json.loads, done.stdout.splitlines())}


def test_on_the_simulator(ttconform, sim):
    found = verdicts(ttconform, "sim")
    expected = {row["case"]: row[f"ttnn {RELEASE}"] for row in ROWS}
    # A newer simulator may implement what ttsim 1.10.0 does not.
    assert found == {case: found[case] if verdict == "not-simulated" else verdict for case, verdict in expected.items()}


def test_on_the_dry_device(ttconform):
    found = verdicts(ttconform, "dry")
    for row in ROWS:
        verdict = row[f"ttnn {RELEASE}"]
        invalid = row["case"] in ("reshape_volume_mismatch", "neg_output_too_small")
        shows = row["dry shows it"] in ("yes", RELEASE) and (verdict != "pass" or invalid)
        assert found[row["case"]] == (verdict if shows else "unchecked"), row["case"]
