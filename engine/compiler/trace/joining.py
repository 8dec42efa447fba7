"""Joins what two paths through a function have returned, with a `where` for each number that differs.

Each path is a run of its own, so each has its own nodes for the work that they have in common. The recording holds
that work only once, but its gradient would be worked out once for each path. So `SharedNodes` makes them one graph.
"""

from collections.abc import Hashable
from typing import Any

from ...core.graph import walk_back
from ...core.numbers import Number, is_number
from ...core.primitives import Primitive
from ...ops.choices import WHERE
from ...ops.structures import numbers_in, with_numbers
from ...ops.sums import DOT
from ...value import Value, as_value
from .recording import constant_key
from .row_value import RowValue, as_row_value
from .symbols import Symbol, is_a_condition


def is_scalar(thing: object) -> bool:
    """Whether it is a Value, a plain number or a condition."""
    return isinstance(thing, Value) or is_number(thing)


def are_same(a: Any, b: Any) -> bool:
    """Whether there is nothing to choose between them."""
    if type(a) is not type(b):
        return False
    return a is b or (a == b if type(a) is str else is_number(a) and _key_of(a) == _key_of(b))


def chosen(condition: Symbol, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, for two scalars. Two plain numbers give one, and so do two conditions."""
    if are_same(if_true, if_false):
        return if_true
    if is_a_condition(if_true) and is_a_condition(if_false):
        return _chosen_condition(condition, if_true, if_false)
    values = [number for number in (if_true, if_false) if isinstance(number, Value)]
    if not values:
        return condition._emit(Primitive.WHERE, condition, if_true, if_false)
    operands = as_value(condition), as_value(if_true), as_value(if_false)
    node = operands[0]._apply(WHERE, operands)
    return as_row_value(node) if all(type(value) is RowValue for value in values) else node


def _chosen_condition(condition: Symbol, if_true: Any, if_false: Any) -> Symbol:
    """It is written in `and` and `or`, so that it is known for a condition."""
    if type(if_true) is not Symbol and type(if_false) is not Symbol:
        return condition if if_true else condition == 0
    return (condition & if_true) | ((condition == 0) & if_false)


def _key_of(number: Number) -> Hashable:
    return (number.position,) if type(number) is Symbol else constant_key(number)


class SharedNodes:
    """The nodes that the paths so far have made, from the serial number `start` on."""

    def __init__(self, start: int) -> None:
        self._start = start
        self._known: dict[Hashable, Value] = {}

    def share(self, result: Any) -> Any:
        """One more path's result, rebuilt on the nodes of earlier paths wherever it has repeated their work."""
        numbers = numbers_in(result)
        values = [number for number in numbers if isinstance(number, Value)]
        inner, leaves = walk_back(values, lambda node: node.serial < self._start)
        earlier: dict[Value, Value] = {}
        added: dict[Hashable, Value] = {}
        for node in *leaves, *reversed(inner):
            if node.serial < self._start or type(node) not in (Value, RowValue):
                continue
            node.operands = tuple(map(earlier.get, node.operands, node.operands))
            is_a_recorded_dot = node.op is DOT and type(node._data) is Symbol  # its position tells its many inputs
            inputs = tuple(map(_key_of, (node._data,) if is_a_recorded_dot else (node._data, *node.inputs)))
            key: Any = type(node), node.op, node.is_constant, tuple(map(id, node.operands)), inputs
            if key in self._known:
                earlier[node] = self._known[key]
            else:
                added[key] = node
        self._known |= added
        if earlier.keys().isdisjoint(values):
            return result
        shared = (earlier.get(number, number) if isinstance(number, Value) else number for number in numbers)
        return with_numbers(result, shared)
