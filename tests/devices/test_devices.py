"""Crashes, hangs and simulator stops become verdicts, and the device goes on."""

import os
import re

import psutil
import pytest

from ttconform.cases import Case, Sharded, Tensor, Verdict, Where
from ttconform.devices import choose
from ttconform.devices.child import stops
from ttconform.judge.devices import Devices
from ttconform.judge.probe import Probe

TILE = Tensor((32, 32), "bfloat16")
EMPTY = Tensor((0,), "bfloat16", "row_major")
GOOD = Case.of("add", TILE, TILE)


@pytest.mark.release
def test_a_crash_is_blamed_on_its_call_and_survived(dry):
    judgement = dry(GOOD.then(Case.of("add", EMPTY, EMPTY)), Where.SEQUENCE)
    assert (judgement.verdict, judgement.call, judgement.symptom.detail) == (Verdict.CRASH, 1, "SIGFPE")
    assert dry(GOOD, Where.SEQUENCE).verdict is Verdict.UNCHECKED


def test_a_hang_is_blamed_on_its_call_and_survived(sim):
    judgement = sim(
        GOOD.then(Case.of("reshape_on_device", Tensor((1, 2, 1, 1), "bfloat16"), 1, 1, 2, 1)), Where.SEQUENCE
    )
    assert (judgement.verdict, judgement.symptom.op, judgement.call) == (Verdict.HANG, "reshape_on_device", 1)
    assert sim(GOOD, Where.SEQUENCE).verdict is Verdict.PASS


def test_a_simulator_stop_says_whose_fault_it_is(sim):
    judgement = sim(Case.of("reshape", Tensor((2,), "bfloat16", "row_major", "l1"), (2, 1)), Where.NEW_PROCESS)
    assert judgement.verdict is Verdict.UNDEFINED
    assert stops.from_death(1, "[7] ERROR: UnimplementedFunctionality: x").verdict is Verdict.NOT_SIMULATED
    assert sim(GOOD, Where.SEQUENCE).verdict is Verdict.PASS


@pytest.mark.release
def test_wormhole_is_another_chip():
    probe = Probe(Devices(choose("dry", "wormhole")))
    assert (probe.facts.chip, probe.facts.grid[:2]) == ("wormhole", (8, 8))
    assert probe(GOOD, Where.SEQUENCE).verdict is Verdict.UNCHECKED
    probe.devices.restart(screen=True)


@pytest.mark.release
@pytest.mark.parametrize("device", ["dry", "sim"])
def test_it_has_the_grid_of_a_board_and_more_cores_for_a_case_that_names_them(request, device):
    probe = request.getfixturevalue(device)
    assert probe.facts.grid[:2] == (11, 10)
    wide = Tensor((32, 13 * 32), "bfloat16", memory=Sharded("width", (13, 1), (32, 32)))
    for case in (Case.of("clone", wide), GOOD):
        assert probe(case, Where.SEQUENCE).verdict is (Verdict.UNCHECKED if probe.is_dry else Verdict.PASS)


def test_the_dry_device_outlasts_the_reads_that_hang_the_mock(dry):
    case = Case.of("to_torch", Tensor((320, 352), "bfloat16", memory=Sharded("block", (11, 10), (32, 32))))
    assert {dry(case, Where.SEQUENCE).verdict for _ in range(80)} == {Verdict.UNCHECKED}


def test_the_wormhole_simulator_computes(wormhole_sim):
    assert (wormhole_sim.facts.chip, wormhole_sim(GOOD, Where.SEQUENCE).verdict) == ("wormhole", Verdict.PASS)


@pytest.mark.release
def test_no_process_listens(dry):
    dry(GOOD, Where.SEQUENCE)
    children = psutil.Process().children(recursive=True)
    assert children
    assert not [c for child in children if child.is_running() for c in child.net_connections() if c.status == "LISTEN"]


@pytest.mark.release
def test_no_lock_is_left_in_shared_memory(dry):
    dry(GOOD, Where.NEW_PROCESS)
    children = psutil.Process().children(recursive=True)
    # A child that an earlier test ended may not be reaped yet.
    maps = [m.path for child in children if child.status() != psutil.STATUS_ZOMBIE for m in child.memory_maps()]
    assert not [path for path in maps if re.search(r"TT_UMD_LOCK.*\d{4}", path) and os.path.exists(path)]


def test_a_damaged_kernel_cache_repairs_itself(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("TT_METAL_CACHE", str(tmp_path))
    probe = Probe(Devices(choose("sim", "blackhole", download=False)))
    assert probe(GOOD, Where.NEW_PROCESS).verdict is Verdict.PASS
    binaries = list(tmp_path.glob("*/kernels/*/*/*/*.elf"))
    assert binaries
    for binary in binaries:
        binary.write_bytes(binary.read_bytes()[:100])
    assert probe(GOOD, Where.NEW_PROCESS).verdict is Verdict.PASS
    probe.devices.restart(screen=True)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("TT_FATAL @ /a/b.cpp:12: x > 3\ninfo:\nOut of Memory: Not enough space", Verdict.NO_MEMORY),
        ("brisc build failed. Log: as: No space left on device", Verdict.DEVICE_ERROR),
        ("TT_FATAL @ /a/b.cpp:12: x > 3\ninfo:\nx is 2", Verdict.REFUSED),
    ],
)
def test_a_fault_of_the_machine_is_not_one_of_ttnn(text, verdict):
    assert stops.from_exception("RuntimeError", text).verdict is verdict


def test_a_condition_does_not_depend_on_numbers_or_paths():
    texts = [
        "TT_THROW @ /a/b.cpp:12: tt::exception\ninfo:\nShape([1, 2]) at 0x1f",
        "TT_THROW @ /c/b.cpp:9: tt::exception\ninfo:\nShape([7]) at 0x2",
    ]
    assert len({stops.from_exception("RuntimeError", text).condition for text in texts}) == 1
