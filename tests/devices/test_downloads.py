"""The first use of the simulator, against a mirror on loopback that serves stand-in releases."""

import functools
import hashlib
import http.server
import io
import json
import os
import platform
import socket
import tarfile
import threading

import pytest

from ttconform.devices import sim
from ttconform.devices.toolchain import cache, compiler, installed

LIBRARY = b"a stand-in for the simulator"
VERSION = "1.2.3"


def archive():
    buffer, script = io.BytesIO(), f"#!/bin/sh\necho 'g++ (tenstorrent/sfpi:{VERSION}[1])'\n".encode()
    with tarfile.open(fileobj=buffer, mode="w:xz") as tar:
        member = tarfile.TarInfo(f"sfpi/{compiler.PROGRAM}")
        member.size, member.mode = len(script), 0o755
        tar.addfile(member, io.BytesIO(script))
    return buffer.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def __init__(self, files, *args):
        self.files = files
        super().__init__(*args)

    def do_GET(self):
        body = self.files.get(self.path.rpartition("/")[2])
        self.send_response(200 if body else 404)
        self.send_header(
            "Content-Length", str(len(body or b"") + 50 * (self.path.rpartition("/")[2] in self.files.get("cut", ())))
        )
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(ttconform, tmp_path):
    """The served files by name. The commands get a ttnn root whose compiler is the mirror's."""
    asset, sfpi = f"libttsim_bh{'_aarch64' * (platform.machine() == 'aarch64')}.so", archive()
    release = json.dumps({"assets": [{"name": asset, "digest": f"sha256:{hashlib.sha256(LIBRARY).hexdigest()}"}]})
    builds = [f"{platform.machine()}_{family}" for family in ("debian", "fedora")]
    files = {
        asset: LIBRARY,
        **{tag: release.encode() for _, tag in sim.RELEASES},
        **{f"sfpi_{VERSION}_{b}.txz": sfpi for b in builds},
    }
    (root := tmp_path / "root/tt_metal").mkdir(parents=True)
    (root / "soc_descriptors").symlink_to(installed.root() / "tt_metal/soc_descriptors")
    hashes = [f"sfpi_{build}_txz_hash='{hashlib.sha256(sfpi).hexdigest()}'" for build in builds]
    (root / "sfpi-version").write_text("\n".join([f"sfpi_version='{VERSION}'", *hashes]))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, files)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        ttconform.environment |= {
            "TTCONFORM_OFFLINE": "0",
            "TTCONFORM_MIRROR": f"http://127.0.0.1:{server.server_port}",
            "TTCONFORM_CACHE": str(tmp_path / "a cache"),
            "TT_METAL_RUNTIME_ROOT": str(root.parent),
            "TT_METAL_SIMULATOR": "",
            "NO_PROXY": "127.0.0.1",
        }
        yield files
        server.shutdown()


def downloaded(ttconform):
    home = ttconform.folder / "a cache"
    return sorted(path.name for part in ("ttsim", "sfpi") for path in (home / part).rglob("[!.]*") if path.is_file())


def test_two_first_runs_at_once_download_with_progress(ttconform, mirror):
    runs = [ttconform.start("ttconform", "env", "--tt-device", "sim") for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert "TT_METAL_SIMULATOR=" in outputs[0][0]
    assert "100%" in outputs[0][1] + outputs[1][1]
    assert len(downloaded(ttconform)) == 2
    mirror.clear()
    assert ttconform("env", "--tt-device", "sim").stdout == outputs[0][0]


@pytest.mark.parametrize("part", ["libttsim", "sfpi_"])
@pytest.mark.parametrize(
    ("fault", "told"), [("hash", "expected sha256"), ("cut", "cut short"), ("absent", "answered 404")]
)
def test_a_bad_download_is_named_and_not_kept(ttconform, mirror, part, fault, told):
    for name in [name for name in mirror if name.startswith(part)]:
        mirror.update(
            {"hash": {name: b"other"}, "cut": {"cut": (*mirror.get("cut", ()), name)}, "absent": {name: None}}[fault]
        )
    done = ttconform("env", "--tt-device", "sim")
    assert (done.returncode, told in done.stderr, "Traceback" in done.stderr) == (3, True, False), done.stderr
    assert len(downloaded(ttconform)) == (part == "sfpi_")


def test_with_no_network_auto_goes_on_with_dry_except_in_ci(ttconform, mirror):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ttconform.environment["TTCONFORM_MIRROR"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "export TT_METAL_MOCK_CLUSTER_DESC_PATH" in ttconform("env").stdout
        refused = ttconform("env", env={"CI": "true"})
    assert refused.returncode == 3
    assert "cannot be reached" in refused.stderr and "--tt-device dry" in refused.stderr


def test_offline_asks_not_even_the_mirror(ttconform, mirror):
    done = ttconform("env", "--tt-device", "sim", env={"TTCONFORM_OFFLINE": "1"})
    assert "TTCONFORM_OFFLINE is set" in done.stderr
    assert not downloaded(ttconform)


def test_the_cache_is_shown_capped_and_cleared(ttconform, tmp_path, monkeypatch):
    for name, value in {"TTCONFORM_CACHE": str(tmp_path), "TTCONFORM_CACHE_GB": "0.0025"}.items():
        monkeypatch.setenv(name, value)
        ttconform.environment[name] = value
    for number in range(4):
        (binary := tmp_path / f"kernels/stack/build/kernels/reader/{number}/brisc/brisc.elf").parent.mkdir(parents=True)
        binary.write_bytes(bytes(range(250)) * 4000)
        os.utime(binary, (number, number))
    cache.trim()
    assert sorted(path.name for path in tmp_path.glob("kernels/*/*/kernels/*/*")) == ["2", "3"]
    assert "2 MB  kernels" in ttconform("cache").stdout
    assert "0 MB  kernels" in ttconform("cache", "--clear").stdout
