"""What the two regressions share: each is one linear `Layer`, fitted in its own way."""

import warnings
from typing import Any, cast

import numpy as np

from ...engine.compiler import Compiled, compile
from ...engine.data.tables import Table, feature_matrix, in_fitted_order
from ...engine.ops.nested import Numbers
from ...engine.ops.vectors import data
from ...engine.value import Value
from ..layers import Layer
from ..saving.describing import Entry, Reader, Writer
from ..training import History
from ..training.losses import Loss
from .descent import Descent, descend
from .estimator import Estimator
from .summary import Summary
from .weighting import Weighting


class ConvergenceWarning(UserWarning):
    """Gradient descent stopped before the gradient vanished."""


class Regression(Estimator):
    """The fitted numbers live in `layer`, so that the model can be drawn and stepped through."""

    _is_learnt_from_data = True

    def __init__(self, fit_intercept: bool, max_iter: int) -> None:
        self.fit_intercept, self.max_iter = fit_intercept, max_iter
        self._layer: Layer | None = None
        self.history = History()  # the loss at each step of gradient descent
        self.converged_ = False
        self.statistics: Entry = {}  # what `summary` needs to know about the training data

    @property
    def layer(self) -> Layer:
        """The fitted weights and biases, in the units of the data: one neuron for each output."""
        if self._layer is None:
            raise self._not_fitted()
        return self._layer

    @property
    def n_iter_(self) -> int:
        """The count of steps that the fit took. An exact solve is one step."""
        if self._layer is None:
            raise self._not_fitted()
        return len(self.history.loss) - 1 if self.history.loss else 1

    def __call__(self, x: Numbers) -> Any:
        """The output for one row, as Values."""
        return self.layer(in_fitted_order(x, self.feature_names))

    def parameters(self) -> list[Value]:
        """The layer's weights and biases."""
        return self.layer.parameters()

    def predict(self, X: Table) -> np.ndarray:
        """The output for each row."""
        raise NotImplementedError

    def summary(self) -> Summary:
        """What the coefficients mean."""
        raise NotImplementedError

    def _input_count(self) -> int | None:
        return None if self._layer is None else self._layer._input_count()

    def _exercise(self) -> None:
        super()._exercise()
        if any(neuron.activation != "linear" for neuron in self.layer.neurons):
            raise ValueError("its layer is not linear")
        if len(self.statistics["feature_deviations"]) != self._input_count():
            raise ValueError("its statistics are of another count of columns")
        self.predict(np.zeros((1, len(self.layer.neurons[0].w))))
        str(self.summary())

    def _to_dict(self, writer: Writer) -> Entry:
        return {
            "settings": {"fit_intercept": bool(self.fit_intercept), "max_iter": int(self.max_iter)},
            "statistics": self.statistics,
            "loss": self.history.loss,
            "converged": self.converged_,
            "layer": writer.describe(self._layer),
        }

    def _from_dict(self, entry: Entry, reader: Reader) -> None:
        type(self).__init__(self, **entry["settings"])
        self._layer, self.statistics = cast(Layer, reader.build(entry["layer"])), dict(entry["statistics"])
        self.history, self.converged_ = History(list(map(float, entry["loss"]))), bool(entry["converged"])

    def _table(self) -> np.ndarray:
        """A row for each neuron: its weights, then its bias."""
        return data(self.layer.parameters()).reshape(len(self.layer.neurons), -1)

    def _set_table(self, weights: np.ndarray, biases: np.ndarray) -> None:
        self._layer = Layer(weights.shape[1], len(weights), activation="linear", seed=0)
        for parameter, number in zip(self._layer.parameters(), np.column_stack([weights, biases]).flat):
            parameter.data = number

    def _scores(self, X: Table) -> np.ndarray:
        table = self._table()
        features = feature_matrix(X, self.feature_names)
        rows = as_columns(features)
        if rows.shape[1] != table.shape[1] - 1:
            hint = ". Reshape your data: a flat X is one column, so for one row pass [row]"
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting {table.shape[1] - 1} "
                f"features as input{hint if features.ndim == 1 else ''}"
            )
        return rows @ table[:, :-1].T + table[:, -1]

    def _centred(self, table: np.ndarray, weighting: Weighting) -> tuple[np.ndarray, np.ndarray]:
        centre = weighting.mean(table) if self.fit_intercept else np.zeros(table.shape[1])
        return table - centre, centre

    def _mean_loss(self, inputs: int, outputs: int, loss: Loss) -> Compiled:
        """Of a linear layer, on weighted rows. Its parameters are each output's weights, then its bias if any."""
        layer = Layer(inputs, outputs, activation="linear", seed=0)
        parameters = layer.parameters() if self.fit_intercept else [w for neuron in layer.neurons for w in neuron.w]
        return compile(lambda x, y, row_weight: row_weight * loss(layer(x), y), parameters)

    def _descend(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weighting: Weighting,
        outputs: int,
        loss: Loss,
        to_weights: np.ndarray,
        penalty: float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray, Descent]:
        """Minimise the mean loss plus `penalty` × half the squared weights, by the engine's gradients.

        On raw units the loss is a long thin valley. So the descent runs on columns that are centred and then
        multiplied by `to_weights`, where it is rounder, and the answer is turned back into the data's units.
        """
        centred, centre = self._centred(X, weighting)
        rows = centred @ to_weights

        mean_loss = self._mean_loss(X.shape[1], outputs, loss)

        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = mean_loss.value_and_grad(theta, rows, y, weighting.relative)
            weights = theta.reshape(outputs, -1)[:, : X.shape[1]] @ to_weights.T
            gradient.reshape(outputs, -1)[:, : X.shape[1]] += penalty * weights @ to_weights
            return value + penalty / 2 * np.vdot(weights, weights), gradient

        descent = descend(objective, np.zeros(len(mean_loss.parameters)), 1e-13, self.max_iter)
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

    def _design(self, X: np.ndarray, names: list[str] | None, weighting: Weighting) -> tuple[np.ndarray, list[str]]:
        """The bias trick: a column of ones makes the intercept one more weight."""
        described = [f"column {name!r}" for name in names or range(X.shape[1])]
        if self.fit_intercept:
            X, described = np.column_stack([np.ones(len(X)), X]), ["the intercept", *described]
        return weighting.scaled(X), described


def as_columns(table: np.ndarray, name: str = "X") -> np.ndarray:
    """`table` with two axes. A flat list is one column."""
    if table.ndim > 2 or not table.size:
        raise ValueError(f"{name} must have a row for each example and at least one column, not shape {table.shape}")
    return table.reshape(len(table), -1)
