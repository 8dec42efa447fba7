"""Runs a program as NumPy code: the back end for platforms that have no llvmlite."""

from collections.abc import Callable, Sequence

import numpy as np

from ..interface import Captured, Outcome, Update
from ..ir.program import Program
from .printer import print_module

_MOST_NUMBERS_AT_ONCE = 2**22


class NumPyProgram:
    """A program as a Python function of arrays."""

    def __init__(self, program: Program) -> None:
        module: dict[str, Callable[..., tuple[np.ndarray, np.ndarray]]] = {}
        exec(print_module(program, [f"data{index}" for index in range(len(program.row_shapes))], None), module)
        self._function = module["value_and_grad"]
        self._width, self._total_count = len(program.outputs.per_row), len(program.outputs.totals)
        self._slab = max(_MOST_NUMBERS_AT_ONCE // len(program.operations), 256)

    def run(
        self, theta: np.ndarray, captured: Captured, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> Outcome:
        """See `Runner`."""
        count = len(rows) if rows is not None else len(arrays[0]) if arrays else 1
        per_row = np.empty((count, self._width)) if self._width else None
        totals = np.zeros(self._total_count)
        with np.errstate(all="ignore"):
            for start in range(0, count, self._slab):
                slab = slice(start, start + self._slab)
                data = [array[slab if rows is None else rows[slab]] for array in arrays]
                results, means = self._function(theta, *data, np.array(captured))
                if per_row is not None:
                    per_row[slab] = results
                totals += means * (min(self._slab, count - start) / count)  # every total is a mean
        return Outcome(per_row, totals, bool(np.isnan(totals).any()))

    def descend(self, *_: object) -> tuple[int, float]:
        """See `Runner`. Here it is never quicker."""
        return 0, 0.0


class NumPyInPlace:
    """An optimiser's formula, called on whole arrays."""

    def __init__(self, update: Update, arrays: np.ndarray) -> None:
        self._update, self.arrays = update, arrays.copy()

    def apply(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        """See `InPlace`."""
        with np.errstate(all="ignore"):
            self.arrays[:] = self._update(*self.arrays, extra, *settings)


class NumPyBackend:
    """See `Backend`."""

    pads_rows = False
    load, in_place = NumPyProgram, NumPyInPlace
