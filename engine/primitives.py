"""The arithmetic that rules are written in.

On floats each function follows IEEE, where Python would raise: overflow gives inf and a domain error NaN.
Given a `Recorder` in place of a float, it asks that object to record the operation. That is how one rule
serves three purposes: on floats it is the backward pass, on Values a higher derivative, on the compiler's
symbols a compiled backward pass.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Number = Any  # a float, or a Recorder that stands where a float would
PLAIN = frozenset({float, int, bool})  # `type(x) in PLAIN` is quicker than an isinstance that fails


class Recorder:
    """Takes the place of a number, and keeps a record of what is computed from it."""

    __slots__ = ()
    rank = 0  # when two kinds of recorder meet in one operation, the higher rank records it

    def _record(self, name: str, *arguments: Number) -> Number:
        raise NotImplementedError


class Unknown(Recorder):
    """A number that is not known yet. A Value can hold one in place of a float."""

    __slots__ = ()


def recorder_among(numbers: Sequence[Number]) -> Recorder | None:
    """The recorder in charge of an operation on `numbers`, or None if they are all plain."""
    if PLAIN.issuperset(map(type, numbers)):
        return None
    recorders = (number for number in numbers if isinstance(number, Recorder))
    return max(recorders, key=operator.attrgetter("rank"), default=None)


def by_ieee(function: Callable[..., Any], *numbers: float) -> Any:
    """Call `function` on NumPy's floats, which give inf or NaN where Python's raise."""
    with np.errstate(all="ignore"):
        return function(*map(np.float64, numbers))


def _of_one(name: str) -> Callable[[Number], Number]:
    quick = getattr(math, name)

    def function(x: Number) -> Number:
        if isinstance(x, Recorder):
            return x._record(name, x)
        try:
            return quick(x)
        except (OverflowError, ValueError):
            return float(by_ieee(getattr(np, name), x))

    function.__name__ = function.__qualname__ = name
    return function


exp, expm1, log, log1p, sqrt, floor = map(_of_one, ["exp", "expm1", "log", "log1p", "sqrt", "floor"])
sin, cos, tan, acos, atan, tanh = map(_of_one, ["sin", "cos", "tan", "acos", "atan", "tanh"])


def sech_squared(x: Number) -> Number:
    """1 / cosh² x, in a form that cannot overflow."""
    if isinstance(x, Recorder):
        return x._record("sech_squared", x)
    small = math.exp(-2 * abs(x))
    return 4 * small / (1 + small * (2 + small))


def divide(numerator: Number, denominator: Number) -> Number:
    """`numerator / denominator`, where the denominator may be zero."""
    try:
        return numerator / denominator
    except ZeroDivisionError:
        return float(by_ieee(np.divide, numerator, denominator))


def power(base: Number, exponent: Number) -> Number:
    """`base ** exponent`, never complex."""
    if isinstance(base, Recorder) or isinstance(exponent, Recorder):
        return base**exponent
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        return float(by_ieee(np.power, base, exponent))


def where(condition: Number, if_true: Number, if_false: Number) -> Number:
    """An `if` that can be recorded."""
    if type(condition) is not bool and isinstance(condition, Recorder):
        return _record("where", condition, if_true, if_false)
    return if_true if condition else if_false


def gated_product(gate: Number, factor: Number) -> Number:
    """`gate * factor`, except that a gate of 0 gives 0 even if the factor is infinite or NaN."""
    if isinstance(gate, Recorder) or isinstance(factor, Recorder):
        return _record("gate", gate, factor)
    return gate * factor if gate else 0.0


def _of_many(name: str, plain: Callable[..., float]) -> Callable[..., Number]:
    def function(*numbers: Number) -> Number:
        recorder = recorder_among(numbers)
        return plain(numbers) if recorder is None else recorder._record(name, *numbers)

    function.__name__ = function.__qualname__ = name
    return function


def _record(name: str, *arguments: Number) -> Number:
    recorder = recorder_among(arguments)
    assert recorder is not None
    return recorder._record(name, *arguments)


def _keeping_nan(extreme: Callable[..., float]) -> Callable[[Sequence[float]], float]:
    # Python's max and min keep or drop a NaN depending on where in the sequence it stands.
    return lambda numbers: math.nan if any(map(math.isnan, numbers)) else extreme(numbers)


total = _of_many("sum", lambda numbers: sum(numbers, 0.0))
maximum = _of_many("max", _keeping_nan(max))
minimum = _of_many("min", _keeping_nan(min))


def dot(*numbers: Number) -> Number:
    """The dot product of the first half of `numbers` with the second half."""
    half = len(numbers) // 2
    # A look at one term is enough: the sum below is right for recorders too, only longer to record.
    if half and (isinstance(numbers[0], Recorder) or isinstance(numbers[half], Recorder)):
        return _record("dot", *numbers)
    return sum(map(operator.mul, numbers, numbers[half:]), 0.0)


def pick(index: Number, *options: Number) -> Number:
    """`options[index]`, for an index that has been checked."""
    if isinstance(index, Recorder):
        return _record("pick", index, *options)
    return options[int(index)]


def is_index(number: Number, count: int) -> Number:
    """Whether `number` is one of 0, 1, ..., count - 1."""
    return (floor(number) == number) & (number >= 0) & (number < count)


def fails(requirement: Number) -> bool:
    """Whether a check on the input fails. One that cannot be decided yet is recorded, to be made later."""
    if isinstance(requirement, Unknown):
        requirement._record("require", requirement)
        return False
    return not requirement
