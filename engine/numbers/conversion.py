"""What counts as a number, and how a function of numbers spreads over arrays."""

import numbers
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeGuard, cast

import numpy as np

from ..explain.debugging import which  # noqa: F401
from .array import Array, refuse_complex, unmasked
from .recorders import Number, Recorder, Unknown

# One number or Value, or any nesting of lists, arrays and pandas columns of them.
Numbers: TypeAlias = float | Recorder | Iterable["Numbers"]

# The concrete types come first: checking against numbers.Real is slow.
_NUMBER_TYPES = (float, int, np.floating, np.integer, np.bool_, Unknown, numbers.Real)
_COLLECTIONS = (list, tuple, range, np.ndarray)


def is_number(candidate: object) -> TypeGuard[Number]:
    """Whether `candidate` is one plain real number, from Python or NumPy."""
    return isinstance(candidate, _NUMBER_TYPES)


def as_number(candidate: object) -> Number:
    """`candidate` as a Python float, or a TypeError that says what to use instead."""
    if type(candidate) is float or type(candidate) is int:
        return float(candidate)
    if isinstance(candidate, np.ndarray) and candidate.ndim == 0:
        candidate = unmasked(candidate).item()
    if is_number(candidate):
        return cast(Number, candidate) if isinstance(candidate, Unknown) else float(candidate)

    if isinstance(candidate, Recorder):
        advice = "Use that Value itself, or its .data for the number alone."
    elif isinstance(candidate, list | tuple | np.ndarray):
        advice = "Use cg.array(...) to make one Value for each number."
    elif isinstance(candidate, complex | np.complexfloating):
        advice = "Use two Values, one for .real and one for .imag."
    else:
        advice = "Use float(...) to convert it first."
    shown = repr(candidate) if isinstance(candidate, str | complex) else type(candidate).__name__
    raise TypeError(f"a Value holds one real number, not {shown}. {advice}")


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


def objects(nested: object) -> np.ndarray:
    """Numbers or Values, however they are nested, as a plain object array."""
    if isinstance(nested, list | tuple) and nested and is_collection(nested[0]):
        nested = [objects(row) if is_collection(row) else row for row in nested]  # each row may have a mask
    return np.asarray(list(nested) if isinstance(nested, Iterator) else unmasked(nested), dtype=object)


def each(function: Callable[..., object], *arguments: object) -> np.ndarray:
    """Call `function` on every element, broadcasting as NumPy does. Plain results make a float array."""
    refuse_complex(argument for argument in arguments if isinstance(argument, np.ndarray))
    arrays = list(map(objects, arguments))
    with np.errstate(all="ignore"):  # the functions give inf and NaN on purpose
        results = np.frompyfunc(function, len(arrays), 1)(*arrays)
    return tidy(results) if isinstance(results, np.ndarray) else results


def tidy(results: np.ndarray) -> np.ndarray:
    """An object array of plain numbers as a float array; any other as an Array."""
    has_values = any(isinstance(result, Recorder) for result in results.flat)
    return results.view(Array) if has_values else np.asarray(results, float)
