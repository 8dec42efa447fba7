"""Turns an op into a function that takes Values, plain numbers or arrays, and gives a Value if one went in.

For example, `cg.hypot(3, 4)` is the float 5.0, `cg.hypot(Value(3), 4)` a Value, and `cg.hypot([3, 0], 4)` an array.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol, cast, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..core.node import Node
from ..core.numbers import PLAIN, as_number
from ..core.op import Op
from ..value import Value
from .nested import Numbers, as_result_array, elementwise, flatten, is_collection, object_array

Axes = int | tuple[int, ...]
Axis = Axes | None
Scalar = Value | float
Result = Scalar | np.ndarray  # overloads say which of these a call gives


class Function(Protocol):
    """A `cg.` function of one number."""

    __name__: str

    @overload
    def __call__(self, x: Value) -> Value: ...
    @overload
    def __call__(self, x: float) -> float: ...
    @overload
    def __call__(self, x: Iterable[Numbers]) -> np.ndarray: ...


def evaluate(op: Op, *operands: object) -> Any:
    """`op` on single numbers: a new Value if any of them is a Value, otherwise a plain number."""
    for operand in operands:
        if isinstance(operand, Node):
            return operand._apply(op, operands)
    return op.forward(*map(as_number, operands))


def broadcast(op: Op, *operands: object) -> Any:
    """`evaluate`, element by element where an operand is an array."""
    for operand in operands:
        if type(operand) not in PLAIN and not isinstance(operand, Node) and is_collection(operand):
            return elementwise(partial(evaluate, op), *operands)
    return evaluate(op, *operands)


def unary_function(op: Op, meaning: str) -> Function:
    """The `cg.` function for an op of one number."""
    forward = op.forward

    def compute(x: Numbers) -> object:
        if type(x) is float:
            return forward(x)
        return x._apply_unary(op) if isinstance(x, Node) else broadcast(op, x)

    compute.__module__ = "cleargrad"  # where pickle finds it, as part of a model
    compute.__name__ = compute.__qualname__ = op.name
    compute.__doc__ = f"{meaning} Takes a Value, a number or an array of either."
    return cast(Function, compute)


def at_least_one(name: str, values: object) -> list[Numbers]:
    """`values` as a flat list for the function `name`, which has no answer for an empty one."""
    numbers = flatten(values)
    if not numbers:
        raise ValueError(f"{name} needs at least one number, but the sequence is empty")
    return numbers


def reduce_over(
    function: Callable[[Numbers], object], values: Numbers, axis: Axis = None, keepdims: bool = False
) -> Any:
    """Apply a function of many numbers along `axis`, as NumPy's `sum` does. With None, it takes all of them."""
    table = object_array(values)
    axes = normalize_axis_tuple(range(table.ndim) if axis is None else axis, table.ndim)
    lists = lists_along(np.moveaxis(table, axes, range(-len(axes), 0)), len(axes))
    results = np.fromiter(map(function, lists.flat), object, lists.size).reshape(lists.shape)
    if keepdims:
        results = np.expand_dims(results, axes)
    return as_result_array(results) if results.ndim else results.item()


def lists_along(table: np.ndarray, axis_count: int = 1) -> np.ndarray:
    """An array that has one flat list in place of the last axes of `table`."""
    split = table.ndim - axis_count
    lists = table.reshape(math.prod(table.shape[:split]), math.prod(table.shape[split:])).tolist()
    return np.fromiter(lists, object, len(lists)).reshape(table.shape[:split])
