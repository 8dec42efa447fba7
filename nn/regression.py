"""Linear and logistic regression: one linear `Layer`, with scikit-learn's names for its parts."""

import math
import warnings
from os import PathLike
from typing import Any, Self

import numpy as np

from ..engine.compiler import compile
from ..engine.tables import as_finite, column_names, feature_matrix, require_same_rows
from ..engine.value import Value
from ..engine.vectors import data
from . import least_squares
from .descent import Descent, descend
from .losses import binary_cross_entropy, cross_entropy, mse
from .modules import Layer
from .summary import Summary, linear_summary, logistic_summary
from .training import History

_MOST_CLASSES = 1000


class ConvergenceWarning(UserWarning):
    """Gradient descent stopped before the gradient vanished."""


class _Regression:
    """The fitted numbers live in `layer`, so that the model can be drawn and stepped through."""

    def __init__(self, fit_intercept: bool, max_iter: int) -> None:
        self.fit_intercept, self.max_iter = fit_intercept, max_iter
        self._layer: Layer | None = None
        self.feature_names: list[str] | None = None
        self.history = History()  # the loss at each step of gradient descent
        self.converged_ = False
        self.statistics: dict[str, Any] = {}  # what `summary` needs to know about the training data

    @property
    def layer(self) -> Layer:
        """The fitted weights and biases, in the units of the data: one neuron for each output."""
        if self._layer is None:
            raise AttributeError(f"this {type(self).__name__} is not fitted yet; call fit(X, y) first")
        return self._layer

    def __call__(self, x: Any) -> Any:
        """The output for one row, as Values."""
        return self.layer(x)

    def parameters(self) -> list[Value]:
        """The layer's weights and biases."""
        return self.layer.parameters()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file that `nn.load` reads back exactly."""
        from .storage import save  # which imports this module

        save(self, path)

    def _table(self) -> np.ndarray:
        """A row for each neuron: its weights, then its bias."""
        return data(self.layer.parameters()).reshape(len(self.layer.neurons), -1)

    def _set_table(self, weights: np.ndarray, biases: np.ndarray) -> None:
        self._layer = Layer(weights.shape[1], len(weights), activation="linear", seed=0)
        for parameter, number in zip(self._layer.parameters(), np.column_stack([weights, biases]).flat):
            parameter.data = number

    def _scores(self, X: Any) -> np.ndarray:
        table = self._table()
        rows = _as_columns(feature_matrix(X, self.feature_names))
        if rows.shape[1] != table.shape[1] - 1:
            hint = "; for one row, pass [row]" if np.ndim(X) == 1 else ""
            raise ValueError(f"the model was fitted on {table.shape[1] - 1} columns, but X has {rows.shape[1]}{hint}")
        return rows @ table[:, :-1].T + table[:, -1]

    def _centred(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = table.mean(axis=0) if self.fit_intercept else np.zeros(table.shape[1])
        return table - centre, centre

    def _descend(
        self, X: np.ndarray, y: np.ndarray, outputs: int, loss: Any, to_weights: np.ndarray, penalty: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray, Descent]:
        """Minimise the mean loss plus `penalty` × half the squared weights, by the engine's gradients.

        On raw units the loss is a long thin valley. So the descent runs on columns that are centred and then
        multiplied by `to_weights`, where it is rounder, and the answer is turned back into the data's units.
        """
        centred, centre = self._centred(X)
        rows = centred @ to_weights

        layer = Layer(X.shape[1], outputs, activation="linear", seed=0)
        parameters = layer.parameters() if self.fit_intercept else [w for neuron in layer.neurons for w in neuron.w]
        mean_loss = compile(lambda x, y: loss(layer(x), y), parameters).batches(rows, y)

        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = mean_loss(theta, None)
            weights = theta.reshape(outputs, -1)[:, : X.shape[1]] @ to_weights.T
            gradient.reshape(outputs, -1)[:, : X.shape[1]] += penalty * weights @ to_weights
            return value + penalty / 2 * np.vdot(weights, weights), gradient

        descent = descend(objective, np.zeros(len(parameters)), 1e-13, self.max_iter)
        table = descent.theta.reshape(outputs, -1)
        weights = table[:, : X.shape[1]] @ to_weights.T
        return weights, table[:, -1] - weights @ centre if self.fit_intercept else np.zeros(outputs), descent

    def _note(self, losses: list[float], converged: bool) -> None:
        self.history, self.converged_ = History([float(loss) for loss in losses]), converged
        if not converged:
            steps = len(losses) - 1
            advice = "raise max_iter" if steps >= self.max_iter else "some columns are nearly dependent"
            message = f"gradient descent did not converge in {steps} steps: {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _design(self, X: np.ndarray, names: list[str] | None) -> tuple[np.ndarray, list[str]]:
        """The bias trick: a column of ones makes the intercept one more weight."""
        described = [f"column {name!r}" for name in names or range(X.shape[1])]
        return (np.column_stack([np.ones(len(X)), X]), ["the intercept", *described]) if self.fit_intercept else (X, described)


class LinearRegression(_Regression):
    """Least squares: ŷ = Xw + b, for one target or several.

    `solver="exact"` solves for the weights. `solver="gradient_descent"` reaches them by the engine's
    gradients, keeps its losses in `history.loss`, and warns if `max_iter` steps were not enough.
    """

    def __init__(self, solver: str = "exact", fit_intercept: bool = True, *, max_iter: int = 10_000) -> None:
        if solver not in ("exact", "gradient_descent"):
            raise ValueError(f"unknown solver {solver!r}: choose 'exact' or 'gradient_descent'")
        super().__init__(fit_intercept, max_iter)
        self.solver = solver

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the rows of `X` and `y`, and return the model."""
        rows, targets = _as_columns(as_finite(X, "X")), as_finite(y, "y")
        require_same_rows(X=rows, y=targets)
        Y = _as_columns(targets, "y")
        A, described = self._design(rows, column_names(X))

        if self.solver == "exact":
            solution, residuals, variances = least_squares.solve(A, Y, described)
            weights = solution[self.fit_intercept :].T
            biases = solution[0] if self.fit_intercept else np.zeros(Y.shape[1])
            self._note([], True)
        else:
            Q, variances = least_squares.basis(A, described)
            centred, offset = self._centred(Y)
            unit = np.sqrt((centred**2).mean()) or 1.0
            to_weights = np.diag(1 / np.sqrt((self._centred(rows)[0] ** 2).mean(axis=0)))
            weights, biases, descent = self._descend(rows, centred / unit, Y.shape[1], mse, to_weights)
            weights, biases = weights * unit, biases * unit + offset
            residuals = Y - rows @ weights.T - biases
            # In a flat valley the gradient is tiny long before the bottom. This asks what is left to explain.
            left_over, rounding = np.linalg.norm(Q.T @ residuals, axis=0), 1e-14 * np.linalg.norm(Y, axis=0)
            converged = bool(np.all(left_over <= 1e-7 * np.linalg.norm(centred, axis=0) + rounding))
            self._note([loss * unit**2 for loss in descent.losses], converged)

        self._set_table(weights, biases)
        self.feature_names = column_names(X)
        self.statistics = {
            "rows": len(rows),
            "targets": column_names(y) or ([str(y.name)] if getattr(y, "name", None) is not None else None),
            "is_one_target": targets.ndim == 1,
            "feature_deviations": rows.std(axis=0).tolist(),
            "target_deviations": Y.std(axis=0).tolist(),
            "sse": (residuals**2).sum(axis=0).tolist(),
            "variances": variances.tolist(),
        }
        return self

    @property
    def coef_(self) -> np.ndarray:
        """The weights: shape (features,), or (targets, features) if `y` was a table."""
        weights = self._table()[:, :-1]
        return weights[0] if self.statistics["is_one_target"] else weights

    @property
    def intercept_(self) -> Any:
        """The bias: a float, or one for each target if `y` was a table."""
        biases = self._table()[:, -1]
        return biases[0] if self.statistics["is_one_target"] or not self.fit_intercept else biases

    def predict(self, X: Any) -> np.ndarray:
        """ŷ for each row."""
        scores = self._scores(X)
        return scores[:, 0] if self.statistics["is_one_target"] else scores

    def score(self, X: Any, y: Any) -> float:
        """R²: the share of y's variance that the model explains, averaged over the targets."""
        predictions, Y = self._scores(X), _as_columns(feature_matrix(y, self.statistics["targets"], "y"), "y")
        if Y.shape != predictions.shape:
            raise ValueError(f"the predictions have shape {predictions.shape}, but y has shape {Y.shape}")
        errors, spreads = ((Y - predictions) ** 2).sum(axis=0), ((Y - Y.mean(axis=0)) ** 2).sum(axis=0)
        return float(np.mean([1 - error / spread if spread else error == 0 for error, spread in zip(errors, spreads)]))

    def summary(self) -> Summary:
        """What the coefficients mean, with their standard errors, SSE, MSE and R²."""
        return linear_summary(self._table(), self.feature_names, self.fit_intercept, self.statistics)

    def __repr__(self) -> str:
        return f"LinearRegression(solver={self.solver!r}, fit_intercept={self.fit_intercept})"


