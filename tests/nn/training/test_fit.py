import _thread
import copy
import io
import math
import sys
import threading
import types

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn


def adam_as_published(theta, gradient_at, steps, lr, decay):
    mean = square = 0
    for step in range(1, steps + 1):
        gradient = gradient_at(theta) + decay * theta
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        theta = theta - lr * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return theta


def heavy_ball(theta, gradient_at, steps, lr, decay):
    previous = theta
    for _ in range(steps):
        theta, previous = theta - lr * (gradient_at(theta) + decay * theta) + 0.5 * (theta - previous), theta
    return theta


@pytest.mark.parametrize(
    "kind, options, reference", [(nn.Adam, {}, adam_as_published), (nn.SGD, {"momentum": 0.5}, heavy_ball)]
)
def test_steps_by_hand_and_steps_in_fit_carry_on_from_each_other(kind, options, reference, X, y):
    model, A = nn.Neuron(2, nonlin=False, seed=0), np.column_stack([X, np.ones(len(X))])
    expected = reference(cg.data(model.parameters()), lambda theta: 2 * A.T @ (A @ theta - y) / len(y), 10, 0.05, 0.1)
    optimizer = kind(model.parameters(), 0.05, weight_decay=0.1, **options)
    for _ in range(2):
        optimizer.zero_grad()
        nn.mse([model(row) for row in X], y).backward()
        optimizer.step()
        nn.fit(model, X, y, epochs=4, optimizer=optimizer)
    np.testing.assert_allclose(cg.data(model.parameters()), expected, rtol=1e-12)


def test_default_settings_simply_work(X, y):
    model = nn.MLP(2, [16, 1], seed=0)
    history = nn.fit(model, X, y, validation=(X[:10], y[:10]))
    assert len(history.loss) == len(history.validation_loss) == 1000 and history.loss[-1] < 0.01 * y.var()
    assert history.validation_loss[-1] == pytest.approx(np.mean((model.predict(X[:10]) - y[:10]) ** 2))


def test_batches_cover_each_row_once_and_follow_the_seed(X, y):
    model = nn.MLP(2, [3, 1], seed=0)
    still = nn.fit(model, X, y, epochs=1, batch_size=16, optimizer=nn.SGD(model.parameters(), 0))
    assert still.loss == pytest.approx([np.mean((model.predict(X) - y) ** 2)])
    first, again, other = (nn.fit(copy.deepcopy(model), X, y, epochs=3, batch_size=16, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_only_the_optimizers_parameters_are_trained_and_its_own_step_is_used(X, y):
    class Timid(nn.SGD):
        def step(self):
            for parameter in self.parameters:
                parameter.grad = math.copysign(1, parameter.grad)
            super().step()

    model = nn.Neuron(2, nonlin=False, seed=0)
    weights = cg.data(model.w).tolist()
    nn.fit(model, X, y + 100, epochs=3, optimizer=Timid([model.b], 0.5))
    assert (model.b.data, cg.data(model.w).tolist()) == (1.5, weights)


@pytest.mark.parametrize("lr, batch_size", [(1.5, None), (1e3, 5), (1e200, None)])
def test_divergence_stops_and_leaves_usable_weights(lr, batch_size, X, y):
    model = nn.Neuron(2, nonlin=False, seed=0)
    before = np.mean((model.predict(X) - y) ** 2)
    with pytest.raises(FloatingPointError, match=r"diverged in epoch \d+.*learning rate"):
        nn.fit(model, X, y, epochs=100, batch_size=batch_size, optimizer=nn.SGD(model.parameters(), lr), seed=0)
    assert np.mean((model.predict(X) - y) ** 2) <= before


def test_ctrl_c_keeps_what_was_learnt(X, y):
    model = nn.MLP(2, [16, 1], seed=0)
    timer = threading.Timer(1.0, _thread.interrupt_main)

    with pytest.raises(KeyboardInterrupt):
        nn.fit(model, X, y, epochs=10**9, callback=lambda history: len(history.loss) == 1 and timer.start())
    assert np.mean((model.predict(X) - y) ** 2) < 0.5 * y.var()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_fit_shows_a_bar_only_on_a_terminal(monkeypatch, is_terminal, X, y):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(nn.training.loop, "_SECONDS_BEFORE_THE_BAR", 0)
    assert len(nn.fit(nn.MLP(2, [1]), X, y, epochs=20).loss) == 20
    assert ("/20" in stream.getvalue()) == is_terminal


@pytest.mark.parametrize("size", [1e160, -1e200, 1e308])
def test_a_gradient_too_large_to_square_does_not_freeze_adam(size):
    w = Value(0)
    optimizer, w.grad = nn.Adam([w]), size
    with pytest.raises(FloatingPointError, match="huge"):
        optimizer.step()
    w.grad = 1.0
    optimizer.step()
    assert w.data == pytest.approx(-0.01)
    with pytest.raises(FloatingPointError, match="square of its gradient"):
        nn.fit(nn.Neuron(1, nonlin=False, seed=0), [1.0], [0.0], lambda p, t: size * p, epochs=3)


@pytest.mark.parametrize(
    "model, loss, mistake",
    [
        (nn.MLP(2, [1], output_activation="sigmoid"), nn.binary_cross_entropy, "double sigmoid"),
        (nn.Sequential(nn.MLP(2, [1]), cg.sigmoid), lambda p, t: 2 * nn.binary_cross_entropy(p, t), "double sigmoid"),
        (nn.Sequential(nn.MLP(2, [3]), cg.softmax), nn.cross_entropy, "double softmax"),
    ],
)
def test_probabilities_where_logits_belong_are_named(model, loss, mistake, X, y):
    with pytest.warns(UserWarning, match=mistake) as said:
        nn.fit(model, X, y > 0, loss, epochs=3)
    assert len(said) == 1 and mistake in [finding.kind for finding in cg.diagnose(loss(model(X[0]), 1)).findings]


@pytest.mark.parametrize("has_llvmlite", [True, False])
@pytest.mark.parametrize("make", [lambda p: nn.SGD(p, 0.1, 0.9), lambda p: nn.Adam(p, 0.05)])
def test_steps_that_a_back_end_takes_are_those_of_the_optimisers_own_method(monkeypatch, draws, has_llvmlite, make):
    if not has_llvmlite:
        monkeypatch.setitem(sys.modules, "llvmlite", None)
    X, y, runs = draws.normal(size=(23, 2)), draws.normal(size=23), []
    for wrap in lambda optimizer: optimizer, lambda optimizer: types.SimpleNamespace(step=optimizer.step):
        model = nn.MLP(2, [3, 1], activation="tanh", seed=0)
        history = nn.fit(model, X, y, epochs=4, batch_size=5, optimizer=wrap(make(model.parameters())), seed=0)
        runs.append([*history.loss, *(parameter.data for parameter in model.parameters())])
    np.testing.assert_allclose(*runs, rtol=1e-10)


def test_a_step_that_is_borrowed_from_another_optimiser_is_the_one_that_is_taken(X, y):
    model = nn.Neuron(2, nonlin=False, seed=0)
    optimizer, before = nn.SGD(model.parameters(), 0.1), cg.data(model.parameters()).tolist()
    optimizer.step = nn.SGD(model.parameters(), 0).step
    nn.fit(model, X, y, epochs=2, optimizer=optimizer)
    assert cg.data(model.parameters()).tolist() == before
