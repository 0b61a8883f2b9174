"""Workers, machines, shards, kills and signals: what a run that nobody watches has to get through."""

import contextlib
import json
import random
import re
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import execnet
import psutil
import pytest

SEARCH = ("--tt-device=dry", "--tt-op=permute", "--tt-op=reshape_on_device", "--tt-known=off")
COUNTED = (*SEARCH, "--tt-cases=16")
ENDLESS = (*SEARCH, "--tt-budget=3000")


def outcome(shell, out="ttconform-out"):
    """What has to be the same however the work was divided. Each file has to be in the regressions folder here."""
    summary = shell.summary(out)
    assert summary["problems"] == []
    files = [Path(finding["file"]) for finding in summary["findings"]]
    assert sorted(files) == sorted((shell.folder / "regressions").iterdir())
    return summary["ops"], summary["cases"], {path.name: path.read_text() for path in files}


@pytest.fixture
def alone(ttconform, tmp_path_factory, memo={}):  # noqa: B006
    if not memo:
        shell = type(ttconform)(tmp_path_factory.mktemp("alone"))
        result = shell("run", *COUNTED)
        assert result.returncode == 1, result.stdout + result.stderr
        memo["outcome"] = outcome(shell)
        assert memo["outcome"][2]
    return memo["outcome"]


@pytest.fixture
def machine(ttconform, tmp_path_factory):
    """Starts execnet's own server on loopback, in a folder of its own. Gives the --tx option and that folder."""
    servers = []

    def start():
        folder = tmp_path_factory.mktemp("machine")
        script = Path(execnet.__file__).parent / "script/socketserver.py"
        servers.append(server := ttconform.start("python", "-u", script, "127.0.0.1:0", cwd=folder))
        port = re.search(r"(\d+)\)", server.stdout.readline())[1]
        return f"--tx=socket=127.0.0.1:{port}", folder

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def until(condition, run=None):
    deadline = time.monotonic() + 600
    while not (result := condition()):
        assert run is None or run.poll() is None, run.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def running(shell, *args, **options):
    run = shell.start("ttconform", "run", *args, **options)
    try:
        yield run
    finally:
        run.kill()
        run.communicate()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_two_workers_find_what_one_does(ttconform, alone):
    result = ttconform("run", *COUNTED, "-n", 2, "-v")
    assert result.returncode == 1
    assert "[gw0]" in result.stdout and "[gw1]" in result.stdout
    assert outcome(ttconform) == alone


def test_two_remote_workers_find_what_one_does(ttconform, alone, machine):
    (first, here), (second, there) = machine(), machine()
    (ttconform.folder / "regressions").mkdir()  # xdist takes an argument that names a folder for a test path
    result = ttconform("run", *COUNTED, "--tt-regressions", "regressions", "-d", first, second)
    assert result.returncode == 1, result.stdout + result.stderr
    assert outcome(ttconform) == alone
    assert not [*here.glob("*/.ttconform*"), *there.glob("*/.ttconform*")]
    assert not list((ttconform.folder / "ttconform-out").glob("*/*.toml"))


def test_the_users_files_reach_a_remote_worker(ttconform, alone, machine):
    name, text = next(iter(alone[2].items()))
    (mine := ttconform.folder / "regressions/deep").mkdir(parents=True)
    (mine / name).write_text(text)
    result = ttconform("run", "--tt-device=dry", "-k", name, "-d", machine()[0])
    assert f"regressions/deep/{name}::replay" in result.stdout
    assert str(mine / name) in [finding["file"] for finding in ttconform.summary()["findings"]]


def test_two_merged_shards_find_what_one_run_does(ttconform, alone):
    for shard in (1, 2):
        ttconform("run", *COUNTED, f"--tt-shard={shard}/2", f"--tt-out={shard}", "--tt-regressions=elsewhere")
        assert len(ttconform.summary(str(shard))["ops"]) == 1
    (ttconform.folder / "copy").mkdir()
    (ttconform.folder / "copy/record.json").write_bytes((ttconform.folder / "1/record.json").read_bytes())
    assert ttconform("merge", 1, 2, "copy").returncode == 1
    assert outcome(ttconform) == alone

    half = ttconform("merge", 1)
    assert (half.returncode, "error: shard 2/2 is missing" in half.stdout) == (3, True)
    assert ttconform("merge", 1, "nothing").returncode == 2
    record = json.loads((path := ttconform.folder / "2/record.json").read_text())
    path.write_text(json.dumps(record | {"stack": record["stack"] | {"chip": "wormhole"}}))
    mixed = ttconform("merge", 1, 2)
    assert (mixed.returncode, "wormhole" in mixed.stderr) == (2, True)


