"""Runs a model for `fit` and `predict`: compiled where that can be done, and otherwise on the eager engine."""

import os
import sys
import threading
import warnings
from collections.abc import Hashable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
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


@dataclass
class Memory(Opaque):
    """What is remembered about one model. It is never copied or saved."""

    parameters: tuple[int, list[Value]] = (-1, [])  # they hold for as long as the count of reported changes does
    logs: Logs = field(default_factory=Logs)
    predictor: "Running | None" = None
    objective: Any = None  # what the last `fit` minimised
    trains_eagerly: bool | None = None  # as the last `fit` found
    streams: tuple[Any, ...] = ()  # as in `Optimizer`, for an optimiser of the user's
    lines_told_of: set[Hashable] = field(default_factory=set)
    locks: dict[int, Any] = field(default_factory=dict)  # by process, since a fork's child would find one held
    row_shapes: dict[tuple[int, ...], None] = field(default_factory=dict)


class Running:
    """A function of a model's row `x`, and perhaps of its target `y`. `names` are those of the row's columns."""

    def __init__(
        self, function: RowFunction, parameters: Iterable[Value], memory: Memory, names: list[str] | None
    ) -> None:
        self._function, self._memory, self.names = function, memory, names
        self.snapshot = Snapshot(parameters)
        self._specializations: dict[Hashable, Specialization] = {}

    def start(self, arrays: Sequence[np.ndarray]) -> Automatic:
        """What runs it on such rows, until any other code of the user's has run."""
        shapes = tuple([array.shape[1:] for array in arrays])
        if (specialization := self._specializations.get(shapes)) is None:
            self._memory.row_shapes[shapes[0]] = None
            names = self.names if shapes[0] == (len(self.names or ()),) else None
            arguments = [Argument("x", shapes[0], names), *(Argument("y", shape) for shape in shapes[1:])]
            specialization = Specialization(self._function, self.snapshot.values, arguments, choose_backend())
            self._specializations[shapes] = specialization
        return Automatic(specialization, self.snapshot, self._warn)

    def evaluate(self, theta: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
        """The results for each row."""
        automatic = self.start(arrays)
        # While the user's code is recorded, what it keeps is not for another thread's rows to see.
        with (
            nullcontext() if automatic.is_all_our_own else self._memory.locks.setdefault(os.getpid(), threading.RLock())
        ):
            results = automatic.evaluate(theta, arrays, is_the_only_call=True)
            automatic.finish()
        return results

    def _warn(self, refusal: NotCompilable) -> None:
        if (place := refusal.place) not in self._memory.lines_told_of:
            self._memory.lines_told_of.add(place)
            at = f" {place.file}, line {place.line}:" if place else ""
            message = f"this model runs on the eager engine, which is far slower than compiled code.{at} {refusal}"
            warnings.warn(message, NotCompiledWarning, stacklevel=levels_to_the_caller())


def levels_to_the_caller() -> int:
    """The `stacklevel` that puts a warning on the user's line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cleargrad."):
        frame, level = frame.f_back, level + 1
    return level
