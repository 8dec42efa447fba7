"""Plots of how a model trains, and of what it has learnt.

A network does not record which loss trained it, so these plots have to guess what a single output means. For labels
0 and 1, it is taken for a logit if its sigmoid fits the labels better than it does itself. Outputs of −3 and 4 are
logits, while 0.1 and 0.9 already estimate the labels. A model that has `predict_proba` needs no guessing.
"""

import importlib
from itertools import cycle
from typing import Any, Protocol

import numpy as np

from ...engine import rules
from ...engine.core.numbers import unmasked
from ...engine.data.tables import Table, as_finite, column_names, feature_matrix, require_same_order, require_same_rows
from ...engine.ops.nested import flatten
from ...engine.ops.vectors import data
from ...nn import History, Module
from ...nn.modes import predicting
from .. import colors
from .axes import MARKERS, RESOLUTION, Axes, axes, grid_around, literal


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
        marker = "o" if len(losses) == 1 else None  # a line of one point would not show
        ax.plot(np.arange(1, len(losses) + 1), losses, style, color=color, label=name, marker=marker)
    losses = np.concatenate(list(curves.values()))
    ax.set(xlabel="epoch", ylabel="loss")
    if 0 < 100 * losses.min() < losses.max():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")  # 0.01 is easier to read than 10⁻²
        ax.yaxis.set_minor_formatter("")
    if len(curves) > 1:
        ax.legend()
    return ax


def plot_fit(model: Predictor, X: Table, y: Table, ax: Axes = None) -> Axes:
    """The data, the model's fit and the residuals between them.

    With one feature, that is the horizontal axis. With more, the prediction is. For a model of two classes the fit is
    the probability of the second, and with several features the horizontal axis is its logit.
    """
    rows, classes = as_finite(X, "X"), _classes_of(model)
    targets = _as_zero_or_one(y, classes) if classes else as_finite(y, "y")
    require_same_order(X=X, y=y)
    require_same_rows(X=rows, y=targets)
    predictions = _predictions(model, X, targets)
    if not targets.size == predictions.size == len(rows):
        raise ValueError(
            f"plot_fit shows one target or two classes, "
            f"but y has shape {targets.shape} and the predictions {predictions.shape}"
        )
    targets, predictions, y_name = targets.ravel(), predictions.ravel(), _names_of(y, ["y"])[0]
    has_two_classes = bool(classes) or np.size(model.predict(X)) > len(rows)
    are_logits = has_two_classes or _are_logits(model, rows[0], predictions, targets)

    has_one_feature = rows.size == len(rows)
    across = rows.ravel() if has_one_feature else predictions
    line = np.linspace(across.min(), across.max(), RESOLUTION)
    if has_one_feature:
        x_name, fitted = _names_of(X, ["x"])[0], _predictions(model, line.reshape(-1, *rows.shape[1:]), targets).ravel()
    else:
        x_name, fitted = "logit" if are_logits else f"predicted {y_name}", line
    if are_logits:
        predictions, fitted = _sigmoid(predictions), _sigmoid(fitted)
        y_name = f"probability that {y_name} is {literal(classes[1]) if classes else 1}"

    ax = axes(ax)
    ax.vlines(across, predictions, targets, color=colors.ORANGE, linewidth=0.8, alpha=0.7, label="residuals")
    ax.scatter(across, targets, s=14, color=colors.BLUE, zorder=3, label="data")
    ax.plot(line, fitted, color=colors.INK, zorder=4, label="fit")
    ax.set(xlabel=x_name, ylabel=y_name)
    ax.legend()
    return ax


def _as_zero_or_one(y: Table, classes: list[object]) -> np.ndarray:
    """1 where the label is the second of the two classes, and 0 where it is the first."""
    if len(classes) > 2:
        raise ValueError(f"plot_fit shows two classes, not {len(classes)}; try plot_decision_boundary")
    labels = np.asarray(unmasked(y))
    if unknown := set(labels.ravel().tolist()).difference(classes):
        raise ValueError(f"y has the label {unknown.pop()!r}, but the model's classes are {classes}")
    return (labels == classes[1]).astype(float)


def _predictions(model: Any, X: Table, targets: np.ndarray) -> np.ndarray:
    """The model's outputs. If it has one for each of two classes, their difference, which is the second's logit."""
    outputs = np.log(model.predict_proba(X).clip(1e-300)) if _classes_of(model) else np.asarray(model.predict(X))
    has_two_classes = outputs.shape[1:] == (2,) and targets.size == len(targets) and _are_binary(targets)
    return outputs[:, 1] - outputs[:, 0] if has_two_classes else outputs


