import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import cleargrad as cg
from cleargrad import nn, viz


@pytest.fixture
def ax():
    yield pyplot.subplots()[1]
    pyplot.close("all")


def test_plot_loss(ax):
    assert viz.plot_loss(nn.History([100, 1], [200, 3]), ax=ax) is ax
    assert [line.get_ydata().tolist() for line in ax.lines] == [
        [100, 1],
        [200, 3],
    ] and ax.get_yscale() == "log"
    assert viz.plot_loss([cg.Value(1), cg.Value(-1)]).get_yscale() == "linear"


def test_plot_fit_draws_residuals_from_the_line_to_the_data(ax):
    X, y = pd.DataFrame({"$ in $": [0, 1, 2]}), pd.Series([1, 2, 6], name="price")
    assert viz.plot_fit(nn.LinearRegression().fit(X, y), X, y, ax=ax) is ax
    np.testing.assert_allclose(
        ax.collections[0].get_segments(), [[[0, 0.5], [0, 1]], [[1, 3], [1, 2]], [[2, 5.5], [2, 6]]]
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$ in \$", "price")


X = np.random.default_rng(0).uniform(-1, 1, (200, 2))


def trained(y, loss, outputs=1, **options):
    model = nn.MLP(2, [outputs], seed=0, **options)
    nn.fit(model, X, y, loss)
    return model


@pytest.mark.parametrize(
    "build",
    [
        lambda y: trained(y, nn.binary_cross_entropy),
        lambda y: trained(2 * y - 1, nn.hinge),
        lambda y: trained(y, nn.mse),
        lambda y: trained(y, nn.mse, output_activation="sigmoid"),
        lambda y: trained(y, nn.cross_entropy, 2),
        lambda y: nn.LogisticRegression().fit(X, y),
    ],
    ids=["logits", "hinge", "least squares", "sigmoid", "softmax", "logistic"],
)
def test_the_boundary_is_where_the_classes_part(ax, build):
    y = (X[:, 0] > 0).astype(int)
    assert viz.plot_decision_boundary(build(y), X, y, ax=ax) is ax
    region_of_class_0 = ax.collections[0].get_paths()[0]
    assert region_of_class_0.contains_points([[-0.15, 0], [0.15, 0]]).tolist() == [True, False]


def test_plot_activations_draws_each_with_its_derivative(ax):
    assert viz.plot_activations(["tanh", lambda x: x * x], ax=ax) is ax
    x = ax.lines[0].get_xdata()
    np.testing.assert_allclose(
        [line.get_ydata() for line in ax.lines[:4]], [np.tanh(x), np.cosh(x) ** -2, x * x, 2 * x]
    )


def test_plot_descent_and_plot_transformation(ax):
    viz.plot_descent(lambda w: w[0] ** 2 + w[1] ** 2, [[2, 1], [0, 0]], ax=ax)
    radii = np.hypot(*ax.collections[0].get_paths()[2].vertices.T)
    assert np.ptp(radii) < 0.01 * radii.mean() and ax.lines[0].get_xydata().tolist() == [[2, 1], [0, 0]]
    legend = viz.plot_transformation([[1, 2], [3, 4]]).get_legend()
    assert [text.get_text() for text in legend.texts] == ["(1, 0) → (1, 3)", "(0, 1) → (2, 4)"]


def test_wrong_shapes_are_refused(ax):
    with pytest.raises(ValueError, match=r"2 columns, not shape \(200, 1\)"):
        viz.plot_decision_boundary(nn.MLP(1, [1]), X[:, :1], X[:, 0] > 0, ax=ax)
    with pytest.raises(ValueError, match="one target"):
        viz.plot_fit(nn.MLP(2, [2]), X, X, ax=ax)


@pytest.mark.parametrize("kind", ["logistic", "network", "two logits"])
def test_plot_fit_of_a_classifier_is_the_curve_of_its_probability(ax, kind, draws):
    x = draws.normal(size=80)
    y = (x + draws.normal(size=80) > 0).astype(int)
    if kind == "logistic":
        y = np.where(y, "yes", "no")
        model = nn.LogisticRegression().fit(x, y)
    else:
        model = nn.MLP(1, [1 if kind == "network" else 2], seed=0)
        nn.fit(model, x, y, nn.binary_cross_entropy if kind == "network" else nn.cross_entropy)
    line, curve = viz.plot_fit(model, x, y, ax=ax).lines[0].get_data()
    logits = model.decision_function(line) if kind == "logistic" else model.predict(line)
    np.testing.assert_allclose(curve, 1 / (1 + np.exp(-(np.diff(logits).ravel() if logits.ndim > 1 else logits))))
    assert ax.get_ylabel().startswith("probability")


def test_least_squares_on_zeros_and_ones_stays_a_line(ax):
    y = X[:, 0] > 0
    assert (
        np.ptp(np.diff(viz.plot_fit(nn.LinearRegression().fit(X[:, 0], y), X[:, 0], y, ax=ax).lines[0].get_ydata()))
        < 1e-12
    )


def test_a_boundary_is_shaded_by_probability(ax):
    y = X[:, 0] > 0
    pixels = viz.plot_decision_boundary(nn.LogisticRegression().fit(X, y), X, y, ax=ax).images[0].get_array()
    darkness = 3 - pixels[100].sum(axis=1)
    assert 90 < darkness.argmin() < 110 and (np.diff(darkness[:90]) < 0).all() and (np.diff(darkness[110:]) > 0).all()


def test_plot_vectors(ax):
    u = cg.array([2, 0])
    assert viz.plot_vectors(u, [1, 3**0.5], ax=ax) is ax
    legend = [text.get_text() for text in ax.get_legend().texts]
    assert legend == ["u = (2, 0)", "b = (1, 1.73)", "projection of b on u: 1", "angle 60.0°, cosine 0.5"]
    tips = [(arrow.U[0], arrow.V[0]) for arrow in viz.plot_vectors([1, 2, 2], [0, 0, -4]).collections]
    np.testing.assert_allclose(tips, [(3, 0), (-8 / 3, (16 - 64 / 9) ** 0.5)], atol=1e-12)
    viz.plot_vectors([0, 0], [1, 1], labels=["$", "y"])
    for vectors in [], [[1, 2], [1, 2, 3]], [[[1, 2], [3, 4]]], np.eye(3), [[np.nan, 1]]:
        with pytest.raises(ValueError):
            viz.plot_vectors(*vectors, ax=ax)


def test_logits_that_happen_to_lie_from_0_to_1_are_still_logits(ax):
    x, y, model = np.repeat([0, 1], 20), [1] * 11 + [0] * 9 + [1] * 14 + [0] * 6, nn.MLP(1, [1], seed=0)
    nn.fit(model, x, y, nn.binary_cross_entropy)
    assert viz.plot_fit(model, x, y, ax=ax).lines[0].get_ydata()[[0, -1]] == pytest.approx([0.55, 0.7], abs=1e-3)
