"""Turns printed source into a quick function for NumPy alone. On a small batch, the count of calls is the time."""

import ast
from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

# NumPy's own functions of these names are wrappers in Python.
_DIRECT: dict[str, object] = {"sum": np.add.reduce, "amax": np.maximum.reduce, "amin": np.minimum.reduce}


class _Hasten(ast.NodeTransformer):
    """Literals become arrays that are made once, and `@` becomes `dot`, which starts sooner."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def _kept(self, literal: object) -> ast.expr:
        self._names[name := f"literal {len(self._names)}"] = np.array(literal, float)
        return ast.Name(name, ast.Load())

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self._kept(node.value) if isinstance(node.value, float) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("floats"), [ast.Constant(number)]):
                return self._kept(number)
            case ast.Call(ast.Name("floats"), [ast.List(items)]) if all(type(item) is ast.Constant for item in items):
                return self._kept(ast.literal_eval(node.args[0]))
            case ast.Call(ast.Attribute(ast.Name("xp"), "reshape"), [array, shape]):
                node = ast.Call(ast.Attribute(array, "reshape", ast.Load()), [shape], [])
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            return ast.Call(ast.Attribute(node.left, "dot", ast.Load()), [node.right], [])
        return node


def function_of(source: str) -> Callable[..., Any]:
    """The `value_and_grad` of a module that was printed for a back end."""
    names: dict[str, Any] = {
        "xp": SimpleNamespace(**vars(np) | _DIRECT),
        "floats": partial(np.asarray, dtype=float),
        "averaging": lru_cache(4)(lambda rows: np.full(rows, 1 / rows)),
        "device": None,
    }
    tree = ast.fix_missing_locations(_Hasten(names).visit(ast.parse(source)))
    exec(compile(tree, "<compiled for NumPy>", "exec"), names)
    return names["value_and_grad"]
