"""Takes an optimiser's steps on a flat array of the parameters' numbers, `theta`."""

from typing import Protocol

import numpy as np

from ...engine.compiler.backends import choose_backend
from ...engine.value import Value
from .optimizers import Optimizer


class Stepping(Protocol):
    """All that `fit` needs of an optimiser."""

    def step(self) -> object:
        """Move each parameter's `.data`, using its `.grad`."""


class Steps:
    """Steps by any object with a `step` method, which reads and writes the Values."""

    runs_users_code = True

    def __init__(self, optimizer: Stepping, parameters: list[Value]) -> None:
        self.optimizer, self.parameters = optimizer, parameters
        self.theta = np.array([parameter.data for parameter in parameters])

    def step(self, gradient: np.ndarray) -> None:
        """Move `theta`."""
        for parameter, slope in zip(self.parameters, gradient.tolist()):
            parameter.grad = slope
        self.optimizer.step()
        self.theta[:] = [parameter.data for parameter in self.parameters]

    def is_finite(self) -> bool:
        """Whether all that the steps have left is."""
        return bool(np.isfinite(self.theta).all())

    def go_back_to(self, theta: np.ndarray) -> None:
        """Undo the steps since `theta`."""
        self.theta[:] = theta

    def finish(self) -> None:
        """Leave the numbers in the Values."""
        if np.isfinite(self.theta).all():
            for parameter, number in zip(self.parameters, self.theta.tolist()):
                parameter.data = number


class _FlatSteps(Steps):
    """Steps by SGD or Adam on flat arrays. The Values catch up at the end."""

    optimizer: Optimizer
    runs_users_code = False

    def __init__(self, optimizer: Optimizer, parameters: list[Value]) -> None:
        super().__init__(optimizer, parameters)
        self._update = choose_backend().in_place(optimizer.update, np.array([self.theta, *optimizer.memory]))
        self.theta = self._update.arrays[0]

    def step(self, gradient: np.ndarray) -> None:
        self.optimizer.steps += 1
        self._update.apply(gradient, self.optimizer.settings())

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._update.arrays).all())  # an infinite mean square would freeze Adam for good

    def go_back_to(self, theta: np.ndarray) -> None:
        super().go_back_to(theta)
        self._update.arrays[1:] = self.optimizer.steps = 0  # its memory is of the divergence

    def finish(self) -> None:
        super().finish()
        self.optimizer.memory[:] = self._update.arrays[1:]


def steps_of(optimizer: Stepping, parameters: list[Value]) -> Steps:
    """The quickest way to step that does what `optimizer.step` does."""
    if isinstance(optimizer, Optimizer) and type(optimizer).step is Optimizer.step:
        return _FlatSteps(optimizer, parameters)
    return Steps(optimizer, parameters)
