"""Many numbers in, one node out: sums, dots and lengths."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import rules
from ..explain.debugging import which  # noqa: F401
from ..numbers import arithmetic
from ..numbers.arithmetic import divisor, maximum, sqrt, total, where
from ..numbers.conversion import Numbers, flatten, is_collection
from ..numbers.recorders import OFF
from .node import NodeShape
from .op import Op, Slopes
from .spreading import at_least_one, evaluate

SUM = Op("sum", total, rules.sum_rule, ["1"])
SAME = Op("same", lambda x: x, rules.sum_rule, ["1"], "{0}")  # a sum of one term: a new node for an old number


def sum(values: Numbers) -> Any:
    """The total, as one node however many terms there are."""
    return evaluate(SUM, *flatten(values))


def mean(values: Numbers) -> Any:
    """The average."""
    numbers = at_least_one("mean", values)
    return sum(numbers) / len(numbers)


def dot_product_rule(*factors: float) -> Slopes:
    """a₀b₀ + a₁b₁ + ..., given all of a and then all of b: each factor's slope is its partner."""
    half = len(factors) // 2
    return factors[half:] + factors[:half]


DOT = Op("dot", arithmetic.dot, dot_product_rule)


def dot(a: Iterable[Numbers], b: Iterable[Numbers]) -> Any:
    """a₀b₀ + a₁b₁ + ..., as one node."""
    if type(a) is list and isinstance(b, tuple) and 0 < len(a) == len(b) and isinstance(b[0], NodeShape):
        return b[0]._apply(DOT, (*a, *b))  # the short way, which a neuron takes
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
    return None if vector and not isinstance(vector[0], NodeShape) and is_collection(vector[0]) else vector


def _length(*components: float) -> float:
    """√(Σ x²), worked out in other units when the squares would overflow or vanish."""
    largest = maximum(*map(abs, components))
    unit = where(largest > 2.0**300, 2.0**600, where(largest < 2.0**-300, 2.0**-600, 1.0))
    scaled = [component / unit for component in components]
    return unit * sqrt(total(*(component * component for component in scaled)))


def norm_rule(*components: float) -> Slopes:
    """The slopes are the unit vector. The zero vector has none, and gets zeros."""
    length = _length(*components)
    return [where(length == 0, OFF, component / divisor(length)) for component in components]


NORM = Op("norm", _length, norm_rule, ["{this} / {out}"])


def norm(vector: Numbers) -> Any:
    """The length √(Σ x²). The zero vector has gradient zero."""
    return evaluate(NORM, *flatten(vector) or [0.0])
