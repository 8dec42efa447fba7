"""Linear regression, with scikit-learn's names for its parts."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...engine.core.pickling import stored
from ...engine.data.tables import Table, are_constant, as_finite, column_names, feature_matrix, require_same_order
from ...engine.data.weighting import Weighting
from ..training.losses import mse
from . import least_squares
from .base import Regression, as_columns
from .descent import gradient_descent
from .problem import Problem
from .summary import Summary, linear_summary


@stored
class LinearRegression(Regression):
    """Least squares: ŷ = Xw + b, for one target or several.

    `solver="exact"` solves for the weights. The others reach them by the engine's gradients, keep their losses in
    `history.loss`, and warn if `max_iter` steps were not enough. `"gradient_descent"` starts from 0, steps by `lr`
    times the gradient of the mean squared error, and keeps each point in `path_`. With no `lr` it is `"lbfgs"`, which
    rescales the columns and chooses its own steps.
    """

    _estimator_type = "regressor"
    lr: float | None = None
    path_: np.ndarray | None = None

    def __init__(
        self, solver: str = "exact", fit_intercept: bool = True, *, max_iter: int = 10_000, lr: float | None = None
    ) -> None:
        if solver not in ("exact", "gradient_descent", "lbfgs"):
            raise ValueError(f"unknown solver {solver!r}: choose 'exact', 'gradient_descent' or 'lbfgs'")
        if lr is not None and not 0 < lr < np.inf:
            raise ValueError(f"lr must be above 0 and finite, not {lr}")
        super().__init__(fit_intercept, max_iter)
        self.solver, self.lr = solver, lr

    def fit(self, X: Table, y: Table, sample_weight: Table | None = None) -> Self:
        """Fit to the rows of `X` and `y`, and return the model. `sample_weight` multiplies each row's squared error."""
        if self.lr is not None and self.solver != "gradient_descent":
            raise ValueError(f"solver={self.solver!r} has no use for lr; pass solver='gradient_descent'")
        rows, targets = as_columns(feature_matrix(X, None)), as_finite(y, "y")
        problem = Problem(X, y, sample_weight, rows, targets, self.fit_intercept)
        Y = as_columns(targets, "y")[problem.kept]
        factors = problem.factorized()

        path = None
        losses: list[float] = []
        if self.solver == "exact":
            solution, residuals = least_squares.solve(factors, problem.scaled(Y))
            weights = solution[-problem.width :].T
            biases = solution[0] if self.fit_intercept else np.zeros(Y.shape[1])
            converged = True
        else:
            if self.lr is None:
                weights, biases, losses = self._by_lbfgs(problem, Y)
            else:
                weights, biases, losses, path = self._by_gradient_descent(problem, Y, self.lr)
            residuals = problem.scaled(Y - problem.rows @ weights.T - biases)
            # In a flat valley the gradient is tiny long before the bottom. So ask how much of the residuals the
            # columns could still explain.
            explainable = np.linalg.norm(factors.Q.T @ residuals, axis=0)
            spread, size = (np.linalg.norm(problem.scaled(part), axis=0) for part in (problem.centred(Y)[0], Y))
            converged = bool(np.all(explainable <= 1e-7 * spread + 1e-14 * size))

        is_constant = are_constant(Y)
        if self.fit_intercept and is_constant.any():  # all that a solver can find in such a target is rounding
            weights[is_constant], residuals[:, is_constant] = 0.0, 0.0
            biases = np.where(is_constant, np.median(Y, axis=0), biases)
        self._store_fit(problem, weights, biases, losses, converged)
        self.path_ = path
        series_name = getattr(y, "name", None)
        self.statistics |= {
            "targets": column_names(y) or (None if series_name is None else [str(series_name)]),
            "is_one_target": targets.ndim == 1,
            "target_deviations": np.where(is_constant, 0.0, np.sqrt(problem.variance(Y))).tolist(),
            "sse": (residuals**2).sum(axis=0).tolist(),
            "variances": factors.variances().tolist(),
        }
        return self

    def _by_lbfgs(self, problem: Problem, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[float]]:
        """The weights, the biases and the losses on the way. It works on standardised columns and targets."""
        centred, offset = problem.centred(Y)
        unit = np.sqrt(problem.mean(centred**2).mean()) or 1.0
        to_weights = np.diag(1 / np.sqrt(problem.mean(problem.centred(problem.rows)[0] ** 2)))
        weights, biases, minimum = problem.minimize(centred / unit, Y.shape[1], mse, to_weights, self.max_iter)
        return weights * unit, biases * unit + offset, [loss * unit**2 for loss in minimum.losses]

    def _by_gradient_descent(
        self, problem: Problem, Y: np.ndarray, lr: float
    ) -> tuple[np.ndarray, np.ndarray, list[float], np.ndarray]:
        """The weights, the biases, and the losses and the points on the way. It works in the data's own units."""
        mean_loss = problem.mean_loss(Y.shape[1], mse)
        path, losses = gradient_descent(
            lambda theta: mean_loss.value_and_grad(theta, problem.rows, Y, problem.relative, strict=False),
            np.zeros(len(mean_loss.parameters)),
            lr,
            self.max_iter,
        )
        last = path[-1].reshape(Y.shape[1], -1).copy()
        biases = last[:, -1] if self.fit_intercept else np.zeros(len(last))
        return last[:, : problem.width], biases, losses, path

    @property
    def coef_(self) -> np.ndarray:
        """The weights: shape (features,), or (targets, features) if `y` was a table."""
        weights = self._coefficients()[:, :-1]
        return weights[0] if self.statistics["is_one_target"] else weights

    @property
    def intercept_(self) -> float | np.ndarray:
        """The bias: a float, or one for each target if `y` was a table."""
        biases = self._coefficients()[:, -1]
        return biases[0] if self.statistics["is_one_target"] or not self.fit_intercept else biases

    def predict(self, X: Table) -> NDArray[np.float64]:
        """ŷ for each row."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self.statistics["is_one_target"] else outputs

    def score(self, X: Table, y: Table, sample_weight: Table | None = None) -> float:
        """R²: the share of y's variance that the model explains, averaged over the targets."""
        require_same_order(X=X, y=y)
        predictions, Y = self._outputs(X), as_columns(feature_matrix(y, self.statistics["targets"], "y"), "y")
        if Y.shape != predictions.shape:
            raise ValueError(f"the predictions have shape {predictions.shape}, but y has shape {Y.shape}")
        weighting = Weighting(sample_weight, X, y, predictions)
        predictions, Y = predictions[weighting.kept], Y[weighting.kept]
        errors, spreads = weighting.mean((Y - predictions) ** 2), weighting.variance(Y)
        is_constant = are_constant(Y)  # then, as in scikit-learn, R² is 1 for a perfect prediction and otherwise 0
        explained = 1 - errors / np.where(is_constant, 1.0, spreads)
        return float(np.mean(np.where(is_constant, are_constant(np.vstack([Y, predictions])), explained)))

    def summary(self) -> Summary:
        """What the coefficients mean, with their standard errors, SSE, MSE and R²."""
        return linear_summary(self._coefficients(), self.feature_names, self.fit_intercept, self.statistics)

    def __repr__(self) -> str:
        return f"LinearRegression(solver={self.solver!r}, fit_intercept={self.fit_intercept})"
