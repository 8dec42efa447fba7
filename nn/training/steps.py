"""Takes an optimiser's steps on a flat array of the parameters' numbers, `theta`."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from ...engine.compiler.backends import choose_backend
from ...engine.compiler.interface import Descent
from ...engine.numbers.recorders import tracers
from ...engine.ops.snapshots import Snapshot
from ...engine.value import Value
from .optimizers import Optimizer


class Stepping(Protocol):
    """All that `fit` needs of an optimiser."""

    def step(self) -> object:
        """Move each parameter's `.data`, using its `.grad`."""


class Steps:
    """Steps by any object with a `step` method, which reads and writes the Values."""

    descent: Descent | None = None  # if it runs none of the user's code

    def __init__(self, optimizer: Stepping, parameters: list[Value]) -> None:
        self.optimizer, self.parameters = optimizer, parameters
        self._snapshot = Snapshot.of(parameters)
        self.theta = self._snapshot.numbers().copy()

    def step(self, gradient: np.ndarray) -> None:
        """Move `theta`."""
        for parameter, slope in zip(self.parameters, gradient.tolist()):
            parameter.grad = slope
        self.optimizer.step()
        self.theta[:] = self._snapshot.numbers()

    def is_finite(self) -> bool:
        """Whether all that the steps have left is."""
        return bool(np.isfinite(self.theta).all())

    def go_back_to(self, theta: np.ndarray) -> None:
        """Undo the steps since `theta`."""
        self.theta[:] = theta

    def finish(self) -> None:
        """Leave the numbers in the Values."""
        if np.isfinite(self.theta).all():
            self._snapshot.write(self.theta)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Within this, the Values seem up to date, and may be changed. That costs nothing unless a Value is used."""
        catching_up = tracers[threading.get_ident()] = _CatchingUp(self)
        try:
            yield
        finally:
            if not catching_up.leave():
                self.theta[:] = self._snapshot.numbers()


class _CatchingUp:
    """A `Tracer` that waits for the first use of any Value's number."""

    def __init__(self, steps: Steps) -> None:
        self._steps, self._thread, self._is_waiting = steps, threading.get_ident(), True

    def leave(self) -> bool:
        """Says whether it was still waiting."""
        was_waiting, self._is_waiting = self._is_waiting, False
        if was_waiting:
            tracers.pop(self._thread, None)
        return was_waiting

    def step_aside(self, _value: object = None) -> None:
        if self.leave():
            self._steps.finish()

    seen_elsewhere = before_writing = step_aside

    def read(self, value: Value) -> float:
        self.step_aside()
        return value.data

    def read_all(self, values: Sequence[Value]) -> list[float]:
        return list(map(self.read, values))


class _FlatSteps(Steps):
    """Steps by SGD or Adam on flat arrays. The Values catch up at the end."""

    optimizer: Optimizer

    def __init__(self, optimizer: Optimizer, parameters: list[Value]) -> None:
        super().__init__(optimizer, parameters)
        self.update = choose_backend().in_place(optimizer.update, np.array([self.theta, *optimizer.memory]))
        self.theta, optimizer.memory = self.update.arrays[0], self.update.arrays[1:]

    @property
    def descent(self) -> Descent:  # type: ignore[override]
        return self

    def settings(self, count: int) -> list[tuple[float, ...]]:
        optimizer, taken, found = self.optimizer, self.optimizer.steps, []
        try:
            for optimizer.steps in range(taken + 1, taken + 1 + count):
                found.append(optimizer.settings())
        finally:
            optimizer.steps = taken
        return found

    def advance(self, count: int) -> None:
        self.optimizer.steps += count

    def step(self, gradient: np.ndarray) -> None:
        self.optimizer.steps += 1
        self.update.apply(gradient, self.optimizer.settings())

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.update.arrays).all())  # an infinite mean square would freeze Adam for good

    def go_back_to(self, theta: np.ndarray) -> None:
        super().go_back_to(theta)
        self.update.arrays[1:] = self.optimizer.steps = 0  # its memory is of the divergence


def steps_of(optimizer: Stepping, parameters: list[Value]) -> Steps:
    """The quickest way to step that does what `optimizer.step` does."""
    if isinstance(optimizer, Optimizer) and getattr(optimizer.step, "__func__", None) is Optimizer.step:
        return _FlatSteps(optimizer, parameters)
    return Steps(optimizer, parameters)
