"""ttconform's search against plain Hypothesis, side by side: one core and one empty kernel cache each."""

import json
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import baseline
import common

from ttconform import budget
from ttconform.bench import Bench
from ttconform.cases import Case, Judgement, Symptom, Verdict
from ttconform.declaration import declared
from ttconform.plan import plan, traits
from ttconform.reduce import elements
from ttconform.shrink import Shrinker

OPS = """add concat div exp matmul max neg pad permute pow reciprocal repeat reshape rms_norm scatter slice softmax
split sum to_layout transpose typecast""".split()  # noqa: SIM905


def routes(bench: Bench, cases: list[tuple[float, Case]]) -> list[float]:
    """When each new pair of a device operation and a class of dtype, layout, memory and tile edge first ran."""
    first: dict[object, float] = {}
    for when, case in cases:
        own = traits(case, len(plan(case)) - 1)
        for step in bench.screened(case)[1]:
            first.setdefault((step, own.dtype, own.layout, own.memory, own.edge), when)
    return sorted(first.values())


def recorded(bench: Bench) -> list[tuple[float, Case]]:
    """From now on, the cases whose kernels run, and when."""
    ran, run = [], bench.run

    def recording(case: Case, *, forget: bool = False) -> Judgement:
        judgement = run(case, forget=forget)
        if judgement.verdict in (Verdict.PASS, Verdict.WRONG, Verdict.UNCHECKED) and not plan(case)[-1].invalid:
            ran.append((time.monotonic(), case))
        return judgement

    bench.run = recording
    return ran


def side(plain: bool, device: str, seed: int, seconds: float, out: Path) -> dict[str, Any]:
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[-plain]})
    if plain:
        os.environ["TTCONFORM_PLAIN_COMPILER"] = "1"
    bench = common.bench_with_cache(device, out / "kernels")
    assert bench.facts
    ran, limit, count = recorded(bench), time.monotonic() + seconds, 0
    symptoms, shrunk, by_op = set[Symptom](), [], {}

    def counted(*_: object) -> None:
        nonlocal count
        count += time.monotonic() <= limit

    for index, op in enumerate(OPS):
        start, left = time.monotonic(), len(OPS) - index
        if plain:
            found = list(baseline.faults(declared()[op], bench, seed, start + (limit - start) / left, limit, counted))
            shrunk += found
            symptoms.update(fault.judgement.symptom for fault in found if fault.started + fault.seconds <= limit)
        elif start < limit:
            search = common.blind_search(op, bench, seed, out)

            def progress(_: object, search: common.Search = search) -> None:
                counted()
                symptoms.update(
                    new.judgement.symptom
                    for new in search.triage.new
                    if new.status == "new" and time.monotonic() <= limit
                )

            search.run(
                None, budget.share(time.time() + limit - start, left, lambda s=search: s.selector.fresh), progress
            )
            (out / f"{op}.json").write_text(json.dumps(search.finish().cases))
        by_op[op] = [(when - start, case) for when, case in ran if when <= limit]
        ran.clear()
    return {
        "symptoms": symptoms,
        "cases": count,
        "shrunk": shrunk,
        "routes": {op: routes(bench, cases) for op, cases in by_op.items()},
    }


def shrink_again(faults: list[baseline.Shrunk], core: int, device: str, out: Path) -> list[tuple[str, float, int]]:
    """From the baseline's own first failing cases: the kind of fault, how much faster, and how many elements more."""
    os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[-core]})
    bench, rows = common.bench_with_cache(device, out / "kernels"), []
    for fault in faults:
        judgement = bench.alone(fault.first)
        assert bench.screen.facts
        if judgement.symptom == fault.judgement.symptom:
            start = time.monotonic()
            case, _ = Shrinker(bench, judgement.symptom).shrink(fault.first, judgement)
            kind = (
                "value"
                if judgement.symptom.check == "values"
                else "crash or refusal"
                if judgement.verdict in (Verdict.CRASH, Verdict.REFUSED)
                else "other"
            )
            rows.append((kind, fault.seconds / (time.monotonic() - start), elements(case) - elements(fault.last)))
    return rows


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    given = parser.parse_args()
    out, context = common.out_folder(given), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context) as pool:
        jobs = [
            pool.submit(side, plain, given.device, given.seed, given.seconds, out / name)
            for plain, name in ((False, "ours"), (True, "plain"))
        ]
        ours, plain = (job.result() for job in jobs)
    for name, measure in (
        ("distinct faults, shrunk and confirmed", lambda r: len(r["symptoms"])),
        ("cases run", lambda r: r["cases"]),
        ("routes", lambda r: sum(map(len, r["routes"].values()))),
    ):
        print(f"{name}: {measure(ours)} against {measure(plain)}, {measure(ours) / max(measure(plain), 1):.1f}x")
    wanted = {op: len(times) for op, times in plain["routes"].items() if times}
    reached = [ours["routes"][op][count - 1] for op, count in wanted.items() if len(ours["routes"][op]) >= count]
    print(
        f"as many routes as the baseline on {len(reached)} of {len(wanted)} ops, "
        f"those in {sum(reached):.0f} s of {given.seconds:.0f}",
        flush=True,
    )
    with ProcessPoolExecutor(2, context) as pool:
        jobs = [
            pool.submit(shrink_again, plain["shrunk"][core::2], core, given.device, out / f"shrink{core}")
            for core in (0, 1)
        ]
        rows = [row for job in jobs for row in job.result()]
    for kind in sorted({row[0] for row in rows}):
        ratios, larger = [row[1] for row in rows if row[0] == kind], sum(row[2] > 0 for row in rows if row[0] == kind)
        print(
            f"shrinking, {kind}: median {statistics.median(ratios):.1f}x faster "
            f"over {len(ratios)} faults; {larger} ended larger"
        )


if __name__ == "__main__":
    main()
