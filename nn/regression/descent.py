"""Gradient descent for the regressions: the textbook's, with a learning rate, and L-BFGS, which needs none."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

LossAndGradient = Callable[[np.ndarray], tuple[float, np.ndarray]]
RecentSteps = deque[tuple[np.ndarray, np.ndarray]]  # each step, and how it changed the gradient

_TOLERANCE = 1e-13
_STEPS_REMEMBERED = 20
_MOST_HALVINGS = 60


def gradient_descent(
    objective: LossAndGradient, theta: np.ndarray, lr: float, most_steps: int
) -> tuple[np.ndarray, list[float]]:
    """Step by `lr` times the gradient, until that no longer moves anything. Returns each point, and its loss."""
    path, losses = [], []
    while True:
        loss, gradient = objective(theta)
        path.append(theta)
        losses.append(loss)
        if not loss <= 1e6 * losses[0]:  # on a convex loss, a step that is short enough never goes up
            raise FloatingPointError(
                f"gradient descent diverged: the loss grew from {losses[0]:.3g} to {loss:.3g} in {len(path) - 1} "
                f"steps. Lower lr={lr:g}, or scale the columns."
            )
        if len(path) > most_steps or np.all(abs(lr * gradient) <= 1e-15 * abs(theta).max()):
            return np.array(path), losses
        theta = theta - lr * gradient


class Minimum(NamedTuple):
    """Where L-BFGS ended, the loss before each step and at the end, and the gradient that is left."""

    theta: np.ndarray
    losses: list[float]
    gradient: np.ndarray


def lbfgs(objective: LossAndGradient, theta: np.ndarray, most_steps: int) -> Minimum:
    """Go downhill on a convex loss until the gradient all but vanishes.

    How the gradient changed over the last few steps measures the loss's curvature. Each step is the gradient divided
    by that curvature, and is halved until it lowers the loss.
    """
    loss, gradient = objective(theta)
    losses = [loss]
    recent: RecentSteps = deque(maxlen=_STEPS_REMEMBERED)
    while abs(gradient).max() > _TOLERANCE and len(losses) <= most_steps:
        step = -_divided_by_curvature(gradient, recent)
        for _ in range(_MOST_HALVINGS):
            with suppress(FloatingPointError):  # the step is so long that the loss overflows
                new_loss, new_gradient = objective(theta + step)
                derivative = gradient @ step  # of the loss, along the step
                # Near the bottom the loss is flat to rounding, but its derivative still shows an overshoot.
                is_level = new_loss <= loss + 1e-13 * abs(loss) and new_gradient @ step < -derivative / 2
                if new_loss <= loss + 1e-4 * derivative or is_level:
                    break
            step = step / 2
        else:
            break
        change = new_gradient - gradient
        if step @ change > 0:
            recent.append((step, change))
        theta, loss, gradient = theta + step, new_loss, new_gradient
        losses.append(loss)
    return Minimum(theta, losses, gradient)


def _divided_by_curvature(gradient: np.ndarray, recent: RecentSteps) -> np.ndarray:
    """The two-loop recursion, which multiplies the gradient by an estimate of the inverse Hessian."""
    direction, shares = gradient, []
    for step, change in reversed(recent):
        shares.append(step @ direction / (step @ change))
        direction = direction - shares[-1] * change
    if recent:
        step, change = recent[-1]
        direction = direction * (step @ change / (change @ change))
    for (step, change), share in zip(recent, reversed(shares)):
        direction = direction + (share - change @ direction / (step @ change)) * step
    return direction
