"""`ttconform ops`."""

import argparse
import json
import re
from collections import Counter

from ttconform.cli.common import open_probe

COVERED, NOT_YET = ("covered", ""), ("not yet", "")
UNLIKE_TORCH = "no torch equivalent"
# Why an op that is not declared is not: a state, and more on it. Any other, such as a new release's, is NOT_YET.
REASONS = {
    ("multi-chip", ""): r"all_\w+|\w+_all_gather|broadcast|reduce_(scatter|to_root)|point_to_point|mesh_\w+"
    r"|fused_rms_minimal|moe_\w+_remap|.*\bring_\w+|transformer\.exp_ring\w+",
    ("experimental", ""): r"experimental\..*",
    (UNLIKE_TORCH, "its values are random or undefined"): r"rand|randn|uniform|bernoulli|sampling|manual_seed"
    r"|empty(_like)?|allocate_\w+",
    (UNLIKE_TORCH, "it manages memory or programs"): r"deallocate|(dump|load)_tensor|copy_(device|host)_to_\w+"
    r"|\w+_partial|dram_prefetcher|generic_op|composite_example\w*|test_\w+|pearson_\w+",
    (UNLIKE_TORCH, "it is one model's fused kernel"): r"moe"
    r"|transformer\.\w*(mla|latent|delta|paged|chunked|joint|sparse)\w*",
    ("unsupported", "ttnn has deprecated it"): "matmul_batched_weights",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="one object: each op's name to its state")


def main(given: argparse.Namespace) -> int:
    probe = open_probe(argparse.Namespace(tt_device="dry"))
    from ttconform.ops.registry import declared

    states = {name: COVERED if name in declared() else _reason(name) for name in sorted(probe.facts.docs)}
    texts = {name: ": ".join(filter(None, state)) for name, state in states.items()}
    if given.json:
        print(json.dumps(texts, indent=1))
        return 0
    for name, text in texts.items():
        print(f"{name:58} {'not covered: ' * (states[name] != COVERED)}{text}")
    counts = Counter(state for state, _ in states.values())
    told = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    print(f"ttnn {probe.stack.ttnn} registers {len(states)} ops: {told}")
    return 0


def _reason(name: str) -> tuple[str, str]:
    return next((reason for reason, pattern in REASONS.items() if re.fullmatch(pattern, name)), NOT_YET)
