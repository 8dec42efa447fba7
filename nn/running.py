"""Runs a model for `fit` and `predict`: compiled where that can be done, and otherwise on the eager engine."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine.compiler.compiled import Compiled
from ..engine.compiler.eager import IN_TRAINING, EagerVersion, out_of_date
from ..engine.compiler.trace.refusals import NotCompilable, Place
from ..engine.compiler.trace.tracing import Argument, RowFunction
from ..engine.value import Value
from .modes import times_asked


class NotCompiledWarning(UserWarning):
    """The model gives the right result, but on the eager engine, which is hundreds of times slower."""


@dataclass
class Memory:
    """What is remembered about one model."""

    predictor: "Running | None" = None
    trainer: object = None  # what the last `fit` compiled
    streams: tuple[Any, ...] = ()  # as in `Optimizer`, for an optimiser of the user's
    lines_told_of: set[Place | None] = field(default_factory=set)
    row_shapes: dict[tuple[int, ...], None] = field(default_factory=dict)


class Running(Compiled):
    """A function whose first argument is a model's row. It has an `eager` stand-in if it could not be compiled."""

    _warms_up = True

    def __init__(
        self, function: RowFunction, parameters: Iterable[Value], memory: Memory, names: list[str] | None
    ) -> None:
        """`names` are those of the row's columns."""
        super().__init__(function, parameters)
        self._memory, self.names = memory, names
        self.eager: EagerVersion | None = None
        self.depends_on_the_mode = False

    def _version(self, key: Any, arrays: Sequence[np.ndarray], theta: np.ndarray) -> Any:
        self._memory.row_shapes[arrays[0].shape[1:]] = None
        if self.eager is None:
            try:
                version = super()._version(key, arrays, theta)
            except NotCompilable as refusal:
                self._tell(refusal)
                self.eager = EagerVersion(self.function, self.parameters, self._arguments(key))
            else:
                if version.computed_beforehand:
                    raise out_of_date(version.computed_beforehand[0], IN_TRAINING)
                return version
        return self.eager

    def _new_version(self, key: Any, arrays: Sequence[np.ndarray]) -> Any:
        count = times_asked[0]
        version = super()._new_version(key, arrays)
        self.depends_on_the_mode = times_asked[0] != count
        return version

    def _arguments(self, key: Any) -> list[Argument]:
        row, *others = super()._arguments(key)
        return [row._replace(column_names=self.names if row.shape == (len(self.names or ()),) else None), *others]

    def _tell(self, refusal: NotCompilable) -> None:
        if (place := refusal.place) not in self._memory.lines_told_of:
            self._memory.lines_told_of.add(place)
            at = f" {place.file}, line {place.line}:" if place else ""
            message = f"this model runs on the eager engine, which is far slower than compiled code.{at} {refusal}"
            warnings.warn(message, NotCompiledWarning, stacklevel=_levels_to_the_caller())


def _levels_to_the_caller() -> int:
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cleargrad."):
        frame, level = frame.f_back, level + 1
    return level
