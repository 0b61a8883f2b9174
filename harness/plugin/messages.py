"""What a process that runs items tells the one that reports. In a run without workers, both are the same."""

import msgspec

from ttconform.cases import Stack, Tally


class Tagged(msgspec.Struct, tag=True):
    pass


class Hello(Tagged):
    stack: Stack
    notes: tuple[str, ...] = ()


class LeftOut(Tagged):
    ops: list[str]


class Chosen(Tagged):
    """The ops that the run searches, in all of its shards together."""

    ops: list[str]


class Untested(Tagged):
    op: str
    why: str


class Working(Tagged):
    op: str  # none when it is idle
    cases: dict[str, int] = {}


class Done(Tagged):
    """An attempt at an item has ended, in whatever way."""

    item: str
    tally: Tally | None


class Problem(Tagged):
    text: str


class Leaving(Tagged):
    """It has no device any more. If it had begun its item, that item may be the reason."""

    began: bool = False


class Saved(Tagged):
    """A remote worker has written a file, or removed one."""

    folder: str  # "out" or "regressions"
    name: str
    content: bytes | None


Message = Hello | LeftOut | Chosen | Untested | Working | Done | Problem | Leaving | Saved


def encode(message: Message) -> bytes:
    return msgspec.msgpack.encode(message)


def decode(encoded: bytes) -> Message:
    message: Message = msgspec.msgpack.decode(encoded, type=Message)
    return message
