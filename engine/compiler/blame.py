"""When compiled code meets a fault, finds the row and lets the eager engine say what is wrong with it."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from .trace.gradient import Guard
from .trace.tracing import RowFunction, replay
from .version import Version

_FAULTS = FloatingPointError, IndexError, ValueError


def blame(
    function: RowFunction,
    version: Version,
    guard: Guard | None,
    theta: np.ndarray,
    arrays: Sequence[np.ndarray],
    rows: np.ndarray | None = None,
) -> NoReturn:
    """Raise the eager engine's error for the first row that goes wrong, which is found by halving."""
    if rows is not None:
        arrays = [array[rows] for array in arrays]

    def fault(start: int, end: int) -> tuple[bool, bool, bool]:
        """Bad input is the likeliest cause, and a NaN gradient is often only an effect."""
        outcome = version.run(guard, theta, [array[start:end] for array in arrays])
        is_finite = math.isfinite(outcome.mean) or outcome.is_alarmed
        return outcome.is_alarmed, not is_finite, outcome.saw_nan and is_finite

    start, end = 0, len(arrays[0]) if arrays else 1
    worst = fault(start, end)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if fault(start, middle) >= worst else (middle, end)

    place = f"row {start if rows is None else rows[start]}: " if arrays else ""
    row = {name: np.asarray(array[start], float) for name, array in zip(version.trace.row_shapes, arrays)}
    try:
        replay(function, dict(zip(version.trace.parameters, theta.tolist())), row).backward()
    except _FAULTS as error:
        kind = next(kind for kind in _FAULTS if isinstance(error, kind))
        raise kind(f"{place}{error}").with_traceback(error.__traceback__) from None
    raise FloatingPointError("no single row is at fault, but adding the rows up overflows or gives inf − inf")
