"""Lines up a table's columns with the ones that a model was fitted on."""

from typing import Any

import numpy as np

from ..engine.tables import as_finite, column_names


def feature_matrix(X: Any, fitted_names: list[str] | None, name: str = "X") -> np.ndarray:
    """`X` as finite floats. If both it and the model have column names, they are matched by name."""
    names = column_names(X)
    if names is not None and fitted_names is not None and names != fitted_names:
        if missing := [column for column in fitted_names if column not in names]:
            raise ValueError(f"{name} lacks the columns {missing} that the model was fitted on; it has {names}")
        if repeated := [column for column in fitted_names if names.count(column) + fitted_names.count(column) > 2]:
            raise ValueError(f"several columns are called {repeated[0]!r}, so they cannot be matched by name")
        X = X[[X.columns[names.index(column)] for column in fitted_names]]
    return as_finite(X, name)
