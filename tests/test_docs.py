"""The examples in the manual work, and it names what there is."""

import os
import re
import sys
from pathlib import Path

import pytest
from places import ROOT, shipped

from ttconform import cli
from ttconform.cases.files import atomic, reading
from ttconform.config import options
from ttconform.config.profiles import CASES
from ttconform.ops.registry import declared

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]
# The commands that meet a fault, and so exit 1. The searches are cut too short for that.
RED = re.compile(r"ttconform (trace|replay|accept --fixed) |python repro")


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def commands(page):
    """The lines of its code blocks that start ttconform or follow from it, but for those that need a card."""
    text = page.read_text().replace("\\\n", "")
    blocks = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL) + re.findall(r"(?m)^(?:    |\$ )(\S.*)", text))
    lines = re.findall(r"(?m)^(?:\w+/bin/)?((?:ttconform|ops=|eval|python repro).*)", blocks)
    lines.sort(key=text.index)
    return [line for line in lines if "--tt-device card" not in line]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_the_manual_run(ttconform, request, page):
    """Searches are cut short, and a shipped fault stands in for each file that the page names."""
    lines = commands(page)
    (ttconform.folder / "tests").symlink_to(ROOT / "tests")
    for name in re.findall(r"(?<=\s)[\w/-]+\.toml", "\n".join(lines)):
        atomic.write(ttconform.folder / name, shipped("permute_repeated_dim").read_text())
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "PYTEST_ADDOPTS": "-k 'test_neg or test_sum' --tt-cases=1",
    }
    if any("--tt-device sim" in line for line in lines):
        request.getfixturevalue("sim")
    else:
        env |= {"TTCONFORM_CACHE": str(ttconform.folder / "cache"), "TT_METAL_SIMULATOR": ""}  # so `auto` is dry
    script = "".join(f'{line}\necho "<exit $?>" >&2\n' for line in lines)
    done = ttconform.call("/bin/sh", "-c", script, env=env)
    codes = re.findall(r"<exit (\d+)>", done.stderr)
    expected = ["1" if RED.search(line) else "0" for line in lines]
    assert codes == expected, (lines, done.stderr, done.stdout)
    assert "ttconform/" not in "".join(re.findall(r'File ".*', done.stderr)) and "usage:" not in done.stderr


def test_the_ops_of_the_manual_are_searched(ttconform):
    examples = re.findall("```python\n(.*?)```", (ROOT / "docs/adding-an-op.md").read_text(), re.DOTALL)
    (ttconform.folder / "test_own.py").write_text("\n".join(examples))
    done = ttconform.call("pytest", "--tt-device", "dry", "--tt-cases", "40")
    assert done.returncode == any(not finding["known"] for finding in ttconform.summary()["findings"]), done.stdout
    assert ttconform.summary()["ops"] == ["attention_scores", "moreh_abs_pow", "moreh_cumsum"]
    assert ttconform.summary()["cases"]["unchecked"] > 50


def test_the_case_file_of_the_manual_opens():
    assert len(reading.parse(example("file-format.md", "toml"), declared()).case.calls) == 2


def test_every_command_option_and_count_is_in_the_manual():
    page, names = (ROOT / "docs/options.md").read_text(), []
    for add in (options.add_device, options.add_search, options.add_regressions):
        add(lambda name, **_: names.append(name))
    assert not [name for name in names if f"`{name}" not in page]
    assert not [name for name in cli.COMMANDS if not re.search(rf"`(ttconform )?{name}\b", page)]
    assert not [name for name, (dry, real) in CASES.items() if f"| `{name}` | {dry:,} | {real:,}" not in page]


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )
