"""Ops that make one node of many numbers: sums, dot products and lengths."""

import math
from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from .. import rules
from ..core import arithmetic
from ..core.arithmetic import both, divisor, either, maximum, sqrt, total, where
from ..core.op import LocalDerivatives, Op
from ..value import Value
from .broadcasting import Axes, Axis, Result, Scalar, at_least_one, evaluate, reduce_over
from .choices import derivative_at_a_kink
from .nested import Floats, Numbers, flatten, is_collection

SUM = Op("sum", total, rules.sum_rule, ["1"])
SAME = Op("same", lambda x: x, rules.sum_rule, ["1"], "{0}")  # the identity: a new node for the same number


@overload
def sum(values: Floats, axis: None = None) -> float: ...
@overload
def sum(values: Numbers, axis: None = None) -> Value: ...
@overload
def sum(values: Numbers, axis: Axes) -> np.ndarray: ...
def sum(values: Numbers, axis: Axis = None) -> Result:
    """The total, as one node however many terms there are. With an `axis`, the totals along it."""
    return evaluate(SUM, *flatten(values)) if axis is None else reduce_over(sum, values, axis)


@overload
def mean(values: Floats, axis: None = None) -> float: ...
@overload
def mean(values: Numbers, axis: None = None) -> Value: ...
@overload
def mean(values: Numbers, axis: Axes) -> np.ndarray: ...
def mean(values: Numbers, axis: Axis = None) -> Result:
    """The average. With an `axis`, the averages along it."""
    if axis is not None:
        return reduce_over(mean, values, axis)
    numbers = at_least_one("mean", values)
    return sum(numbers) / len(numbers)


def dot_product_rule(*factors: float) -> LocalDerivatives:
    """a₀b₀ + a₁b₁ + ..., given all of a and then all of b: the derivative by each factor is its partner."""
    half = len(factors) // 2
    return factors[half:] + factors[:half]


DOT = Op("dot", arithmetic.dot, dot_product_rule)


@overload
def dot(a: Iterable[float], b: Iterable[float]) -> float: ...
@overload
def dot(a: Iterable[Numbers], b: Iterable[Numbers]) -> Value: ...
def dot(a: Iterable[Numbers], b: Iterable[Numbers]) -> Scalar:
    """a₀b₀ + a₁b₁ + ..., as one node."""
    if isinstance(a, list) and isinstance(b, tuple) and 0 < len(a) == len(b) and isinstance(b[0], Value):
        return b[0]._apply(DOT, (*a, *b))  # a neuron's weights and inputs need none of the checks below
    a, b = vector_pair(a, b)
    return evaluate(DOT, *a, *b)


def vector_pair(a: object, b: object) -> tuple[Sequence[Numbers], Sequence[Numbers]]:
    """Two flat sequences of one length, or a ValueError that gives both shapes."""
    left, right = _as_vector(a), _as_vector(b)
    if left is None or right is None:
        shapes = (np.shape(np.asarray(vector, dtype=object)) for vector in (a, b))
        raise ValueError("expected two vectors, not shapes {} and {}".format(*shapes))
    if len(left) != len(right):
        raise ValueError(f"expected two vectors of one length, not shapes ({len(left)},) and ({len(right)},)")
    return left, right


def _as_vector(vector: object) -> Sequence[Numbers] | None:
    if not isinstance(vector, (list, tuple)):
        if not isinstance(vector, Iterable) or getattr(vector, "ndim", 1) != 1:
            return None
        vector = list(vector)
    is_nested = vector and not isinstance(vector[0], Value) and is_collection(vector[0])
    return None if is_nested else vector


def _length(*components: float) -> float:
    """√(Σ x²), worked out in other units when the squares would overflow or vanish."""
    largest = maximum(*map(abs, components))
    is_huge, is_tiny = both(largest > 2.0**40, largest < math.inf), both(largest < 2.0**-40, largest > 0)
    unit = where(either(is_huge, is_tiny), largest, 1.0)  # these bounds suit printed source in float32 too
    scaled = [component / unit for component in components]
    return unit * sqrt(total(*(component * component for component in scaled)))


def norm_rule(*components: float) -> LocalDerivatives:
    """The derivatives make up the unit vector. The zero vector has none, and gets zeros."""
    length = evaluate(NORM, *components)
    return [where(length == 0, derivative_at_a_kink(x, length), x / divisor(length)) for x in components]


NORM = Op("norm", _length, norm_rule, ["{this} / {out}"])


@overload
def norm(vector: Floats) -> float: ...
@overload
def norm(vector: Numbers) -> Value: ...
def norm(vector: Numbers) -> Scalar:
    """The length √(Σ x²). The zero vector has gradient zero."""
    return evaluate(NORM, *(flatten(vector) or [0.0]))
