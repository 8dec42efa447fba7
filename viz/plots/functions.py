"""Plots of activations, losses and matrices in themselves."""

from collections.abc import Callable, Iterable

import numpy as np

from ...engine.calculus.derivatives import jacobian
from ...engine.compiler import compile
from ...engine.ops.nested import Numbers
from ...engine.ops.registry import FUNCTIONS
from ...engine.ops.vectors import array, data
from .. import colors
from .axes import GRID, MARKERS, Axes, axes, literal

Function = Callable[..., Numbers]


def plot_activations(
    activations: str | Function | Iterable[str | Function] = ("sigmoid", "tanh", "relu"), ax: Axes = None
) -> Axes:
    """Each activation, with its slope dashed. Takes names or functions."""
    points = np.linspace(-4, 4, 401)
    ax = axes(ax)
    for index, activation in enumerate(
        [activations] if isinstance(activations, str) or callable(activations) else activations
    ):
        function = _activation_named(activation) if isinstance(activation, str) else activation
        name, color = getattr(activation, "__name__", activation), colors.SERIES[index % len(colors.SERIES)]
        ax.plot(points, data([function(x) for x in array(points)]), color=color, label=name)
        ax.plot(
            points,
            data([jacobian(function)(x) for x in points]),
            "--",
            color=color,
            linewidth=1.2,
            label=f"slope of {name}",
        )
    ax.axhline(0, color=colors.FAINT, linewidth=0.6, zorder=0)
    ax.set(xlabel="x")
    ax.legend()
    return ax


def _activation_named(name: str) -> Function:
    if name != "linear" and name not in FUNCTIONS:
        raise ValueError(f"unknown activation {name!r}")
    return FUNCTIONS.get(name, lambda x: x)


def plot_descent(loss: Function, path: Numbers | dict[str, Numbers], ax: Axes = None) -> Axes:
    """Steps across the contours of a loss of two parameters.

    `loss` takes an array of two Values. `path` lists the points visited; a dict of such lists compares several.
    """
    paths = {name: data(points) for name, points in (path if isinstance(path, dict) else {"": path}).items()}
    for points in paths.values():
        if points.shape[1:] != (2,) or not np.isfinite(points).all():
            raise ValueError(f"a path is a list of finite points with 2 numbers each, not shape {points.shape}")
    visited = np.concatenate(list(paths.values()))
    margin = 0.25 * np.maximum(np.ptp(visited, axis=0), 0.3 * np.ptp(visited, axis=0).max() or 1.0)
    across, up = np.meshgrid(*np.linspace(visited.min(axis=0) - margin, visited.max(axis=0) + margin, GRID).T)
    heights = np.ma.masked_invalid(compile(loss)(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape))

    ax = axes(ax)
    # Levels by quantile, closer together near the bottom, so that both the floor and the walls show.
    levels = np.unique(np.quantile(heights.compressed(), np.linspace(0.04, 0.98, 14) ** 2))
    ax.contour(across, up, heights, levels=levels, colors=colors.FAINT, linewidths=0.8, linestyles="solid")
    for index, (name, points) in enumerate(paths.items()):
        color = colors.SERIES[index % len(colors.SERIES)]
        ax.plot(
            *points.T,
            "-",
            marker=MARKERS[index % len(MARKERS)],
            color=color,
            markersize=4,
            linewidth=1.2,
            label=literal(name),
        )
    if 1 / 3 < np.ptp(across) / np.ptp(up) < 3:
        ax.set_aspect("equal")  # so that the steepest way down crosses the contours at right angles
    ax.annotate("start", visited[0], (6, 6), textcoords="offset points")
    if isinstance(path, dict):
        ax.legend()
    return ax


def plot_transformation(matrix: Numbers, ax: Axes = None) -> Axes:
    """Where a 2 by 2 matrix moves the two basis vectors, and with them the whole grid."""
    matrix = data(matrix)
    if matrix.shape != (2, 2):
        raise ValueError(f"plot_transformation needs shape (2, 2), not {matrix.shape}")
    ax = axes(ax)
    square = np.array([[0, 1, 1, 0], [0, 0, 1, 1]])
    reach = 1.25 * max(abs(matrix @ square).max(), 1)
    for offset in range(-8, 9):
        for line in [[offset, offset], [-8, 8]], [[-8, 8], [offset, offset]]:
            ax.plot(*matrix @ line, color=colors.SKY, linewidth=0.5, alpha=0.6, zorder=0)
    ax.fill(*square, facecolor="none", edgecolor=colors.FAINT, linestyle=":")
    ax.fill(*matrix @ square, color=colors.SKY, alpha=0.25)
    arrow = {"angles": "xy", "scale_units": "xy", "scale": 1}
    for before, after, color in zip(np.eye(2), matrix.T + 0.0, [colors.BLUE, colors.VERMILION]):
        ax.quiver(0, 0, *before, color=color, alpha=0.3, **arrow)
        ax.quiver(
            0,
            0,
            *after,
            color=color,
            label=f"({before[0]:g}, {before[1]:g}) → ({after[0]:.3g}, {after[1]:.3g})",
            **arrow,
        )
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.legend(loc="lower left")
    return ax
