"""How soon a blind search meets each of the 20 public faults.

A fault counts as found when a shrunk finding has the public case's verdict, check and the traits of its cause.
The search knows nothing of these; they only recognise what it reports.
"""

import math
import time
from collections.abc import Callable

import common

from ttconform.cases import BLOCK_FLOATS, BoundCall, Case, Judgement, Sharded, Traits
from ttconform.cases.values import materialise
from ttconform.ops.plan import plan, traits

LIMIT = 120  # seconds for each op, shrinking included


class Seen:
    def __init__(self, case: Case, judgement: Judgement) -> None:
        self.case, self.symptom = case, judgement.symptom
        self.call: BoundCall = plan(case)[judgement.call].call
        self.traits: Traits = traits(case, judgement.call)
        self.verdict, self.check, self.x = judgement.verdict.value, judgement.symptom.check, self.call.x
        self.values = self.check == "values"
        self.before = case.calls[0].op if judgement.call else ""
        self.plain = not any(isinstance(memory, Sharded) for memory in self.call.memories)
        self.dirty = "dirty padding" in self.traits.extras


FAULTS: dict[str, dict[str, Callable[[Seen], object]]] = {
    "add": {
        "add_empty": lambda s: s.verdict == "crash" and "empty" in s.traits.edge,
        "add_mixed_high_ranks": lambda s: "index out of range" in s.symptom.detail,
    },
    "concat": {
        "concat_float32_narrow": lambda s: s.values and s.symptom.detail == "precision" and s.x.dtype == "float32",
        "concat_ragged_shards": lambda s: s.values and "block" in s.traits.memory and s.x.layout == "row_major",
    },
    "div": {"div_output_dtype": lambda s: s.check == "dtype" and "dtype" in s.traits.extras},
    "matmul": {"matmul_dirty_padding": lambda s: s.values and s.dirty and s.x.dtype in BLOCK_FLOATS},
    "max": {"max_bfloat8": lambda s: s.values and s.x.dtype == "bfloat8_b" and s.plain and not s.dirty},
    "neg": {"neg_output_too_small": lambda s: s.verdict == "accepted" and s.call.output},
    "pad": {"pad_float32_fill": lambda s: s.values and s.x.dtype == "float32" and s.x.layout == "row_major" and s.plain},
    "permute": {"permute_repeated_dim": lambda s: s.verdict == "accepted" and len(set(s.call.args[1])) < s.x.rank},
    "pow": {"pow_int32": lambda s: s.values and s.x.dtype in ("int32", "uint32") and s.plain},
    "reciprocal": {"reciprocal_lone_bfloat8": lambda s: s.values and s.x.dtype in BLOCK_FLOATS and s.plain},
    # With the producer shrunk away, the first call's infinities are plain dirty padding.
    "softmax": {"reciprocal_then_softmax": lambda s: s.values and (s.dirty or s.before)},
    "reshape": {
        "reshape_l1_overread": lambda s: "past end" in s.symptom.detail and s.verdict == "undefined",
        "untilize_then_reshape": lambda s: s.values and s.before == "untilize",
    },
    "scatter": {"scatter_empty": lambda s: s.verdict == "crash" and "empty" in s.traits.edge},
    "softplus": {"softplus_far_left": lambda s: s.values and s.plain and s.x.dtype == "float32" and materialise(s.x).min() < -100},
    "sort": {"sort_infinities": lambda s: s.values and s.plain and materialise(s.x).double().abs().max() == math.inf},
    "split": {"split_inside_a_tile": lambda s: s.check == "shape" and s.x.layout == "tile" and s.plain},
    "where": {"where_twice": lambda s: s.values and s.before == "where"},
}  # fmt: skip


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("ops", nargs="*", default=list(FAULTS))
    parser.add_argument("--warm", action="store_true", help="use the kernel cache that is there, not an empty one")
    given = parser.parse_args()
    out = common.out_folder(given)
    probe, found = common.probe_with_cache(given.device, None if given.warm else out / "kernels"), 0
    for op in given.ops:
        found += hunt(op, common.blind_search(op, probe, given.seed, out))
    print(f"{found} of {sum(len(FAULTS[op]) for op in given.ops)} found; findings in {out / 'regressions'}")


def hunt(op: str, search: common.Search) -> int:
    start, times = time.monotonic(), dict[str, float]()

    def done() -> bool:
        spent = time.monotonic() - start
        for new in search.triage.new if spent <= LIMIT else ():
            seen = Seen(new.case, new.judgement)
            for name, matches in FAULTS[op].items():
                if new.judgement.symptom.op == op and name not in times and matches(seen):
                    times[name] = spent
        return spent > LIMIT or len(times) == len(FAULTS[op])

    search.run(None, done)
    cases = sum(search.finish().cases.values())
    for name in FAULTS[op]:
        print(f"{name:26} {f'{times[name]:.0f} s' if name in times else 'missed':8} ({cases} cases run)", flush=True)
    return len(times)


if __name__ == "__main__":
    main()
