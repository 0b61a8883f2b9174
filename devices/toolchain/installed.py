"""What can be told about the installed ttnn without importing it."""

import functools
import importlib.metadata
import importlib.util
import os
import re
import sys
from pathlib import Path

from ttconform.devices.errors import DeviceError


def package() -> Path:
    spec = importlib.util.find_spec("ttnn")
    if spec and spec.origin:
        return Path(spec.origin).resolve().parent
    python = "{}.{}".format(*sys.version_info)
    if python in ("3.10", "3.12"):
        raise DeviceError("ttnn is not installed: pip install ttnn")
    raise DeviceError(
        f"ttnn is not installed, and has no wheel for Python {python}: install ttconform under Python 3.12 or 3.10"
    )


@functools.cache
def version() -> str:
    package()
    try:
        return importlib.metadata.version("ttnn")
    except importlib.metadata.PackageNotFoundError:
        return "0+source"  # a source tree on PYTHONPATH


def root() -> Path:
    """The folder in which ttnn looks for kernel sources and its compiler."""
    if chosen := os.environ.get("TT_METAL_RUNTIME_ROOT"):
        if not Path(chosen, "tt_metal").is_dir():
            raise DeviceError(f"TT_METAL_RUNTIME_ROOT is {chosen}, which has no tt_metal folder")
        return Path(chosen).resolve()
    # A source tree keeps the package at ttnn/ttnn.
    return package() if (package() / "tt_metal").is_dir() else package().parent.parent


def sfpi_release() -> dict[str, str]:
    """The version and hashes of the compiler that this ttnn was built for."""
    path = root() / "tt_metal" / "sfpi-version"
    if not path.is_file():
        raise DeviceError(f"{path} is missing, so the compiler that matches this ttnn is unknown")
    return dict(re.findall(r"^sfpi_(\w+)='(.*)'$", path.read_text(), re.MULTILINE))
