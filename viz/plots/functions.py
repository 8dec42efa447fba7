"""Plots that need no model: activations, a descent across a loss surface, and a matrix as a transformation."""

from collections.abc import Callable, Iterable
from itertools import cycle

import numpy as np

from ...engine.calculus.derivatives import jacobian
from ...engine.compiler import compile
from ...engine.ops.nested import Numbers
from ...engine.ops.registry import FUNCTIONS
from ...engine.ops.vectors import array, data
from .. import colors
from .axes import AS_VECTOR, MARKERS, Axes, axes, grid_around, literal

Function = Callable[..., Numbers]


def plot_activations(
    activations: str | Function | Iterable[str | Function] = ("sigmoid", "tanh", "relu"), ax: Axes = None
) -> Axes:
    """Each activation, with its derivative dashed. Takes names or functions."""
    if isinstance(activations, str) or callable(activations):
        activations = [activations]
    ax, points = axes(ax), np.linspace(-4, 4, 401)
    for activation, color in zip(activations, cycle(colors.SERIES)):
        function = _activation_named(activation) if isinstance(activation, str) else activation
        name = getattr(activation, "__name__", activation)
        ax.plot(points, data([function(x) for x in array(points)]), color=color, label=name)
        derivatives = data([jacobian(function)(x) for x in points])
        ax.plot(points, derivatives, "--", color=color, linewidth=1.2, label=f"derivative of {name}")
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
    paths = {name: data(points) for name, points in path.items()} if isinstance(path, dict) else {"": data(path)}
    for points in paths.values():
        if points.shape[1:] != (2,) or not np.isfinite(points).all():
            raise ValueError(f"a path is a list of finite points with 2 numbers each, not shape {points.shape}")
    visited = np.concatenate(list(paths.values()))
    spans = np.ptp(visited, axis=0)
    least_span = 0.3 * spans.max() or 1.0  # a path along one axis still needs some room beside it
    across, up, grid = grid_around(visited, margin=0.25 * np.maximum(spans, least_span))
    heights = np.ma.masked_invalid(compile(loss)(grid).reshape(across.shape))

    ax = axes(ax)
    # The levels go by quantile, closer together near the bottom, so that both the floor and the walls show.
    levels = np.unique(np.quantile(heights.compressed(), np.linspace(0.04, 0.98, 14) ** 2))
    ax.contour(across, up, heights, levels=levels, colors=colors.FAINT, linewidths=0.8, linestyles="solid")
    for (name, points), color, marker in zip(paths.items(), cycle(colors.SERIES), cycle(MARKERS)):
        ax.plot(*points.T, "-", marker=marker, color=color, markersize=4, linewidth=1.2, label=literal(name))
    if 1 / 3 < np.ptp(across) / np.ptp(up) < 3:
        ax.set_aspect("equal")  # so that the steepest way down crosses the contours at right angles
    heading = visited[min(1, len(visited) - 1)] - visited[0]
    rise = -14 if heading[1] > 0 else 7  # on the side that the path does not take
    ax.annotate("start", visited[0], (0, rise), textcoords="offset points", ha="center")
    if isinstance(path, dict):
        ax.legend()
    return ax


def plot_transformation(matrix: Numbers, ax: Axes = None) -> Axes:
    """Where a 2 by 2 matrix moves the two basis vectors, and with them the whole grid."""
    matrix = data(matrix) + 0.0  # adding 0 turns −0 into 0, for the legend
    if matrix.shape != (2, 2):
        raise ValueError(f"plot_transformation needs shape (2, 2), not {matrix.shape}")
    ax = axes(ax)
    for offset in range(-8, 9):
        vertical = [[offset, offset], [-8, 8]]  # the x and the y of a grid line's two ends
        for line in vertical, vertical[::-1]:
            ax.plot(*matrix @ line, color=colors.SKY, linewidth=0.5, alpha=0.6, zorder=0)
    square = [[0, 1, 1, 0], [0, 0, 1, 1]]
    ax.fill(*square, facecolor="none", edgecolor=colors.FAINT, linestyle=":")
    ax.fill(*matrix @ square, color=colors.SKY, alpha=0.25)
    for before, after, color in zip(np.eye(2), matrix.T, [colors.BLUE, colors.VERMILION]):
        move = f"({before[0]:g}, {before[1]:g}) → ({after[0]:.3g}, {after[1]:.3g})"
        ax.quiver(0, 0, *before, color=color, alpha=0.3, width=0.012, **AS_VECTOR)
        ax.quiver(0, 0, *after, color=color, label=move, width=0.012, **AS_VECTOR)
    reach = 1.25 * max(abs(matrix @ square).max(), 1)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.legend(loc="lower left")
    return ax
