"""A device that is ready to be opened."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ttconform.devices.boards.leases import Lease


@dataclass(frozen=True)
class Target:
    kind: str  # "card", "sim" or "dry"
    chip: str
    environment: dict[str, str] = field(default_factory=dict)  # of the child process; an empty value unsets
    notes: tuple[str, ...] = ()  # what the user should know about it
    matched: bool = True  # the compiler is the one that this ttnn was released with
    lease: "Lease | None" = None  # of the board that it runs on
