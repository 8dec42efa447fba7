"""Vectors and matrices of Values. They are NumPy object arrays, so `+`, `*`, `@` and broadcasting are NumPy's."""

from typing import Any

import numpy as np

from . import rules
from .conversion import as_number, tidy
from .functions import atan, dot, evaluate, flatten, vector_pair
from .primitives import fails
from .value import Value


def array(nested: Any, *, label: str = "") -> np.ndarray:
    """An array with one Value for each number. Values already in it are kept, not copied.

    With `label="w"` the new Values are labelled `w[0]`, `w[1]` and so on.
    """
    values = np.array(nested, dtype=object)
    for index, entry in np.ndenumerate(values):
        if isinstance(entry, list | tuple | np.ndarray):
            shapes = dict.fromkeys(str(np.shape(np.array(row, dtype=object))) for row in values.flat)
            raise ValueError(f"the rows of an array need one shape, not {' and '.join(shapes)}")
        if not isinstance(entry, Value):
            values[index] = Value(entry, label=f"{label}{list(index) or ''}" if label else "")
    return values


def data(values: Any) -> np.ndarray:
    """The numbers of some Values, as a float array of the same shape."""
    entries = _as_array(values)
    numbers = [entry.data if isinstance(entry, Value) else as_number(entry) for entry in entries.flat]
    return tidy(np.array(numbers, dtype=object)).reshape(entries.shape)


def grads(values: Any) -> np.ndarray:
    """The gradients of some Values, as a float array of the same shape."""
    entries = _as_array(values)
    for entry in entries.flat:
        if not isinstance(entry, Value):
            raise TypeError(f"only Values have gradients, not {entry!r}")
    return np.array([entry.grad for entry in entries.flat], dtype=float).reshape(entries.shape)


def _as_array(values: Any) -> np.ndarray:
    return np.asarray(list(values) if hasattr(values, "__next__") else values, dtype=object)


def norm(vector: Any) -> Any:
    """The length √(Σ x²). The zero vector has gradient zero."""
    return evaluate(rules.NORM, *flatten(vector) or [0.0])


def unit(vector: Any) -> np.ndarray:
    """The vector of length 1 that points the same way."""
    entries = _as_array(vector)
    length = norm(entries)
    if fails(length != 0):
        raise ValueError("the zero vector has no direction")
    return tidy(np.array([entry / length for entry in entries.flat], dtype=object)).reshape(entries.shape)


def cosine_similarity(a: Any, b: Any) -> Any:
    """The cosine of the angle between two vectors: 1 if they point the same way, 0 at right angles."""
    a, b = vector_pair(a, b)
    return dot(unit(a), unit(b))


def angle(a: Any, b: Any) -> Any:
    """The angle between two vectors, in radians from 0 to π."""
    u, v = map(unit, vector_pair(a, b))
    # acos of the cosine would lose half its digits near 0 and π. These are the diagonals of a rhombus.
    return 2 * atan(evaluate(rules.DIVIDE, norm(u - v), norm(u + v)))


def project(a: Any, onto: Any) -> np.ndarray:
    """The shadow that `a` casts on the line through `onto`."""
    a, onto = vector_pair(a, onto)
    direction = unit(onto)
    return dot(a, direction) * direction
