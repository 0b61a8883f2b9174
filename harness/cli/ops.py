"""`ttconform ops`."""

import argparse
import json
import re
from collections import Counter

from ttconform.cli.common import open_bench

COVERED, NOT_YET = "covered", "not yet"
# Why an op that is not declared is not. Any other, such as a new release's, is NOT_YET.
REASONS = {
    "multi-chip": r"all_\w+|\w+_all_gather|broadcast|reduce_(scatter|to_root)|point_to_point|mesh_\w+|fused_rms_minimal"
    r"|moe_\w+_remap|.*\bring_\w+|transformer\.exp_ring\w+",
    "no torch equivalent: its values are random or undefined": r"rand|randn|uniform|bernoulli|sampling|manual_seed"
    r"|empty(_like)?|allocate_\w+",
    "no torch equivalent: it manages memory or programs": r"deallocate|(dump|load)_tensor|copy_(device|host)_to_\w+"
    r"|\w+_partial|dram_prefetcher|generic_op|composite_example\w*|test_\w+|pearson_\w+",
    "no torch equivalent: it is one model's fused kernel": r"moe"
    r"|transformer\.\w*(mla|latent|delta|paged|chunked|joint|sparse)\w*",
    "unsupported: ttnn has deprecated it": "matmul_batched_weights",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="one object: each op's name to its state")


def main(given: argparse.Namespace) -> int:
    bench = open_bench(argparse.Namespace(tt_device="dry"))
    from ttconform.ops.declaration import declared

    states = {name: COVERED if name in declared() else _reason(name) for name in sorted(bench.facts.docs)}
    if given.json:
        print(json.dumps(states, indent=1))
        return 0
    for name, state in states.items():
        print(f"{name:58} {state if state == COVERED else f'not covered: {state}'}")
    counts = Counter(state.partition(":")[0] for state in states.values())
    told = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    print(f"ttnn {bench.stack.ttnn} registers {len(states)} ops: {told}")
    return 0


def _reason(name: str) -> str:
    return next((reason for reason, pattern in REASONS.items() if re.fullmatch(pattern, name)), NOT_YET)
