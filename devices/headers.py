"""A front for the compiler that precompiles the standard headers, a quarter of each kernel's compile time.

The binaries are the same to the byte (benchmarks/compiler.py). A ttnn that precompiles them itself is left alone.
"""

import os
import shlex
from pathlib import Path

from ttconform.cases import atomic
from ttconform.devices import cache

# Every kernel includes these through ttnn's firmware headers.
HEADERS = (
    "array",
    "atomic",
    "climits",
    "cstddef",
    "cstdint",
    "cstring",
    "limits",
    "optional",
    "tuple",
    "type_traits",
    "utility",
)

# One precompiled header for each optimisation level and CPU. GCC reads the plain header until that exists.
FRONT = r"""#!/bin/sh
case " $* " in
    *" -include "*) exec "$real" "$@" ;;
    *" -DKERNEL_BUILD "*" -c "*) ;;
    *) exec "$real" "$@" ;;
esac
key= flags=
for word; do
    case $word in
        -O* | -mcpu=*) key=$key$word flags="$flags $word" ;;
        -std=* | -f*) flags="$flags $word" ;;
    esac
done
header=$home/headers$key/standard.h
if [ ! -e "$header" ]; then
    mkdir -p "${header%/*}" && ln -s ../standard.h "$header" 2> /dev/null &&
        "$real" $flags -x c++-header "$header" -o "$header.$$" && mv "$header.$$" "$header.gch"
fi
exec "$real" -include "$header" -pipe "$@"
"""


def fronted(sfpi: Path, program: str) -> Path:
    """An SFPI folder whose compiler is the front."""
    if os.environ.get("TTCONFORM_PLAIN_COMPILER"):
        return sfpi
    home = cache.folder() / "roots" / cache.name(sfpi, (sfpi / program).stat().st_mtime, FRONT, HEADERS)
    with cache.lock(home):
        if not (home / "include").is_symlink():
            places = f"real={shlex.quote(str(sfpi / program))} home={shlex.quote(str(home))}"
            atomic.write(home / "standard.h", "".join(f"#include <{header}>\n" for header in HEADERS))
            atomic.write(home / program, FRONT.replace("\n", f"\n{places}\n", 1), mode=0o777)
            (home / "include").symlink_to(sfpi / "include")
    return home
