"""Plots of how a model trains, and of what it has learnt."""

from typing import Protocol

import numpy as np

from ...engine.numbers.array import unmasked
from ...engine.numbers.tables import Table, as_finite, feature_matrix, require_same_order, require_same_rows
from ...engine.ops.vectors import data
from ...nn import History
from .. import colors
from .axes import GRID, MARKERS, Axes, axes, literal, names_of


class Predictor(Protocol):
    """One of our models, or one of scikit-learn's."""

    def predict(self, X: Table) -> np.ndarray:
        """The outputs for each row."""


def plot_loss(history: History | list[float], ax: Axes = None) -> Axes:
    """The loss at each epoch. Takes what `nn.fit` returns, or a list of losses."""
    history = history if isinstance(history, History) else History(history)
    given = {"training": history.loss, "validation": history.validation_loss}
    curves = {name: data(losses) for name, losses in given.items() if len(losses)}
    if not curves:
        raise ValueError("there are no losses to plot")
    ax = axes(ax)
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


def plot_fit(model: Predictor, X: Table, y: Table, ax: Axes = None) -> Axes:
    """The data, the model's fit and the residuals between them.

    With one feature, that is the horizontal axis. With more, the prediction is.
    """
    rows, targets = as_finite(X, "X"), as_finite(y, "y")
    require_same_order(X=X, y=y)
    require_same_rows(X=rows, y=targets)
    predictions = np.asarray(model.predict(X))
    if not targets.size == predictions.size == len(rows):
        raise ValueError(
            f"plot_fit shows one target, but y has shape {targets.shape} and the predictions {predictions.shape}"
        )
    targets, predictions, target_name = targets.ravel(), predictions.ravel(), names_of(y, ["y"])[0]
    if rows.size == len(rows):
        across, name = rows.ravel(), names_of(X, ["x"])[0]
        line = np.linspace(across.min(), across.max(), GRID)
        fitted = np.ravel(model.predict(line.reshape(-1, *rows.shape[1:])))
    else:
        across, name = predictions, f"predicted {target_name}"
        line = fitted = np.array([across.min(), across.max()])

    ax = axes(ax)
    ax.vlines(across, predictions, targets, color=colors.ORANGE, linewidth=0.8, alpha=0.7, label="residuals")
    ax.scatter(across, targets, s=14, color=colors.BLUE, zorder=3, label="data")
    ax.plot(line, fitted, color=colors.INK, zorder=4, label="fit")
    ax.set(xlabel=name, ylabel=target_name)
    ax.legend()
    return ax


def plot_decision_boundary(
    model: Predictor, X: Table, y: Table, ax: Axes = None, *, threshold: float | None = None
) -> Axes:
    """The rows of two features, over the regions in which the model chooses each class.

    A network with several outputs chooses the largest. One output is set against `threshold`: by default 0,
    or 0.5 if the outputs are not scores but estimates of labels 0 and 1, as after a sigmoid or least squares.
    """
    fitted_names = getattr(model, "feature_names", None)
    rows, labels = feature_matrix(X, fitted_names), np.asarray(unmasked(y)).ravel()
    require_same_order(X=X, y=y)
    if rows.shape[1:] != (2,):
        raise ValueError(f"a decision boundary needs X with 2 columns, not shape {rows.shape}")
    require_same_rows(X=rows, y=labels)
    margin = np.where(np.ptp(rows, axis=0) > 0, 0.08 * np.ptp(rows, axis=0), 1.0)
    across, up = np.meshgrid(*np.linspace(rows.min(axis=0) - margin, rows.max(axis=0) + margin, GRID).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    classes, scores = _class_scores(model, grid, np.unique(labels).tolist())
    if scores.shape[1] == 1:
        threshold = _threshold(np.ravel(model.predict(rows)), labels) if threshold is None else threshold
        scores = np.column_stack([np.full(len(grid), threshold), scores])

    ax = axes(ax)
    for index, label in enumerate(classes):
        color = colors.SERIES[index % len(colors.SERIES)]
        # How far this class leads the next best. Its zero line is smooth, where that of the winner's index is jagged.
        lead = (scores[:, index] - np.delete(scores, index, axis=1).max(axis=1)).reshape(across.shape)
        if lead.max() > 0:
            ax.contourf(across, up, lead, levels=[0, np.inf], colors=[color], alpha=0.18)
        marker = MARKERS[(index + index // len(MARKERS)) % len(MARKERS)]
        ax.scatter(
            *rows[labels == label].T,
            s=24 if len(rows) > 20 else 90,
            color=color,
            marker=marker,
            edgecolors="white",
            linewidths=0.4,
            zorder=3,
            label=literal(label),
        )
    names = [literal(name) for name in fitted_names] if fitted_names else names_of(X, ["x0", "x1"])
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend()
    return ax


def _class_scores(model: Predictor, grid: np.ndarray, labels: list[object]) -> tuple[list[object], np.ndarray]:
    if hasattr(model, "predict_proba") and hasattr(model, "classes_"):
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
