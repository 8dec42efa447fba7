"""Calls a function on one row of data, on the eager engine. This defines what the compiled function must give."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core.node import number_of
from ..core.numbers import Number
from ..ops.array import Array, NamedRow
from ..ops.nested import Numbers, object_array
from ..ops.random import replaying
from ..value import Value, as_value

RowFunction = Callable[..., Numbers]

_FAULTS = np.linalg.LinAlgError, FloatingPointError, IndexError, ValueError
_row_numbers: ContextVar[np.ndarray | None] = ContextVar("row_numbers", default=None)


class Argument(NamedTuple):
    """What the function calls one data array, the shape of its rows, and the names of its columns if it has any."""

    name: str
    shape: tuple[int, ...]
    column_names: list[str] | None = None
    is_of_ints: bool = False  # eagerly; otherwise a row is of floats, whatever the table's dtype

    def of_values(self, numbers: Sequence[Number]) -> Array | Value:
        """One row, as constants."""
        values = list(map(as_value, numbers))
        for value, label in zip(values, _labels(self.name, self.shape)):
            value.label = label
        if not self.shape:
            return values[0]
        row = np.fromiter(values, object, len(values)).reshape(self.shape).view(Array)
        row.column_names = self.column_names
        return row


@lru_cache(8)
def _labels(name: str, shape: tuple[int, ...]) -> list[str]:
    return [f"{name}{list(index) or ''}" for index in np.ndindex(shape)]


def results_of(function: RowFunction, row: Sequence[object]) -> np.ndarray:
    """What the function returns for one row, as an object array."""
    returned = function(*row)
    if returned is None:
        raise TypeError("the function returned None; is a `return` missing?")
    return object_array(returned)


class RowRunner:
    """Calls the function on a row in a form that it takes: floats, else whole numbers as ints, else Values."""

    def __init__(self, function: RowFunction, arguments: Sequence[Argument]) -> None:
        self._function, self._arguments = function, arguments
        self.as_objects = False  # whether a row holds Python's floats, which unlike NumPy's have no `.data`
        self._forms = [self._floats, self._whole_numbers, self._values]
        self.has_played = False

    def play(
        self, arrays: Sequence[np.ndarray], index: int, undo: Callable[[], None] | None = None, as_values: bool = False
    ) -> np.ndarray:
        """The function's results for one row. An array past the function's arguments holds its draws.

        `undo` takes back what the function did before it failed on one form. The form that works goes first next time.
        """
        errors, draws = list[Exception](), arrays[len(self._arguments) :]
        for form in dict.fromkeys([self._values, *self._forms]) if as_values else self._forms:
            if errors and undo:
                undo()
            row = [form(argument, np.array(array[index], float)) for argument, array in zip(self._arguments, arrays)]
            try:
                with np.errstate(all="ignore"), replaying(draws[0][index].tolist()) if draws else nullcontext():
                    results = results_of(self._function, row)
                for result in results.flat:
                    number_of(result)  # refuses a complex one
            except (AttributeError, IndexError, OverflowError, TypeError, ZeroDivisionError) as error:
                errors.append(error)
            else:
                if errors and not as_values:
                    self._forms = [form, *(other for other in self._forms if other != form)]
                self.has_played = True
                return results
        raise errors[0]

    def _floats(self, argument: Argument, row: np.ndarray) -> object:
        row = row.astype(np.int64) if argument.is_of_ints else row
        if not row.ndim:
            return row.item()
        row = row.astype(object) if self.as_objects else row
        return row if argument.column_names is None else NamedRow.of(row, argument.column_names)

    def _whole_numbers(self, argument: Argument, row: np.ndarray) -> object:
        is_whole = np.all((row == np.round(row)) & (abs(row) < 2**53))
        return self._floats(argument, row.astype(np.int64) if is_whole else row)

    def _values(self, argument: Argument, row: np.ndarray) -> object:
        return argument.of_values(row.ravel().tolist())


@contextmanager
def at_row(row: int | None) -> Iterator[None]:
    """Puts the row's number in front of an error that its data can cause."""
    try:
        yield
    except _FAULTS as error:
        kind = next(kind for kind in _FAULTS if isinstance(error, kind))
        numbers = _row_numbers.get()
        if row is not None and numbers is not None and row < len(numbers):
            row = numbers[row]
        place = "" if row is None else f"row {row}: "
        raise kind(f"{place}{error}").with_traceback(error.__traceback__) from None


@contextmanager
def numbering_rows(numbers: np.ndarray) -> Iterator[None]:
    """For data from which some rows were left out: within this, `at_row` gives each row its number in the whole."""
    before = _row_numbers.get()
    try:
        _row_numbers.set(numbers)
        yield
    finally:
        _row_numbers.set(before)
