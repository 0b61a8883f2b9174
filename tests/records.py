"""Records of runs for the tests of reports: made up, or of a search in this process."""

from collections import Counter

from ttconform.cases import Case, CaseFile, Check, Finding, Seen, Stack, Status, Symptom, Tensor, Verdict
from ttconform.cases.files import writing
from ttconform.reports import files
from ttconform.reports.record import Record

STACK = Stack("0.76.0", "sim", "blackhole")


def finding(op, number=0, *, status=Status.NEW, verdict=Verdict.WRONG, shape=(2, 40, 40), known=None, **fields):
    check = Check.VALUES if verdict is Verdict.WRONG else Check.CALL
    seen = known and Seen(verdict=verdict, op=op, check=check, ttnn="0.76.0", device="sim", chip="blackhole")
    text = writing.dumps(CaseFile(Case.of(op, Tensor(shape, "bfloat16"), number), seen=seen, known=known))
    fields = {"message": "", "file": f"/r/{op}-{number}.toml", **fields}
    return Finding(status=Status.KNOWN if known else status, text=text, symptom=Symptom(verdict, op, check), **fields)


def written(folder, *tallies, stack=STACK, **fields):
    files.write(Record(stack=stack, seed=0, profile="ci", tallies=list(tallies), **fields), folder)
    return folder


def searched(probe, op, cases, folder):
    """With no known fault, and with no work on a new one."""
    from ttconform.faults.known import KnownFaults
    from ttconform.faults.triage import Triage
    from ttconform.ops.registry import declared
    from ttconform.search.loop import Search

    triage = Triage(probe, KnownFaults(()), folder, folder)
    triage.is_news = lambda *_, **__: False
    search = Search(declared()[op], probe, triage, 0, Counter())
    search.run(cases, lambda: False)
    return search.finish()
