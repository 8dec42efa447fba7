"""Logistic regression, with scikit-learn's names for its parts."""

import math
from typing import Self

import numpy as np

from ...engine.core.numbers import unmasked
from ...engine.core.pickling import stored
from ...engine.data.tables import Table, feature_matrix, require_same_order, require_same_rows
from ...engine.data.weighting import Weighting
from ..training.losses import binary_cross_entropy, cross_entropy
from .base import Regression, as_columns
from .newton import newtons_method, probabilities, standard_errors
from .problem import Problem
from .summary import Summary, logistic_summary

_MOST_CLASSES = 1000


@stored
class LogisticRegression(Regression):
    """A linear classifier: sigmoid for two classes, softmax for more. Labels may be of any kind.

    It minimises C × the summed cross-entropy + half the squared weights, so a smaller `C` gives smaller
    weights, and `C=math.inf` no penalty.
    """

    _estimator_type = "classifier"

    def __init__(self, C: float = 1.0, *, fit_intercept: bool = True, max_iter: int = 10_000) -> None:
        if not C > 0:
            raise ValueError(f"C must be above 0, not {C}")
        super().__init__(fit_intercept, max_iter)
        self.C = C
        self.classes_: np.ndarray

    def fit(self, X: Table, y: Table, sample_weight: Table | None = None) -> Self:
        """Fit to the rows of `X` and the labels `y`, and return the model. A row of weight 2 counts as two rows."""
        rows, labels = as_columns(feature_matrix(X, None)), _labels(y)
        problem = Problem(X, y, sample_weight, rows, labels, self.fit_intercept)
        rows = problem.rows
        classes, indices = _classes(labels[problem.kept])
        if math.isinf(self.C):
            problem.factorized()  # with no penalty the columns must be independent, and this checks that

        outputs, loss = (1, binary_cross_entropy) if len(classes) == 2 else (len(classes), cross_entropy)
        penalty = 1 / (self.C * problem.total)
        # The Hessian is roughly 0.1 XᵀX / n + penalty × I. RᵀR is that matrix, so R⁻¹ is a good preconditioner.
        centred = problem.scaled(problem.centred(rows)[0])
        stacked = np.vstack([centred * math.sqrt(0.1 / len(rows)), math.sqrt(penalty) * np.eye(problem.width)])
        to_weights = np.linalg.inv(np.linalg.qr(stacked, mode="r"))
        weights, biases, minimum = problem.minimize(indices, outputs, loss, to_weights, self.max_iter, penalty)
        converged = bool(abs(minimum.gradient).max() < 1e-9)
        if math.isinf(self.C):
            converged = newtons_method(problem, indices, weights, biases)
        self._store_fit(problem, weights, biases, minimum.losses, converged)
        self.classes_ = classes
        predicted = self.predict_proba(rows)
        if math.isinf(self.C):  # a penalty biases the weights, and then their spread alone would mislead
            self.statistics["standard_errors"] = standard_errors(problem, predicted).tolist()
        self.statistics["accuracy"] = float(np.average(predicted.argmax(axis=1) == indices, weights=problem.relative))
        return self

    @property
    def coef_(self) -> np.ndarray:
        """The weights: shape (1, features) for two classes, otherwise (classes, features)."""
        return self._coefficients()[:, :-1]

    @property
    def intercept_(self) -> np.ndarray:
        """The biases, one for each row of `coef_`."""
        return self._coefficients()[:, -1]

    def decision_function(self, X: Table) -> np.ndarray:
        """The logits of each row. With two classes, a row has just one."""
        logits = self._outputs(X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def predict_proba(self, X: Table) -> np.ndarray:
        """For each row, the probability of each of `classes_`."""
        return probabilities(self._outputs(X))

    def predict(self, X: Table) -> np.ndarray:
        """The likeliest label for each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Table, y: Table, sample_weight: Table | None = None) -> float:
        """The share of the rows, or of their weight, whose label it gets right."""
        require_same_order(X=X, y=y)
        predictions, labels = self.predict(X), _labels(y)
        kinds = {isinstance(label, str) for label in self.classes_.tolist()}
        if odd := [label for label in set(labels.tolist()) if isinstance(label, str) not in kinds]:
            raise ValueError(
                f"y has the label {odd[0]!r}, but the model was fitted on {self.classes_.tolist()!r:.80}. "
                "Text and numbers never match: convert y, as with y.astype(int) or y.astype(str)."
            )
        require_same_rows(X=predictions, y=labels)
        weighting = Weighting(sample_weight, X, y, predictions)
        is_right = predictions.astype(object) == labels.astype(object)
        return float(np.average(is_right[weighting.kept], weights=weighting.relative))

    def summary(self) -> Summary:
        """What the coefficients mean, as odds ratios."""
        return logistic_summary(self._coefficients(), self.feature_names, self.classes_.tolist(), self.statistics)

    def __repr__(self) -> str:
        return f"LogisticRegression(C={self.C})"


def _labels(y: Table) -> np.ndarray:
    """`y` as a flat array, with no label missing."""
    mixed = isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1
    labels = np.asarray(unmasked(y), dtype=object if mixed else None)  # NumPy would turn [1, "a"] into text
    if labels.ndim == 0 or labels.size != len(labels):
        raise ValueError(f"y should be a 1d array, with one label for each row, not of shape {labels.shape}")
    labels = labels.ravel()
    if labels.dtype.kind in "Of":
        for row, label in enumerate(labels.tolist()):
            if label is None or str(label) == "<NA>" or label != label:  # only NaN differs from itself
                raise ValueError(f"y, row {row}: the label is missing ({label}). Drop such rows")
    return labels


def _classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's position among them."""
    distinct = list(dict.fromkeys(labels.tolist()))
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=str)
    if not 2 <= len(distinct) <= _MOST_CLASSES:
        found = "1 class" if len(distinct) == 1 else len(distinct)
        raise ValueError(f"a classifier needs from 2 to {_MOST_CLASSES} classes, but y has {found}")
    if len(distinct) > 20 and any(isinstance(label, float) and not label.is_integer() for label in distinct):
        raise ValueError(f"y has {len(distinct)} different numbers, so it looks continuous; use LinearRegression")
    index_of = {label: index for index, label in enumerate(distinct)}
    return np.array(distinct, dtype=labels.dtype), np.array([index_of[label] for label in labels.tolist()])
