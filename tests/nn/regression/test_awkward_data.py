import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from cleargrad import nn


@pytest.mark.parametrize("far, label", [(99999, 1), (1e12, 1), (-1e7, 0), (60, 1)])
def test_a_far_off_row_that_is_classed_rightly_changes_nothing(far, label):
    model = nn.LogisticRegression(C=math.inf).fit([1, 2, 3, 4, 5, 6, far], [0, 0, 1, 0, 1, 1, label])
    assert [model.coef_.item(), model.intercept_.item()] == pytest.approx([1.21402759, -4.24909655], abs=1e-8)


def test_the_same_with_three_classes(draws):
    x = draws.normal(size=60)
    y = np.digitize(x + draws.normal(size=60), [-0.5, 0.5])
    near, far = (nn.LogisticRegression(C=math.inf).fit(*data) for data in ((x, y), (np.r_[x, 1e7], np.r_[y, 2])))
    np.testing.assert_allclose(far.predict_proba(x), near.predict_proba(x), atol=1e-8)


@pytest.mark.parametrize("column", [[0.3, 0.1 + 0.2, 0.3], [0.3] * 3, [0.3, sum([0.01] * 30), 0.7 - 0.4]])
def test_a_column_that_is_constant_but_for_rounding(column):
    assert nn.Standardize(column).predict([0.31]) == pytest.approx([0.01])
    assert nn.Standardize([1e9, 1e9 + 2e-3]).predict([1e9]) == pytest.approx([-1], rel=1e-3)


@pytest.mark.parametrize("fitted, given", [([0, 1], ["0", "1"]), (["0", "1"], [0, 1]), ([False, True], ["a", True])])
def test_labels_of_another_kind_are_refused(fitted, given):
    with pytest.raises(ValueError, match="Text and numbers never match"):
        nn.LogisticRegression().fit([0, 1], fitted).score([0, 1], given)


@pytest.mark.parametrize("solver", ["exact", "gradient_descent"])
@pytest.mark.parametrize("y", [[0.1] * 3, [0.3, 0.1 + 0.2, 0.3], [0, 0, 0]])
def test_a_constant_target(y, solver):
    model = nn.LinearRegression(solver).fit([1, 2, 4], y)
    assert "is constant" in str(model.summary()) and "no effect" in str(model.summary())
    assert (model.coef_.item(), model.intercept_, model.score([1, 2, 4], y)) == (0, y[0], 1)
    assert math.isnan(model.summary().tables[0].figures["R²"])


FITS = [
    lambda X, y: nn.LinearRegression().fit(X, y).coef_.tolist(),
    lambda X, y: nn.LogisticRegression().fit(X, y).score(X, y),
    lambda X, y: nn.fit(nn.Neuron(np.shape(X)[1], seed=0), X, y, epochs=2),
]


@pytest.mark.parametrize("fit", FITS)
def test_a_sparse_matrix_is_its_dense_one(fit):
    X, y = np.array([[1.0, 0], [0, 2], [0, 0], [3, 5]]), [0, 0, 1, 1]
    assert fit(scipy.sparse.csr_matrix(X), y) == fit(X, y)


@pytest.mark.parametrize("fit", FITS)
def test_the_same_index_in_another_order(fit):
    X, y = pd.DataFrame({"a": [1.0, 2, 3, 5]}, index=list("wxyz")), pd.Series([0, 0, 1, 1], index=list("wxyz"))
    with pytest.raises(ValueError, match=r"y.loc\[X.index\].*y.to_numpy\(\)"):
        fit(X, y[::-1])
    assert fit(X, y[::-1].loc[X.index]) == fit(X, y.reset_index(drop=True)) == fit(X, y.to_numpy())


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical([10, 20, 30] * 2),
        ["red", "green", "blue"] * 2,
        pd.to_datetime(["2020-01-01", "2020-03-01", "2021-01-01"] * 2),
        ["2020-01-01", "2020-03-01", "2021-01-01"] * 2,
        pd.to_timedelta([1, 2, 4] * 2, unit="h"),
    ],
)
def test_the_advice_for_a_column_works_when_followed(fit, column):
    X, y = pd.DataFrame({"size": [1.0, 2, 4, 3, 7, 5], "c": column}), [0, 1, 0, 1, 1, 0]
    with pytest.raises(ValueError, match="column 'c'") as caught:
        fit(X, y)
    advice, names = str(caught.value).rpartition(": ")[2], {"pandas": pd, "X": X, "column": X["c"]}
    exec(advice if advice.startswith("X =") else f"X['c'] = {advice}", names)
    assert fit(names["X"], y) is not None


def test_the_advice_for_text_labels_works_when_followed():
    names = {"numpy": np, "y": pd.Series(["cat", "dog", "cat"])}
    with pytest.raises(ValueError, match="'cat' is text") as caught:
        nn.fit(nn.Layer(1, 2), [1, 2, 3], names["y"], nn.cross_entropy)
    exec(str(caught.value).rpartition(": ")[2], names)
    assert len(nn.fit(nn.Layer(1, 2), [1, 2, 3], names["y"], nn.cross_entropy, epochs=2).loss) == 2
