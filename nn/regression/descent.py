"""Gradient descent for the regressions: with step sizes of its own choosing, or with a learning rate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_MEMORY = 20


class Descent(NamedTuple):
    """Where the descent ended, the loss before each step and at the end, and what is left of the gradient."""

    theta: np.ndarray
    losses: list[float]
    steepest_slope: float


def descend(objective: Objective, theta: np.ndarray, tolerance: float, most_steps: int) -> Descent:
    """Go downhill on a convex loss until no slope exceeds `tolerance`.

    Each step is along the gradient, bent by how the gradient changed over the last few steps (L-BFGS). That
    measures the loss's curvature, so there is no learning rate to tune.
    """
    loss, gradient = objective(theta)
    losses = [loss]
    recent: list[tuple[np.ndarray, np.ndarray]] = []  # (a step, how it changed the gradient)
    while abs(gradient).max() > tolerance and len(losses) <= most_steps:
        step = -_bent(gradient, recent)
        for _ in range(60):
            try:
                new_loss, new_gradient = objective(theta + step)
                # Near the bottom the loss is flat to rounding, but its slope still shows an overshoot.
                slope, new_slope = gradient @ step, new_gradient @ step
                if new_loss <= loss + 1e-4 * slope or (new_loss <= loss + 1e-13 * abs(loss) and new_slope < -slope / 2):
                    break
            except FloatingPointError:
                pass  # so far that the loss overflowed
            step = step / 2
        else:
            break
        if step @ (new_gradient - gradient) > 0:
            recent = [*recent[1 - _MEMORY :], (step, new_gradient - gradient)]
        theta, loss, gradient = theta + step, new_loss, new_gradient
        losses.append(loss)
    return Descent(theta, losses, float(abs(gradient).max()))


def _bent(gradient: np.ndarray, recent: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The gradient divided by the curvature that the recent steps have seen."""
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


def descend_plainly(
    objective: Objective, theta: np.ndarray, lr: float, most_steps: int
) -> tuple[np.ndarray, list[float]]:
    """Step by `lr` times the gradient, until that no longer moves anything. Gives each point, and its loss."""
    path, losses = [theta], list[float]()
    while True:
        loss, gradient = objective(path[-1])
        losses.append(loss)
        if not loss <= 1e6 * losses[0]:  # on a bowl, a step that is short enough never goes up
            raise FloatingPointError(
                f"gradient descent diverged: the loss grew from {losses[0]:.3g} to {loss:.3g} in {len(path) - 1} "
                f"steps. Lower lr={lr:g}, or scale the columns."
            )
        if len(path) > most_steps or np.all(abs(lr * gradient) <= 1e-15 * abs(path[-1]).max()):
            return np.array(path), losses
        path.append(path[-1] - lr * gradient)
