"""ttnn's own mock device, with a stand-in for the compiler."""

import struct

from ttconform.cases.files import atomic
from ttconform.devices import chips
from ttconform.devices.target import Target
from ttconform.devices.toolchain import cache, compiler

# Shell built-ins alone: ttnn calls it ten times for a new case.
STAND_IN = r"""#!/bin/sh
out= dependencies= link=yes
while [ $# -gt 0 ]; do
    case $1 in
        --version) echo 'riscv-tt-elf-g++ (stand-in for the dry device)'; exit ;;
        -c | c++-header) link= ;;
        -o) out=$2 ;;
        -MF) dependencies=$2 ;;
    esac
    shift
done
[ -z "$dependencies" ] || printf '%s:\n' "$out" > "$dependencies"
if [ -n "$link" ]; then printf 'ELF_BYTES' > "$out"; else : > "$out"; fi
"""


def target(chip: str) -> Target:
    script = STAND_IN.replace("ELF_BYTES", "".join(f"\\{byte:03o}" for byte in _executable()))
    clusters = {"whole.yaml": chips.cluster(chip, whole=True), "cluster.yaml": chips.cluster(chip)}
    home = cache.folder() / "roots" / cache.name(script, *clusters.values())
    with cache.lock(home):
        if not (home / "cluster.yaml").exists():
            atomic.write(home / compiler.PROGRAM, script, mode=0o777)
            (home / "include").mkdir(exist_ok=True)
            for name, text in clusters.items():
                atomic.write(home / name, text)
    environment = {
        "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(home / "cluster.yaml"),
        "TT_METAL_RUNTIME_ROOT": cache.runtime_root(home),
        "TT_METAL_SLOW_DISPATCH_MODE": "",  # in that mode the mock keeps no cores for dispatch
        "TT_METAL_DISABLE_PRECOMPILED_FW": "1",
        "TT_METAL_SIMULATOR": "",
        "TT_VISIBLE_DEVICES": "",
        "TT_MESH_GRAPH_DESC_PATH": "",
    }
    whole = {"TT_METAL_MOCK_CLUSTER_DESC_PATH": str(home / "whole.yaml"), "TT_METAL_SLOW_DISPATCH_MODE": "1"}
    return Target("dry", chip, environment, whole=whole)


def _executable() -> bytes:
    """The least RISC-V ELF32 that ttnn loads as firmware and as a kernel: text, data, symbols, one relocation."""
    text, data, start = 0x4000, 0xFFB00000, 128
    names = b"\0.text\0.data\0.rela.text\0.symtab\0.strtab\0"
    sections = (  # name, type, flags, address, link, info, entry size, content
        (b".text", 1, 6, text, 0, 0, 0, struct.pack("<4I", *[0x13] * 4)),
        (b".data", 1, 3, data, 0, 0, 0, bytes(16)),
        (b".rela.text", 4, 0x40, 0, 4, 1, 12, struct.pack("<IIi", text, 0, 0)),
        (b".symtab", 2, 0, 0, 5, 1, 16, bytes(16)),
        (b".strtab", 3, 0, 0, 0, 0, 0, names),
    )
    body, table = b"", bytes(40)
    for name, kind, flags, address, link, info, entry, content in sections:
        place = (names.index(name + b"\0"), kind, flags, address, start + len(body), len(content))
        table += struct.pack("<10I", *place, link, info, 4, entry)
        body += content + bytes(-len(content) % 16)
    header = struct.pack(
        "<16sHHIIIIIHHHHHH", b"\x7fELF\1\1\1", 2, 243, 1, text, 52, start + len(body), 0, 52, 32, 2, 40, 6, 5
    )
    segments = struct.pack("<8I", 1, start, text, text, 16, 16, 5, 16)
    segments += struct.pack("<8I", 1, start + 16, data, text + 16, 16, 16, 6, 16)
    return (header + segments).ljust(start, b"\0") + body + table
