"""The printed module. That it agrees with the engine on every op is in test_agreement.py."""

import ast
import importlib.util
import pickle
import subprocess
import sys

import array_api_strict
import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn

X, y = np.random.default_rng(0).normal(size=(8, 2)), np.array([1, -1] * 4)


def test_a_linear_model_reads_as_the_textbook_formula():
    w, b = cg.array([1, 2], label="w"), Value(0, label="b")
    source = cg.compile(lambda x, y: (sum(wi * xi for wi, xi in zip(w, x)) + b - y) ** 2, [*w, b]).source(X, y)
    assert "X @ w + b" in source and "d_w = X.T @" in source


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("loss", [nn.mse, nn.hinge])
def test_an_mlp_is_one_product_for_each_layer_in_under_40_lines(loss, activation):
    model = nn.MLP(2, [16, 16, 1], activation=activation, seed=0)
    parameters = model.parameters()
    source = cg.compile(lambda x, y: loss(model(x), y) + 1e-4 * sum(p * p for p in parameters), parameters).source(X, y)
    assert len(source.splitlines()) < 40
    assert all(
        text in source for text in ["X @ layer0_w.T + layer0_b", "@ layer1_w.T + layer1_b", "@ layer2_w + layer2_b"]
    )


def test_it_runs_without_cleargrad(tmp_path):
    w, scale = Value(3), Value(2)
    (tmp_path / "model.py").write_text(cg.compile(lambda x: scale * w * x, [w]).source([1.0]))
    script = "import sys; sys.modules['cleargrad'] = None; import model, numpy as np; "
    script += "print(*model.value_and_grad(np.array([5.0]), np.array([1, 3])))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split() == ["20.0", "[4.]"]


@pytest.mark.parametrize(
    "label", ["lambda", "xp", "theta", "X", "2 x", "ŷ", "'''\nimport os", "floats", "ω", "value", "rows", "take"]
)
def test_a_label_never_becomes_code(label, assert_close, printed):
    w = Value(3, label=label)

    def row_loss(x, y):
        product = w * x[0]
        product.label = label
        return (product - y) ** 2

    fast = cg.compile(row_loss, [w])
    imports = [node for node in ast.walk(ast.parse(fast.source(X, y))) if isinstance(node, ast.Import)]
    assert [node.names[0].name for node in imports] == ["sys"]
    assert_close(printed(fast, X, y)(np.array([3.0]), X, y), fast.value_and_grad([3], X, y))


def test_invalid_input_gives_nan_and_not_a_plausible_number(printed):
    table = cg.array([1, 2, 3])
    function = printed(cg.compile(lambda i: cg.pick(table, i), table), [0])
    assert np.isnan(function(cg.data(table), np.array([0, 3]))[0])


@pytest.mark.parametrize("library", ["jax.numpy", "torch"])
def test_the_same_text_runs_on_jax_and_pytorch(library, catalogue, points, ours, assert_close):
    if not importlib.util.find_spec(library.partition(".")[0]):
        pytest.skip("it comes with the bench extra")
    p, jobs, expected = cg.array([0.1, 0.2, 0.7]), [], []
    for expression in catalogue.values():
        fast = cg.compile(lambda x, expression=expression: expression(ours, x[0] + p[0], x[1] * p[1], p[2]), p)
        jobs.append((fast.source(points), cg.data(p), points))
        expected.append(fast.value_and_grad(cg.data(p), points))
    # In a process of its own, because the peers' threads would outlive this test.
    reply = subprocess.check_output([sys.executable, "-c", ON_A_PEER, library], input=pickle.dumps(jobs))
    for actual, wanted in zip(pickle.loads(reply), expected, strict=True):
        assert_close(actual, wanted, 1e-10)


ON_A_PEER = """
import importlib, pickle, sys, numpy
xp, results = importlib.import_module(sys.argv[1]), []
if jax := sys.modules.get("jax"):
    jax.config.update("jax_enable_x64", True)
for source, *arrays in pickle.load(sys.stdin.buffer):
    exec(source, module := {})
    function = jax.jit(module["value_and_grad"]) if jax else module["value_and_grad"]
    results.append([numpy.asarray(part) for part in function(*map(xp.asarray, arrays))])
pickle.dump(results, sys.stdout.buffer)
"""


def test_theta_may_be_of_integers_or_float32_and_on_any_device(printed):
    w = cg.array([3, 4])
    fast = cg.compile(lambda x: cg.norm(w * x) + cg.tanh(200 * w[0]) + cg.pick(w, x[0] > 0) * 0.5, w)
    function, X = printed(fast, [[0.5, 0.5]]), np.array([[0.5, 0.5], [-1.5, 2]])
    value, gradient = fast.value_and_grad([3, 4], X)
    for dtype in int, np.uint8, np.float32:
        np.testing.assert_allclose(np.hstack(function(np.array([3, 4], dtype), X)), [value, *gradient], rtol=1e-6)
    assert function(np.array([3e30, 4], np.float32), X)[0] == pytest.approx(3e30 + 1.5e30 / 2, rel=1e-6)
    device = array_api_strict.Device("device1")
    assert function(array_api_strict.asarray([3.0, 4.0], device=device), X)[1].device == device
