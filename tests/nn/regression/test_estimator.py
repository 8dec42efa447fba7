"""The regressions inside scikit-learn, plain gradient descent, and standard errors."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn import base, datasets, linear_model, model_selection, pipeline, preprocessing

from cleargrad import nn

X, y = datasets.load_iris(return_X_y=True)


@pytest.mark.parametrize(
    "ours, theirs, grid, scoring",
    [
        (nn.LinearRegression(), linear_model.LinearRegression(), {"fit_intercept": [False, True]}, None),
        (nn.LogisticRegression(), linear_model.LogisticRegression(tol=1e-10), {"C": [0.01, 10]}, "neg_log_loss"),
        (nn.LogisticRegression(), linear_model.LogisticRegression(tol=1e-10), {"C": [0.01, 10]}, None),
    ],
)
def test_pipelines_and_searches(ours, theirs, grid, scoring):
    scores = []
    for model in ours, theirs:
        steps = pipeline.Pipeline([("scale", preprocessing.StandardScaler()), ("model", model)])
        settings = {f"model__{name}": options for name, options in grid.items()}
        search = model_selection.GridSearchCV(steps, settings, scoring=scoring, error_score="raise").fit(X, y)
        scores.append([*search.cv_results_["mean_test_score"], *model_selection.cross_val_score(steps, X, y)])
        assert search.predict(X).shape == y.shape and "Pipeline" in repr(search) and search._repr_html_()
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)


def test_settings():
    model = nn.LogisticRegression(3, max_iter=99).fit(pd.DataFrame(X, columns=list("abcd")), y)
    copy = base.clone(model)
    assert copy.get_params() == {"C": 3, "fit_intercept": True, "max_iter": 99} and not hasattr(copy, "n_features_in_")
    assert base.is_classifier(model) and model.n_features_in_ == 4 and list(model.feature_names_in_) == list("abcd")
    for settings, cause in ({"c": 1}, "no setting 'c'"), ({"C": -1}, "above 0"):
        with pytest.raises(ValueError, match=cause):
            model.set_params(**settings)


def test_gradient_descent_with_a_learning_rate(tmp_path):
    x, target = np.array([0.0, 1, 2]), np.array([1.0, 3, 5])
    model = nn.LinearRegression("gradient_descent", lr=0.1).fit(x, target)
    assert model.path_[:2] == pytest.approx(np.array([[0, 0], [0.2 * 13 / 3, 0.2 * 3]]))
    assert model.history.loss[0] == pytest.approx(35 / 3) and len(model.history.loss) == len(model.path_)
    assert model.converged_ and [*model.coef_, model.intercept_] == pytest.approx([2, 1])
    model.save(tmp_path / "model.json")
    assert (nn.load(tmp_path / "model.json").path_ == model.path_).all()
    with pytest.warns(nn.ConvergenceWarning):
        assert model.set_params(max_iter=5, fit_intercept=False).fit(x, target).path_.shape == (6, 1)
    with pytest.raises(FloatingPointError, match="Lower lr=2"):
        model.set_params(lr=2, max_iter=99).fit(x, target)
    with pytest.raises(ValueError, match="no use for lr"):
        nn.LinearRegression(lr=0.1).fit(x, target)


def test_standard_errors_are_woolfs_for_a_table_of_counts():
    counts = np.array([[10, 20, 7], [30, 5, 12]])
    x, label = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    for classes in 2, 3:
        model = nn.LogisticRegression(math.inf).fit(x[label < classes], label[label < classes])
        for index, table in enumerate(model.summary().tables, 1):
            inverses = 1 / counts[:, [0, index]]
            errors = [table[name]["standard error"] for name in ("x0", "intercept")]
            assert errors == pytest.approx(np.sqrt([inverses.sum(), inverses[0].sum()]))
    assert "standard error" not in str(nn.LogisticRegression().fit(x, label).summary())


@pytest.mark.parametrize("labels", [y == 1, y])
def test_raw_scores_are_scikit_learns(labels):
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, labels).decision_function(X)
    assert nn.LogisticRegression().fit(X, labels).decision_function(X) == pytest.approx(theirs, abs=1e-4)
