"""Each lesson runs, and what it tells the reader is true."""

import importlib
import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

import cleargrad as cg
from cleargrad import nn


@pytest.fixture
def demos(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(root / "demos" / "beyond")
    yield root / "demos"
    plt.close("all")


@pytest.fixture
def run(demos):
    def run_lesson(start):
        (script,) = demos.rglob(f"{start}*.py")
        return SimpleNamespace(**runpy.run_path(str(script)))

    return run_lesson


def test_every_lesson_has_a_title_ends_with_exercises_and_is_in_the_tour(demos):
    tour = (demos.parent / "docs" / "tour.md").read_text(encoding="utf-8")
    for script in demos.rglob("*.py"):
        text = script.read_text(encoding="utf-8")
        assert re.match(r'"""\n.+\n=+\n', text) and f"/{script.name})" in tour, script.name
        if script.name != "sharded_jax.py":
            exercises = text.partition("# Exercises\n")[2]
            assert len(re.findall(r"^# \d\. ", exercises, re.MULTILINE)) in (2, 3), script.name


def test_vectors(run):
    lesson = run("01")
    assert [lesson.dot_product.data, lesson.degrees, lesson.shadow.data] == pytest.approx([50, 45, 5])


def test_matrices(run):
    lesson = run("02")
    assert cg.data(lesson.y).tolist() == cg.data(lesson.mix_of_columns).tolist() == [3, 19]
    assert cg.data(lesson.turn_then_shear).tolist() == [[1, -1], [1, 0]] != cg.data(lesson.shear_then_turn).tolist()


def test_broadcasting(run):
    lesson = run("03")
    assert cg.data([lesson.shifted[2], lesson.products[2]]).tolist() == [[15, 26], [30, 60]]


def test_secant_to_tangent(run):
    lesson = run("04")
    assert (lesson.x.grad, lesson.slope) == (6, 0)  # the last h is lost in rounding


def test_derivative_rules(run, capsys):
    run("05")
    printed = capsys.readouterr().out
    assert re.findall(r"at x = 2.* = (.*)", printed) == ["12", "17", "40", "0.75", "30"]
    assert "inner derivative is missing" in printed and printed.endswith("Right.\n")


def test_gradient(run, capsys):
    lesson = run("06")
    slopes = re.findall(r"slope is +(\S+), and the dot product is +(\S+)", capsys.readouterr().out)
    assert (lesson.x.grad, lesson.y.grad) == (3, 4)
    assert np.array(slopes, float).T.tolist() == [[3, 4, 5, 0, -5]] * 2


def test_backpropagation(run):
    lesson = run("07")
    assert (lesson.a.grad, lesson.b.grad) == (lesson.a_grad, lesson.b_grad) == (25 - 60, 40)


def test_order(run):
    lesson = run("08")
    assert (lesson.wrong, lesson.right, lesson.x.grad) == (60, 114, 114)


def test_squared_error(run, capsys):
    lesson = run("09")
    assert re.findall(r"= (\S+) \+ constant", capsys.readouterr().out) == ["5", "2"]  # half of each SSE
    assert lesson.bell(100, lesson.sigma) == pytest.approx(stats.norm.pdf(100, scale=lesson.sigma))


def test_gradient_descent(run):
    lesson = run("10")
    assert lesson.path[1] == pytest.approx((0.7, 0.4)) and lesson.path[-1] == pytest.approx((2, 1), abs=0.001)


def test_learning_rate(run):
    lesson = run("11")
    for rate in 0.05, 0.3, 1.1:
        assert lesson.paths[rate] == pytest.approx(2 * (1 - 2 * rate) ** np.arange(6))


def test_normal_equations(run):
    lesson = run("12")
    assert [*lesson.solution, *cg.grads(lesson.coefficients)] == pytest.approx([2, 1, 0, 0])
    assert lesson.slope == pytest.approx(stats.linregress(lesson.flipper, lesson.mass).slope)


def test_many_features(run):
    lesson = run("13")
    assert lesson.by_depth.coef_[0] < 0 < lesson.by_both.coef_[0]
    assert cg.data(lesson.W[0]) == pytest.approx(lesson.by_both.coef_)
    assert cg.grads(lesson.W).tolist() == [lesson.X[0].tolist(), [0, 0]]


def test_logistic_regression(run):
    lesson = run("14")
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(np.c_[lesson.xs], lesson.ys)
    assert lesson.logit.grad == pytest.approx(lesson.probability.data - 1)
    assert [lesson.w.data, lesson.b.data] == pytest.approx([peer.coef_.item(), peer.intercept_.item()], abs=0.005)


def test_softmax(run):
    lesson = run("15")
    assert cg.grads(lesson.logits) == pytest.approx(special.softmax([2, 1, -1]) - [0, 1, 0]) and lesson.accuracy > 0.95


def test_activations(run):
    assert run("16").largest_gap == pytest.approx(0.25)  # a chord of x² over a run of 1 is 1/4 above it


def test_xor(run):
    lesson = run("17")
    assert lesson.outputs == [0, 1, 1, 0] and lesson.shrugs == pytest.approx([0.5] * 4)


def test_network_by_hand(run):
    assert run("18").learnt == pytest.approx([0, 1, 1, 0], abs=0.03)


def test_network_by_fit(run):
    lesson = run("19")
    assert cg.data(lesson.twin.parameters()) == pytest.approx(cg.data(lesson.model.parameters()))
    assert lesson.accuracy > 0.95


def test_xor_is_solved_for_20_seeds_of_20():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    for seed in range(20):
        model = nn.MLP(2, [8, 1], activation="tanh", seed=seed)
        nn.fit(model, X, y, nn.binary_cross_entropy, epochs=500, optimizer=nn.Adam(model.parameters(), lr=0.05))
        assert cg.sigmoid(model.predict(X)) == pytest.approx(y, abs=0.01)


def test_penguins(run):
    assert run("penguins").accuracy >= 0.95
    assert len(list(Path("out").glob("*.png"))) == 3


def test_digits(run):
    assert run("digits").accuracy >= 0.96


def test_newtons_method(run, assert_close):
    lesson = run("newton")
    assert_close([lesson.newton[-1], lesson.descent[-1]], [[1, 1]] * 2, 1e-5)
    assert 20 * len(lesson.newton) < len(lesson.descent)


def test_pendulum(run):
    assert run("pendulum").damping.data == pytest.approx(0.35, abs=0.01)


def test_scalars_to_matrices(run, assert_close):
    lesson = run("scalars")
    assert_close([lesson.from_scalars, lesson.from_source[:3]], [lesson.from_formula] * 2)
    assert "prediction = X @ w + b" in lesson.source and "X.T @ d_error" in lesson.source


def test_rows_sharded_under_jax(demos):
    if not importlib.util.find_spec("jax"):
        pytest.skip("JAX comes with the bench extra")
    output = subprocess.check_output([sys.executable, demos / "beyond" / "sharded_jax.py"], text=True)
    assert "[2000, 2000, 2000, 2000]" in output and float(output.split()[-1]) < 1e-12


@pytest.fixture
def transformer(demos):
    return importlib.import_module("transformer")


def test_the_transformer_compiles_to_what_it_computes_eagerly(transformer, assert_close, printed):
    tokens, targets = transformer.encode(["abba", "c", "cab"], "abc", 5)
    model = transformer.GPT(4, 5)
    loss = cg.mean([transformer.name_loss(model(x), y) for x, y in zip(tokens, targets)])
    loss.backward()
    theta, expected = cg.data(model.parameters()), (loss.data, cg.grads(model.parameters()))
    fast = cg.compile(lambda x, y: transformer.name_loss(model(x), y), model.parameters())
    for value_and_grad in fast.value_and_grad, printed(fast, tokens, targets):
        assert_close(value_and_grad(theta, tokens, targets), expected)
    assert cg.data(model([0, 1, 2])[1]).tolist() == cg.data(model([0, 1, 3])[1]).tolist()  # it cannot look ahead


def test_the_transformer_learns_names(transformer, shared_data):
    assert transformer.main(transformer.read_names(shared_data / "names" / "names.txt")) < 2.15


def test_a_file_of_names_as_people_save_them(transformer, tmp_path):
    names = transformer.read_names(None)[:20] + ["zoë"]
    (tmp_path / "names.txt").write_bytes(
        ("\ufeff" + " \r\n\r\n".join(names * 2).title().replace("ë", "e\u0308")).encode()
    )
    assert transformer.read_names(tmp_path / "names.txt") == names
    (tmp_path / "names.txt").write_text("ann\n" + "x" * 99)
    with pytest.raises(ValueError, match="line 2"):
        transformer.read_names(tmp_path / "names.txt")


def test_the_notebook(demos):
    notebook = NotebookClient(nbformat.read(demos / "backpropagation.ipynb", 4), timeout=120).execute()
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    assert "</mrow><mtext>∂w" in shown[0]["text/html"] and "∂L/∂w = 12" in shown[1]["image/svg+xml"]
    assert all("<iframe" in data["text/html"] for data in shown[2:4])


def test_curve_fitting(run):
    lesson = run("curve")
    best, covariance = optimize.curve_fit(
        lambda t, a, b, c: a * np.exp(-b * t) * np.cos(c * t), lesson.times, lesson.readings, lesson.TRUTH
    )
    assert lesson.best == pytest.approx(best, rel=1e-5)
    assert lesson.standard_errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.1)  # SciPy's are from JᵀJ
