"""Cases a second on the dry device, against plain Hypothesis: one core each, side by side. Shrinking is left out."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import baseline
import common
from watch import Watch

from ttconform import triage
from ttconform.declaration import declared

SECONDS = 2.5  # of searching each op


def rate(plain: bool, seed: int, out: Path) -> float:
    common.keep_to_core(-plain)
    bench, count = common.bench_with_cache("dry", None), 0
    assert bench.facts
    watch = Watch(bench)
    for name in ("handle", "confirm"):
        setattr(triage.Triage, name, watch.as_phase("faults", getattr(triage.Triage, name)))
    for op in common.OPS:
        end = watch.searched + SECONDS
        if plain:
            baseline.without_shrinking(declared()[op], watch, seed, time.monotonic() + SECONDS)
        else:
            search = common.blind_search(op, bench, seed, out)
            search.run(None, lambda end=end: watch.searched > end)
            count += sum(search.finish().cases.values())
    return (watch.verdicts.total() if plain else count) / watch.searched


def main() -> None:
    given = common.parser(__doc__).parse_args()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        own, plain = pool.map(rate, (False, True), [given.seed] * 2, [common.out_folder(given)] * 2)
    print(f"{own:.0f} against {plain:.0f} cases a second, {own / plain:.1f}x")


if __name__ == "__main__":
    main()
