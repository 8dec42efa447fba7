"""Runs a program as NumPy code: the back end for platforms that have no llvmlite."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..program import Program
from .printer import print_module

_MOST_NUMBERS_AT_ONCE = 2**22


class NumPyProgram:
    """Is called as `native.runtime.NativeProgram` is."""

    def __init__(self, program: Program) -> None:
        module: dict[str, Any] = {}
        exec(print_module(program, [f"data{index}" for index in range(len(program.row_shapes))], None), module)
        self._function = module["value_and_grad"]
        self._width = len(program.per_row)
        self._slab = max(_MOST_NUMBERS_AT_ONCE // len(program.order), 256)

    def __call__(
        self, theta: np.ndarray, captured: list[float], arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> tuple[np.ndarray | None, np.ndarray, bool]:
        count = len(rows) if rows is not None else len(arrays[0]) if arrays else 1
        per_row = np.empty((count, self._width)) if self._width else None
        totals: Any = 0.0
        with np.errstate(all="ignore"):
            for start in range(0, count, self._slab):
                slab = slice(start, start + self._slab)
                data = [array[slab if rows is None else rows[slab]] for array in arrays]
                results, means = self._function(theta, *data, np.array(captured))
                if per_row is not None:
                    per_row[slab] = results
                totals = totals + means * (min(self._slab, count - start) / count)  # every total is a mean
        return per_row, totals, bool(np.isnan(totals).any())
