"""The arithmetic that rules are written in, where Python's operators are not enough.

On floats each function computes, and gives inf or NaN where Python would raise. Given a Value or one of the compiler's
symbols, it asks that to record the operation: `exp(0.0)` is 1.0, and `exp(Value(0.0))` is a node.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .numbers import OFF, PLAIN, Number, Recorder, Unknown, recorder_among
from .primitives import Primitive, by_ieee

exp, log, tanh, sech_squared = Primitive.EXP.of, Primitive.LOG.of, Primitive.TANH.of, Primitive.SECH_SQUARED.of
expm1, log1p, sqrt, floor = Primitive.EXPM1.of, Primitive.LOG1P.of, Primitive.SQRT.of, Primitive.FLOOR.of


class _Zero(float):
    """A 0 that can be divided by."""

    def __rtruediv__(self, numerator: float) -> float:
        return numerator * math.copysign(math.inf, self)


def divisor(x: Number) -> Number:
    """`x`, ready to be divided by. If it is 0 the quotient will be inf or NaN, where Python would raise."""
    return _Zero(x) if type(x) in PLAIN and not x else x


def power(base: Number, exponent: Number) -> Number:
    """`base ** exponent`. Where Python would raise or give a complex number, this gives inf or NaN."""
    are_floats = type(base) is float and type(exponent) is float
    if not are_floats and (isinstance(base, Recorder) or isinstance(exponent, Recorder)):
        return base**exponent
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        return float(by_ieee(np.power, base, exponent))


def where(condition: Number, if_true: Number, if_false: Number) -> Number:
    """`if_true if condition else if_false`, in a form that can be recorded."""
    if type(condition) is not bool and isinstance(condition, Recorder):
        return _record(Primitive.WHERE, condition, if_true, if_false)
    return if_true if condition else if_false


def both(a: Number, b: Number) -> Number:
    """An `and` that can be recorded."""
    if isinstance(a, Unknown) and isinstance(b, Unknown):
        return _record(Primitive.AND, a, b)
    return (b and a) if isinstance(a, Unknown) else (a and b)  # only the one that is known is tested


def either(a: Number, b: Number) -> Number:
    """An `or` that can be recorded."""
    if isinstance(a, Unknown) and isinstance(b, Unknown):
        return _record(Primitive.OR, a, b)
    return (b or a) if isinstance(a, Unknown) else (a or b)


def is_on(derivative: Number) -> Number:
    """Whether a local derivative is other than OFF."""
    return derivative._is_on() if isinstance(derivative, Unknown) else derivative is not OFF


def relu(x: Number) -> Number:
    """x if it is positive, otherwise 0."""
    return where(x <= 0.0, 0.0, x)  # that is, 0.0 if x <= 0.0 else x


def sigmoid(x: Number) -> Number:
    """σ(x) = 1 / (1 + e⁻ˣ). Below 0 it is worked out as eˣ / (1 + eˣ), so that nothing overflows."""
    # A Value gets one node, so that its higher derivatives have no kink from the `abs` below.
    if type(x) is not float and hasattr(x, "sigmoid"):
        return x.sigmoid()
    small = exp(-abs(x))
    return where(x > 0, 1.0, small) * (1 / (1 + small))  # σ(x) and σ(−x) share all but the `where`


def gated_product(gate: Number, factor: Number) -> Number:
    """`gate * factor`, except that a gate of 0 gives 0 even if the factor is infinite or NaN."""
    if isinstance(gate, Recorder) or isinstance(factor, Recorder):
        return _record(Primitive.GATE, gate, factor)
    return gate * factor if gate else 0.0


def _record(primitive: Primitive, *numbers: Number) -> Number:
    recorder = recorder_among(numbers)
    return primitive.on_floats(*numbers) if recorder is None else recorder._record(primitive, *numbers)


def of_many(primitive: Primitive) -> Callable[..., Number]:
    """The function for a primitive of several numbers, which never raises on floats."""
    return lambda *numbers: _record(primitive, *numbers)


total, maximum, minimum = map(of_many, [Primitive.SUM, Primitive.MAX, Primitive.MIN])
remainder, floor_divide = map(of_many, [Primitive.REMAINDER, Primitive.FLOOR_DIVIDE])
_dot_of_floats = Primitive.DOT.on_floats


def dot(*numbers: Number) -> Number:
    """The dot product of the first half of `numbers` with the second half."""
    half = len(numbers) // 2
    # A look at one term is enough: the plain sum is right for recorders too, only longer to record.
    if half and (isinstance(numbers[0], Recorder) or isinstance(numbers[half], Recorder)):
        return _record(Primitive.DOT, *numbers)
    return _dot_of_floats(*numbers)


def pick(index: Number, *options: Number) -> Number:
    """`options[index]`, for an index that has been checked."""
    return _record(Primitive.PICK, index, *options) if isinstance(index, Recorder) else options[int(index)]


def polynomial(x: Number, coefficients: Sequence[float]) -> Number:
    """Σ coefficients[n] xⁿ."""
    result = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        result = result * x + coefficient
    return result


def is_index(number: Number, count: int) -> Number:
    """Whether `number` is one of 0, 1, ..., count - 1."""
    return (floor(number) == number) & (number >= 0) & (number < count)


def holds(requirement: Number) -> bool:
    """Whether a requirement on the input is met. One that cannot be decided yet is recorded, to be checked later."""
    if isinstance(requirement, Unknown):
        requirement._require()
        return True
    return bool(requirement)
