"""A stand-in for the devices behind a probe, so that experiments can be tested without ttnn."""

from ttconform.cases import DTYPES, Facts, Grid, Judgement, Stack, Symptom, Verdict, Where
from ttconform.judge.devices import Observation
from ttconform.judge.probe import Probe


class Scripted:
    """`fault(case, earlier, where)` gives the judgement of a case that fails after the earlier ones of its process."""

    def __init__(self, fault, ttnn):
        self.fault, self.runs, self.history = fault, [], ()
        self.facts, self.stack = Facts("blackhole", Grid(), DTYPES, {}), Stack(ttnn, "sim", "blackhole")

    def restart(self, *, screen=False):
        self.history = ()

    def observe(self, case, where, placed, meanwhile):
        sound = Judgement(Symptom(Verdict.PASS, case.calls[-1].op), call=len(case.calls) - 1)
        if where is Where.SCREEN:
            return Observation(sound, tuple(call.op.title() for call in case.calls))
        earlier, self.history = self.history, (*self.history, case)
        self.runs.append((case, where))
        return Observation(self.fault(case, earlier, where) or sound)


def scripted(fault=lambda *_: None, ttnn="0.76.0"):
    return Probe(Scripted(fault, ttnn))


def ops_of(*cases):
    return [call.op for case in cases for call in case.calls]
