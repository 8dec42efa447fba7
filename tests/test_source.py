"""The printed module. That it agrees with the engine on every op is in test_agreement.py."""

import ast
import subprocess
import sys

import numpy as np
import pytest
from catalogue import CATALOGUE, POINTS, ours, printed
from test_agreement import assert_close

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
def test_a_label_never_becomes_code(label):
    w = Value(3, label=label)

    def row_loss(x, y):
        product = w * x[0]
        product.label = label
        return (product - y) ** 2

    fast = cg.compile(row_loss, [w])
    imports = [node for node in ast.walk(ast.parse(fast.source(X, y))) if isinstance(node, ast.Import)]
    assert [node.names[0].name for node in imports] == ["sys"]
    assert_close(printed(fast, X, y)(np.array([3.0]), X, y), fast.value_and_grad([3], X, y))


def test_invalid_input_gives_nan_and_not_a_plausible_number():
    table = cg.array([1, 2, 3])
    function = printed(cg.compile(lambda i: cg.pick(table, i), table), [0])
    assert np.isnan(function(cg.data(table), np.array([0, 3]))[0])


@pytest.mark.parametrize("library", ["jax.numpy", "torch"])
def test_the_same_text_runs_on_the_peers(library):
    pytest.importorskip(library, reason="comes with the bench extra")
    script = f"import test_source; test_source.check_on({library!r})"  # their threads would outlive this test
    subprocess.run([sys.executable, "-c", script], cwd=__file__.rpartition("test_source")[0], check=True)


def check_on(library):
    xp = pytest.importorskip(library)
    if library == "jax.numpy":
        sys.modules["jax"].config.update("jax_enable_x64", True)
    for expression in CATALOGUE.values():
        p = cg.array([0.1, 0.2, 0.7])
        fast = cg.compile(lambda x, p=p, expression=expression: expression(ours, x[0] + p[0], x[1] * p[1], p[2]), p)
        function = printed(fast, POINTS)
        function = sys.modules["jax"].jit(function) if library == "jax.numpy" else function
        assert_close(
            function(xp.asarray(cg.data(p)), xp.asarray(POINTS)), fast.value_and_grad(cg.data(p), POINTS), 1e-10
        )
