"""The regressions inside scikit-learn, plain gradient descent, and standard errors."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import base, config_context, datasets, linear_model, model_selection, pipeline, preprocessing
from sklearn.feature_selection import VarianceThreshold
from sklearn.utils.estimator_checks import check_estimator

from cleargrad import nn

X, y = datasets.load_iris(return_X_y=True)

# Each check that fails: a piece of its failure, and the reason.
DEPARTURES = {
    "check_no_attributes_set_in_init": ("history", "`history` is there before a fit, and has no trailing underscore"),
    "check_dont_overwrite_parameters": ("feature_names", "`fit` sets `feature_names`, as on every cleargrad model"),
    "check_do_not_raise_errors_in_init_or_set_params": ("-1", "a bad setting is refused on the line that has it"),
    "check_fit1d": ("Did not raise", "a flat X is one column"),
    "check_dtype_object": ("column 0, row 0", "a cell that is no number is a ValueError, and not a TypeError"),
    "check_estimators_empty_data_messages": ("at least one column", "it is refused in other words"),
}
LINEAR_DEPARTURES = DEPARTURES | {
    "check_requires_y_none": ("not None", "it is refused in other words"),
    "check_sample_weight_equivalence_on_dense_data": ("cannot determine", "it has fewer rows than coefficients"),
    "check_sample_weight_equivalence_on_sparse_data": ("cannot determine", "it has fewer rows than coefficients"),
}
LOGISTIC_DEPARTURES = DEPARTURES | {
    "check_supervised_y_2d": ("DataConversionWarning", "labels in one column are taken with no warning"),
}


@pytest.mark.parametrize(
    "model, departures",
    [
        (nn.LinearRegression(), LINEAR_DEPARTURES),
        (nn.LinearRegression("lbfgs"), LINEAR_DEPARTURES),
        (nn.LogisticRegression(), LOGISTIC_DEPARTURES),
    ],
)
@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore:.*occurred during set_params")
def test_scikit_learns_own_checks(model, departures):
    reasons = {name: reason for name, (_, reason) in departures.items()}
    results = check_estimator(model, expected_failed_checks=reasons, on_skip=None)
    failures = {result["check_name"]: str(result["exception"]) for result in results if result["status"] == "xfail"}
    assert failures.keys() == departures.keys()
    for name, (sign, _) in departures.items():
        assert sign in failures[name]


def test_scikit_learn_is_not_needed():
    program = """
import sys
sys.modules["sklearn"] = sys.modules["scipy"] = None  # importing them now fails
from cleargrad import nn
for model in nn.LinearRegression(), nn.LogisticRegression():
    assert not hasattr(model, "coef_")
    model.fit([1, 2, 3], [0, 0, 1], [1, 2, 3]).score([1, 2, 3], [0, 0, 1], [3, 2, 1])
"""
    subprocess.run([sys.executable, "-c", program], check=True)


SIZES = np.digitize(X[:, :2], [3, 5.5, 6.5])  # two columns of categories
IS_LARGE = 1 * (X[:, :2] > [6, 3])


@pytest.mark.parametrize(
    "step, features, remedy",
    [
        (preprocessing.PolynomialFeatures(2), X, {"include_bias": False}),
        (preprocessing.PolynomialFeatures(2, include_bias=False), IS_LARGE, {"interaction_only": True}),
        (preprocessing.OneHotEncoder(), SIZES, {"drop": "first"}),
    ],
)
def test_a_step_that_makes_dependent_columns_is_told_what_to_set(step, features, remedy):
    ((option, setting),) = remedy.items()
    with pytest.raises(ValueError, match=f"{type(step).__name__}[^.]* set {option}={setting!r}"):
        pipeline.make_pipeline(step, nn.LinearRegression()).fit(features, y)
    ours = pipeline.make_pipeline(base.clone(step).set_params(**remedy), nn.LinearRegression()).fit(features, y)
    theirs = pipeline.make_pipeline(step, linear_model.LinearRegression(tol=1e-12)).fit(features, y)
    assert ours.predict(features) == pytest.approx(theirs.predict(features), abs=1e-6)

    # A penalty settles the coefficients of dependent columns, so nothing needs setting.
    ours = pipeline.make_pipeline(step, nn.LogisticRegression()).fit(features, y)
    theirs = pipeline.make_pipeline(step, linear_model.LogisticRegression(solver="newton-cg", tol=1e-10))
    assert ours.predict_proba(features) == pytest.approx(theirs.fit(features, y).predict_proba(features), abs=1e-5)


def test_the_advice_for_a_column_of_zeros_works():
    features = [[1, 0], [2, 0], [4, 0]]
    with pytest.raises(ValueError, match=r"VarianceThreshold\(\)"):
        nn.LinearRegression().fit(features, [3, 5, 9])
    steps = pipeline.make_pipeline(VarianceThreshold(), nn.LinearRegression()).fit(features, [3, 5, 9])
    assert steps[-1].coef_ == pytest.approx([2])


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (nn.LinearRegression(), linear_model.LinearRegression()),
        (nn.LogisticRegression(), linear_model.LogisticRegression(solver="newton-cg", tol=1e-10)),
    ],
)
def test_metadata_routing(ours, theirs, draws):
    weights, folds = draws.exponential(size=len(y)), model_selection.KFold(3, shuffle=True, random_state=0)

    def scores(model, **routed):
        scaler = preprocessing.StandardScaler().set_fit_request(sample_weight=False)
        steps = pipeline.make_pipeline(scaler, model)
        return model_selection.cross_val_score(steps, X, y, cv=folds, params=routed, error_score="raise")

    with config_context(enable_metadata_routing=True):
        assert scores(ours) == pytest.approx(scores(theirs))
        with pytest.raises(ValueError, match=f"{type(ours).__name__}.set_fit_request"):
            scores(ours, sample_weight=weights)
        for model in ours, theirs:
            model.set_fit_request(sample_weight="trust").set_score_request(sample_weight=True)
        routed = {"trust": weights, "sample_weight": weights[::-1]}
        assert scores(ours, **routed) == pytest.approx(scores(theirs, **routed))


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
