"""The examples in the manual work, and it names what there is."""

import re
from pathlib import Path

from ttconform import cli, options
from ttconform.cases import reading
from ttconform.declaration import declared
from ttconform.profiles import CASES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_ops_of_the_manual_are_searched(ttconform):
    (ttconform.folder / "test_own.py").write_text(example("adding-an-op.md", "python"))
    done = ttconform.call("pytest", "--tt-device", "dry", "--tt-cases", "40")
    assert done.returncode in (0, 1), done.stdout
    assert ttconform.summary()["ops"] == ["sqrt", "unsqueeze"]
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
