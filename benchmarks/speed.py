"""ttconform's search against plain Hypothesis, side by side: one core and one empty kernel cache each.

The baseline's faults are saved for shrinking.py.
"""

import multiprocessing
import os
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import baseline
import common
from watch import Watch

from ttconform.cases import Symptom
from ttconform.faults import triage
from ttconform.ops.registry import declared
from ttconform.search import budget


@dataclass
class Side:
    symptoms: set[Symptom] = field(default_factory=set)  # shrunk and confirmed in time
    routes: dict[str, list[float]] = field(default_factory=dict)
    shrunk: list[baseline.Shrunk] = field(default_factory=list)
    account: str = ""


def side(plain: bool, device: str, seed: int, seconds: float, out: Path) -> Side:
    common.keep_to_core(-plain)
    if plain:
        os.environ["TTCONFORM_PLAIN_COMPILER"] = "1"
    probe, result, ran = common.probe_with_cache(device, out / "kernels"), Side(), {}
    assert probe.facts
    watch, limit = Watch(probe), time.monotonic() + seconds
    triage.Triage.handle = watch.as_phase("confirming and grouping", triage.Triage.handle)
    triage.Triage.confirm = watch.as_phase("shrinking on the screen", triage.Triage.confirm)
    triage.shrink = watch.as_phase("shrinking", triage.shrink)
    triage.diagnosed = watch.as_phase("explaining", triage.diagnosed)
    for index, op in enumerate(common.OPS):
        now, left, searched = time.monotonic(), len(common.OPS) - index, watch.searched
        if plain:
            found = list(baseline.faults(declared()[op], watch, seed, now + (limit - now) / left, limit))
            result.shrunk += found
            result.symptoms.update(f.judgement.symptom for f in found if f.started + f.seconds <= limit)
        elif now < limit:
            result.symptoms |= ours(common.blind_search(op, probe, seed, out), limit, left)
        ran[op], watch.ran = [(when - searched, case) for when, case in watch.ran], []
    phases = ", ".join(f"{phase} {spent:.0f} s" for phase, spent in watch.seconds.most_common())
    built = len(list(out.glob("kernels/*/kernels/*/*/*/*.elf")))
    result.account = f"{watch.verdicts.total()} cases {dict(watch.verdicts)}, {built} binaries; {phases}"
    result.routes = {op: watch.routes(cases) for op, cases in ran.items()}
    return result


def ours(search: common.Search, limit: float, ops_left: int) -> set[Symptom]:
    symptoms = set[Symptom]()

    def note(_: object) -> None:
        if time.monotonic() <= limit:
            symptoms.update(new.judgement.symptom for new in search.triage.new if new.is_shrunk)

    deadline = time.time() + limit - time.monotonic()
    search.run(None, budget.share(deadline, ops_left, lambda: search.selector.fresh), note)
    search.finish()
    return symptoms


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    given = parser.parse_args()
    out = common.out_folder(given)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        names = {False: "ours", True: "plain"}
        jobs = [pool.submit(side, key, given.device, given.seed, given.seconds, out / names[key]) for key in names]
        own, plain = (job.result() for job in jobs)
    (out / "baseline.pickle").write_bytes(pickle.dumps(plain.shrunk))
    print(f"ttconform: {own.account}\nbaseline:  {plain.account}")
    for name, a, b in (
        ("distinct faults, shrunk and confirmed", len(own.symptoms), len(plain.symptoms)),
        ("routes", *(sum(map(len, result.routes.values())) for result in (own, plain))),
    ):
        print(f"{name}: {a} against {b}, {a / max(b, 1):.1f}x")
    wanted = {op: len(times) for op, times in plain.routes.items() if times}
    reached = [own.routes[op][count - 1] for op, count in wanted.items() if len(own.routes[op]) >= count]
    print(
        f"as many routes as the baseline on {len(reached)} of {len(wanted)} ops, in {sum(reached):.0f} s of searching"
    )
    for op in common.OPS:
        print(f"  {op}: {len(own.routes[op])} against {len(plain.routes[op])} routes")


if __name__ == "__main__":
    main()
