"""Plots, through matplotlib. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine import functions
from ..engine.calculus import grad
from ..engine.compiler import compile
from ..engine.tables import as_finite, column_names, feature_matrix, require_same_rows
from ..engine.value import Value
from ..engine.vectors import array, data
from . import colors

Axes = Any
_MARKERS = "o^sDvP*X"
_GRID = 200


def plot_loss(history: Any, ax: Axes = None) -> Axes:
    """The loss at each epoch. Takes what `nn.fit` returns, or a list of losses."""
    curves = {"training": getattr(history, "loss", history), "validation": getattr(history, "validation_loss", [])}
    curves = {name: data(losses) for name, losses in curves.items() if len(losses)}
    if not curves:
        raise ValueError("there are no losses to plot")
    ax = _axes(ax)
    for (name, losses), color, style in zip(curves.items(), colors.SERIES, ["-", "--"]):
        ax.plot(
            np.arange(1, len(losses) + 1),
            losses,
            style,
            color=color,
            label=name,
            marker="o" if len(losses) == 1 else None,
        )
    losses = np.concatenate(list(curves.values()))
    ax.set(xlabel="epoch", ylabel="loss", yscale="log" if 0 < 20 * losses.min() < losses.max() else "linear")
    if len(curves) > 1:
        ax.legend()
    return ax


def plot_fit(model: Any, X: Any, y: Any, ax: Axes = None) -> Axes:
    """The data, the model's fit and the residuals between them.

    With one feature, that is the horizontal axis. With more, the prediction is.
    """
    rows, targets = as_finite(X, "X"), as_finite(y, "y")
    require_same_rows(X=rows, y=targets)
    predictions = np.asarray(model.predict(X))
    if not targets.size == predictions.size == len(rows):
        raise ValueError(
            f"plot_fit shows one target, but y has shape {targets.shape} and the predictions {predictions.shape}"
        )
    targets, predictions, target_name = targets.ravel(), predictions.ravel(), _names(y, ["y"])[0]
    if rows.size == len(rows):
        across, name = rows.ravel(), _names(X, ["x"])[0]
        line = np.linspace(across.min(), across.max(), _GRID)
        fitted = np.ravel(model.predict(line.reshape(-1, *rows.shape[1:])))
    else:
        across, name = predictions, f"predicted {target_name}"
        line = fitted = np.array([across.min(), across.max()])

    ax = _axes(ax)
    ax.vlines(across, predictions, targets, color=colors.ORANGE, linewidth=0.8, alpha=0.7, label="residuals")
    ax.scatter(across, targets, s=14, color=colors.BLUE, zorder=3, label="data")
    ax.plot(line, fitted, color=colors.INK, zorder=4, label="fit")
    ax.set(xlabel=name, ylabel=target_name)
    ax.legend()
    return ax


def plot_decision_boundary(model: Any, X: Any, y: Any, ax: Axes = None, *, threshold: float | None = None) -> Axes:
    """The rows of two features, over the regions in which the model chooses each class.

    A network with several outputs chooses the largest. One output is set against `threshold`: by default 0,
    or 0.5 if the outputs are not scores but estimates of labels 0 and 1, as after a sigmoid or least squares.
    """
    fitted_names = getattr(model, "feature_names", None)
    rows, labels = feature_matrix(X, fitted_names), np.ravel(y)
    if rows.shape[1:] != (2,):
        raise ValueError(f"a decision boundary needs X with 2 columns, not shape {rows.shape}")
    require_same_rows(X=rows, y=labels)
    margin = np.where(np.ptp(rows, axis=0) > 0, 0.08 * np.ptp(rows, axis=0), 1.0)
    across, up = np.meshgrid(*np.linspace(rows.min(axis=0) - margin, rows.max(axis=0) + margin, _GRID).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    classes, scores = _class_scores(model, grid, np.unique(labels).tolist())
    if scores.shape[1] == 1:
        threshold = _threshold(np.ravel(model.predict(rows)), labels) if threshold is None else threshold
        scores = np.column_stack([np.full(len(grid), threshold), scores])

    ax = _axes(ax)
    for index, label in enumerate(classes):
        color = colors.SERIES[index % len(colors.SERIES)]
        # How far this class leads the next best. Its zero line is smooth, where that of the winner's index is jagged.
        lead = (scores[:, index] - np.delete(scores, index, axis=1).max(axis=1)).reshape(across.shape)
        if lead.max() > 0:
            ax.contourf(across, up, lead, levels=[0, np.inf], colors=[color], alpha=0.18)
        marker = _MARKERS[(index + index // len(_MARKERS)) % len(_MARKERS)]
        ax.scatter(
            *rows[labels == label].T,
            s=24 if len(rows) > 20 else 90,
            color=color,
            marker=marker,
            edgecolors="white",
            linewidths=0.4,
            zorder=3,
            label=_literal(label),
        )
    names = [_literal(name) for name in fitted_names] if fitted_names else _names(X, ["x0", "x1"])
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend()
    return ax


def _class_scores(model: Any, grid: np.ndarray, labels: list[Any]) -> tuple[list[Any], np.ndarray]:
    if hasattr(model, "predict_proba"):
        return model.classes_.tolist(), model.predict_proba(grid)
    scores = model.predict(grid).reshape(len(grid), -1)
    count = max(scores.shape[1], 2)
    if len(labels) == count:
        return labels, scores
    if all(label in range(count) for label in labels):
        return list(range(count)), scores
    raise ValueError(f"the model tells {count} classes apart, but y has {len(labels)}")


def _threshold(outputs: np.ndarray, labels: np.ndarray) -> float:
    # Scores for class 0 are negative. Estimates of it are not, or only just, and average the share of 1s.
    is_estimate = (
        set(labels.tolist()) <= {0, 1}
        and abs(outputs.mean() - labels.mean()) < 0.1
        and outputs[labels == 0].sum() > -0.05 * len(labels)
    )
    return 0.5 if is_estimate or 0 <= outputs.min() <= outputs.max() <= 1 else 0.0


def plot_activations(activations: Any = ("sigmoid", "tanh", "relu"), ax: Axes = None) -> Axes:
    """Each activation, with its slope dashed. Takes names or functions."""
    points = np.linspace(-4, 4, 401)
    ax = _axes(ax)
    for index, activation in enumerate(
        [activations] if isinstance(activations, str) or callable(activations) else activations
    ):
        function = _activation_named(activation) if isinstance(activation, str) else activation
        name, color = getattr(activation, "__name__", activation), colors.SERIES[index % len(colors.SERIES)]
        ax.plot(points, data([function(x) for x in array(points)]), color=color, label=name)
        ax.plot(points, [grad(function)(x) for x in points], "--", color=color, linewidth=1.2, label=f"slope of {name}")
    ax.axhline(0, color=colors.FAINT, linewidth=0.6, zorder=0)
    ax.set(xlabel="x")
    ax.legend()
    return ax


def _activation_named(name: str) -> Callable[[Any], Any]:
    if name != "linear" and not (hasattr(Value, name) and hasattr(functions, name)):
        raise ValueError(f"unknown activation {name!r}")
    return getattr(functions, name, lambda x: x)


def plot_descent(loss: Callable[[Any], Any], path: Any, ax: Axes = None) -> Axes:
    """Steps across the contours of a loss of two parameters.

    `loss` takes an array of two Values. `path` lists the points visited; a dict of such lists compares several.
    """
    paths = {name: data(points) for name, points in (path if isinstance(path, dict) else {"": path}).items()}
    for points in paths.values():
        if points.shape[1:] != (2,) or not np.isfinite(points).all():
            raise ValueError(f"a path is a list of finite points with 2 numbers each, not shape {points.shape}")
    visited = np.concatenate(list(paths.values()))
    margin = 0.25 * np.maximum(np.ptp(visited, axis=0), 0.3 * np.ptp(visited, axis=0).max() or 1.0)
    across, up = np.meshgrid(*np.linspace(visited.min(axis=0) - margin, visited.max(axis=0) + margin, _GRID).T)
    heights = np.ma.masked_invalid(compile(loss)(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape))

    ax = _axes(ax)
    # Levels by quantile, closer together near the bottom, so that both the floor and the walls show.
    levels = np.unique(np.quantile(heights.compressed(), np.linspace(0.04, 0.98, 14) ** 2))
    ax.contour(across, up, heights, levels=levels, colors=colors.FAINT, linewidths=0.8, linestyles="solid")
    for index, (name, points) in enumerate(paths.items()):
        color = colors.SERIES[index % len(colors.SERIES)]
        ax.plot(
            *points.T,
            "-",
            marker=_MARKERS[index % len(_MARKERS)],
            color=color,
            markersize=4,
            linewidth=1.2,
            label=_literal(name),
        )
    if 1 / 3 < np.ptp(across) / np.ptp(up) < 3:
        ax.set_aspect("equal")  # so that the steepest way down crosses the contours at right angles
    ax.annotate("start", visited[0], (6, 6), textcoords="offset points")
    if isinstance(path, dict):
        ax.legend()
    return ax


def plot_transformation(matrix: Any, ax: Axes = None) -> Axes:
    """Where a 2 by 2 matrix moves the two basis vectors, and with them the whole grid."""
    matrix = data(matrix)
    if matrix.shape != (2, 2):
        raise ValueError(f"plot_transformation needs shape (2, 2), not {matrix.shape}")
    ax = _axes(ax)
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


def _axes(ax: Axes) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def _names(table: Any, otherwise: Sequence[str]) -> list[str]:
    name = getattr(table, "name", None)
    return [_literal(name) for name in column_names(table) or (otherwise if name is None else [name])]


def _literal(text: Any) -> str:
    """matplotlib would read what is between two dollar signs as mathematics."""
    return str(text).replace("$", r"\$")
