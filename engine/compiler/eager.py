"""Runs many rows on the eager engine, for a function that could not be compiled."""

from collections.abc import Sequence
from contextvars import ContextVar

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

# Whether a result of inf or NaN is going to be an error. If so, a Hessian need not build that result's gradient.
is_strict: ContextVar[bool] = ContextVar("is_strict", default=False)


def computed_beforehand(value: Value, consequence: str = "would not follow it as it is trained") -> ValueError:
    """The error for a Value that was computed from a parameter outside the function that uses it."""
    name = value.label or variable_names().get(value) or f"a Value ({value.op} of {value.operands[0].label or '...'})"
    return ValueError(
        f"{name} was computed from a parameter beforehand, and {consequence}. "
        "Compute it inside the function, or in the model's __call__."
    )


class EagerRows:
    """Uses the parameters' own numbers. `ahead` has the results of rows that have run already, and must not again."""

    def __init__(self, runner: RowRunner, parameters: Sequence[Value], ahead: dict[int, np.ndarray]) -> None:
        self._runner, self._parameters, self._ahead = runner, parameters, ahead
        self._start = Value(0.0).serial  # any older node was computed outside the function

    def evaluate(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """The results for each row."""
        rows = []
        for row in range(len(arrays[0])):
            results = self._play(arrays, row)
            if variables_in_play():
                refuse_to_cut(map(as_value, results.flat))
            rows.append(list(map(number_of, results.flat)))
        return np.array(rows, float).reshape(len(rows), *results.shape)

    def gradient(self, arrays: Sequence[np.ndarray], rows: Sequence[int]) -> tuple[float, np.ndarray]:
        """The mean over these rows and its gradient. No `.grad` changes."""
        total, gradient = 0.0, np.zeros(len(self._parameters))
        for start in range(0, len(rows), _ROWS_IN_A_PASS):  # so that the graph does not grow with the batch
            losses = {row: single_result(self._play(arrays, row)) for row in rows[start : start + _ROWS_IN_A_PASS]}
            loss = sums.sum(losses.values())
            try:
                gradient += self.gradient_of(loss / len(rows))
            except FloatingPointError:  # find the row at fault, for the message
                for row, row_loss in losses.items():
                    with at_row(row):
                        self.gradient_of(row_loss)
                raise
            total += loss.data
        return total / len(rows), gradient

    def _play(self, arrays: Sequence[np.ndarray], row: int) -> np.ndarray:
        if row in self._ahead:
            return self._ahead.pop(row)
        with at_row(row):
            return self._runner.play(arrays, row)

    def gradient_of(self, loss: Value) -> list[float]:
        """The gradient for each parameter. The nodes in between keep theirs in `.grad`, as after `backward`."""
        nodes, leaves = walk_back([loss])
        if earlier := [node for node in nodes if node.serial < self._start]:
            affected = set(self._parameters)
            for node in reversed(earlier):
                if node not in affected and not affected.isdisjoint(node.operands):
                    affected.add(node)
            if stale := affected.difference(self._parameters):
                raise computed_beforehand(max(stale, key=serial_of))
        with clean_slate([*leaves, *self._parameters, *earlier]):
            loss.backward()
            return [parameter.grad for parameter in self._parameters]


def single_result(results: np.ndarray) -> Value:
    """The one result that a gradient needs."""
    if results.size != 1:
        raise not_one_number(results.size)
    return as_value(results.item())
