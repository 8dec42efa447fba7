"""Builds Python syntax trees with Python's own operators: `xp.exp(a) * 2` is the tree of that expression.

`ast.unparse` then prints a tree with just the brackets that it needs.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator


def _binary(operator: ast.operator) -> Callable[[Code, object], Code]:
    return lambda left, right: Code(ast.BinOp(left.tree, operator, code(right).tree))


def _comparison(operator: ast.cmpop) -> Callable[[Code, object], Code]:
    return lambda left, right: Code(ast.Compare(left.tree, [operator], [code(right).tree]))


class Code:
    """An expression of the printed source. For == and !=, use `equals` and `differs`."""

    def __init__(self, tree: ast.expr) -> None:
        self.tree = tree

    __add__, __sub__, __mul__ = _binary(ast.Add()), _binary(ast.Sub()), _binary(ast.Mult())
    __truediv__, __pow__, __matmul__ = _binary(ast.Div()), _binary(ast.Pow()), _binary(ast.MatMult())
    __and__, __or__ = _binary(ast.BitAnd()), _binary(ast.BitOr())
    __lt__, __le__, __gt__ = _comparison(ast.Lt()), _comparison(ast.LtE()), _comparison(ast.Gt())
    equals, differs = _comparison(ast.Eq()), _comparison(ast.NotEq())

    def __neg__(self) -> Code:
        return Code(ast.UnaryOp(ast.USub(), self.tree))

    def __invert__(self) -> Code:
        return Code(ast.UnaryOp(ast.Invert(), self.tree))

    def __getattr__(self, attribute: str) -> Code:
        if attribute == "T" and isinstance(self.tree, ast.Attribute) and self.tree.attr == "T":
            return Code(self.tree.value)  # transposed twice
        return Code(ast.Attribute(self.tree, attribute))

    def __getitem__(self, index: object) -> Code:
        return Code(ast.Subscript(self.tree, code(index).tree))

    def __call__(self, *arguments: object, **named: object) -> Code:
        keywords = [ast.keyword(name, code(argument).tree) for name, argument in named.items()]
        return Code(ast.Call(self.tree, [code(argument).tree for argument in arguments], keywords))

    def __str__(self) -> str:
        return ast.unparse(self.tree)


def variable(name: str) -> Code:
    """The expression that is just this name."""
    return Code(ast.Name(name))


xp, theta, rows, floats = map(variable, ["xp", "theta", "rows", "floats"])


def code(thing: object) -> Code:
    """The expression for a number, a slice, or a tuple or list of such things."""
    match thing:
        case Code():
            return thing
        case tuple() | list():
            return Code((ast.Tuple if isinstance(thing, tuple) else ast.List)([code(item).tree for item in thing]))
        case slice():
            bounds = (thing.start or None, thing.stop, None if thing.step == 1 else thing.step)
            return Code(ast.Slice(*(None if bound is None else code(bound).tree for bound in bounds)))
        case float() | int() if math.copysign(1, thing) < 0 and not math.isnan(thing):
            return -code(-thing)
        case float() if not math.isfinite(thing):
            return xp.nan if math.isnan(thing) else xp.inf
    return Code(ast.Constant(thing))  # type: ignore[arg-type]


def variables_in(expression: Code) -> Iterator[str]:
    """The names in an expression, once for each use."""
    return (node.id for node in ast.walk(expression.tree) if isinstance(node, ast.Name))
