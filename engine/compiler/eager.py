"""Runs a function of one row on the eager engine, which defines what it means."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np

from ..backward import age, walk_back
from ..explain.naming import variable_names
from ..explain.steps import clean_slate
from ..numbers.array import NamedRow
from ..ops import sums
from ..ops.chance import replaying
from ..ops.spreading import number_of
from ..value import Value, as_value
from .trace.gradient import not_one_number
from .trace.tracing import Argument, RowFunction, results_of

_FAULTS = np.linalg.LinAlgError, FloatingPointError, IndexError, ValueError
_ROWS_IN_A_PASS = 16
IN_TRAINING = "would not follow it as it is trained"


class Player:
    """Calls the function on a row in a form that it takes: floats, else whole numbers as ints, else Values."""

    def __init__(self, function: RowFunction, arguments: Sequence[Argument], *, as_objects: bool = False) -> None:
        """Rows that are given `as_objects` hold Python's floats, which unlike NumPy's have no `.data`."""
        self._function, self._arguments, self._as_objects = function, arguments, as_objects
        self._forms = [self._floats, self._whole_numbers, self._values]

    def play(self, arrays: Sequence[np.ndarray], index: int) -> np.ndarray:
        """The function's results for one row. An array past the function's arguments holds its draws."""
        errors, draws = [], arrays[len(self._arguments) :]
        for form in self._forms:
            row = [form(argument, np.array(array[index], float)) for argument, array in zip(self._arguments, arrays)]
            try:
                with np.errstate(all="ignore"), replaying(draws[0][index].tolist()) if draws else nullcontext():
                    results = results_of(self._function, row)
                for result in results.flat:
                    number_of(result)  # refuses a complex one
            except (AttributeError, IndexError, OverflowError, TypeError, ZeroDivisionError) as error:
                errors.append(error)
            else:
                self._forms = [form, *(other for other in self._forms if other != form)] if errors else self._forms
                return results
        raise errors[0]

    def _floats(self, argument: Argument, row: np.ndarray) -> object:
        row = row.astype(np.int64) if argument.is_of_ints else row
        if not row.ndim:
            return row.item()
        row = row.astype(object) if self._as_objects else row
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
        raise kind(f"{'' if row is None else f'row {row}: '}{error}").with_traceback(error.__traceback__) from None


def out_of_date(value: Value, consequence: str) -> ValueError:
    """The error for a Value that was computed from a parameter outside the function that uses it."""
    name = value.label or variable_names().get(value) or f"a Value ({value.op} of {value.operands[0].label or '...'})"
    return ValueError(
        f"{name} was computed from a parameter beforehand, and {consequence}. "
        "Compute it inside the function, or in the model's __call__."
    )


class EagerVersion:
    """Stands in for a `Version` that could not be compiled. It sets the parameters' numbers to `theta`."""

    fixed_theta = ()

    def __init__(self, function: RowFunction, parameters: Sequence[Value], arguments: Sequence[Argument]) -> None:
        self._player, self._parameters = Player(function, arguments), parameters
        self._start = Value(0.0).serial

    def stale(self) -> None:
        """See `Version`."""

    def evaluate(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """The results for each row."""
        self._take(theta)
        rows = (self._play(arrays, row) for row in range(len(arrays[0])))
        return np.array([np.reshape([number_of(entry) for entry in row.flat], row.shape) for row in rows], float)

    def gradient(
        self, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None, _strict: bool
    ) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient. No `.grad` changes."""
        self._take(theta)
        chosen = list(range(len(arrays[0]))) if rows is None else rows.tolist()
        total, gradient = 0.0, np.zeros(len(theta))
        for start in range(0, len(chosen), _ROWS_IN_A_PASS):  # so that the graph does not grow with the batch
            losses = {row: only(self._play(arrays, row)) for row in chosen[start : start + _ROWS_IN_A_PASS]}
            loss = sums.sum(losses.values())
            try:
                gradient += self._gradient_of(loss)
            except FloatingPointError:
                for row, row_loss in losses.items():
                    with at_row(row):
                        self._gradient_of(row_loss)
                raise
            total += loss.data
        return total / len(chosen), gradient / len(chosen)

    def descend(self, *_: object) -> tuple[int, float]:
        """See `Version`."""
        return 0, 0.0

    def _take(self, theta: np.ndarray) -> None:
        for parameter, number in zip(self._parameters, theta.tolist()):
            parameter.data = number

    def _play(self, arrays: Sequence[np.ndarray], row: int) -> np.ndarray:
        with at_row(row):
            return self._player.play(arrays, row)

    def _gradient_of(self, loss: Value) -> list[float]:
        nodes, leaves = walk_back(loss)
        if earlier := [node for node in nodes if node.serial < self._start]:
            affected = set(self._parameters)
            for node in reversed(earlier):
                if node not in affected and not affected.isdisjoint(node.operands):
                    affected.add(node)
            if stale := affected.difference(self._parameters):
                raise out_of_date(max(stale, key=age), IN_TRAINING)
        with clean_slate([*leaves, *self._parameters, *earlier]):
            loss.backward()
            return [parameter.grad for parameter in self._parameters]


def only(results: np.ndarray) -> Value:
    """The one result that a gradient needs."""
    if results.size != 1:
        raise not_one_number(results.size)
    return as_value(results.item())
