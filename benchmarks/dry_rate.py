"""Cases a second on the dry device, against plain Hypothesis. They take turns, op by op. Shrinking is left out."""

import time

import baseline
import common
from watch import Watch

from ttconform.faults import triage
from ttconform.ops.registry import declared

SECONDS = 2.5  # of searching each op


def main() -> None:
    given = common.parser(__doc__).parse_args()
    own, plain = (Watch(common.probe_with_cache("dry", None)) for _ in range(2))
    assert own.probe.facts and own.probe.devices.screen.facts and plain.probe.facts
    for name in ("handle", "confirm"):
        setattr(triage.Triage, name, own.as_phase("faults", getattr(triage.Triage, name)))
    out, count, seconds, plain_seconds = common.out_folder(given), 0, 0.0, 0.0
    for op in common.OPS:
        start = time.monotonic()
        baseline.without_shrinking(declared()[op], plain, given.seed, start + SECONDS)
        plain_seconds += time.monotonic() - start
        start, search = own.searched, common.blind_search(op, own.probe, given.seed, out)
        search.run(None, lambda end=start + SECONDS: own.searched > end)
        count, seconds = count + sum(search.finish().cases.values()), seconds + own.searched - start
    rate, plain_rate = count / seconds, plain.verdicts.total() / plain_seconds
    print(f"{rate:.0f} against {plain_rate:.0f} cases a second, {rate / plain_rate:.1f}x")


if __name__ == "__main__":
    main()
