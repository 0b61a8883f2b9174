"""Boards, locks and resets, on a stand-in device tree and a stand-in tt-smi. The dry device does the work."""

import shutil
import signal
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ttconform.cases import Case, Tensor, Verdict
from ttconform.devices import Device, DeviceError, choose
from ttconform.devices.boards import inventory, leases, recovery
from ttconform.devices.device import KNOWN_GOOD, TILE
from ttconform.devices.errors import Retired

A, B, C = "0000:01:00.0", "0000:41:00.0", "0000:c1:00.0"
CRASH = Case.of("permute", Tensor((0, 1), "int32", layout="row_major"), (1, 0))
CRASH_FILE = """format = 1
[tensors.x]
shape = [0, 1]
dtype = "int32"
layout = "row_major"
[[calls]]
op = "permute"
args = ["$x", [1, 0]]
"""


class Host:
    def __init__(self, root):
        self.root = root
        (root / "dev/tenstorrent").mkdir(parents=True)
        (root / "bin").mkdir()
        self.on_reset("true")

    def plug(self, address, number, *, device=0xB140, subsystem=0x40, vendor=0x1E52, serial="", node=True):
        folder = self.root / "sys/bus/pci/devices" / address
        (entry := folder / f"tenstorrent/tenstorrent!{number}").mkdir(parents=True)
        for name, value in {"vendor": vendor, "device": device, "subsystem_device": subsystem}.items():
            (folder / name).write_text(f"{value:#06x}\n")
        (entry / "tt_serial").write_text(serial)
        if node:
            (self.root / f"dev/tenstorrent/{number}").touch()

    def open_elsewhere(self, number, pid):
        (folder := self.root / f"proc/driver/tenstorrent/{number}").mkdir(parents=True)
        (folder / "pids").write_text(f"{pid}\n")

    def on_reset(self, script, name="tt-smi"):
        program = self.root / "bin" / name
        program.write_text(
            f'#!/bin/sh\ncd "$TTCONFORM_STAND_IN"\necho "{name} $* sees $TT_VISIBLE_DEVICES" >> resets\n{script}\n'
        )
        program.chmod(0o755)

    @property
    def resets(self):
        return log.read_text().splitlines() if (log := self.root / "resets").exists() else []


@pytest.fixture
def host(tmp_path, monkeypatch, ttconform):
    """Two boards, whose nodes are not numbered in the order of their addresses."""
    made = Host(tmp_path / "host")
    made.plug(A, 1)
    made.plug(B, 0)
    for name in ("TT_VISIBLE_DEVICES", "TT_SMI_RESET_COMMAND", "TTCONFORM_LOCKS"):
        monkeypatch.delenv(name, raising=False)
        ttconform.environment.pop(name, None)
    monkeypatch.setenv("TTCONFORM_STAND_IN", str(made.root))
    ttconform.environment["TTCONFORM_STAND_IN"] = str(made.root)
    return made


@pytest.fixture
def card(host):
    device = Device(choose("card", "blackhole"))
    yield device
    device.close(hurry=True)
    device.target.lease.release()


def ending(device, case, timeout=60):
    stop = device.run(case, [[TILE]], timeout=timeout).stop
    return stop and stop.verdict


def addresses():
    return [board.address for board in inventory.visible()]


@pytest.mark.parametrize(
    ("allowed", "expected"), [("0", [A]), ("2,0", [A, C]), (B, [B]), ("0000:c", [C]), (f"{B}, 1", [B]), ("", [])]
)
def test_boards_are_found_within_the_visible_devices(host, monkeypatch, allowed, expected):
    host.plug(C, 5)
    host.plug("0000:02:00.0", 6, vendor=0x8086)
    host.plug("0000:03:00.0", 7, node=False)  # not passed into this container
    assert addresses() == [A, B, C]
    monkeypatch.setenv("TT_VISIBLE_DEVICES", allowed)
    assert addresses() == expected


@pytest.mark.parametrize("allowed", ["2", "0000:99:00.0", "all"])
def test_a_visible_device_that_is_not_there_is_no_reason_to_fall_back(host, monkeypatch, allowed):
    monkeypatch.setenv("TT_VISIBLE_DEVICES", allowed)
    with pytest.raises(DeviceError, match="names no board"):
        choose("auto", "blackhole")


