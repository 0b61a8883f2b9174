"""A run's time, shared among its ops, and the coverage that carries over from one such run to the next."""

import contextlib
import json
import time
from collections import Counter
from collections.abc import Callable, Iterator

from ttconform.cases import Stack
from ttconform.cases.files import atomic
from ttconform.devices.toolchain import cache


def share(deadline: float, ops_left: float, is_fruitful: Callable[[], bool]) -> Callable[[], bool]:
    """Whether an op's time has expired. It gets more than an even share while it covers new routes, else less."""
    start = time.time()
    even = (deadline - start) / max(ops_left, 1)
    least, most = (even, even) if ops_left <= 1 else (even * 0.7, even * (1 + 0.1 * min(ops_left - 1, 2)))
    return lambda: time.time() - start >= (most if is_fruitful() else least) or time.time() >= deadline


@contextlib.contextmanager
def remembered(stack: Stack, op: str) -> Iterator[Counter[str]]:
    """How often earlier runs covered each feature of the op. Each run halves the counts, so none is shut out."""
    path = cache.folder() / "coverage" / f"{stack.ttnn}-{stack.device}-{stack.chip}" / f"{op}.json"
    covered = Counter[str]()
    with contextlib.suppress(OSError, ValueError):
        covered.update({feature: (count + 1) // 2 for feature, count in json.loads(path.read_text()).items()})
    try:
        yield covered
    finally:
        with contextlib.suppress(OSError):
            atomic.write(path, json.dumps(covered))
