"""How much sooner the first failing cases of speed.py's baseline are shrunk, on one core from an empty kernel cache."""

import pickle
import statistics
import time
from pathlib import Path

import common

from ttconform.cases import Judgement, Verdict, Where
from ttconform.shrink.descent import shrink
from ttconform.shrink.moves import elements


def kind(judgement: Judgement) -> str:
    if judgement.verdict in (Verdict.CRASH, Verdict.REFUSED):
        return "crash or refusal"
    return "value" if judgement.symptom.check == "values" else "other"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("run", type=Path, help="the --out folder of speed.py")
    parser.add_argument("--core", type=int, default=0)
    given = parser.parse_args()
    common.keep_to_core(given.core)
    probe, rows = common.probe_with_cache(given.device, common.out_folder(given) / "kernels"), {}
    for fault in pickle.loads((given.run / "baseline.pickle").read_bytes()):
        judgement = probe(fault.first, Where.NEW_PROCESS)
        assert probe.devices.screen.facts
        if judgement.symptom == fault.judgement.symptom:
            start = time.monotonic()
            case = shrink(probe, fault.first, judgement).case
            seconds, sizes = time.monotonic() - start, (elements(case), elements(fault.last))
            rows.setdefault(kind(judgement), []).append((seconds, fault.seconds, sizes[0] > sizes[1]))
            print(f"{judgement.symptom.op} {judgement.verdict}: {seconds:.1f} s against {fault.seconds:.1f}, {sizes}")
    for name, found in sorted(rows.items()):
        own, plain, larger = zip(*found, strict=True)
        median = statistics.median(b / a for a, b in zip(own, plain, strict=True))
        print(f"{name}: {len(own)} faults, median {median:.1f}x, {sum(plain) / sum(own):.1f}x in all")
        print(f"  {sum(larger)} ended larger")


if __name__ == "__main__":
    main()
