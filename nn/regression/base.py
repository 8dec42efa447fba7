"""What the two regressions share: each is one linear `Layer`, fitted in its own way."""

from typing import Any

import numpy as np

from ...engine.data.tables import Table, feature_matrix, in_fitted_order
from ...engine.ops.nested import Numbers
from ...engine.ops.vectors import data
from ...engine.value import Value
from ..layers import Layer
from ..running import warn_the_caller
from ..training import History
from .estimator import Estimator
from .problem import Problem


class ConvergenceWarning(UserWarning):
    """Gradient descent stopped before the gradient vanished."""


class Regression(Estimator):
    """The fitted numbers live in `layer`, so that the model can be drawn and stepped through."""

    def __init__(self, fit_intercept: bool, max_iter: int) -> None:
        self.fit_intercept, self.max_iter = fit_intercept, max_iter
        self._layer: Layer | None = None
        self.history = History()  # the loss at each step of gradient descent
        self.converged_ = False
        self.statistics: dict[str, Any] = {}  # what `summary` needs to know about the training data

    @property
    def layer(self) -> Layer:
        """The fitted weights and biases, in the units of the data: one neuron for each output."""
        if self._layer is None:
            raise self._not_fitted()
        return self._layer

    @property
    def n_features_in_(self) -> int:
        """The count of columns that it was fitted on."""
        return len(self.layer.neurons[0].w)

    @property
    def n_iter_(self) -> int:
        """The count of steps that the fit took. An exact solve is one step."""
        if self._layer is None:
            raise self._not_fitted()
        return len(self.history.loss) - 1 if self.history.loss else 1

    def __call__(self, x: Numbers) -> Value | list[Value]:
        """The output for one row, as Values."""
        return self.layer(in_fitted_order(x, self.feature_names))

    def parameters(self) -> list[Value]:
        """The layer's weights and biases."""
        return self.layer.parameters()

    def __sklearn_is_fitted__(self) -> bool:
        return self._layer is not None

    def _coefficients(self) -> np.ndarray:
        """A row for each neuron: its weights, then its bias."""
        return data(self.layer.parameters()).reshape(len(self.layer.neurons), -1)

    def _outputs(self, X: Table) -> np.ndarray:
        """X Wᵀ + b, with a column for each neuron."""
        coefficients = self._coefficients()
        features = feature_matrix(X, self.feature_names)
        rows = as_columns(features)
        if rows.shape[1] != self.n_features_in_:
            hint = ". Reshape your data: a flat X is one column, so for one row pass [row]"
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                f"features as input{hint if features.ndim == 1 else ''}"
            )
        return rows @ coefficients[:, :-1].T + coefficients[:, -1]

    def _store_fit(
        self, problem: Problem, weights: np.ndarray, biases: np.ndarray, losses: list[float], converged: bool
    ) -> None:
        """Keep what a solver found, and warn if it did not converge."""
        self.history, self.converged_ = History(list(map(float, losses))), converged
        if not converged:
            steps = len(losses) - 1
            advice = "raise max_iter" if steps >= self.max_iter else "some columns are nearly dependent"
            warn_the_caller(f"gradient descent did not converge in {steps} steps: {advice}", ConvergenceWarning)
        self._layer = Layer(problem.width, len(weights), activation="linear", seed=0)
        for parameter, number in zip(self._layer.parameters(), np.column_stack([weights, biases]).flat):
            parameter.data = number
        self.feature_names = problem.names
        deviations = np.sqrt(problem.variance(problem.rows))
        self.statistics = {"rows": len(problem.rows), "feature_deviations": deviations.tolist()}
        if problem.is_weighted:
            self.statistics["total_weight"] = problem.total


def as_columns(table: np.ndarray, name: str = "X") -> np.ndarray:
    """`table` with two axes. A flat list is one column."""
    if table.ndim > 2 or not table.size:
        raise ValueError(f"{name} must have a row for each example and at least one column, not shape {table.shape}")
    return table.reshape(len(table), -1)