def plot_decision_boundary(
    model: Predictor, X: Table, y: Table, ax: Axes = None, *, threshold: float | None = None
) -> Axes:
    """The rows of two features, over the regions in which the model chooses each class, shaded by its probability.

    A network with several outputs chooses the largest. One output is set against `threshold`: by default 0,
    or 0.5 if the outputs are not logits but estimates of labels 0 and 1, as after a sigmoid or least squares.
    """
    fitted_names = getattr(model, "feature_names", None)
    rows, labels = feature_matrix(X, fitted_names), np.asarray(unmasked(y)).ravel()
    require_same_order(X=X, y=y)
    if rows.shape[1:] != (2,):
        raise ValueError(f"a decision boundary needs X with 2 columns, not shape {rows.shape}")
    require_same_rows(X=rows, y=labels)
    spans = np.ptp(rows, axis=0)
    across, up, grid = grid_around(rows, margin=np.where(spans > 0, 0.08 * spans, 1.0))
    classes, outputs = _classes_and_outputs(model, grid, np.unique(labels).tolist())

    if outputs.shape[1] > 1:
        sum_to_one = outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1)
        shades = outputs if sum_to_one else np.exp(outputs - np.logaddexp.reduce(outputs, axis=1, keepdims=True))
        are_probabilities = True
    else:
        at_rows = np.ravel(model.predict(rows))
        are_in_range = 0 <= at_rows.min() <= at_rows.max() <= 1
        is_second = (labels == classes[1]).astype(float)
        are_logits = _are_logits(model, rows[0], at_rows, is_second) if _are_binary(labels) else not are_in_range
        if are_logits:
            # Labels of −1 and 1 suggest a hinge loss, whose outputs say nothing of probability.
            second, middle, are_probabilities = _sigmoid(outputs), 0.0, -1 not in classes
        else:
            second, middle, are_probabilities = outputs.clip(0, 1), 0.5, are_in_range
        shades = np.column_stack([1 - second, second])
        # With the threshold as the first class's output, the larger output wins here too.
        outputs = np.column_stack([np.full(len(grid), middle if threshold is None else threshold), outputs])

    ax = axes(ax)
    meaning = f"probability of {_class_name(classes[1]) if len(classes) == 2 else 'the likeliest class'}"
    _shade(ax, across, up, shades, meaning if are_probabilities else "")
    dots = {"s": 24 if len(rows) > 20 else 90, "edgecolors": "white", "linewidths": 0.4, "zorder": 3}
    for (index, label), color in zip(enumerate(classes), cycle(colors.SERIES)):
        # This is how far the class leads the next best. Its contour at 0 is smooth, unlike the outline of an argmax.
        lead = (outputs[:, index] - np.delete(outputs, index, axis=1).max(axis=1)).reshape(across.shape)
        if lead.max() > 0:
            ax.contourf(across, up, lead, levels=[0, np.inf], colors=[color], alpha=0.04)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, levels=[0], colors=colors.INK, linewidths=0.8)
        marker = MARKERS[(index + index // len(MARKERS)) % len(MARKERS)]  # a colour that comes again gets another
        ax.scatter(*rows[labels == label].T, color=color, marker=marker, label=_class_name(label), **dots)
    names = list(map(literal, fitted_names)) if fitted_names else _names_of(X, ["x0", "x1"])
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend()
    return ax


def _classes_and_outputs(model: Any, grid: np.ndarray, labels: list[object]) -> tuple[list[object], np.ndarray]:
    """The classes that the model tells apart, and a row of its outputs for each point of the grid."""
    if classes := _classes_of(model):
        return classes, model.predict_proba(grid)
    outputs = model.predict(grid).reshape(len(grid), -1)
    count = max(outputs.shape[1], 2)
    if len(labels) == count:
        return labels, outputs
    if all(label in range(count) for label in labels):
        return list(range(count)), outputs
    raise ValueError(f"the model tells {count} classes apart, but y has {len(labels)}")


def _shade(ax: Axes, across: np.ndarray, up: np.ndarray, probabilities: np.ndarray, meaning: str) -> None:
    """White where the model cannot tell, and a class's colour where it is sure. A `meaning` gets a colour bar."""
    count, palette = probabilities.shape[1], importlib.import_module("matplotlib.colors")
    sureness = (probabilities.max(axis=1, keepdims=True) - 1 / count) / (1 - 1 / count)
    pale = 1 - 0.42 * (1 - palette.to_rgba_array(colors.SERIES)[:, :3])
    pixels = 1 - sureness * (1 - pale[probabilities.argmax(axis=1) % len(pale)])
    extent = across.min(), across.max(), up.min(), up.max()
    ax.imshow(pixels.reshape(*across.shape, 3).clip(0, 1), extent=extent, origin="lower", aspect="auto", zorder=0)
    if meaning:
        ends, lowest = ([pale[0], "white", pale[1]], 0) if count == 2 else (["white", "0.6"], 1 / count)
        scale = importlib.import_module("matplotlib.cm").ScalarMappable(
            palette.Normalize(lowest, 1), palette.LinearSegmentedColormap.from_list("", ends)
        )
        ax.figure.colorbar(scale, cax=ax.inset_axes((1.02, 0, 0.035, 1)), label=meaning)


def _classes_of(model: Any) -> list[object]:
    """The classes of a fitted classifier in scikit-learn's style. Any other model has none."""
    return model.classes_.tolist() if hasattr(model, "predict_proba") and hasattr(model, "classes_") else []


def _class_name(label: object) -> str:
    """A class's label, ready to be shown. The float 1.0 is shown as 1."""
    return literal(int(label) if isinstance(label, float) and label.is_integer() else label)


def _are_binary(labels: np.ndarray) -> bool:
    return set(labels.ravel().tolist()) <= {0, 1}


def _are_logits(model: Predictor, row: np.ndarray, outputs: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the outputs are meant to go through a sigmoid. The `row` is for finding out if the model ends in one."""
    if not _are_binary(labels):
        return False
    if isinstance(model, Module):
        output = flatten(predicting(model)(row if row.ndim else row.item()))[0]
        if getattr(output, "op", None) is rules.SIGMOID:
            return False
    return bool(np.square(_sigmoid(outputs) - labels).sum() < np.square(outputs - labels).sum())


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def _names_of(table: Table, otherwise: list[str]) -> list[str]:
    """The names of a DataFrame's columns or of a Series, ready to be shown."""
    name = getattr(table, "name", None)
    return list(map(literal, column_names(table) or (otherwise if name is None else [name])))