def test_a_hundred_kills_lose_no_finding_and_blame_no_case(ttconform, alone):
    """In volleys, paced by the run's own processor time, so that it gets on between them on a busy machine too."""
    chance, kills = random.Random(0), 0
    while kills < 100:
        for old in ttconform.folder.glob("regressions/*"):
            old.unlink()
        with running(ttconform, *COUNTED) as run:
            main, due, zygote_spared = psutil.Process(run.pid), 0.0, kills == 0
            while run.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    if (used := sum(main.cpu_times()[:2])) >= due:
                        zygotes = main.children()
                        victims = [child for zygote in zygotes for child in zygote.children(True) if is_alive(child)]
                        if victims and zygote_spared and kills == 10:
                            victims, zygote_spared = zygotes, False
                        if victims:
                            chance.choice(victims).kill()
                            kills += 1
                            due = 0 if kills % 6 else used + 0.005
                time.sleep(chance.uniform(0, 0.03))
            assert run.returncode == 1, run.communicate()
        assert kills > 10
        assert outcome(ttconform) == alone


@pytest.mark.parametrize(("workers", "number"), [(0, signal.SIGINT), (1, signal.SIGTERM)])
def test_a_signal_ends_the_run_with_complete_reports(ttconform, workers, number):
    out, page = ttconform.folder / "ttconform-out", ttconform.folder / "page.md"
    options = {"env": {"GITHUB_STEP_SUMMARY": str(page)}}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with running(ttconform, *ENDLESS, "-k=reshape_on", "-n", workers, "--junitxml=junit.xml", **options) as run:
        seen = until(lambda: [path.name for path in out.glob("pending/*.toml")], run)
        family = psutil.Process(run.pid).children(True)
        run.send_signal(number)
        run.send_signal(signal.SIGTERM)  # as CI follows up
        printed, errors = run.communicate(timeout=120)
    assert run.returncode == 2, printed + errors
    summary = ttconform.summary()
    assert set(seen) <= {Path(finding["file"]).name for finding in summary["findings"]}
    assert all(Path(finding["file"]).exists() for finding in summary["findings"])
    assert summary["problems"] == []
    assert re.match("ttconform: .*dry device.*interrupted", printed.splitlines()[-1])
    assert "interrupted" in page.read_text()
    (case,) = ElementTree.parse(ttconform.folder / "junit.xml").iter("testcase")
    assert seen[0] in case.find("failure").text
    assert not any(map(is_alive, family))


def test_after_sigkill_the_findings_are_here_and_nothing_else_is(ttconform, tmp_path_factory):
    """A worker that is given a folder of its own is a remote one, and yet a child."""
    temporary, far = tmp_path_factory.mktemp("t"), tmp_path_factory.mktemp("far")
    out, shared = ttconform.folder / "ttconform-out", set(Path("/dev/shm").iterdir())
    arguments = (*ENDLESS, "-k=reshape_on", "-d", f"--tx=popen//chdir={far}")
    with running(ttconform, *arguments, env={"TMPDIR": str(temporary)}) as run:
        until(lambda: list(out.glob("pending/*.toml")), run)
        family, listening, mapped = psutil.Process(run.pid).children(True), [], set()
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                listening += [c for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
                mapped |= {Path(region.path) for region in process.memory_maps()}
    until(lambda: not any(map(is_alive, family)))
    assert len(family) >= 3 and listening == []
    assert not (set(Path("/dev/shm").iterdir()) - shared) & mapped
    assert list(temporary.iterdir()) == list(far.glob(".ttconform*")) == []
    assert "killed" in ttconform.summary()["problems"][0]
    assert all("[seen]" in path.read_text() for path in out.glob("*/*.toml"))


def test_a_killed_worker_is_an_error_and_its_search_is_made_again(ttconform, alone):
    with running(ttconform, *COUNTED, "-n", 1, "--junitxml=junit.xml") as run:
        until(lambda: list(ttconform.folder.glob("ttconform-out/pending/*.toml")), run)
        psutil.Process(run.pid).children()[0].kill()
        printed, _ = run.communicate()
    summary = ttconform.summary()
    assert (run.returncode, "worker gw0 was lost" in summary["problems"][0]) == (3, True), printed
    assert {Path(finding["file"]).name for finding in summary["findings"]} == set(alone[2])
    assert "its worker was lost" in ElementTree.parse(ttconform.folder / "junit.xml").find(".//error").text
