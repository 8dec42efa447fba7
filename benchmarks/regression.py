"""The exact solver, with its refinement and its checks, against NumPy's plain least squares."""

from collections.abc import Iterator

import numpy as np
from timing import Contender, Result, race

from cleargrad import nn


def results() -> Iterator[Result]:
    """The rows of the table."""
    draws = np.random.default_rng(0)
    X = draws.normal(size=(1_000_000, 20))
    y = X @ draws.normal(size=20) + draws.normal(size=len(X))
    A = np.column_stack([X, np.ones(len(X))])
    ours = Contender(
        "cleargrad", lambda: nn.LinearRegression().fit(X, y), lambda model: (model.coef_, model.intercept_)
    )
    theirs = Contender("numpy.linalg.lstsq", lambda: np.linalg.lstsq(A, y), lambda result: [result[0]])
    yield Result("least squares, 1,000,000 by 20", race([ours, theirs]), 1, 2)
