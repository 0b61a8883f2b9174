"""Cases, verdicts and findings as plain data, and their file format. Only `values` needs torch."""

from ttconform.cases.dtypes import BLOCK_FLOATS, DTYPES, FLOATS, FORMATS, INTEGERS, TILE
from ttconform.cases.findings import Accepted, CaseFile, Finding, Seen, Sign, Tally
from ttconform.cases.model import (
    DEVICE,
    Bound,
    Call,
    Case,
    Compute,
    Config,
    Memory,
    Placed,
    Shape,
    Sharded,
    Tensor,
    Values,
)
from ttconform.cases.outcome import Facts, Outcome, Result, Stack, Step, Stop
from ttconform.cases.scope import Scope, Traits
from ttconform.cases.sharding import Grid
from ttconform.cases.verdicts import Judgement, Misses, Statistic, Symptom, Verdict, Worst

__all__ = [
    "BLOCK_FLOATS",
    "DEVICE",
    "DTYPES",
    "FLOATS",
    "FORMATS",
    "INTEGERS",
    "TILE",
    "Accepted",
    "Bound",
    "Call",
    "Case",
    "CaseFile",
    "Compute",
    "Config",
    "Facts",
    "Finding",
    "Grid",
    "Judgement",
    "Memory",
    "Misses",
    "Outcome",
    "Placed",
    "Result",
    "Scope",
    "Seen",
    "Shape",
    "Sharded",
    "Sign",
    "Stack",
    "Statistic",
    "Step",
    "Stop",
    "Symptom",
    "Tally",
    "Tensor",
    "Traits",
    "Values",
    "Verdict",
    "Worst",
]
