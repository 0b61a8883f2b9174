"""ttconform: finds the inputs on which Tenstorrent's ttnn disagrees with torch.

Names load on first use, since every pytest run imports this package through its plugin.
The command line has imported it before pytest starts, hence PYTEST_DONT_REWRITE.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = ["Case", "Limit", "Op", "Rules", "Tensor", "declare", "explore", "op"]
__all__ += ["backward", "binary", "ternary", "unary"]

if TYPE_CHECKING:
    from ttconform.cases import Case, Tensor
    from ttconform.ops.declaration import Limit, Op, Rules, declare, explore, op
    from ttconform.vocabulary import backward, binary, ternary, unary
else:

    def __getattr__(name: str) -> object:
        for home in ("cases", "ops.declaration", "vocabulary") if name in __all__ else ():
            if hasattr(module := importlib.import_module(f"ttconform.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'ttconform' has no attribute {name!r}")
