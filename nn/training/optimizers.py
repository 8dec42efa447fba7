"""Optimisers: how to move the parameters, given their gradients."""

import math
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.compiler import Update, checked_parameters
from ...engine.state.snapshots import Snapshot
from ...engine.value import Value


class Optimizer:
    """What SGD and Adam share.

    `update` is plain arithmetic for one parameter. `step` applies it to arrays, and `nn.fit` compiles it.
    """

    _snapshot: Snapshot | None = None
    streams: tuple[Any, ...] = ()  # how far `fit` has got with its random numbers

    def __init__(self, parameters: Iterable[Value], lr: float, weight_decay: float, memories: int) -> None:
        listed = parameters if callable(parameters) else dict.fromkeys(np.array(list(parameters), dtype=object).flat)
        self.parameters = checked_parameters(listed)
        if not self.parameters:
            raise ValueError("there are no parameters to optimise")
        self.lr = _within("lr", lr, math.inf)
        self.weight_decay = _within("weight_decay", weight_decay, math.inf)
        self.steps = 0
        self.memory = np.zeros((memories, len(self.parameters)))  # what it keeps about each parameter

    def step(self) -> None:
        """Move each parameter's `.data`, using its `.grad`."""
        self._snapshot = Snapshot.of(self.parameters, self._snapshot)
        theta = self._snapshot.numbers()
        gradient = np.frombuffer(struct.pack(f"{len(theta)}d", *[parameter.grad for parameter in self.parameters]))
        self.steps += 1
        with np.errstate(all="ignore"):
            moved = np.array(self.update(theta, *self.memory, gradient, *self.settings()))
        if not np.isfinite(moved).all():
            self.steps -= 1
            raise FloatingPointError(
                f"step {self.steps + 1} would make a parameter or its memory inf or NaN, so none was changed. "
                f"A gradient is huge or infinite, or lr={self.lr:g} is too high."
            )
        self.memory[:] = moved[1:]
        self._snapshot.write(moved[0])

    def zero_grad(self) -> None:
        """Forget the gradients so far. Without this, each backward pass adds to the last one's."""
        for parameter in self.parameters:
            parameter.grad = 0.0

    def settings(self) -> tuple[float, ...]:
        """The numbers that `update` needs for this step and that are the same for every parameter."""
        raise NotImplementedError

    update: Update  # (theta, *memory, gradient, *settings) -> (theta, *memory)


class SGD(Optimizer):
    """Gradient descent: a step of `lr` times the gradient, downhill.

    `momentum` keeps that share of the last step. `weight_decay` adds that multiple of each parameter to its
    gradient, which pulls it toward 0.
    """

    def __init__(self, parameters: Iterable[Value], lr: float, momentum: float = 0, *, weight_decay: float = 0) -> None:
        super().__init__(parameters, lr, weight_decay, memories=1)
        self.momentum = _within("momentum", momentum, 1)

    def settings(self) -> tuple[float, ...]:
        return _within("lr", self.lr, math.inf), self.momentum, self.weight_decay

    @staticmethod
    def update(
        theta: float, velocity: float, gradient: float, lr: float, momentum: float, decay: float
    ) -> tuple[float, ...]:
        """One parameter and its velocity after a step."""
        velocity = momentum * velocity + (gradient + decay * theta)
        return theta - lr * velocity, velocity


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
        self.betas = _within("betas[0]", betas[0], 1), _within("betas[1]", betas[1], 1)
        self.eps = _within("eps", eps, math.inf)

    def settings(self) -> tuple[float, ...]:
        beta1, beta2 = self.betas
        # Both means start at 0, and are too small by these factors. Folding them into lr and eps mends that.
        first, second = 1 - beta1**self.steps, math.sqrt(1 - beta2**self.steps)
        return _within("lr", self.lr, math.inf) * second / first, self.eps * second, beta1, beta2, self.weight_decay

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


def _within(name: str, number: float, limit: float) -> float:
    if not 0 <= number < limit:
        raise ValueError(
            f"{name} must be at least 0 and {'finite' if limit == math.inf else f'below {limit}'}, not {number}"
        )
    return number
