"""ttconform: finds the inputs on which Tenstorrent's ttnn disagrees with torch.

Names load on first use, since every pytest run imports this package through its plugin.
The command line has imported it before pytest starts, hence PYTEST_DONT_REWRITE.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ttconform.cases import Case as Case
    from ttconform.cases import Tensor as Tensor
    from ttconform.ops.declaration import Limit as Limit
    from ttconform.ops.declaration import Op as Op
    from ttconform.ops.declaration import Rules as Rules
    from ttconform.ops.declaration import declare as declare
    from ttconform.ops.declaration import explore as explore
    from ttconform.ops.declaration import op as op
    from ttconform.vocabulary import backward as backward
    from ttconform.vocabulary import binary as binary
    from ttconform.vocabulary import ternary as ternary
    from ttconform.vocabulary import unary as unary
else:
    _HOMES = {
        "cases": ("Case", "Tensor"),
        "ops.declaration": ("Limit", "Op", "Rules", "declare", "explore", "op"),
        "vocabulary": ("backward", "binary", "ternary", "unary"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"ttconform.{module}"), name)
        raise AttributeError(f"module 'ttconform' has no attribute {name!r}")
