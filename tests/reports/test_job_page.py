"""What GitHub Actions is given: the workflows to copy, and the summary on a job's page."""

import os
import re
import shutil
import subprocess

import pytest
from places import ROOT

from ttconform.cases import Stack
from ttconform.reports.markdown import job_page
from ttconform.reports.record import Record

WORKFLOWS = sorted((ROOT / "docs/workflows").glob("*.yml"))


def test_the_workflows_are_clean_under_actionlint():
    program = os.environ.get("ACTIONLINT") or shutil.which("actionlint")
    if not program:
        pytest.skip("actionlint is not on PATH, and ACTIONLINT does not name it")
    assert len(WORKFLOWS) == 2
    result = subprocess.run([program, *WORKFLOWS], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (0, "")


def test_foreign_text_stays_inside_its_code_block():
    hostile = "```\n</details><img src=x> ````\n# heading"
    page = job_page.summary(Record(stack=Stack("0.76.0", "dry", "blackhole"), seed=0, profile="ci", problems=[hostile]))
    outside = re.sub(r"^(`{3,})text\n.*?\n\1`*$", "", page, flags=re.DOTALL | re.MULTILINE)
    assert "<img src=x>" in page
    assert "img" not in outside and "heading" not in outside
    assert page.startswith("## ttconform: the runner is broken")
    assert "Device values were not checked" in outside
