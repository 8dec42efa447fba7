"""Runs the programs for a Jacobian. Where they give NaN, a guarded program takes over, and then the eager engine."""

import math
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ..backward import forward_order
from ..calculus import as_graphs, as_numbers
from ..calculus.passes import nodes_since
from ..explain.faults import result_is_not_finite
from ..value import Value
from .eager import at_row, only
from .interface import Outcome, Runner
from .ir.passes import optimize
from .trace.builder import Guard
from .trace.jacobian import Layout, jacobian_program
from .trace.tracing import RowFunction, results_of
from .version import Version


def with_its_gradient(function: RowFunction, parameters: Sequence[Value]) -> RowFunction:
    """`function`'s one result, and then its slopes as graphs. All but the first row of their Jacobian is a Hessian."""

    def result_and_slopes(*row: object) -> list[Value]:
        result = only(results_of(function, row))
        return [result, *as_graphs.gradient(forward_order(result), parameters, strict=False)]

    return result_and_slopes


class Jacobians:
    """The slope of each result by each parameter: for each row, or `averaged` over the rows."""

    def __init__(self, version: Version, averaged: bool) -> None:
        self.version, self._averaged = version, averaged
        self._guard = Guard.NONE  # what has been needed so far
        self._runners: dict[Guard, tuple[Runner, Layout] | None] = {}
        self._shape = len(version.trace.results), len(version.trace.parameters)
        self._is_per_row = version.trace.has_rows and not averaged

    def __call__(self, theta: np.ndarray, arrays: Sequence[np.ndarray], strict: bool) -> np.ndarray:
        """A matrix, or one for each row."""
        arrays, _ = self.version.with_draws(arrays)
        outcome, slopes = self._run(theta, arrays)
        if not outcome.saw_nan:
            return slopes
        has_results = not (outcome.is_alarmed or math.isnan(outcome.mean))
        if has_results and not np.isnan(slopes).any():  # only infinite slopes, of both signs
            return slopes
        if has_results and self._guard is Guard.NONE and self._runner(Guard.ALL):
            self._guard = Guard.ALL  # the NaN may be only a 0 × inf
            return self(theta, arrays, strict)
        if strict or outcome.is_alarmed or (has_results and self._guard is Guard.NONE):
            return self._mended(theta, arrays, strict)
        return slopes

    def _runner(self, guard: Guard) -> tuple[Runner, Layout] | None:
        if guard not in self._runners:
            trace, backend = self.version.trace, self.version.backend
            with self.version.adding():
                found = jacobian_program(trace, guard, averaged=self._averaged, padded=backend.pads_rows)
                self._runners[guard] = found and (backend.load(optimize(found[0])), found[1])
        return self._runners[guard]

    def _run(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> tuple[Outcome, np.ndarray]:
        runner, (places, directions, is_reverse) = self._runner(self._guard)  # type: ignore[misc]
        captured, arrays = self.version.inputs(arrays)
        outcome = runner.run(theta, captured, arrays if directions is None else [directions], None)
        if self._is_per_row:
            shape = len(arrays[0]), *self._shape
            return outcome, np.empty(shape) if outcome.per_row is None else outcome.per_row.reshape(shape)
        if outcome.per_row is not None:
            return outcome, outcome.per_row if is_reverse else outcome.per_row.T
        if places is None:
            return outcome, outcome.vector[: math.prod(self._shape)].reshape(self._shape)
        slopes = np.zeros(self._shape)
        slopes.ravel()[places] = outcome.vector
        return outcome, slopes

    def _mended(self, theta: np.ndarray, arrays: Sequence[np.ndarray], strict: bool) -> np.ndarray:
        """Find the rows that go wrong by halving. The eager engine has the answer for those, or the error."""
        count, has_rows = len(arrays[0]) if arrays else 1, self.version.trace.has_rows

        def between(start: int, end: int) -> np.ndarray:
            outcome, slopes = self._run(theta, [array[start:end] for array in arrays])
            if outcome.saw_nan and end - start > 1:
                middle = (start + end) // 2
                first, second = between(start, middle), between(middle, end)
                if self._is_per_row:
                    return np.concatenate([first, second])
                return (first * (middle - start) + second * (end - middle)) / (end - start)
            if outcome.saw_nan:
                with at_row(start if has_rows else None):
                    return self._eagerly(theta, arrays, start, strict).reshape(slopes.shape)
            return slopes

        with np.errstate(all="ignore"):
            slopes = between(0, count)
        if strict and np.isnan(slopes).any():
            raise FloatingPointError("no single row is at fault, but adding the rows up gives inf − inf")
        return slopes

    def _eagerly(self, theta: np.ndarray, arrays: Sequence[np.ndarray], row: int, strict: bool) -> np.ndarray:
        parameters, results = self.version.on_values(theta, arrays, row)
        # In a Hessian the later results are the first one's slopes, whose own pass says best what is wrong with them.
        sound = list(takewhile(lambda result: math.isfinite(result.data) or not strict, results))
        slopes = as_numbers.jacobian(nodes_since(0, sound)[0], parameters, sound, strict)
        if len(sound) < len(results):
            raise result_is_not_finite(results[len(sound)])
        return slopes
