"""Vectors and matrices of Values. They are `Array`s, so `+`, `*`, `@` and broadcasting are as in NumPy."""

from collections.abc import Iterable
from typing import overload

import numpy as np

from .. import rules
from ..core.arithmetic import holds, where
from ..core.node import number_of
from ..value import Value
from .array import Array
from .broadcasting import Scalar, evaluate
from .nested import Numbers, as_result_array, object_array
from .sums import dot, norm, vector_pair
from .trigonometry import atan


def array(nested: Numbers, *, label: str = "") -> Array:
    """An array with one Value for each number. Values already in it are kept, not copied.

    With `label="w"` the new Values are labelled `w[0]`, `w[1]` and so on.
    """
    values = object_array(nested).copy()
    for index, entry in np.ndenumerate(values):
        if isinstance(entry, list | tuple | np.ndarray):
            shapes = dict.fromkeys(str(np.shape(np.array(row, dtype=object))) for row in values.flat)
            raise ValueError(f"the rows of an array need one shape, not {' and '.join(shapes)}")
        if not isinstance(entry, Value):
            values[index] = Value(entry, label=f"{label}{list(index) or ''}" if label else "")
    return values.view(Array)


def data(values: Numbers) -> np.ndarray:
    """The numbers of some Values, as a float array of the same shape."""
    entries = object_array(values)
    numbers = [number_of(entry) for entry in entries.flat]
    return as_result_array(np.array(numbers, dtype=object)).reshape(entries.shape)


def grads(values: Numbers) -> np.ndarray:
    """The gradients of some Values, as a float array of the same shape."""
    entries = object_array(values)
    for entry in entries.flat:
        if not isinstance(entry, Value):
            raise TypeError(f"only Values have gradients, not {entry!r}")
    return np.array([entry.grad for entry in entries.flat], dtype=float).reshape(entries.shape)


def unit(vector: Numbers) -> np.ndarray:
    """The vector of length 1 that points the same way."""
    entries = object_array(vector)
    length = norm(entries)
    if not holds(length != 0):
        raise ValueError("the zero vector has no direction")
    return as_result_array(np.array([entry / length for entry in entries.flat], dtype=object)).reshape(entries.shape)


@overload
def cosine_similarity(a: Iterable[float], b: Iterable[float]) -> float: ...
@overload
def cosine_similarity(a: Numbers, b: Numbers) -> Value: ...
def cosine_similarity(a: Numbers, b: Numbers) -> Scalar:
    """The cosine of the angle between two vectors: 1 if they point the same way, 0 at right angles."""
    a, b = vector_pair(a, b)
    cosine = dot(unit(a), unit(b))
    # Rounding leaves parallel vectors a few units in the last place from ±1, perhaps beyond the reach of acos.
    number = number_of(cosine)
    error = where(abs(number) > 1 - 5e-16, number - where(number > 0, 1.0, -1.0), 0.0)
    return cosine if isinstance(error, float) and error == 0 else cosine - error


@overload
def angle(a: Iterable[float], b: Iterable[float]) -> float: ...
@overload
def angle(a: Numbers, b: Numbers) -> Value: ...
def angle(a: Numbers, b: Numbers) -> Scalar:
    """The angle between two vectors, in radians from 0 to π."""
    u, v = map(unit, vector_pair(a, b))
    # acos of the cosine would lose half its digits near 0 and π. These are the diagonals of a rhombus.
    return 2 * atan(evaluate(rules.DIVIDE, norm(u - v), norm(u + v)))


def project(a: Numbers, onto: Numbers) -> np.ndarray:
    """The shadow that `a` casts on the line through `onto`."""
    a, onto = vector_pair(a, onto)
    direction = unit(onto)
    return dot(a, direction) * direction
