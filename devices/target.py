"""A device that is ready to be opened."""

from dataclasses import dataclass, field
from pathlib import Path

from ttconform.devices.boards.leases import Lease
from ttconform.devices.errors import DeviceError
from ttconform.devices.toolchain import cache, compiler, headers, installed


@dataclass(frozen=True)
class Target:
    kind: str  # "card", "sim" or "dry"
    chip: str
    environment: dict[str, str] = field(default_factory=dict)  # of the child process; an empty value unsets
    notes: tuple[str, ...] = ()  # what the user should know about it
    matched: bool = True  # the compiler is the one that this ttnn was released with
    lease: Lease | None = None  # of the board that it runs on
    whole: dict[str, str] = field(default_factory=dict)  # the environment's changes for more cores than a board has


def real(kind: str, chip: str, environment: dict[str, str], notes: tuple[str, ...], *, download: bool) -> Target:
    """A real device, completed with a compiler and a kernel cache."""
    sfpi, wanted = compiler.find(download=download), installed.sfpi_release()["version"]
    found = compiler.version_of(sfpi)
    if found is None:
        raise DeviceError(f"{sfpi / compiler.PROGRAM} does not run; delete {sfpi} to get a new copy")
    if found != wanted:
        notes += (f"SFPI {found} stands in for {wanted}, so a kernel that does not compile is not held against ttnn",)
    root = cache.runtime_root(headers.fronted(sfpi, compiler.PROGRAM))
    paths = {"TT_METAL_RUNTIME_ROOT": root, "TT_METAL_CACHE": cache.kernels(kind, chip, Path(root))}
    return Target(kind, chip, environment | paths, notes, matched=found == wanted)
