"""Numbers and Values in lists, arrays and pandas columns, however they are nested."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ..core.numbers import Recorder, unmasked
from .array import Array, refuse_complex

# One number or Value, or any nesting of lists, arrays and pandas columns of them.
Numbers: TypeAlias = float | Recorder | Iterable["Numbers"]
Floats: TypeAlias = float | Iterable["Floats"]  # the same, with no Value among them

_COLLECTIONS = (list, tuple, range, np.ndarray)


def is_collection(candidate: object) -> bool:
    """Whether `candidate` holds several numbers: a list, an array, a pandas column and the like."""
    return isinstance(candidate, _COLLECTIONS) or getattr(candidate, "ndim", 0) > 0


def flatten(values: object) -> list[Any]:
    """The entries of an iterable or a nested array, as one list."""
    if isinstance(values, np.ndarray):
        return unmasked(values).ravel().tolist()
    if hasattr(values, "to_numpy"):  # iterating over a DataFrame would give its column names
        return flatten(values.to_numpy())
    items = list(values) if isinstance(values, Iterable) else [values]
    if items and is_collection(items[0]):
        return [number for item in items for number in flatten(item)]
    return items


def object_array(nested: object) -> np.ndarray:
    """Numbers or Values, however they are nested, as a plain object array."""
    if isinstance(nested, list | tuple) and nested and is_collection(nested[0]):
        nested = [object_array(row) if is_collection(row) else row for row in nested]  # each row may have a mask
    return np.asarray(list(nested) if isinstance(nested, Iterator) else unmasked(nested), dtype=object)


def elementwise(function: Callable[..., object], *arguments: object) -> np.ndarray:
    """Call `function` on every element, broadcasting as NumPy does. Plain results make a float array."""
    refuse_complex(argument for argument in arguments if isinstance(argument, np.ndarray))
    arrays = list(map(object_array, arguments))
    with np.errstate(all="ignore"):  # the functions give inf and NaN on purpose
        results = np.frompyfunc(function, len(arrays), 1)(*arrays)
    return as_result_array(results) if isinstance(results, np.ndarray) else results


def as_result_array(results: np.ndarray) -> np.ndarray:
    """An object array of plain numbers as a float array; any other as an Array."""
    has_values = any(isinstance(result, Recorder) for result in results.flat)
    return results.view(Array) if has_values else np.asarray(results, float)
