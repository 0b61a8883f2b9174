"""SFPI, the compiler that ttnn calls for every kernel on a card or the simulator."""

import platform
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from ttconform.devices.errors import DeviceError
from ttconform.devices.toolchain import cache, downloads, installed

PROGRAM = "compiler/bin/riscv-tt-elf-g++"
SYSTEM = Path("/opt/tenstorrent/sfpi")
# Older releases that were seen to build a newer ttnn's kernels. Used only if the right one cannot be had.
SUBSTITUTES = {"7.89.0": "7.87.0"}


def version_of(sfpi: Path) -> str | None:
    try:
        banner = subprocess.run([sfpi / PROGRAM, "--version"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return None
    found = re.search(r"sfpi:(\d+\.\d+\.\d+)", banner)
    return found[1] if found else None


def find(*, download: bool) -> Path:
    """The SFPI that ttnn already finds, unless it is the wrong release and the right one can be had."""
    wanted = installed.sfpi_release()["version"]
    own = next((path for path in (installed.root() / "runtime/sfpi", SYSTEM) if (path / PROGRAM).exists()), None)
    if own and version_of(own) == wanted:
        return own
    cached = cache.folder() / "sfpi" / wanted
    try:
        if not (cached / PROGRAM).exists():
            if not download:
                raise DeviceError("the first run downloads it")
            _download(cached)
    except DeviceError as error:
        substitute = cached.with_name(SUBSTITUTES.get(wanted, wanted))
        if (substitute / PROGRAM).exists():
            return substitute
        if own:
            return own
        raise DeviceError(f"the SFPI {wanted} compiler is not in {cached}: {error}") from None
    return cached


def _download(destination: Path) -> None:
    release = installed.sfpi_release()
    system = platform.freedesktop_os_release()
    family = "fedora" if {"fedora", "rhel"} & {system["ID"], *system.get("ID_LIKE", "").split()} else "debian"
    build = f"{platform.machine()}_{family}"
    if f"{build}_txz_hash" not in release:
        raise DeviceError(f"it has no release for {build}")
    version, sha256 = release["version"], release[f"{build}_txz_hash"]
    with cache.lock(destination), tempfile.TemporaryDirectory(dir=destination.parent, prefix=".") as draft:
        if (destination / PROGRAM).exists():
            return
        archive = downloads.fetch("tenstorrent/sfpi", version, f"sfpi_{version}_{build}.txz", sha256, Path(draft))
        with tarfile.open(archive) as tar:
            tar.extractall(draft, filter="data")
        Path(draft, "sfpi").replace(destination)
