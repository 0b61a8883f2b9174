"""The source of a Python function and of all that it refers to, for a script that cannot import it."""

import ast
import builtins
import copy
import functools
import inspect
import itertools
import math
import re
import sys
import types
from typing import Any

from ttconform.cases.arguments import kinds

NAMESPACES = ("torch", "torch.nn.functional", "torch.special", "torch.linalg", "operator", "math")
# The names that a script gives to its own values.
TAKEN = re.compile(
    r"[xyzw]|[tr]\d+|torch_([xyzw]|[tr]\d+)|results?|expected|allowed|got|device|read|check|stale|more|guards?"
    + "".join(rf"|{key}(_\d+)?" for key in kinds())
)


class Unquotable(Exception):
    pass


@functools.lru_cache(maxsize=64)
def _functions(module: types.ModuleType | types.FunctionType) -> list[ast.FunctionDef | ast.Lambda]:
    tree = ast.parse("".join(inspect.findsource(module)[0]))
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]


class Quoter:
    def __init__(self) -> None:
        self.imports = {"import torch"}
        self.definitions: list[str] = []
        self._names: dict[object, str] = {}

    def expression(self, value: Any) -> str:
        """An expression for the value, given `imports` and `definitions`."""
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or isinstance(value, bool | int | float | str) or type(value).__name__ == "dtype":
            return repr(value)
        if isinstance(value, tuple | list):
            items = ", ".join(map(self.expression, value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items()) + "}"
        if isinstance(value, types.ModuleType) and not value.__name__.startswith("ttconform"):
            self.imports.add(f"import {value.__name__.partition('.')[0]}")
            return value.__name__
        if isinstance(value, functools.partial):
            self.imports.add("import functools")
            given = ", ".join(map(self.expression, (value.func, *value.args)))
            return f"functools.partial({given}, **{self.expression(value.keywords)})"
        own = getattr(value, "__name__", "")
        for title, name in itertools.product(NAMESPACES, (own, own.partition("_")[2], own.replace("_", ""))):
            if getattr(sys.modules.get(title), name, None) is value:
                self.imports.add(f"import {title.partition('.')[0]}")
                return f"{title}.{name}"
        if getattr(value, "__objclass__", None) is not None and hasattr(sys.modules["torch"].Tensor, value.__name__):
            return f"torch.Tensor.{value.__name__}"
        if isinstance(value, types.FunctionType):
            return self._function(value)
        raise Unquotable(f"{value!r} has no source that a script could quote")

    def _function(self, function: types.FunctionType) -> str:
        if function not in self._names:
            node = copy.deepcopy(_node(function))
            name = node.name if isinstance(node, ast.FunctionDef) else "reference"
            while name in self._names.values() or TAKEN.fullmatch(name) or hasattr(builtins, name):
                name += "_"
            self._names[function] = name
            if isinstance(node, ast.Lambda):
                node = ast.FunctionDef(name=name, args=node.args, body=[ast.Return(node.body)], type_params=[])  # type: ignore[call-overload,unused-ignore]
            assert isinstance(node, ast.FunctionDef)
            node.name, node.returns, node.decorator_list = name, None, []
            # Defaults were evaluated in a scope that is gone, so their values are written out.
            node.args.defaults = [ast.Name(self.expression(value)) for value in function.__defaults__ or ()]
            keywords = function.__kwdefaults__ or {}
            node.args.kw_defaults = [
                ast.Name(self.expression(keywords[arg.arg])) if arg.arg in keywords else None
                for arg in node.args.kwonlyargs
            ]
            node.body = node.body[1:] if ast.get_docstring(node) and node.body[1:] else node.body
            self.definitions.append(ast.unparse(ast.fix_missing_locations(_Resolver(self, function, node).visit(node))))
        return self._names[function]


def _node(function: types.FunctionType) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    try:
        nodes = _functions(inspect.getmodule(function) or function)
    except OSError:
        raise Unquotable(f"the source of {function.__qualname__} is not at hand") from None

    def starts_here(node: ast.FunctionDef | ast.Lambda) -> bool:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return first == code.co_firstlineno and getattr(node, "name", "<lambda>") == code.co_name

    def likeness(node: ast.FunctionDef | ast.Lambda) -> int:
        """Tells apart the lambdas of one line."""
        words = {
            str(getattr(part, key)) for part in ast.walk(node) for key in ("id", "attr", "arg") if hasattr(part, key)
        }
        return -len(words ^ {*code.co_names, *code.co_varnames, *code.co_freevars})

    if not (found := list(filter(starts_here, nodes))):
        raise Unquotable(f"the source of {function.__qualname__} is not at hand")
    return max(found, key=likeness)


class _Resolver(ast.NodeTransformer):
    """Drops annotations, and turns each outside name into an expression that needs no ttconform."""

    def __init__(self, quoter: Quoter, function: types.FunctionType, node: ast.FunctionDef) -> None:
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        own = {part.arg for part in ast.walk(node) if isinstance(part, ast.arg)}
        own |= {
            part.id
            for part in ast.walk(node)
            if isinstance(part, ast.Name) and isinstance(getattr(part, "ctx", None), ast.Store)
        }
        outside = function.__globals__ | dict(zip(function.__code__.co_freevars, cells, strict=True))
        self.quoter, self.outside = quoter, {name: value for name, value in outside.items() if name not in own}

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.Assign([node.target], self.visit(node.value)) if node.value else ast.Pass()

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self.outside.get(node.value.id) if isinstance(node.value, ast.Name) else None
        if isinstance(owner, types.ModuleType) and owner.__name__.startswith("ttconform"):
            return ast.Name(self.quoter.expression(getattr(owner, node.attr)))
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if hasattr(node, "lineno") and node.id in self.outside:
            return ast.Name(self.quoter.expression(self.outside[node.id]))
        return node
