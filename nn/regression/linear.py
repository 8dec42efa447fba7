"""Linear regression, with scikit-learn's names for its parts."""

from typing import Self

import numpy as np

from ...engine.data.tables import (
    Table,
    are_constant,
    as_finite,
    column_names,
    feature_matrix,
    require_same_order,
    require_same_rows,
)
from ..saving.describing import Entry, Reader, Writer, storable
from ..training.losses import mse
from . import least_squares
from .base import Regression, as_columns
from .descent import descend_plainly
from .summary import Summary, linear_summary
from .weighting import read_weights


@storable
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
        require_same_order(X=X, y=y)
        require_same_rows(X=rows, y=targets)
        weighting = read_weights(sample_weight, X, y, rows)
        rows, Y = rows[weighting.kept], as_columns(targets, "y")[weighting.kept]
        A, described = self._design(rows, column_names(X), weighting)

        path = None
        if self.solver == "exact":
            solution, residuals, variances = least_squares.solve(A, weighting.scaled(Y), described)
            weights = solution[self.fit_intercept :].T
            biases = solution[0] if self.fit_intercept else np.zeros(Y.shape[1])
            self._note([], True)
        else:
            Q, variances = least_squares.basis(A, described)
            centred, offset = self._centred(Y, weighting)
            if self.lr is None:
                unit = np.sqrt(weighting.mean(centred**2).mean()) or 1.0
                to_weights = np.diag(1 / np.sqrt(weighting.mean(self._centred(rows, weighting)[0] ** 2)))
                weights, biases, descent = self._descend(rows, centred / unit, weighting, Y.shape[1], mse, to_weights)
                weights, biases = weights * unit, biases * unit + offset
                losses = [loss * unit**2 for loss in descent.losses]
            else:
                fast, start = self._mean_loss(rows.shape[1], Y.shape[1], mse), np.zeros(Y.shape[1] * A.shape[1])
                path, losses = descend_plainly(
                    lambda theta: fast.value_and_grad(theta, rows, Y, weighting.relative, strict=False),
                    start,
                    self.lr,
                    self.max_iter,
                )
                table = path[-1].reshape(Y.shape[1], -1).copy()
                weights, biases = table[:, : rows.shape[1]], table[:, -1] * self.fit_intercept
            residuals = weighting.scaled(Y - rows @ weights.T - biases)
            # In a flat valley the gradient is tiny long before the bottom. This asks what is left to explain.
            left_over = np.linalg.norm(Q.T @ residuals, axis=0)
            spread, size = (np.linalg.norm(weighting.scaled(part), axis=0) for part in (centred, Y))
            converged = bool(np.all(left_over <= 1e-7 * spread + 1e-14 * size))
            self._note(losses, converged)

        is_constant = are_constant(Y)
        if self.fit_intercept:  # all that the solvers can find in such a target is rounding
            weights[is_constant], residuals[:, is_constant] = 0.0, 0.0
            biases = np.where(is_constant, np.median(Y, axis=0), biases) if is_constant.any() else biases
        self._set_table(weights, biases)
        self.feature_names, self.path_ = column_names(X), path
        self.statistics = {
            "rows": len(rows),
            "targets": column_names(y) or (None if (name := getattr(y, "name", None)) is None else [str(name)]),
            "is_one_target": targets.ndim == 1,
            "feature_deviations": np.sqrt(weighting.variance(rows)).tolist(),
            "target_deviations": np.where(is_constant, 0.0, np.sqrt(weighting.variance(Y))).tolist(),
            "sse": (residuals**2).sum(axis=0).tolist(),
            "variances": variances.tolist(),
        }
        if sample_weight is not None:
            self.statistics["total_weight"] = weighting.total
        return self

    @property
    def coef_(self) -> np.ndarray:
        """The weights: shape (features,), or (targets, features) if `y` was a table."""
        weights = self._table()[:, :-1]
        return weights[0] if self.statistics["is_one_target"] else weights

    @property
    def intercept_(self) -> float | np.ndarray:
        """The bias: a float, or one for each target if `y` was a table."""
        biases = self._table()[:, -1]
        return biases[0] if self.statistics["is_one_target"] or not self.fit_intercept else biases

    def predict(self, X: Table) -> np.ndarray:
        """ŷ for each row."""
        scores = self._scores(X)
        return scores[:, 0] if self.statistics["is_one_target"] else scores

    def score(self, X: Table, y: Table, sample_weight: Table | None = None) -> float:
        """R²: the share of y's variance that the model explains, averaged over the targets."""
        require_same_order(X=X, y=y)
        predictions, Y = self._scores(X), as_columns(feature_matrix(y, self.statistics["targets"], "y"), "y")
        if Y.shape != predictions.shape:
            raise ValueError(f"the predictions have shape {predictions.shape}, but y has shape {Y.shape}")
        weighting = read_weights(sample_weight, X, y, predictions)
        predictions, Y = predictions[weighting.kept], Y[weighting.kept]
        errors, spreads = weighting.mean((Y - predictions) ** 2), weighting.variance(Y)
        is_constant = are_constant(Y)  # then, as in scikit-learn, R² is 1 for a perfect prediction and otherwise 0
        explained = 1 - errors / np.where(is_constant, 1.0, spreads)
        return float(np.mean(np.where(is_constant, are_constant(np.vstack([Y, predictions])), explained)))

    def summary(self) -> Summary:
        """What the coefficients mean, with their standard errors, SSE, MSE and R²."""
        return linear_summary(self._table(), self.feature_names, self.fit_intercept, self.statistics)

    def _to_dict(self, writer: Writer) -> Entry:
        entry = super()._to_dict(writer)
        entry["settings"]["solver"] = self.solver
        if self.lr is not None or self.solver == "lbfgs":
            writer.version, entry["settings"]["lr"] = 2, self.lr and float(self.lr)
        return entry if self.path_ is None else entry | {"path": self.path_.tolist()}

    def _from_dict(self, entry: Entry, reader: Reader) -> None:
        super()._from_dict(entry, reader)
        self.path_ = np.array(entry["path"], float) if "path" in entry else None

    def __repr__(self) -> str:
        return f"LinearRegression(solver={self.solver!r}, fit_intercept={self.fit_intercept})"
