"""Cases, verdicts and findings as plain data, and their file format. Only `values` needs torch."""

from ttconform.cases.arguments import DEVICE, Argument, Complex, Compute, Config, Constant, MemoryConfig, Reference
from ttconform.cases.dtypes import BLOCK_FLOATS, DTYPES, FLOATS, FORMATS, TILE
from ttconform.cases.findings import (
    CaseFile,
    Example,
    Finding,
    Known,
    Label,
    Manifestation,
    Matters,
    Seen,
    Status,
    Tally,
)
from ttconform.cases.model import BoundCall, Call, Case
from ttconform.cases.outcome import Facts, Outcome, Result, Stack, Stage, Step, Stop, Trouble, Where
from ttconform.cases.scope import Scope, Traits
from ttconform.cases.sharding import Grid
from ttconform.cases.tensors import Memory, Shape, Sharded, Tensor, Values
from ttconform.cases.verdicts import Check, Element, Judgement, Misses, Severity, Statistic, Symptom, Verdict, Worst
