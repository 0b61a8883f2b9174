"""A fault of the machine is never one of ttnn, and loses no finding."""

import resource
import signal
import textwrap

from places import shipped

from ttconform.cases.files import atomic, reading
from ttconform.devices.toolchain import compiler, installed

BLIND = ("run", "--tt-device=dry", "--tt-op=permute", "--tt-known=off", "--tt-cases=150")


def test_with_no_folder_to_write_to_the_findings_are_printed_whole(ttconform):
    (ttconform.folder / "file").touch()
    done = ttconform(*BLIND, "--tt-out=file/out", "--tt-regressions=file/out/regressions")
    assert done.returncode == 3 and "the reports could not be written to" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr
    printed = done.stdout.partition("so here is the text:\n")[2].partition("\n\n")[0]
    assert reading.parse(textwrap.dedent(printed)).seen.op == "permute"


def test_with_no_room_for_a_kernel_nothing_is_judged(ttconform, sim):
    def full_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    env = {"TT_METAL_CACHE": str(ttconform.folder / "kernels")}
    done = ttconform("replay", "--tt-device=sim", shipped("max_bfloat8"), env=env, preexec_fn=full_disk)
    assert (done.returncode, "device-error" in done.stdout, "Traceback" in done.stderr) == (125, True, False), done


def test_a_compiler_of_another_release_is_named_and_not_held_against_ttnn(ttconform, sim):
    root = ttconform.folder / "root"
    script = "#!/bin/sh\n[ $1 = --version ] && echo 'g++ (sfpi:1.2.3)' || { echo 'error: no such flag' >&2; exit 1; }\n"
    atomic.write(root / "runtime/sfpi" / compiler.PROGRAM, script, mode=0o777)
    (root / "runtime/sfpi/include").mkdir()
    for part in ("tt_metal", "ttnn", "runtime/hw"):
        (root / part).symlink_to(installed.root() / part)
    env = {
        "TT_METAL_RUNTIME_ROOT": str(root),
        "TT_METAL_SIMULATOR": sim.devices.device.target.environment["TT_METAL_SIMULATOR"],
        "TTCONFORM_CACHE": str(ttconform.folder / "cache"),
    }
    done = ttconform("replay", "--tt-device=sim", shipped("max_bfloat8"), env=env)
    assert (done.returncode, "SFPI 1.2.3 stands in for" in done.stdout) == (125, True), done
