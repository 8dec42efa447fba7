"""Tall problems of every conditioning, against an exact solve of the same float64 numbers."""

import mpmath
import numpy as np
import pytest

from cleargrad import nn
from cleargrad.engine.data import weighting
from cleargrad.nn.regression import least_squares

ROWS, EPSILON = 1500, np.finfo(float).eps


@pytest.fixture(autouse=True)
def _many_blocks(monkeypatch):
    monkeypatch.setattr(weighting, "_NUMBERS_IN_A_BLOCK", 1000)


def exact_solution(X, y, weights=1):
    """The intercept and the coefficients, the sum of squared errors, and the diagonal of (AᵀA)⁻¹."""
    with mpmath.workprec(2000):
        table = np.frompyfunc(mpmath.mpf, 1, 1)(np.column_stack([np.ones(len(X)), X, y]))
        products = mpmath.matrix((table.T * weights @ table).tolist())
        last = len(products) - 1
        inverse = products[:last, :last] ** -1
        solution = inverse * products[:last, last]
        squared_errors = products[last, last] - (solution.T * products[:last, last])[0]
        return list(map(float, solution)), float(squared_errors), [float(inverse[at, at]) for at in range(last)]


def with_condition(X, condition):
    rotation = np.linalg.qr(X[:4])[0]
    return X * np.geomspace(1, 1 / condition, 4) @ rotation


# Each makes the columns from normal ones, and comes with its rough condition number.
COLUMNS = {
    "independent": (lambda X: X, 1),
    "badly scaled": (lambda X: X * [1e-120, 1e-7, 1e9, 1e120], 1),
    "offset by 100": (lambda X: X + 100, 1e2),
    "offset by 1e10": (lambda X: X + 1e10, 1e10),
    "one far row": (lambda X: np.vstack([X[0] * 1e8, X[1:]]), 1e7),
    **{f"condition {size:g}": (lambda X, size=size: with_condition(X, size), size) for size in (30, 5e4, 1e7, 1e12)},
}


@pytest.mark.parametrize("name", COLUMNS)
def test_no_digit_is_lost(name, draws):
    make, condition = COLUMNS[name]
    normal, noise = draws.normal(size=(ROWS, 4)), draws.normal(size=ROWS)
    X, design = make(normal), np.column_stack([np.ones(ROWS), normal])
    fitted = X / abs(X).max(axis=0) @ [1.1, 0, -3.3, 1e-6]
    unexplainable = noise - design @ np.linalg.lstsq(design, noise)[0]
    Y = np.column_stack([fitted, fitted + noise, fitted + 1e8 * unexplainable, fitted + noise + 1e12])
    together = nn.LinearRegression().fit(X, Y)
    for at, y in enumerate(Y.T):
        solution, squared_errors, variances = exact_solution(X, y)
        for model, target in (together, at), (nn.LinearRegression().fit(X, Y[:, [at]]), 0):
            np.testing.assert_allclose([model.intercept_[target], *model.coef_[target]], solution, rtol=2 * EPSILON)
            np.testing.assert_allclose(model.statistics["sse"][target], squared_errors, rtol=1e-14)
    np.testing.assert_allclose(together.statistics["variances"], variances, rtol=50 * EPSILON * condition)


def test_weights_of_very_different_sizes(draws):
    X, y, weights = draws.normal(size=(1024, 4)), draws.normal(size=1024), np.ones(1024)
    # Their mean rounds to a power of four, so scaling the rows by their roots changes no digit.
    weights[[3, 4, 900, 901]] = 4.0**35
    model = nn.LinearRegression().fit(X, y, weights)
    np.testing.assert_allclose([model.intercept_, *model.coef_], exact_solution(X, y, weights)[0], rtol=2 * EPSILON)


def test_an_exact_fit_has_exact_zeros(draws):
    X = draws.integers(-99, 99, size=(ROWS, 3))
    model = nn.LinearRegression().fit(3 * X, X @ [1, 0, -6])
    assert [model.intercept_, *model.coef_, *model.statistics["sse"]] == [0, 1 / 3, 0, -2, 0]


def test_a_coefficient_that_is_tiny_beside_the_others_is_kept():
    model = nn.LinearRegression(fit_intercept=False).fit([[1, 0], [1, 0], [0, 1], [0, 1]], [1, 2, 1e-40, 3e-40])
    np.testing.assert_allclose(model.coef_, [1.5, 2e-40], rtol=2 * EPSILON)


def test_a_dependent_column_of_a_tall_table_is_named(draws):
    X = draws.normal(size=(ROWS, 3))
    with pytest.raises(ValueError, match="column 3 is a combination of column 0 and column 2"):
        nn.LinearRegression().fit(np.column_stack([X, X[:, 0] / 3 - X[:, 2]]), X[:, 1])


def test_a_well_conditioned_problem_takes_one_pass_and_leaves_the_data_alone(draws, monkeypatch):
    passes, run = [], least_squares._residual_products
    monkeypatch.setattr(least_squares, "_residual_products", lambda *arguments: passes.append(1) or run(*arguments))
    monkeypatch.delattr(least_squares, "_by_householder")
    x, y = 100 * draws.normal(size=(2, ROWS))
    y += x
    before = np.array([x, y])
    nn.LinearRegression(fit_intercept=False).fit(x, y)
    assert len(passes) == 1
    np.testing.assert_array_equal([x, y], before)
