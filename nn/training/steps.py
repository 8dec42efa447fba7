"""Takes an optimiser's steps on a flat array of the parameters' numbers, `theta`."""

from typing import Protocol

import numpy as np

from ...engine.compiler import Descent, choose_backend
from ...engine.state.snapshots import Snapshot
from .optimizers import SGD, Adam, Optimizer

_OUR_METHODS = {(Optimizer.step, kind.settings, kind.update) for kind in (SGD, Adam)}


class Stepping(Protocol):
    """All that `fit` needs of an optimiser."""

    def step(self) -> object:
        """Move each parameter's `.data`, using its `.grad`."""


class Steps:
    """Steps by any object with a `step` method, which reads and writes the Values."""

    descent: Descent | None = None  # if it runs none of the user's code

    def __init__(self, optimizer: Stepping, parameters: Snapshot) -> None:
        self.optimizer, self._snapshot = optimizer, parameters
        self.theta = parameters.numbers().copy()

    def step(self, gradient: np.ndarray) -> None:
        """Move `theta`."""
        for parameter, slope in zip(self._snapshot.values, gradient.tolist()):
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

    def resumed(self) -> "Steps":
        """What to go on with after `finish`, when a callback may have changed the Values or the optimiser."""
        self.theta[:] = self._snapshot.numbers()
        return self


class _FlatSteps(Steps):
    """Steps by SGD or Adam on flat arrays. The Values are set only by `finish`."""

    optimizer: Optimizer

    def __init__(self, optimizer: Optimizer, parameters: Snapshot) -> None:
        super().__init__(optimizer, parameters)
        self.update = choose_backend().in_place(optimizer.update, np.array([self.theta, *optimizer.memory]))
        self.theta = self.update.arrays[0]
        self._memory = optimizer.memory = self.update.arrays[1:]

    def resumed(self) -> Steps:
        if self.optimizer.memory is self._memory and _is_ours(self.optimizer):
            return super().resumed()
        return steps_of(self.optimizer, self._snapshot)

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


def steps_of(optimizer: Stepping, parameters: Snapshot) -> Steps:
    """The quickest way to step that does what `optimizer.step` does."""
    if isinstance(optimizer, Optimizer) and _is_ours(optimizer):
        return _FlatSteps(optimizer, parameters)
    return Steps(optimizer, parameters)


def _is_ours(optimizer: Optimizer) -> bool:
    """Whether no subclass or assignment has replaced any part of a step."""
    step, settings = getattr(optimizer.step, "__func__", None), getattr(optimizer.settings, "__func__", None)
    return (step, settings, getattr(optimizer, "update", None)) in _OUR_METHODS
