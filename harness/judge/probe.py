"""The one way to run a case. Shrinking, explaining, confirming and excusing are experiments made with it."""

from collections.abc import Callable, Hashable, KeysView

from ttconform.cases import Case, Facts, Grid, Judgement, Sharded, Stack, Tensor, Verdict, Where, sharding
from ttconform.cases.outcome import OVERHANG
from ttconform.judge.devices import Devices, Observation, Results
from ttconform.ops.plan import plan

REMEMBERED = 8192


class Probe:
    """It remembers its answers, so an experiment may ask again for nothing.

    What a search finds must not depend on the searches before it. So each one `begin`s, and an answer from before
    that leaves the device as running the case would have.
    """

    def __init__(self, devices: Devices) -> None:
        self.devices = devices
        self._memo: dict[Hashable, tuple[Observation, int]] = {}  # with the search that last asked; the oldest first
        self._search = 0

    def __call__(
        self, case: Case, where: Where, *, after: tuple[Case, ...] = (), meanwhile: Callable[[], bool] | None = None
    ) -> Judgement:
        """A new process runs the cases of `after` first. `meanwhile` is as for `Device.run`."""
        return self._observed(case, where, after, meanwhile).judgement

    def route(self, case: Case) -> tuple[str, ...]:
        return self._observed(case, Where.SCREEN).route

    def operations(self, case: Case) -> KeysView[str]:
        """The device operations on its route, in order."""
        return dict.fromkeys(step.partition(":")[0] for step in self.route(case) if step != OVERHANG).keys()

    def placed(self, case: Case) -> Results:
        """Each call's results as ttnn will store them. It promises little of that, but the screen shows it."""
        shown, _ = self._memo.get(case.structure) or (self._observed(case, Where.SCREEN), 0)
        placed = [list(step.results) for step in plan(case)]
        for results, seen in zip(placed, shown.results, strict=False):
            results[: len(seen)] = (
                _stored_like(*pair, self.facts.grid) for pair in zip(results[:], seen, strict=False)
            )
        return placed

    def begin(self) -> None:
        self._search += 1
        self.devices.restart(screen=True)

    @property
    def facts(self) -> Facts:
        return self.devices.facts

    @property
    def stack(self) -> Stack:
        return self.devices.stack

    @property
    def is_dry(self) -> bool:
        return self.stack.device == "dry"

    def _observed(
        self, case: Case, where: Where, after: tuple[Case, ...] = (), meanwhile: Callable[[], bool] | None = None
    ) -> Observation:
        key = case, where, after
        found, search = self._memo.pop(key, (None, None))
        if not found or (where is Where.DEVICE and search != self._search):
            found = self._run(case, where, after, meanwhile)
        if where is Where.NEW_PROCESS and search != self._search:
            self.devices.restart()
        if where is not Where.SEQUENCE and found.judgement.verdict is not Verdict.DEVICE_ERROR:
            self._memo[key] = found, self._search
        if where is Where.SCREEN and found.results:
            self._memo[case.structure] = found, self._search
        while len(self._memo) > REMEMBERED:
            del self._memo[next(iter(self._memo))]
        return found

    def _run(
        self, case: Case, where: Where, after: tuple[Case, ...], meanwhile: Callable[[], bool] | None
    ) -> Observation:
        if where is Where.NEW_PROCESS:
            self.devices.restart()
            for other in after:
                self(other, Where.SEQUENCE)
        is_real = where is not Where.SCREEN and not self.is_dry
        placed = self.placed(case) if is_real else [step.results for step in plan(case)]
        return self.devices.observe(case, where, placed, meanwhile)


def _stored_like(result: Tensor, seen: Tensor, grid: Grid) -> Tensor:
    if not seen.on_device:
        return result
    memory, result = seen.memory, result.but(dtype=seen.dtype, layout=seen.layout)
    if isinstance(memory, Sharded) and (sharding.misfit(memory, result) or not grid.holds(memory)):
        return sharding.in_shards(result, memory, grid)
    return result.but(memory=memory)
