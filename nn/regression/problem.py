"""The checked rows of one fit, in the forms that the solvers need."""

import numpy as np

from ...engine.compiler import Compiled, compile
from ...engine.data.tables import Table, column_names, require_same_order, require_same_rows
from ...engine.data.weighting import Weighting
from ..layers import Layer
from ..training.losses import Loss
from .descent import Minimum, lbfgs
from .least_squares import Factors, factorize


class Problem(Weighting):
    """`X`, `y` and `sample_weight` are as the user gave them, and `rows` and `targets` are their arrays.

    The attribute `rows` leaves out those of weight 0. Index the targets by `kept` to match.
    """

    def __init__(
        self,
        X: Table,
        y: Table,
        sample_weight: Table | None,
        rows: np.ndarray,
        targets: np.ndarray,
        has_intercept: bool,
    ) -> None:
        require_same_order(X=X, y=y)
        require_same_rows(X=rows, y=targets)
        super().__init__(sample_weight, X, y, rows)
        self.rows = rows[self.kept]
        self.width = rows.shape[1]
        self.names = column_names(X)
        self.has_intercept = has_intercept

    def centred(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`table` less its columns' means, and those means. With no intercept to make up for a shift, they are 0."""
        centre = self.mean(table) if self.has_intercept else np.zeros(table.shape[1])
        return table - centre, centre

    def factorized(self) -> Factors:
        """The QR factors of the design matrix. Raises ValueError if one of its columns depends on the others."""
        design, described = self.rows, [f"column {name!r}" for name in self.names or range(self.width)]
        if self.has_intercept:  # a column of ones makes the intercept one more weight
            design, described = np.column_stack([np.ones(len(design)), design]), ["the intercept", *described]
        return factorize(self.scaled(design), described)

    def mean_loss(self, outputs: int, loss: Loss) -> Compiled:
        """The weighted loss of a linear layer. Its parameters are each output's weights, then its bias if any."""
        layer = Layer(self.width, outputs, activation="linear", seed=0)
        parameters = layer.parameters() if self.has_intercept else list(layer.weights.flat)
        return compile(lambda x, y, row_weight: row_weight * loss(layer(x), y), parameters)

    def minimize(
        self, y: np.ndarray, outputs: int, loss: Loss, to_weights: np.ndarray, max_iter: int, penalty: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray, Minimum]:
        """The weights and biases that minimise the mean loss plus `penalty` × half the squared weights.

        In the data's own units the loss is a long thin valley. So L-BFGS runs on columns that are centred and then
        multiplied by the preconditioner `to_weights`, where it is rounder, and the answer is converted back.
        """
        centred, centre = self.centred(self.rows)
        rows = centred @ to_weights
        mean_loss = self.mean_loss(outputs, loss)

        def weights_at(theta: np.ndarray) -> np.ndarray:
            return theta.reshape(outputs, -1)[:, : self.width] @ to_weights.T

        def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = mean_loss.value_and_grad(theta, rows, y, self.relative)
            weights = weights_at(theta)
            gradient.reshape(outputs, -1)[:, : self.width] += penalty * weights @ to_weights
            return value + penalty / 2 * np.vdot(weights, weights), gradient

        minimum = lbfgs(objective, np.zeros(len(mean_loss.parameters)), max_iter)
        weights = weights_at(minimum.theta)
        if not self.has_intercept:
            return weights, np.zeros(outputs), minimum
        return weights, minimum.theta.reshape(outputs, -1)[:, -1] - weights @ centre, minimum