class LogisticRegression(_Regression):
    """A linear classifier: sigmoid for two classes, softmax for more. Labels may be of any kind.

    It minimises C × the summed cross-entropy + half the squared weights, so a smaller `C` gives smaller
    weights, and `C=math.inf` no penalty.
    """

    def __init__(self, C: float = 1.0, *, fit_intercept: bool = True, max_iter: int = 10_000) -> None:
        if not C > 0:
            raise ValueError(f"C must be above 0, not {C}")
        super().__init__(fit_intercept, max_iter)
        self.C = C
        self.classes_: np.ndarray

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the rows of `X` and the labels `y`, and return the model."""
        rows = _as_columns(as_finite(X, "X"))
        classes, indices = _classes(_labels(y))
        require_same_rows(X=rows, y=indices)
        if math.isinf(self.C):
            least_squares.basis(*self._design(rows, column_names(X)))  # with no penalty, columns must be independent

        outputs, loss = (1, binary_cross_entropy) if len(classes) == 2 else (len(classes), cross_entropy)
        penalty = 1 / (self.C * len(rows))
        # The loss curves about as 0.1 XᵀX / n + penalty does. RᵀR is that matrix, so R⁻¹ undoes its stretch.
        stacked = np.vstack([self._centred(rows)[0] * math.sqrt(0.1 / len(rows)), math.sqrt(penalty) * np.eye(rows.shape[1])])
        to_weights = np.linalg.inv(np.linalg.qr(stacked, mode="r"))
        weights, biases, descent = self._descend(rows, indices, outputs, loss, to_weights, penalty)
        if math.isinf(self.C) and _keeps_improving(rows, weights, biases, self.fit_intercept):
            raise ValueError(
                "a line separates some of the classes perfectly, so with C=inf no finite optimum exists: "
                "the weights would grow for ever. Lower C, for instance to 1."
            )
        self._note(descent.losses, descent.steepest_slope < 1e-9)
        self._set_table(weights, biases)
        self.classes_, self.feature_names = classes, column_names(X)
        self.statistics = {"rows": len(rows), "feature_deviations": rows.std(axis=0).tolist()}
        self.statistics["accuracy"] = float(np.mean(self.predict_proba(rows).argmax(axis=1) == indices))
        return self

    @property
    def coef_(self) -> np.ndarray:
        """The weights: shape (1, features) for two classes, otherwise (classes, features)."""
        return self._table()[:, :-1]

    @property
    def intercept_(self) -> np.ndarray:
        """The biases, one for each row of `coef_`."""
        return self._table()[:, -1]

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the probability of each of `classes_`."""
        return _probabilities(self._scores(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label for each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any) -> float:
        """The share of the rows whose label it gets right."""
        predictions, labels = self.predict(X), _labels(y)
        require_same_rows(X=predictions, y=labels)
        return float(np.mean(predictions.astype(object) == labels.astype(object)))

    def summary(self) -> Summary:
        """What the coefficients mean, as odds ratios."""
        return logistic_summary(self._table(), self.feature_names, self.classes_.tolist(), self.statistics)

    def __repr__(self) -> str:
        return f"LogisticRegression(C={self.C})"


def _as_columns(table: np.ndarray, name: str = "X") -> np.ndarray:
    if table.ndim > 2 or not table.size:
        raise ValueError(f"{name} must have a row for each example and at least one column, not shape {table.shape}")
    return table.reshape(len(table), -1)


def _labels(y: Any) -> np.ndarray:
    mixed = isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1
    labels = np.asarray(y, dtype=object if mixed else None)  # NumPy would turn [1, "a"] into text
    if labels.ndim == 0 or labels.size != len(labels):
        raise ValueError(f"y must have one label for each row, not shape {labels.shape}")
    labels = labels.ravel()
    if labels.dtype.kind in "Of":
        for row, label in enumerate(labels.tolist()):
            if label is None or str(label) == "<NA>" or label != label:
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
        raise ValueError(f"a classifier needs from 2 to {_MOST_CLASSES} classes, but y has {len(distinct)}")
    if len(distinct) > 20 and any(isinstance(label, float) and not label.is_integer() for label in distinct):
        raise ValueError(f"y has {len(distinct)} different numbers, which look like amounts; use LinearRegression")
    index_of = {label: index for index, label in enumerate(distinct)}
    return np.array(distinct, dtype=labels.dtype), np.array([index_of[label] for label in labels.tolist()])


def _probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(scores)), scores])  # the sigmoid is a softmax against 0
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def _keeps_improving(X: np.ndarray, weights: np.ndarray, biases: np.ndarray, has_bias: bool) -> bool:
    """Whether the descent stopped on a slope that only flattens out, and not at a minimum.

    At a minimum the loss curves upward in every direction. Where classes are separable, the rows that a
    direction would affect are already classed with certainty, and there is no curvature left along it.
    """
    probabilities = _probabilities(X @ weights.T + biases)[:, 1:]  # only differences from the first class matter
    Q = np.linalg.qr(np.column_stack([np.ones(len(X)), X - X.mean(axis=0)]) if has_bias else X)[0]
    curvature = np.block(
        [
            [Q.T @ (Q * (p * ((i == j) - q))[:, None]) for j, q in enumerate(probabilities.T)]
            for i, p in enumerate(probabilities.T)
        ]
    )
    return bool(np.linalg.eigvalsh(curvature)[0] < 1e-10 * len(X) ** 0.5)
