"""Runs many rows on the eager engine, for a function that could not be compiled."""

from collections.abc import Sequence

import numpy as np

from ..core.graph import serial_of, walk_back
from ..core.node import number_of
from ..data.dependence import refuse_to_cut, variables_in_play
from ..data.rows import RowRunner, at_row
from ..explain.naming import variable_names
from ..explain.steps import clean_slate
from ..ops import sums
from ..value import Value, as_value
from .trace.gradient import not_one_number

_ROWS_IN_A_PASS = 16
IN_TRAINING = "would not follow it as it is trained"


def out_of_date(value: Value, consequence: str) -> ValueError:
    """The error for a Value that was computed from a parameter outside the function that uses it."""
    name = value.label or variable_names().get(value) or f"a Value ({value.op} of {value.operands[0].label or '...'})"
    return ValueError(
        f"{name} was computed from a parameter beforehand, and {consequence}. "
        "Compute it inside the function, or in the model's __call__."
    )


class EagerRows:
    """It uses the parameters' own numbers. Rows that have been run `ahead` are not run again."""

    def __init__(self, parameters: Sequence[Value]) -> None:
        self._parameters, self._start = parameters, Value(0.0).serial
        self.ahead: dict[int, np.ndarray] = {}

    def evaluate(self, runner: RowRunner, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """The results for each row."""
        rows = []
        for row in range(len(arrays[0])):
            results = self._play(runner, arrays, row)
            if variables_in_play():
                refuse_to_cut(map(as_value, results.flat))
            rows.append(list(map(number_of, results.flat)))
        return np.array(rows, float).reshape(len(rows), *results.shape)

    def gradient(
        self, runner: RowRunner, arrays: Sequence[np.ndarray], rows: Sequence[int]
    ) -> tuple[float, np.ndarray]:
        """The mean over these rows and its gradient. No `.grad` changes."""
        total, gradient = 0.0, np.zeros(len(self._parameters))
        for start in range(0, len(rows), _ROWS_IN_A_PASS):  # so that the graph does not grow with the batch
            losses = {row: only(self._play(runner, arrays, row)) for row in rows[start : start + _ROWS_IN_A_PASS]}
            loss = sums.sum(losses.values())
            try:
                gradient += self.gradient_of(loss / len(rows))
            except FloatingPointError:
                for row, row_loss in losses.items():
                    with at_row(row):
                        self.gradient_of(row_loss)
                raise
            total += loss.data
        return total / len(rows), gradient

    def _play(self, runner: RowRunner, arrays: Sequence[np.ndarray], row: int) -> np.ndarray:
        if row in self.ahead:
            return self.ahead.pop(row)
        with at_row(row):
            return runner.play(arrays, row)

    def gradient_of(self, loss: Value) -> list[float]:
        """For each parameter. The nodes in between keep theirs, as after `backward`."""
        nodes, leaves = walk_back([loss])
        if earlier := [node for node in nodes if node.serial < self._start]:
            affected = set(self._parameters)
            for node in reversed(earlier):
                if node not in affected and not affected.isdisjoint(node.operands):
                    affected.add(node)
            if stale := affected.difference(self._parameters):
                raise out_of_date(max(stale, key=serial_of), IN_TRAINING)
        with clean_slate([*leaves, *self._parameters, *earlier]):
            loss.backward()
            return [parameter.grad for parameter in self._parameters]


def only(results: np.ndarray) -> Value:
    """The one result that a gradient needs."""
    if results.size != 1:
        raise not_one_number(results.size)
    return as_value(results.item())
