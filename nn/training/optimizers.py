"""Optimisers: how to move the parameters, given their gradients.

A new optimiser is a subclass of `Optimizer` with three short methods. This one is Adagrad:

    @stored
    class Adagrad(Optimizer):
        def __init__(self, parameters, lr=0.01):
            super().__init__(parameters, lr, weight_decay=0, memories=1)  # it keeps one number for each parameter

        def settings(self):
            return (_checked("lr", self.lr),)  # a callback may have changed it

        @staticmethod
        def update(theta, sum_of_squares, gradient, lr):
            sum_of_squares = sum_of_squares + gradient * gradient
            return theta - lr * gradient / (sum_of_squares**0.5 + 1e-10), sum_of_squares

Then export it as nn/__init__.py says. `fit` compiles the `update` of every optimiser in this file, so it may
use only + - * / and ** 0.5. One that needs more can override `step` instead, and then `fit` calls that.
"""

import math
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.compiler import Update, checked_parameters
from ...engine.core.pickling import stored
from ...engine.state.snapshots import Snapshot
from ...engine.value import Value


class Optimizer:
    """The base class of the built-in optimisers.

    `update` is plain arithmetic for one parameter. `step` applies it to arrays, and `nn.fit` compiles it.
    `memory` has `memories` rows, each with a number for every parameter, such as its velocity. They start at 0.
    """

    _snapshot: Snapshot | None = None
    # `fit` may put the parameters' numbers and their gradient here for one step, which then leaves the Values alone.
    _arrays: tuple[np.ndarray, np.ndarray] | None = None
    streams: tuple[Any, ...] = ()  # the random generators of its last `fit`, so that the next one can resume

    def __init__(self, parameters: Iterable[Value], lr: float, weight_decay: float, memories: int) -> None:
        if not callable(parameters):  # `model.parameters` without its () gets its own error below
            parameters = dict.fromkeys(np.array(list(parameters), dtype=object).flat)
        self.parameters = checked_parameters(parameters)
        if not self.parameters:
            raise ValueError("there are no parameters to optimise")
        self.lr = _checked("lr", lr)
        self.weight_decay = _checked("weight_decay", weight_decay)
        self.steps = 0
        self.memory = np.zeros((memories, len(self.parameters)))

    def step(self) -> None:
        """Move each parameter's `.data`, using its `.grad`."""
        if self._arrays:
            theta, gradient = self._arrays
            theta[:] = self._moved(theta.copy(), gradient)  # an `update` may keep the array that it is given
            return
        self._snapshot = Snapshot.of(self.parameters, self._snapshot)
        theta = self._snapshot.numbers()
        # struct turns a list of floats into an array faster than NumPy does.
        gradient = np.frombuffer(struct.pack(f"{len(theta)}d", *[parameter.grad for parameter in self.parameters]))
        self._snapshot.write(self._moved(theta, gradient))

    @np.errstate(all="ignore")
    def _moved(self, theta: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """`theta` after one step, which is counted and goes into `memory`."""
        self.steps += 1
        moved = np.array(self.update(theta, *self.memory, gradient, *self.settings()))
        if not np.isfinite(moved).all():
            self.steps -= 1
            raise FloatingPointError(
                f"step {self.steps + 1} would make a parameter or its memory inf or NaN, so none was changed. "
                f"A gradient is huge or infinite, or lr={self.lr:g} is too high."
            )
        self.memory[:] = moved[1:]
        return moved[0]

    def zero_grad(self) -> None:
        """Set every gradient to 0. Without this, each backward pass adds to the last one's."""
        for parameter in self.parameters:
            parameter.grad = 0.0

    def settings(self) -> tuple[float, ...]:
        """The numbers that `update` needs for this step and that are the same for every parameter."""
        raise NotImplementedError

    update: Update  # (theta, *memory, gradient, *settings) -> (theta, *memory)


@stored
class SGD(Optimizer):
    """Gradient descent: a step of `lr` times the gradient, downhill.

    `momentum` keeps that share of the last step. `weight_decay` adds that multiple of each parameter to its
    gradient, which pulls it toward 0.
    """

    def __init__(self, parameters: Iterable[Value], lr: float, momentum: float = 0, *, weight_decay: float = 0) -> None:
        super().__init__(parameters, lr, weight_decay, memories=1)
        self.momentum = _checked("momentum", momentum, 1)

    def settings(self) -> tuple[float, ...]:
        return _checked("lr", self.lr), self.momentum, self.weight_decay

    @staticmethod
    def update(
        theta: float, velocity: float, gradient: float, lr: float, momentum: float, decay: float
    ) -> tuple[float, ...]:
        """One parameter and its velocity after a step."""
        velocity = momentum * velocity + (gradient + decay * theta)
        return theta - lr * velocity, velocity


@stored
class Adam(Optimizer):
    """Steps by the gradient's recent mean, divided by its recent size, so each parameter moves about `lr`.

    `betas` say how long the two running means remember. `weight_decay` is as in `SGD`.
    """

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.01,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, memories=2)
        self.betas = _checked("betas[0]", betas[0], 1), _checked("betas[1]", betas[1], 1)
        self.eps = _checked("eps", eps)

    def settings(self) -> tuple[float, ...]:
        beta1, beta2 = self.betas
        # Bias correction: both means start at 0, so they are too small by these factors. They go into lr and eps.
        first, second = 1 - beta1**self.steps, math.sqrt(1 - beta2**self.steps)
        return _checked("lr", self.lr) * second / first, self.eps * second, beta1, beta2, self.weight_decay

    @staticmethod
    def update(
        theta: float,
        mean: float,
        mean_square: float,
        gradient: float,
        lr: float,
        eps: float,
        beta1: float,
        beta2: float,
        decay: float,
    ) -> tuple[float, ...]:
        """One parameter and its two running means after a step."""
        gradient = gradient + decay * theta
        mean = beta1 * mean + (1 - beta1) * gradient
        mean_square = beta2 * mean_square + (1 - beta2) * (gradient * gradient)
        return theta - lr * mean / (mean_square**0.5 + eps), mean, mean_square


@stored
class AdamW(Adam):
    """Adam with decoupled weight decay: each step first shrinks every parameter by the share `lr * weight_decay`.

    `Adam` adds the decay to the gradient, where it is divided by the gradient's size. Here it is not.
    """

    def __init__(
        self,
        parameters: Iterable[Value],
        lr: float = 0.01,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(parameters, lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def settings(self) -> tuple[float, ...]:
        lr, eps, beta1, beta2, weight_decay = super().settings()
        return lr, eps, beta1, beta2, self.lr * weight_decay

    @staticmethod
    def update(
        theta: float,
        mean: float,
        mean_square: float,
        gradient: float,
        lr: float,
        eps: float,
        beta1: float,
        beta2: float,
        decay: float,
    ) -> tuple[float, ...]:
        """One parameter and its two running means after a step."""
        return Adam.update(theta * (1 - decay), mean, mean_square, gradient, lr, eps, beta1, beta2, decay=0.0)


def _checked(name: str, number: float, limit: float = math.inf) -> float:
    if not 0 <= number < limit:
        bound = "finite" if limit == math.inf else f"below {limit}"
        raise ValueError(f"{name} must be at least 0 and {bound}, not {number}")
    return number
