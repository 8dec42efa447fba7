"""Runs a program as NumPy code: the back end for platforms that have no llvmlite."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..interface import Captured, Descent, Outcome, Update
from ..ir.program import Looping, Program
from .numpy_rewrites import function_of
from .printer import print_for_numpy

_MOST_NUMBERS_AT_ONCE = 2**22  # the rows are run in chunks, so that the intermediate arrays stay small
_MOST_STACKED_AT_ONCE = 2**25  # more, since each chunk pays for all the steps of a loop


class NumPyProgram:
    """A program as a Python function of arrays."""

    def __init__(self, program: Program) -> None:
        self._function = function_of(print_for_numpy(program))
        self._width, self._total_count = len(program.outputs.per_row), len(program.outputs.totals)
        self._chunk_rows = max(_MOST_NUMBERS_AT_ONCE // len(program.operations), 256)
        if stacked := sum(map(program.length_of, program.by_kind[Looping.STACKED])):
            self._chunk_rows = min(self._chunk_rows, max(_MOST_STACKED_AT_ONCE // stacked, 1))

    def run(
        self, theta: np.ndarray, captured: Captured, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> Outcome:
        """See `Runner`."""
        count = len(arrays[0]) if arrays else 1
        if rows is not None:
            count = len(rows)
        per_row = np.empty((count, self._width)) if self._width else None
        totals = np.zeros(self._total_count)
        with np.errstate(all="ignore"):
            for start in range(0, count, self._chunk_rows):
                chunk = slice(start, start + self._chunk_rows)
                data = [np.asarray(array[chunk if rows is None else rows[chunk]], float) for array in arrays]
                results, means = self._function(theta, *data, np.array(captured))
                if per_row is not None:
                    per_row[chunk] = results
                totals += means * (min(self._chunk_rows, count - start) / count)  # every total is a mean
        return Outcome(per_row, totals, bool(np.isnan(totals).any()))

    def descend(
        self, descent: Descent, captured: Captured, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """See `Runner`. It is quicker than `run`, because it fetches the rows of many batches at once."""
        update, order = descent.update, order[: self._chunk_rows // size * size]
        if not isinstance(update, NumPyInPlace):
            return 0, 0.0
        shuffled, numbers, state = [array[order] for array in arrays], np.array(captured), update.arrays
        # The formula gives new arrays, which are copied back only at the end.
        now: Sequence[np.ndarray] = tuple(state)
        done, total = 0, 0.0
        with np.errstate(all="ignore"):
            for settings in descent.settings(math.ceil(len(order) / size)):
                batch = [array[done : done + size] for array in shuffled]
                totals = self._function(now[0], *batch, numbers)[1]
                if not math.isfinite(totals.dot(totals)):
                    break
                now = update.formula(*now, totals[2:], *settings)
                done, total = done + len(batch[0]), total + totals.item(1) * len(batch[0])
        state[:] = now
        descent.advance(math.ceil(done / size))
        return done, total / max(done, 1)


class NumPyInPlace:
    """An optimiser's formula, called on whole arrays."""

    def __init__(self, update: Update, arrays: np.ndarray) -> None:
        self.formula, self.arrays = update, arrays.copy()

    def apply(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        """See `InPlace`."""
        with np.errstate(all="ignore"):
            self.arrays[:] = self.formula(*self.arrays, extra, *settings)


@dataclass(frozen=True)
class NumPyBackend:
    """See `Backend`."""

    pads_rows = False
    load, in_place = NumPyProgram, NumPyInPlace
