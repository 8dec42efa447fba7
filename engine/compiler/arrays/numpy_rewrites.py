"""Compiles printed source into a function that is fast on NumPy.

On a small batch, the time goes into the overhead of each call and not into arithmetic. So these peephole rewrites
choose calls that have less of it:

    a * 2.0, floats([1.0, 2.0])     the literal becomes an array that is made only once
    a @ b                           a.dot(b)
    xp.reshape(a, shape)            a.reshape(shape)
    xp.sum                          np.add.reduce
"""

import ast
from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

# NumPy's own functions of these names are wrappers in Python.
_DIRECT: dict[str, object] = {"sum": np.add.reduce, "amax": np.maximum.reduce, "amin": np.minimum.reduce}


class _Rewriter(ast.NodeTransformer):
    """It adds the arrays that it makes to `names`, which will be the function's globals."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def _hoisted(self, literal: object) -> ast.expr:
        name = f"literal {len(self._names)}"
        self._names[name] = np.array(literal, float)
        return ast.Name(name, ast.Load())

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self._hoisted(node.value) if isinstance(node.value, float) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("floats"), [ast.Constant(number)]):
                return self._hoisted(number)
            case ast.Call(ast.Name("floats"), [ast.List(items)]) if all(map(_is_a_number, items)):
                return self._hoisted(ast.literal_eval(node.args[0]))
            case ast.Call(ast.Attribute(ast.Name("xp"), "reshape"), [array, shape]):
                node = ast.Call(ast.Attribute(array, "reshape", ast.Load()), [shape], [])
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.MatMult):
            return ast.Call(ast.Attribute(node.left, "dot", ast.Load()), [node.right], [])
        return node


def _is_a_number(node: ast.expr) -> bool:
    return type(node.operand if isinstance(node, ast.UnaryOp) else node) is ast.Constant


def function_of(source: str) -> Callable[..., Any]:
    """The `value_and_grad` of a module from `print_for_numpy`."""
    names: dict[str, Any] = {
        "xp": SimpleNamespace(**vars(np) | _DIRECT),
        "floats": partial(np.asarray, dtype=float),
        "averaging": lru_cache(4)(lambda rows: np.full(rows, 1 / rows)),
        "device": None,
    }
    tree = ast.fix_missing_locations(_Rewriter(names).visit(ast.parse(source)))
    exec(compile(tree, "<compiled for NumPy>", "exec"), names)
    return names["value_and_grad"]
