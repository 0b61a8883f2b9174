"""A front for the compiler that precompiles the headers which no kernel's arguments reach.

The binaries are the same to the byte (benchmarks/compiler.py).
"""

import os
import shlex
from pathlib import Path

from ttconform.cases.files import atomic
from ttconform.devices.toolchain import cache, installed

CHECKED = ("0.76.0",)  # the releases whose binaries have been compared
STANDARD = "array atomic climits cstddef cstdint cstring limits optional tuple type_traits utility"
ENGINE = f"{STANDARD} internal/tensix_functions.h hostdev/dev_msgs.h risc_common.h ckernel.h ckernel_template.h"
HEADERS = {
    "dataflow": f"{STANDARD} variant risc_common.h noc.h noc_nonblocking_api.h internal/tensix_functions.h",
    "unpack": ENGINE,
    "vector": f"{ENGINE} sfpi.h",
}
SOURCES = ("tt_metal/hw/inc", "tt_metal/hostdevcommon", "tt_metal/tt-llk")  # where those headers lie

# ttnn compiles in <build>/kernels/<name>/<hash>/<processor>, and the words up to -DKERNEL_BUILD are the same for
# every kernel of that processor. A compile that fails is made again plainly, so an error is never the front's.
FRONT = r"""#!/bin/sh
case " $* " in
    *" -include "*) exec "$real" "$@" ;;
    *" -DKERNEL_BUILD "*" -c "*) ;;
    *) exec "$real" "$@" ;;
esac
case ${PWD##*/} in
    trisc0) kind=unpack ;;
    trisc?) kind=vector ;;
    *) kind=dataflow ;;
esac
header=${PWD%/*/*/*/*}/${home##*/}-${PWD##*/}$1.h
[ -e "$header.gch" ] || (
    for word; do
        shift
        [ "$ended" ] || set -- "$@" "$word"
        [ "$word" != -DKERNEL_BUILD ] || ended=yes
    done
    ln -sf "$home/$kind.h" "$header"
    "$real" "$@" -x c++-header "$header" -MF /dev/null -o "draft.$$" && mv "draft.$$" "$header.gch"
) 2> /dev/null
"$real" -include "$header" -fpch-deps -pipe "$@" 2> /dev/null && exit
"$real" "$@" && rm -f "$header.gch"
"""
UNTUNED = '#!/bin/sh\nexec "$real" "$@"\n'


def fronted(sfpi: Path, program: str) -> Path:
    """An SFPI folder whose compiler is the front."""
    # ttnn reads the path of a precompiled header back from a list that is split at spaces.
    plain = all(
        map(cache.is_plain, (cache.folder().resolve(), Path(os.environ.get("TT_METAL_CACHE") or "/").resolve()))
    )
    tuned = plain and installed.version() in CHECKED and not os.environ.get("TTCONFORM_PLAIN_COMPILER")
    script = FRONT if tuned else UNTUNED
    if not cache.is_plain(sfpi.resolve()):
        # GCC writes its own path into a makefile unquoted. Where there is no make, it does that work itself.
        script = script.replace("\n", "\nexport MAKE=false\n", 1)
    if script == UNTUNED:
        return sfpi
    # GCC does not notice that a precompiled header is out of date.
    files = [sfpi / program, *(path for part in SOURCES for path in (installed.root() / part).rglob("*.h"))]
    home = cache.folder() / "roots" / cache.name(sfpi, max(path.stat().st_mtime for path in files), script, HEADERS)
    with cache.lock(home):
        if not (home / "include").is_symlink():
            places = f"real={shlex.quote(str(sfpi / program))} home={shlex.quote(str(home))} ended="
            for kind, headers in HEADERS.items():
                atomic.write(home / f"{kind}.h", "".join(f"#include <{header}>\n" for header in headers.split()))
            atomic.write(home / program, script.replace("\n", f"\n{places}\n", 1), mode=0o777)
            (home / "include").symlink_to(sfpi / "include")
    return home
