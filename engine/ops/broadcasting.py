"""Turns an op into a function that takes Values, plain numbers or arrays, and gives a Value if one went in."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol, cast, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..core.node import Node, NodeT
from ..core.numbers import PLAIN, as_number
from ..core.op import Op
from .nested import Numbers, as_result_array, elementwise, flatten, is_collection, object_array

Axis = int | tuple[int, ...] | None


class Function(Protocol):
    """A `cg.` function of one number."""

    __name__: str

    @overload
    def __call__(self, x: NodeT) -> NodeT: ...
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
    """A function of many numbers, on each stretch along `axis`. With None, on all of them."""
    table = object_array(values)
    axes = normalize_axis_tuple(range(table.ndim) if axis is None else axis, table.ndim)
    kept = [1 if index in axes else size for index, size in enumerate(table.shape) if keepdims or index not in axes]
    stretches = np.moveaxis(table, axes, range(-len(axes), 0))
    lists = stretches.reshape(math.prod(kept), math.prod(table.shape[index] for index in axes)).tolist()
    results = np.fromiter(map(function, lists), object, len(lists)).reshape(kept)
    return as_result_array(results) if kept else results.item()
