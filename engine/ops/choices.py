"""Ops that choose between numbers: abs, max, min, clip, where and pick."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar, overload

import numpy as np

from ..core import arithmetic
from ..core.arithmetic import divisor, holds, is_index, maximum, minimum, total
from ..core.node import Node, number_of
from ..core.numbers import OFF
from ..core.op import LocalDerivatives, Op
from ..value import Value, as_value
from .array import Array
from .broadcasting import Axis, Result, Scalar, at_least_one, broadcast, evaluate, reduce_over
from .nested import Floats, Numbers, elementwise, is_collection

Row = TypeVar("Row", bound=Iterable[Numbers])


def _switch(is_on: float, derivative: float = 1.0) -> float:
    return arithmetic.where(is_on, derivative, OFF)


def kink_rule(x: float, distance: float) -> LocalDerivatives:
    """At a kink the first derivative jumps, so there is no second derivative."""
    return _switch(distance == 0, math.nan), OFF


KINK = Op("kink", lambda x, distance: 0.0, kink_rule)


def derivative_at_a_kink(x: float, distance: float) -> float:
    """OFF, by convention. In the graph that `cg.grad` builds it is a node: a 0 that has no derivative at the kink."""
    return evaluate(KINK, x, distance) if isinstance(x, Node) else OFF


def abs_rule(x: float) -> LocalDerivatives:
    """The sign of x. At the kink no derivative is right, and the convention is to send nothing."""
    return (arithmetic.where(x == 0, derivative_at_a_kink(x, x), arithmetic.where(x > 0, 1.0, -1.0)),)


ABS = Op("abs", abs, abs_rule, ["sign({0})"], "|{0}|")


def _shared_among_winners(candidates: Sequence[float], best: float) -> LocalDerivatives:
    winners = [candidate == best for candidate in candidates]
    share = 1 / divisor(total(*winners))
    return [_switch(winner, share) for winner in winners]


def max_rule(*candidates: float) -> LocalDerivatives:
    """Only the largest matters. If several tie, they share the gradient evenly."""
    return _shared_among_winners(candidates, maximum(*candidates))


def min_rule(*candidates: float) -> LocalDerivatives:
    """Only the smallest matters. If several tie, they share the gradient evenly."""
    return _shared_among_winners(candidates, minimum(*candidates))


MAX = Op("max", maximum, max_rule, ["[{this} is the largest] / ties"])
MIN = Op("min", minimum, min_rule, ["[{this} is the smallest] / ties"])


@overload
def max(values: Floats, /, *, axis: None = None) -> float: ...
@overload
def max(*values: float, axis: None = None) -> float: ...
@overload
def max(values: Numbers, /, *, axis: None = None) -> Value: ...
@overload
def max(*values: Scalar, axis: None = None) -> Value: ...
@overload
def max(*values: Numbers, axis: Axis = None) -> np.ndarray: ...
def max(*values: Numbers, axis: Axis = None) -> Result:
    """The largest of a sequence, of several arguments, or along an `axis`. Ties share the gradient evenly."""
    return _extreme(MAX, values, axis)


@overload
def min(values: Floats, /, *, axis: None = None) -> float: ...
@overload
def min(*values: float, axis: None = None) -> float: ...
@overload
def min(values: Numbers, /, *, axis: None = None) -> Value: ...
@overload
def min(*values: Scalar, axis: None = None) -> Value: ...
@overload
def min(*values: Numbers, axis: Axis = None) -> np.ndarray: ...
def min(*values: Numbers, axis: Axis = None) -> Result:
    """The smallest of a sequence, of several arguments, or along an `axis`. Ties share the gradient evenly."""
    return _extreme(MIN, values, axis)


def _extreme(op: Op, arguments: tuple[Numbers, ...], axis: Axis) -> Result:
    if axis is not None:
        if len(arguments) != 1:
            raise TypeError(f"with axis=, {op.name} takes one array, not {len(arguments)}")
        return reduce_over(lambda numbers: _extreme(op, (numbers,), None), arguments[0], axis)
    if len(arguments) > 1:
        return broadcast(op, *arguments)
    return evaluate(op, *at_least_one(op.name, arguments[0] if arguments else ()))


@overload
def clip(x: float, low: float | None, high: float | None) -> float: ...
@overload
def clip(x: Scalar, low: Scalar | None, high: Scalar | None) -> Value: ...
@overload
def clip(x: Numbers, low: Numbers | None, high: Numbers | None) -> np.ndarray: ...
def clip(x: Numbers, low: Numbers | None, high: Numbers | None) -> Result:
    """`x`, kept between `low` and `high`. Either bound may be None."""
    if is_collection(x) or is_collection(low) or is_collection(high):
        return elementwise(clip, x, low, high)
    # Unlike low <= high, this lets a NaN pass, to show in the result.
    if low is not None and high is not None and not holds((number_of(low) > number_of(high)) == 0):
        raise ValueError(f"clip needs low ≤ high, but low is {low:g} and high is {high:g}")
    raised: Any = x if low is None else max(x, low)
    return raised if high is None else min(raised, high)


def where_rule(condition: float, if_true: float, if_false: float) -> LocalDerivatives:
    """Only the branch that was taken matters."""
    return OFF, _switch(condition != 0), _switch(condition == 0)


WHERE = Op("where", arithmetic.where, where_rule, ["0", "[{this} is chosen]"])


@overload
def where(condition: float, if_true: float, if_false: float) -> float: ...
@overload
def where(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Value: ...
@overload
def where(condition: Numbers, if_true: Numbers, if_false: Numbers) -> np.ndarray: ...
def where(condition: Numbers, if_true: Numbers, if_false: Numbers) -> Result:
    """`if_true` where `condition` holds, otherwise `if_false`. The gradient goes only to the one that was chosen."""
    if type(condition) is int and condition in (-1, -2):
        raise TypeError("in Python, ~True is -2 and ~False is -1, and both count as true. Write `condition == False`.")
    return broadcast(WHERE, condition, if_true, if_false)


def pick_rule(index: float, *options: float) -> LocalDerivatives:
    """Only the option that was picked matters."""
    return OFF, *[_switch(index == position) for position in range(len(options))]


PICK = Op("pick", arithmetic.pick, pick_rule, ["0", "[{this} is chosen]"])

# While a function is being compiled, this is offered each pick first. It gives None for one that it leaves to PICK.
table_reader: ContextVar[Callable[[Any, Scalar], Any]] = ContextVar("table_reader", default=lambda options, index: None)


@overload
def pick(options: Iterable[float], index: float) -> float: ...
@overload
def pick(options: Iterable[Scalar], index: Scalar) -> Value: ...
@overload
def pick(options: Iterable[Row], index: Scalar) -> Row: ...
def pick(options: Iterable[Numbers], index: Scalar) -> Numbers:
    """`options[index]`, where the index may come from the data. If the options are rows, gives a row."""
    options = options if isinstance(options, list | tuple | np.ndarray) else list(options)
    position = number_of(index)
    if len(options) == 0 or not holds(is_index(position, len(options))):
        kind = IndexError if len(options) == 0 or position.is_integer() else ValueError
        raise kind(f"cannot pick index {position:g} of {len(options)} options, numbered from 0")
    if isinstance(position, float) and not isinstance(index, Node):
        return options[int(position)]
    picked = table_reader.get()(options, index)
    return _pick_node(options, index) if picked is None else picked


def common_length(rows: Iterable[Any]) -> int:
    """The length of the rows that a pick chooses among, which must all have the same."""
    lengths = set(map(len, rows))
    if len(lengths) > 1:
        raise ValueError(f"cannot pick among rows of different lengths: {sorted(lengths)}")
    return lengths.pop()


def entry_at(options: Sequence[Any] | np.ndarray, index: Scalar) -> Any:
    """`pick`, but a negative index counts from the end, as in Python."""
    position = number_of(index)
    is_from_the_end = arithmetic.both(position < 0, position >= -len(options))
    if is_from_the_end is False:
        return pick(options, index)
    return pick(options, as_value(arithmetic.where(is_from_the_end, position + len(options), position)))


def _pick_node(options: Sequence[Any] | np.ndarray, index: Scalar) -> Numbers:
    if not is_collection(options[0]):
        return evaluate(PICK, index, *options)
    common_length(options)
    row = [_pick_node(column, index) for column in zip(*options)]
    return np.array(row, dtype=object).view(Array) if isinstance(options[0], np.ndarray) else row
