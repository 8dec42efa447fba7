"""How the trainer takes an optimiser's steps. It works on `theta`, a flat array of the parameters' numbers.

There are three ways, with the same result, and `steps_of` chooses the quickest that is safe.

    Steps            does what a loop by hand does: it sets each `.grad` and calls `optimizer.step()`
    _ArraySteps      calls the `step` of the user's subclass too, but has it work on `theta` in place of the Values
    _CompiledSteps   applies a built-in optimiser's `update` formula to `theta` in compiled code

The last two touch the Values only at the end.
"""

from typing import Protocol

import numpy as np

from ...engine.compiler import Descent, choose_backend
from ...engine.state.authors import package_of
from ...engine.state.snapshots import Snapshot
from .isolation import Isolation
from .optimizers import Optimizer

_PLAIN_STEP = Optimizer.step  # taken now, in case the user replaces it later


class Stepping(Protocol):
    """All that `fit` needs of an optimiser."""

    def step(self) -> object:
        """Move each parameter's `.data`, using its `.grad`."""


class Steps:
    """Steps by any object with a `step` method, which reads and writes the Values."""

    descent: Descent | None = None  # lets compiled code take a whole epoch's steps, if no code of the user's is in them

    def __init__(self, optimizer: Stepping, parameters: Snapshot) -> None:
        self.optimizer, self._snapshot = optimizer, parameters
        self.theta = parameters.numbers().copy()

    def step(self, gradient: np.ndarray) -> None:
        """Move `theta` by one step."""
        self._set_gradients(gradient)
        self.optimizer.step()
        self.theta[:] = self._snapshot.numbers()

    def _set_gradients(self, gradient: np.ndarray) -> None:
        for parameter, partial_derivative in zip(self._snapshot.values, gradient.tolist()):
            parameter.grad = partial_derivative

    def is_finite(self) -> bool:
        """Whether the steps have left no inf or NaN."""
        return bool(np.isfinite(self.theta).all())

    def go_back_to(self, theta: np.ndarray) -> None:
        """Undo the steps since `theta`."""
        self.theta[:] = theta

    def finish(self) -> None:
        """Write `theta` to the Values."""
        if np.isfinite(self.theta).all():
            self._snapshot.write(self.theta)

    def resumed(self) -> "Steps":
        """What to go on with after `finish`, when a callback may have changed the Values or the optimiser."""
        self.theta[:] = self._snapshot.numbers()
        return self


class _ArraySteps(Steps):
    """Steps by the user's subclass of an optimiser, whose code cannot tell that the Values are out of date."""

    optimizer: Optimizer

    def __init__(self, optimizer: Optimizer, parameters: Snapshot, isolation: Isolation) -> None:
        super().__init__(optimizer, parameters)
        self._isolation = isolation
        self._last_gradient: np.ndarray | None = None

    def step(self, gradient: np.ndarray) -> None:
        gradient.setflags(write=False)  # as it is in a step by hand
        self._last_gradient = gradient
        try:
            self.optimizer._arrays = self.theta, gradient
            self.optimizer.step()
        finally:
            self.optimizer._arrays = None

    def finish(self) -> None:
        super().finish()
        if self._last_gradient is not None:
            self._set_gradients(self._last_gradient)
            self._last_gradient = None

    def resumed(self) -> Steps:
        if self._isolation.is_current() and self._snapshot.is_of(self.optimizer.parameters):
            return super().resumed()
        return steps_of(self.optimizer, self._snapshot)


class _CompiledSteps(Steps):
    """Steps by a built-in optimiser's compiled `update`. `settings` and `advance` make it a `Descent` too."""

    optimizer: Optimizer

    def __init__(self, optimizer: Optimizer, parameters: Snapshot) -> None:
        super().__init__(optimizer, parameters)
        self.update = choose_backend().in_place(optimizer.update, np.array([self.theta, *optimizer.memory]))
        self.theta = self.update.arrays[0]
        self._memory = optimizer.memory = self.update.arrays[1:]

    def step(self, gradient: np.ndarray) -> None:
        self.optimizer.steps += 1
        self.update.apply(gradient, self.optimizer.settings())

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.update.arrays).all())  # an infinite mean square would freeze Adam for good

    def go_back_to(self, theta: np.ndarray) -> None:
        self.theta[:] = theta
        self._memory[:] = 0  # what the optimiser remembers would lead it astray again
        self.optimizer.steps = 0

    def resumed(self) -> Steps:
        if self.optimizer.memory is self._memory and _is_built_in(self.optimizer):
            return super().resumed()
        return steps_of(self.optimizer, self._snapshot)

    @property
    def descent(self) -> Descent:  # type: ignore[override]
        return self

    def settings(self, count: int) -> list[tuple[float, ...]]:
        """The optimiser's settings for each of the next `count` steps. They may depend on its count of steps."""
        taken, settings = self.optimizer.steps, []
        try:
            for _ in range(count):
                self.optimizer.steps += 1
                settings.append(self.optimizer.settings())
        finally:
            self.optimizer.steps = taken
        return settings

    def advance(self, count: int) -> None:
        """Note that compiled code has taken `count` steps."""
        self.optimizer.steps += count


def steps_of(optimizer: Stepping, parameters: Snapshot) -> Steps:
    """The quickest way to do what `optimizer.step` does."""
    if isinstance(optimizer, Optimizer):
        if _is_built_in(optimizer):
            return _CompiledSteps(optimizer, parameters)
        isolation = Isolation(optimizer)
        if isolation.holds and parameters.is_of(optimizer.parameters):
            return _ArraySteps(optimizer, parameters, isolation)
    return Steps(optimizer, parameters)


def _is_built_in(optimizer: Optimizer) -> bool:
    """Whether a step is just its `update` formula, with no part that the user has replaced."""
    if getattr(optimizer.step, "__self__", None) is not optimizer:
        return False
    step, settings = getattr(optimizer.step, "__func__", None), getattr(optimizer.settings, "__func__", None)
    packages = {package_of(settings), package_of(getattr(optimizer, "update", None))}
    return step is _PLAIN_STEP and packages == {"cleargrad"}
