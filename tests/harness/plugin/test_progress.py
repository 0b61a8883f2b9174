from ttconform.plugin import progress
from ttconform.plugin.messages import Working


def test_a_log_gets_a_plain_line_now_and_then(capfd, monkeypatch):
    shown = progress.Progress(quiet=False)
    shown.update("gw0", Working("add", {"pass": 3, "wrong": 1}))
    assert capfd.readouterr().out == ""
    monkeypatch.setattr(progress, "HEARTBEAT", -1)
    shown.update("gw1", Working("exp", {"pass": 2}))
    shown.end()
    assert capfd.readouterr().out.endswith("min] add: 4 cases; exp: 2 cases ")
