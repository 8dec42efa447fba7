"""Runs a model on many rows for `fit` and `predict`: compiled where possible, and otherwise on the eager engine.

This is the one place where `nn` hands a model to the compiler. The compiler's `Automatic` makes the choice.
"""

import os
import sys
import threading
import warnings
from collections.abc import Hashable, Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..engine.compiler import Automatic, NotCompilable, Specialization, choose_backend
from ..engine.data.rows import Argument, RowFunction
from ..engine.state.reporting import Opaque
from ..engine.state.snapshots import Snapshot
from ..engine.value import Value
from .members import Logs


class NotCompiledWarning(UserWarning):
    """The model gives the right result, but on the eager engine, which is hundreds of times slower."""


class Memory(Opaque):
    """What is remembered about one model between calls. It is never copied or saved."""

    parameters: Sequence[Value] = ()
    parameters_found_at = -1  # `parameters` is current for as long as `reports.count` stays at this
    logs: Logs | None = None
    predictor: "Running | None" = None
    objective: Any = None  # the trainer's Objective from the last `fit`
    trains_eagerly: bool | None = None  # whether the last `fit` had to fall back on the eager engine
    streams: tuple[Any, ...] = ()  # `Optimizer.streams`, when the optimiser is the user's own

    def __init__(self) -> None:
        self.lines_warned_of: set[Hashable] = set()
        self.locks: dict[int, threading.RLock] = {}  # by process id, since a forked child might inherit a held lock
        self.row_shapes: dict[tuple[int, ...], None] = {}  # an ordered set of those that the model has been given


class Running:
    """A function of a model's row `x`, and perhaps of its target `y` and weight, compiled for each shape of row.

    `theta`, here and in training/, is a flat array of numbers for the `parameters`. `names` are the row's columns.
    """

    def __init__(
        self, function: RowFunction, parameters: Iterable[Value], memory: Memory, names: list[str] | None
    ) -> None:
        self._function, self._memory, self.names = function, memory, names
        self.snapshot = Snapshot(parameters)
        self._specializations: dict[Hashable, Specialization] = {}

    def start(self, arrays: Sequence[np.ndarray]) -> Automatic:
        """A runner for rows like these. It is valid until other code of the user's runs, and may change the model."""
        shapes = tuple([array.shape[1:] for array in arrays])
        if shapes not in self._specializations:
            self._memory.row_shapes[shapes[0]] = None
            arguments = [row_argument(shapes[0], self.names), *map(Argument, ("y", "sample_weight"), shapes[1:])]
            self._specializations[shapes] = Specialization(
                self._function, self.snapshot.values, arguments, choose_backend()
            )
        return Automatic(self._specializations[shapes], self.snapshot, self._warn)

    def evaluate(self, theta: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
        """The results for each row."""
        automatic = self.start(arrays)
        # While the user's code is being recorded its attributes hold symbols, which another thread must not see.
        with (
            nullcontext() if automatic.is_all_our_own else self._memory.locks.setdefault(os.getpid(), threading.RLock())
        ):
            results = automatic.evaluate(theta, arrays, is_the_only_call=True)
            automatic.finish()
        return results

    def _warn(self, refusal: NotCompilable) -> None:
        place = refusal.place
        if place not in self._memory.lines_warned_of:
            self._memory.lines_warned_of.add(place)
            at = f" {place.file}, line {place.line}:" if place else ""
            message = f"this model runs on the eager engine, which is far slower than compiled code.{at} {refusal}"
            warn_the_caller(message, NotCompiledWarning)


def row_argument(shape: tuple[int, ...], names: list[str] | None) -> Argument:
    """A model's argument `x`. Its columns have names only if there is one for each."""
    return Argument("x", shape, names if shape == (len(names or ()),) else None)


def warn_the_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points to the user's line, however deep inside cleargrad it arises."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cleargrad."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
