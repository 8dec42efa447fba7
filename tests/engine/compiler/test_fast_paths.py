"""Each fast path is really taken where docs/performance.md says that it matters. Other tests check its results."""

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler import backends
from cleargrad.engine.compiler.arrays import numpy_rewrites
from cleargrad.engine.compiler.executable import Executable
from cleargrad.engine.compiler.ir.program import Matrix
from cleargrad.engine.compiler.native import fusion, merging
from cleargrad.engine.compiler.trace import jacobian
from cleargrad.engine.compiler.trace.tracing import Trace
from cleargrad.engine.state import snapshots


@pytest.fixture
def calls_of(monkeypatch):
    def spy(owner, name):
        calls, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or function(*arguments))
        return calls

    return spy


def gradient_program(model):
    fast = cg.compile(lambda x: cg.sum(model(x)), model.parameters())
    return fast.program(np.ones((1, len(model.neurons[0].w))))


def test_bundles():
    assert len(gradient_program(nn.Layer(64, 4, seed=0)).by_kind[Matrix.MEANS]) == 4


def test_a_function_and_its_derivative_share_one_kernel():
    families = fusion.expressions(gradient_program(nn.Layer(2, 4, activation="tanh", seed=0)))
    assert [len(family.tables) for family in families if family.result_count == 2] == [4]


def test_merging(calls_of):
    w, t, merged = cg.array([2.0, 0.3]), np.linspace(0, 10, 100_000), calls_of(merging, "Step")
    fast = cg.compile(lambda t: (w[0] * np.exp(-w[1] * t) * np.cos(t) - 1) ** 2, w)
    fast.backward(t)
    assert not merged
    for _ in range(100):
        fast.backward(t)
    assert merged


@pytest.mark.parametrize("has_llvmlite", [True, False])
def test_whole_epochs(has_llvmlite, calls_of, monkeypatch, draws):
    monkeypatch.setattr(backends, "_has_llvmlite", lambda: has_llvmlite)
    X, single_steps = draws.normal(size=(250, 2)), calls_of(Executable, "run")
    nn.fit(nn.MLP(2, [4, 1], seed=0), X, X[:, 0], lambda guess, truth: abs(guess - truth), epochs=3, batch_size=10)
    assert len(single_steps) == 1  # the one that compiles


def test_numpy_rewrites():
    function = numpy_rewrites.function_of("def value_and_grad(a):\n    return xp.sum(a @ a * 2.0)")
    assert {"dot", "sum"} <= set(function.__code__.co_names) and 2.0 not in function.__code__.co_consts
    assert function.__globals__["xp"].sum == np.add.reduce and function(np.array([1.0, 2.0])) == 10


def test_snapshots(calls_of):
    model, X = nn.MLP(2, [3, 1], seed=0), np.ones((4, 2))
    fast, optimizer = cg.compile(model, model.parameters()), nn.SGD(model.parameters(), 0.1)
    fast.backward(X), optimizer.step()
    reads = calls_of(snapshots, "numbers_of")
    for _ in range(3):
        fast.backward(X), optimizer.step()
    assert not reads
    model.parameters()[0].data = 1
    fast(X), fast(X)
    assert len(reads) == 1


def test_recording_again_on_the_same_symbols(calls_of, recordings):
    model, started = nn.Sequential(nn.MLP(2, [3, 1], seed=0), lambda z: 2 * z), calls_of(Trace, "_start")
    for _ in range(3):
        model.predict(np.ones((20, 2)))
    assert (len(recordings), len(started)) == (3, 1)


@pytest.mark.parametrize("inputs, outputs, unused", [(2, 40, "pull_back"), (40, 2, "push_forward")])
def test_a_jacobian_takes_the_cheaper_direction(inputs, outputs, unused, monkeypatch, draws):
    A, B, x = draws.normal(size=(outputs, 30)), draws.normal(size=(30, inputs)), draws.normal(size=inputs)
    monkeypatch.setattr(jacobian.Builder, unused, None)
    found = cg.jacobian(lambda x: A @ cg.tanh(B @ x), compiled=True)(x)
    np.testing.assert_allclose(found, A @ (B / np.cosh(B @ x)[:, None] ** 2), atol=1e-12)
