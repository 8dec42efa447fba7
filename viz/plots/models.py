"""Plots of how a model trains, and of what it has learnt."""

import importlib
from typing import Any, Protocol

import numpy as np

from ...engine import rules
from ...engine.core.numbers import unmasked
from ...engine.data.tables import Table, as_finite, feature_matrix, require_same_order, require_same_rows
from ...engine.ops.nested import flatten
from ...engine.ops.vectors import data
from ...nn import History, Module
from ...nn.modes import predicting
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

    With one feature, that is the horizontal axis. With more, the prediction is. For a model of two classes the fit is
    the probability of the second, and with several features the horizontal axis is its score.
    """
    rows, classes = as_finite(X, "X"), _classes_of(model)
    if len(classes) > 2:
        raise ValueError(f"plot_fit shows two classes, not {len(classes)}; try plot_decision_boundary")
    if classes and (strangers := set(np.ravel(unmasked(y)).tolist()).difference(classes)):
        raise ValueError(f"y has the label {strangers.pop()!r}, but the model's classes are {classes}")
    targets = (np.asarray(unmasked(y)) == classes[1]).astype(float) if classes else as_finite(y, "y")
    require_same_order(X=X, y=y)
    require_same_rows(X=rows, y=targets)
    predictions = _outputs(model, X, targets)
    if not targets.size == predictions.size == len(rows):
        raise ValueError(
            f"plot_fit shows one target or two classes, "
            f"but y has shape {targets.shape} and the predictions {predictions.shape}"
        )
    targets, predictions, target_name = targets.ravel(), predictions.ravel(), names_of(y, ["y"])[0]
    are_scores = (
        bool(classes) or np.size(model.predict(X)) > len(rows) or _are_scores(model, rows[0], predictions, targets)
    )
    if rows.size == len(rows):
        across, name = rows.ravel(), names_of(X, ["x"])[0]
        line = np.linspace(across.min(), across.max(), GRID)
        fitted = np.ravel(_outputs(model, line.reshape(-1, *rows.shape[1:]), targets))
    else:
        across, name = predictions, "score" if are_scores else f"predicted {target_name}"
        line = fitted = np.linspace(across.min(), across.max(), GRID)
    if are_scores:
        predictions, fitted = _sigmoid(predictions), _sigmoid(fitted)
        target_name = f"probability that {target_name} is {literal(classes[1]) if classes else 1}"

    ax = axes(ax)
    ax.vlines(across, predictions, targets, color=colors.ORANGE, linewidth=0.8, alpha=0.7, label="residuals")
    ax.scatter(across, targets, s=14, color=colors.BLUE, zorder=3, label="data")
    ax.plot(line, fitted, color=colors.INK, zorder=4, label="fit")
    ax.set(xlabel=name, ylabel=target_name)
    ax.legend()
    return ax


def _classes_of(model: Any) -> list[object]:
    return model.classes_.tolist() if hasattr(model, "predict_proba") and hasattr(model, "classes_") else []


def _sigmoid(scores: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -scores))


def _outputs(model: Any, X: Table, targets: np.ndarray) -> np.ndarray:
    """A model's predictions. For two classes, the score whose sigmoid is the probability of the second."""
    outputs = np.log(model.predict_proba(X).clip(1e-300)) if _classes_of(model) else np.asarray(model.predict(X))
    has_two_scores = outputs.shape[1:] == (2,) and targets.size == len(targets) and set(np.ravel(targets)) <= {0, 1}
    return outputs[:, 1] - outputs[:, 0] if has_two_scores else outputs


def _ends_in_a_sigmoid(model: Module, row: np.ndarray) -> bool:
    return getattr(flatten(predicting(model)(row if row.ndim else row.item()))[0], "op", None) is rules.SIGMOID


def _are_scores(model: Any, row: np.ndarray, outputs: np.ndarray, labels: np.ndarray) -> bool:
    """Whether outputs for labels 0 and 1 are meant to go through a sigmoid: that is, if they then fit better."""
    if not set(labels.tolist()) <= {0, 1} or (isinstance(model, Module) and _ends_in_a_sigmoid(model, row)):
        return False
    return bool(np.square(_sigmoid(outputs) - labels).sum() < np.square(outputs - labels).sum())


def plot_decision_boundary(
    model: Predictor, X: Table, y: Table, ax: Axes = None, *, threshold: float | None = None
) -> Axes:
    """The rows of two features, over the regions in which the model chooses each class, shaded by its probability.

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
        outputs, is_second = np.ravel(model.predict(rows)), (labels == classes[1]).astype(float)
        is_within = bool(0 <= outputs.min() <= outputs.max() <= 1)
        is_estimate = (
            not _are_scores(model, rows[0], outputs, is_second) if set(labels.tolist()) <= {0, 1} else is_within
        )
        chance = np.clip(scores, 0, 1) if is_estimate else _sigmoid(scores)
        chances, is_probability = np.column_stack([1 - chance, chance]), is_within if is_estimate else -1 not in classes
        scores = np.column_stack([np.full(len(grid), 0.5 * is_estimate if threshold is None else threshold), scores])
    else:
        are_chances = scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1)
        chances = scores if are_chances else np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        is_probability = True

    ax = axes(ax)
    _shade(
        ax,
        across,
        up,
        chances,
        f"probability of {literal(classes[1]) if len(classes) == 2 else 'the likeliest class'}" * is_probability,
    )
    for index, label in enumerate(classes):
        color = colors.SERIES[index % len(colors.SERIES)]
        # How far this class leads the next best. Its zero line is smooth, where that of the winner's index is jagged.
        lead = (scores[:, index] - np.delete(scores, index, axis=1).max(axis=1)).reshape(across.shape)
        if lead.max() > 0:
            ax.contourf(across, up, lead, levels=[0, np.inf], colors=[color], alpha=0.04)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, levels=[0], colors=colors.INK, linewidths=0.8)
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


def _class_scores(model: Any, grid: np.ndarray, labels: list[object]) -> tuple[list[object], np.ndarray]:
    if classes := _classes_of(model):
        return classes, model.predict_proba(grid)
    scores = model.predict(grid).reshape(len(grid), -1)
    count = max(scores.shape[1], 2)
    if len(labels) == count:
        return labels, scores
    if all(label in range(count) for label in labels):
        return list(range(count)), scores
    raise ValueError(f"the model tells {count} classes apart, but y has {len(labels)}")


def _shade(ax: Axes, across: np.ndarray, up: np.ndarray, chances: np.ndarray, meaning: str) -> None:
    """White where the model cannot tell, and a class's colour where it is sure. A key gives the `meaning`."""
    count, palette = chances.shape[1], importlib.import_module("matplotlib.colors")
    sureness = (chances.max(axis=1, keepdims=True) - 1 / count) / (1 - 1 / count)
    pale = 1 - 0.42 * (1 - palette.to_rgba_array(colors.SERIES)[:, :3])
    pixels = 1 - sureness * (1 - pale[chances.argmax(axis=1) % len(pale)])
    extent = across.min(), across.max(), up.min(), up.max()
    ax.imshow(pixels.reshape(*across.shape, 3).clip(0, 1), extent=extent, origin="lower", aspect="auto", zorder=0)
    if meaning:
        ends, lowest = ([pale[0], "white", pale[1]], 0) if count == 2 else (["white", "0.6"], 1 / count)
        scale = importlib.import_module("matplotlib.cm").ScalarMappable(
            palette.Normalize(lowest, 1), palette.LinearSegmentedColormap.from_list("", ends)
        )
        ax.figure.colorbar(scale, cax=ax.inset_axes((1.02, 0, 0.035, 1)), label=meaning)
