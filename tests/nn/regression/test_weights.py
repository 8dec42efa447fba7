"""`sample_weight`, against scikit-learn, against repeated rows and against the textbook's formulas."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

from cleargrad import nn

both_kinds = pytest.mark.parametrize("kind", [nn.LinearRegression, nn.LogisticRegression])


@pytest.fixture
def rows(draws):
    """Features, a noisy target, and whole weights of which some are 0."""
    X = draws.normal(1, [1, 2, 0.5], (80, 3))
    return X, X @ [1, -0.5, 2] + draws.normal(0, 2, 80), draws.integers(0, 5, 80)


def column(table, name):
    return [table[row][name] for row, _ in table.rows]


@pytest.mark.parametrize("settings", [{}, {"solver": "lbfgs"}, {"solver": "gradient_descent", "lr": 0.05}])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("scale", [1, 1e-9, 0.37])
def test_linear_fits_and_scores_are_scikit_learns(rows, settings, fit_intercept, scale):
    X, y, counts = rows
    Y, weights = np.column_stack([y, y**2]), counts * scale
    ours = nn.LinearRegression(fit_intercept=fit_intercept, **settings).fit(X, Y, weights)
    theirs = linear_model.LinearRegression(fit_intercept=fit_intercept).fit(X, Y, weights)
    assert ours.converged_
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-7)
    assert ours.score(X, Y, weights[::-1]) == pytest.approx(theirs.score(X, Y, weights[::-1]))


@pytest.mark.parametrize("solver", ["exact", "lbfgs"])
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_the_linear_summary_is_that_of_weighted_least_squares(rows, solver, scale):
    X, y, counts = rows
    weights, A = counts * scale, np.column_stack([X, np.ones(len(X))])
    inverse = np.linalg.inv(A.T * weights @ A)
    coefficients = inverse @ (A.T * weights @ y)
    sse = weights @ (y - A @ coefficients) ** 2
    errors = np.sqrt(sse / (np.count_nonzero(weights) - 4) * np.diag(inverse))
    repeated_X, repeated_y = X.repeat(counts, axis=0), y.repeat(counts)

    (table,) = nn.LinearRegression(solver).fit(X, y, weights).summary().tables
    assert column(table, "standard error") == pytest.approx(errors)
    standardised = coefficients[:3] * repeated_X.std(axis=0) / repeated_y.std()
    assert column(table, "standardised")[:3] == pytest.approx(standardised)
    mse = sse / weights.sum()
    assert table.figures == pytest.approx({"SSE": sse, "MSE": mse, "R²": 1 - mse / repeated_y.var()})
    assert table.title.endswith(f"{np.count_nonzero(weights)} rows of total weight {weights.sum():g}")


@pytest.mark.parametrize("C", [0.05, math.inf])
@pytest.mark.parametrize("edges", [[2.5], [1.5, 3.5]])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_logistic_fits_and_scores_are_scikit_learns(rows, C, edges, fit_intercept):
    X, y, counts = rows
    labels, weights = np.digitize(y, edges), counts * 0.37
    ours = nn.LogisticRegression(C, fit_intercept=fit_intercept).fit(X, labels, weights)
    theirs = linear_model.LogisticRegression(C=C, fit_intercept=fit_intercept, solver="newton-cg", tol=1e-12)
    theirs.fit(X, labels, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    assert ours.score(X, labels, weights[::-1]) == pytest.approx(theirs.score(X, labels, weights[::-1]))
    assert ours.summary().tables[0].figures["training accuracy"] == pytest.approx(theirs.score(X, labels, weights))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_table_of_counts_as_weights_gives_woolfs_standard_errors(classes):
    counts = np.array([[10, 20, 7], [30, 5, 12]])[:, :classes]
    x, label = np.indices(counts.shape).reshape(2, -1)
    model = nn.LogisticRegression(math.inf).fit(x, label, counts.ravel())
    for index, table in enumerate(model.summary().tables, 1):
        pair = counts[:, [0, index]]
        assert table["x0"]["odds ratio"] == pytest.approx(pair[0, 0] * pair[1, 1] / (pair[0, 1] * pair[1, 0]))
        assert column(table, "standard error") == pytest.approx(np.sqrt([(1 / pair).sum(), (1 / pair[0]).sum()]))


@both_kinds
def test_a_row_of_no_weight_is_as_if_absent(kind):
    x, y = [1, 2, 3, 4, 5], [0, 1, 0, 1, 1]
    without, weighted = kind().fit(x, y), kind().fit([*x, 1e200], [*y, 7], [1, 1, 1, 1, 1, 0])
    assert weighted.coef_ == pytest.approx(without.coef_)
    assert weighted.score([*x, 9], [*y, 7], [1, 1, 1, 1, 1, 0]) == pytest.approx(without.score(x, y))


@both_kinds
def test_a_weighted_fit_is_saved(kind, rows, tmp_path):
    X, y, counts = rows
    model = kind().fit(X, y > 2, counts)
    model.save(tmp_path / "model.json")
    assert str(nn.load(tmp_path / "model.json").summary()) == str(model.summary())
    assert "total weight" in str(model.summary()) and "total weight" not in str(model.fit(X, y > 2).summary())


@both_kinds
@pytest.mark.parametrize(
    "weights, cause",
    [
        ([1, -2, 1, 1], "row 1: a weight cannot be negative"),
        ([1, 1, math.nan, 1], "sample_weight, row 2: the number is missing"),
        ([0, 0, 0, 0], "every sample_weight is zero"),
        ([1, 1, 1], "X has 4 and sample_weight has 3"),
        (np.ones((4, 2)), "one number for each row"),
        (pd.Series([1, 2, 3, 4])[::-1], "the same index in different orders"),
    ],
)
def test_bad_weights(kind, weights, cause):
    X, y = pd.DataFrame({"a": [1, 2, 3, 4]}), [0, 1, 0, 1]
    for method in kind().fit, kind().fit(X, y).score:
        with pytest.raises(ValueError, match=cause):
            method(X, y, weights)
