"""`sample_weight`: how much each row counts in a fit or a score."""

from typing import NamedTuple

import numpy as np

from ...engine.data.tables import Table, as_finite, require_same_order, require_same_rows


class Weighting(NamedTuple):
    """A row of weight 0 is left out, so that nothing about it can matter."""

    kept: np.ndarray | slice  # an index of the other rows
    relative: np.ndarray  # their weights, scaled to a mean of 1
    total: float  # the sum of the weights as they were given

    def mean(self, table: np.ndarray) -> np.ndarray:
        """The weighted mean of each column of the kept rows."""
        return self.relative @ table / len(table)

    def variance(self, table: np.ndarray) -> np.ndarray:
        """The weighted variance of each column of the kept rows."""
        return self.mean((table - self.mean(table)) ** 2)

    def scaled(self, table: np.ndarray) -> np.ndarray:
        """Each kept row times the root of its weight, which makes a plain sum of squares a weighted one."""
        return table * np.sqrt(self.relative)[:, None]


def read_weights(sample_weight: Table | None, X: Table, y: Table, rows: np.ndarray) -> Weighting:
    """The weighting of `rows`, which are the numbers of `X`. With no `sample_weight`, each has the weight 1."""
    if sample_weight is None:
        return Weighting(slice(None), np.ones(len(rows)), len(rows))
    weights = as_finite(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one number for each row, not shape {weights.shape}")
    require_same_order(X=X, y=y, sample_weight=sample_weight)
    require_same_rows(X=rows, sample_weight=weights)
    if weights.min() < 0:
        raise ValueError(f"sample_weight, row {weights.argmin()}: a weight cannot be negative, as {weights.min():g} is")
    if not weights.any():
        raise ValueError("every sample_weight is zero, so no row would count")
    kept = weights > 0
    return Weighting(kept, weights[kept] / weights[kept].mean(), float(weights.sum()))
