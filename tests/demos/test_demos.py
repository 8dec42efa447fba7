"""Each demo runs, and what it tells the reader is true."""

import importlib
import math
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from scipy import optimize

import cleargrad as cg


@pytest.fixture
def demos(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(root / "demos")
    return root / "demos"


@pytest.fixture
def run(demos):
    def run_demo(start):
        (script,) = demos.glob(f"{start}*.py")
        variables = runpy.run_path(str(script))
        assert all(path.stat().st_size for path in Path("out").iterdir())
        return SimpleNamespace(**variables)

    return run_demo


def test_penguins(run, capsys):
    assert run("penguins").accuracy >= 0.95 and "dropped 2 rows" in capsys.readouterr().out
    assert len(list(Path("out").glob("*.png"))) == 3


def test_vectors(run):
    lesson = run("01")
    assert [lesson.similarity.data, lesson.overlap.data, lesson.direction @ [2, 3]] == pytest.approx(
        [11 / math.sqrt(17 * 13), 0, 0]
    )


def test_matrices(run):
    lesson = run("02")
    assert cg.data(lesson.turn_then_shear).tolist() != cg.data(lesson.shear_then_turn).tolist()
    assert (cg.data(lesson.moved).tolist(), cg.grads(lesson.shift).tolist()) == ([0, 1], [3, 3])


def test_derivative_rules(run):
    by_hand, by_engine, by_nudging = np.transpose(list(run("03").slopes.values()))
    assert len(by_hand) == 5 and by_engine == pytest.approx(by_hand, rel=1e-14) and by_nudging == pytest.approx(by_hand)


def test_backpropagation(run):
    lesson = run("04")
    assert (lesson.w.grad, lesson.b.grad) == (12, 6) and lesson.new_loss < lesson.L


def test_house_prices(run):
    lesson = run("05")
    for answer in lesson.by_descent, lesson.closed_form:
        assert answer == pytest.approx([39.2809, -402.491, 20594.9], rel=3e-6)
    assert lesson.steepness_at_solution < 1e-12 * lesson.steepness_at_start and lesson.share > 0.5


def test_many_features_many_labels(run, assert_close):
    lesson = run("06")
    assert_close(
        [cg.data(lesson.y_by_trick), cg.grads(lesson.W), lesson.alone.coef_],
        [cg.data(lesson.y), [lesson.x, [0] * 3], lesson.model.coef_[0]],
    )


def test_classification(run):
    lesson = run("07")
    assert lesson.score.grad == pytest.approx(lesson.probability.data - 1) and lesson.accuracy > 0.95
    assert cg.grads(lesson.scores) == pytest.approx(cg.data(lesson.probabilities) - [0, 1, 0])


def test_xor_is_solved_for_20_seeds_of_20(run):
    lesson = run("08")
    assert lesson.slopes == pytest.approx(lesson.collapsed[0]) and lesson.linear_probabilities == pytest.approx(
        [0.5] * 4, abs=0.005
    )
    for seed in range(20):
        assert cg.sigmoid(lesson.train("tanh", seed).predict(lesson.X)) == pytest.approx([0, 1, 1, 0], abs=0.01)


def test_moons_circles_spiral(run):
    assert all(straight < 0.92 and network > 0.97 for straight, network in run("09").accuracies.values())


def test_digits(run):
    assert run("10").accuracy >= 0.96


def test_newtons_method(run, assert_close):
    lesson = run("11")
    assert_close([lesson.newton[-1], lesson.descent[-1]], [[1, 1]] * 2, 1e-5)
    assert 20 * len(lesson.newton) < len(lesson.descent)


def test_pendulum(run):
    assert run("12").damping.data == pytest.approx(0.35, abs=0.01)


def test_scalars_to_matrices(run, assert_close):
    lesson = run("13")
    assert_close([lesson.from_scalars, lesson.from_source[:3]], [lesson.from_formula] * 2)
    assert "prediction = X @ w + b" in lesson.source and "X.T @ d_error" in lesson.source


def test_rows_sharded_under_jax(demos):
    if not importlib.util.find_spec("jax"):
        pytest.skip("JAX comes with the bench extra")
    output = subprocess.check_output([sys.executable, demos / "sharded_jax.py"], text=True)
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
    lesson = run("14")
    best, covariance = optimize.curve_fit(
        lambda t, a, b, c: a * np.exp(-b * t) * np.cos(c * t), lesson.times, lesson.readings, lesson.TRUTH
    )
    assert lesson.best == pytest.approx(best, rel=1e-5)
    assert lesson.standard_errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.1)  # SciPy's are from JᵀJ
