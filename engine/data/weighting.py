"""`sample_weight`: how much each row counts in a fit or a score."""

import numpy as np

from .tables import Table, as_finite, require_same_order, require_same_rows


class Weighting:
    """The weights of `rows`, which is the array of the user's `X`. With no `sample_weight`, each has the weight 1.

    A row of weight 0 is left out, so that nothing about it can matter. Errors put the `prefix` before the names.
    """

    kept: np.ndarray | slice  # an index of the other rows
    relative: np.ndarray  # their weights, scaled to a mean of 1
    total: float  # the sum of the weights as they were given

    def __init__(self, sample_weight: Table | None, X: Table, y: Table, rows: np.ndarray, prefix: str = "") -> None:
        self.is_weighted = sample_weight is not None
        if sample_weight is None:
            self.kept, self.relative, self.total = slice(None), np.ones(len(rows)), len(rows)
            return
        name = f"{prefix}sample_weight"
        weights = as_finite(sample_weight, name)
        if weights.ndim != 1:
            raise ValueError(f"{name} must have one number for each row, not shape {weights.shape}")
        require_same_order(X=X, y=y, sample_weight=sample_weight)
        require_same_rows(**{f"{prefix}X": rows, name: weights})
        if weights.min() < 0:
            raise ValueError(f"{name}, row {weights.argmin()}: a weight cannot be negative, as {weights.min():g} is")
        if not weights.any():
            raise ValueError(f"every {name} is zero, so no row would count")
        with np.errstate(over="ignore"):
            self.kept, self.total = weights > 0, float(weights.sum())
        if self.total == np.inf:
            raise ValueError(f"the sum of {name} overflows. Divide the weights by the largest of them.")
        self.relative = weights[self.kept] / weights[self.kept].mean()

    def mean(self, table: np.ndarray) -> np.ndarray:
        """The weighted mean of each column of the kept rows."""
        return self.relative @ table / len(table)

    def variance(self, table: np.ndarray) -> np.ndarray:
        """The weighted variance of each column of the kept rows."""
        return self.mean((table - self.mean(table)) ** 2)

    def scaled(self, table: np.ndarray) -> np.ndarray:
        """Each kept row times the root of its weight, which makes a plain sum of squares a weighted one."""
        return table * np.sqrt(self.relative)[:, None]