def test_the_two_chips_of_a_p300_are_one_board(host, monkeypatch):
    host.plug(C, 2, subsystem=0x46, serial="7")
    host.plug(other := "0000:c2:00.0", 3, subsystem=0x46, serial="7")
    assert addresses() == [A, B, C]
    monkeypatch.setenv("TT_VISIBLE_DEVICES", other)
    target = choose("card", "blackhole")
    assert target.lease.board.address == other
    monkeypatch.setenv("TT_VISIBLE_DEVICES", C)
    with pytest.raises(leases.Busy):
        choose("card", "blackhole")
    target.lease.release()


def test_a_card_speaks_for_itself_and_a_stand_in_is_never_called_a_card(host, monkeypatch):
    host.plug(C, 2, device=0x401E)
    monkeypatch.setenv("TT_VISIBLE_DEVICES", C)
    target = choose("auto", "blackhole", hold=False)
    assert (target.kind, target.chip) == ("dry", "wormhole")
    assert "made up" in target.notes[0]


CLAIM = """
from ttconform.devices import DeviceError, choose
input()
try:
    print(choose("card", "blackhole").lease.board.address, flush=True)
except DeviceError as error:
    print(error, flush=True)
input()
"""


def test_runs_at_once_never_share_a_board_and_a_killed_one_leaves_no_lock(host, ttconform):
    runs = [ttconform.start("python", "-uc", f"import ttconform.devices; print(){CLAIM}", stdin=-1) for _ in range(4)]
    try:
        for run in runs:
            run.stdout.readline()
        for run in runs:
            print(file=run.stdin, flush=True)
        first, second, *refusals = sorted(run.stdout.readline().strip() for run in runs)
        assert (first, second) == (A, B)
        assert all(text.startswith(f"no board is free: {A} is held by") for text in refusals)
        late = ttconform("run")
        assert late.returncode == 3
        assert f"{B} is held by ttconform process" in late.stderr
        late = ttconform("run", "-n", 2)
        assert (late.returncode, "too few boards are free (0 for 2 workers)" in late.stderr) == (3, True)
    finally:
        for run in runs:
            run.send_signal(signal.SIGKILL)
            run.communicate()
    assert leases.obstacles(inventory.visible()) == []


def test_too_many_workers_is_a_usage_error(host, ttconform):
    result = ttconform("run", "-n", 3)
    assert result.returncode == 4
    assert f"each of the 3 workers needs a board of its own, and this run may use 2 ({A}, {B})" in result.stderr


def test_a_board_that_another_program_has_open_is_busy(host):
    host.open_elsewhere(1, 4242)
    assert leases.obstacles(inventory.visible()) == [f"{A} is open in process 4242"]


def test_the_lock_lasts_as_long_as_a_process_has_the_board(card):
    assert ending(card, KNOWN_GOOD) is None
    card.target.lease.release()
    assert len(leases.obstacles(inventory.visible())) == 1
    card.restart()
    assert leases.obstacles(inventory.visible()) == []


def test_a_crash_resets_that_board_alone_before_the_next_verdict(host, card):
    assert ending(card, KNOWN_GOOD) is None
    card.restart()
    assert ending(card, CRASH) is Verdict.CRASH
    assert host.resets == []
    assert ending(card, KNOWN_GOOD) is None
    assert host.resets == [f"tt-smi -r {A} sees {A}"]


def test_a_hang_on_the_simulator_resets_the_board_and_the_sums_are_checked(host, card, sim):
    device = Device(replace(sim.devices.device.target, lease=card.target.lease))
    assert ending(device, Case.of("test_hang_device_operation", TILE), timeout=1) is Verdict.HANG
    device.close()
    assert host.resets == [f"tt-smi -r {A} sees {A}"]
    assert card.target.lease.proven


@pytest.mark.parametrize("cured", [True, False])
def test_only_a_known_good_case_proves_a_board(host, card, cured):
    """A mock cluster that cannot be read stands for a board that will not open, though tt-smi is content."""
    variable, environment = "TT_METAL_MOCK_CLUSTER_DESC_PATH", card.target.environment
    shutil.copy(environment[variable], host.root / "healthy.yaml")
    environment[variable] = str(host.root / "cluster.yaml")
    host.on_reset("cp healthy.yaml cluster.yaml" if cured else "true")
    if cured:
        assert ending(card, KNOWN_GOOD) is None
    for _ in range(0 if cured else 2):
        with pytest.raises(Retired, match=f"board {A} is retired: cannot open .* 2 resets did not help"):
            ending(card, KNOWN_GOOD)
    assert len(host.resets) == (1 if cured else 2)


