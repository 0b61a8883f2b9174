"""The product as it is installed, and what it leaves behind."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from places import ROOT

from ttconform.config.settings import SHIPPED
from ttconform.devices.toolchain import cache


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel that the sdist builds, unpacked in a path with spaces."""
    folder = tmp_path_factory.mktemp("build")
    shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "*-out"))
    subprocess.run([sys.executable, "-m", "build", "-o", folder, folder / "source"], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site packages")
    return folder / "site packages"


def test_the_wheel_has_one_name_with_its_data_and_licence(site):
    assert [path.name for path in site.iterdir() if not path.name.endswith(".dist-info")] == ["ttconform"]
    assert {path.name for path in site.glob("*/regressions/*/*.toml")} == {
        path.name for path in SHIPPED.rglob("*.toml")
    }
    assert all(list(site.rglob(name)) for name in ("py.typed", "page.html.j2", "signatures.toml", "LICENSE"))


def test_it_runs_from_an_empty_folder_among_spaces_and_leaves_only_its_output(site, ttconform):
    places = {name: ttconform.folder / f"my {name.lower()}" for name in ("TTCONFORM_CACHE", "TMPDIR", "WORK")}
    for place in places.values():
        place.mkdir()
    env = {name: str(place) for name, place in places.items()} | {"PYTHONPATH": str(site)}
    done = ttconform("run", "--tt-device=dry", "--tt-op=permute", env=env, cwd=places["WORK"])
    assert done.returncode == 0, done.stdout + done.stderr
    findings = ttconform.summary("my work/ttconform-out")["findings"]
    assert findings and all(finding["known"] and finding["file"].startswith(str(site)) for finding in findings)
    assert [path.name for path in places["WORK"].iterdir()] == ["ttconform-out"]
    assert not list(places["TMPDIR"].iterdir())

    assert (link := cache.link_to(places["TTCONFORM_CACHE"])).is_symlink()
    assert ttconform("cache", "--clear", env=env).returncode == 0
    assert not link.is_symlink()
