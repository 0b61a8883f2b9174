"""What ttconform needs of pytest and xdist beyond their documentation. test_unattended.py shows it at work."""

import re
from types import SimpleNamespace

from places import ROOT
from xdist.workermanage import WorkerController

from ttconform.plugin.xdist import internals


def test_worker_specs():
    specs = internals.worker_specs(SimpleNamespace(getvalue=lambda _: ["2*popen", "ssh=rack"]))
    assert [(spec.popen, spec.ssh) for spec in specs] == [(True, None), (True, None), (None, "rack")]


def test_the_arguments_for_workers_can_be_replaced(pytestconfig):
    config = SimpleNamespace(invocation_params=pytestconfig.invocation_params)
    internals.give_workers(config, ["-q"])
    assert (config.invocation_params.args, config.invocation_params.dir) == (
        ("-q",),
        pytestconfig.invocation_params.dir,
    )


def test_a_worker_takes_items_by_index():
    worker, sent = WorkerController.__new__(WorkerController), []
    worker.sendcommand = lambda name, **given: sent.append(given)
    internals.send_items(worker, [3, 3])
    assert sent == [{"indices": [3, 3]}]


def test_no_other_source_reaches_inside():
    inside = re.compile(r"\b_pytest\b|(?<!\.)xdist\.\w+ import|hypothesis\.internal|ttnn\._|ttnn\.decorators")
    folders = ("cases", "devices", "harness", "oracles", "reports", "strategies", "suites")
    found = {
        path.name for folder in folders for path in (ROOT / folder).rglob("*.py") if inside.search(path.read_text())
    }
    # The tracer runs where there is no ttconform, so it holds its own; test_trace.py pins that.
    # test_strategies.py pins the one use of Hypothesis's.
    assert found == {"internals.py", "tracer.py", "streams.py"}