def test_no_reset_of_a_board_that_is_gone_shared_or_not_held(host, card):
    lease = card.target.lease
    host.open_elsewhere(1, 4242)
    assert "open in process 4242" in recovery.reset(lease)
    (host.root / "dev/tenstorrent/1").unlink()
    assert "gone from the bus" in recovery.reset(lease)
    lease.release()
    with pytest.raises(DeviceError, match="no longer held"):
        recovery.reset(lease)
    assert host.resets == []


def test_the_users_command_is_used_only_if_it_can_spare_the_other_boards(host, card, monkeypatch):
    host.on_reset("echo no luck; exit 7", name="own")
    monkeypatch.setenv("TT_SMI_RESET_COMMAND", "own --board={address}")
    assert recovery.reset(card.target.lease) == "own ended with code 7: no luck"
    monkeypatch.setenv("TT_SMI_RESET_COMMAND", "own --all")
    assert "TT_SMI_RESET_COMMAND is not used" in choose("card", "blackhole", hold=False).notes[1]
    recovery.reset(card.target.lease)
    shutil.rmtree(host.root / "sys/bus/pci/devices" / B)
    recovery.reset(card.target.lease)
    assert host.resets == [f"own --board={A} sees {A}", f"tt-smi -r {A} sees {A}", f"own --all sees {A}"]


def crashes(ttconform):
    """Arguments for a search of `permute` that begins with a crash."""
    (ttconform.folder / "crash.toml").write_text(CRASH_FILE)
    return "--tt-op=permute", "--tt-from=crash.toml", "--tt-cases=1", "--tt-known=off", "--junitxml=junit.xml"


# The first board to be reset falls off the bus: its node is 1 for A, and 0 for B.
FIRST_DIES = (
    f'mkdir died 2> /dev/null || exit 0\n[ "$2" = {A} ] && rm dev/tenstorrent/1 || rm dev/tenstorrent/0\nexit 1'
)


@pytest.mark.parametrize("workers", ["0", "auto"])
def test_a_sick_board_is_retired_and_another_does_its_work(host, ttconform, workers):
    host.on_reset(FIRST_DIES)
    result = ttconform("run", *crashes(ttconform), "-n", workers, "-v")
    assert result.returncode == 3, result.stdout + result.stderr
    sick, *later = (line.split()[2] for line in host.resets)
    assert set(later) == {A, B} - {sick}
    summary = ttconform.summary()
    assert summary["problems"][0] == f"board {sick} is retired: it is gone from the bus"
    assert not any("not run" in problem for problem in summary["problems"])
    crash = [Path(finding["file"]) for finding in summary["findings"] if finding["verdict"] == "crash"]
    assert {path.parent.name for path in crash if path.exists()} == {"regressions"}
    junit = ElementTree.parse(ttconform.folder / "junit.xml")
    assert f"device error: board {sick} is retired" in junit.find(".//error").text
    assert "kills the process" in junit.find(".//failure").text
    assert "Traceback" not in result.stdout + result.stderr
    assert ("[gw0]" in result.stdout and "[gw1]" in result.stdout) == (workers == "auto")


def test_doctor_checks_each_free_board(host, ttconform):
    host.plug(C, 2)
    host.open_elsewhere(2, 4242)
    result = ttconform("doctor", "--tt-device", "card", "--reset")
    assert result.returncode == 0, result.stdout
    assert f"board {C}: busy" in result.stdout
    assert "card: ready: 2 of 3 boards passed" in result.stdout
    assert host.resets == [f"tt-smi -r {A} sees {A}", f"tt-smi -r {B} sees {B}"]


def test_replay_leaves_its_board_recovered(host, ttconform):
    (ttconform.folder / "crash.toml").write_text(CRASH_FILE)
    assert ttconform("replay", "crash.toml", env={"TT_VISIBLE_DEVICES": "1"}).returncode == 1
    assert host.resets == [f"tt-smi -r {B} sees {B}"]
