"""Callbacks, resuming, dropout, and what a second fit reuses."""

import copy
import math
import threading

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn, viz

X = np.random.default_rng(0).normal(size=(40, 2))
y = X[:, 0] * X[:, 1]


def network(p=0.3):
    return nn.Sequential(nn.Layer(2, 6, activation="tanh", seed=0), nn.Dropout(p), nn.Layer(6, 1, nonlin=False, seed=1))


class Scale(nn.Module):
    def __init__(self):
        self.w = Value(0.0)

    def __call__(self, x):
        return self.w * x


def steer(callback, epochs=3):
    """On (w − 1)², a step of lr = ¼ halves the distance to 1."""
    model = Scale()
    optimizer = nn.SGD(model.parameters(), 0.25)
    history = nn.fit(model, [1], [1], epochs=epochs, optimizer=optimizer, callback=lambda _: callback(model, optimizer))
    return model.w.data, history


def in_a_thread(read):
    found = []
    thread = threading.Thread(target=lambda: found.append(read()))
    thread.start(), thread.join()
    return found[0]


@pytest.mark.parametrize(
    "read",
    [
        lambda model: model.w.data,
        lambda model: model(1).data,
        lambda model: model.predict([1])[0],
        lambda model: cg.compile(model, [model.w])([1])[0],
        lambda model: cg.grad(model, compiled=True)(1.0).data,
        lambda model: copy.deepcopy(model).w.data,
        lambda model: float(repr(model.w).split("=")[1].split(",")[0]),
        lambda model: in_a_thread(lambda: model.w.data),
    ],
)
def test_a_callback_sees_the_weights(read):
    seen = []
    steer(lambda model, _: seen.append(read(model)))
    assert seen == [0.5, 0.75, 0.875]


def test_a_callback_can_stop_set_weights_and_change_the_rate():
    assert steer(lambda model, _: np.float64(model.w.data) > 0.6)[0] == 0.75
    assert steer(lambda model, _: setattr(model.w, "data", -1))[1].loss == [1, 4, 4]
    assert steer(lambda _, optimizer: setattr(optimizer, "lr", 0.5))[1].loss == [1, 0.25, 0]
    assert len(steer(lambda *_: ["not True"])[1].loss) == 3


def test_an_error_in_a_callback_keeps_what_was_learnt():
    model = Scale()
    with pytest.raises(ZeroDivisionError):
        nn.fit(model, [1], [1], optimizer=nn.SGD([model.w], 0.25), callback=lambda _: 1 / 0)
    assert model.w.data == 0.5


@pytest.mark.parametrize("make", [nn.Adam, lambda parameters: nn.SGD(parameters, 0.05, 0.9)])
def test_stopped_and_resumed_equals_unbroken(make):
    whole, pieces = network(), network()
    expected = nn.fit(whole, X, y, epochs=7, batch_size=16, optimizer=make(whole.parameters()), seed=3).loss
    optimizer = make(pieces.parameters())
    first = nn.fit(pieces, X, y, batch_size=16, optimizer=optimizer, seed=3, callback=lambda h: len(h.loss) == 3)
    pieces, optimizer = copy.deepcopy((pieces, optimizer))
    assert first.loss + nn.fit(pieces, X, y, epochs=4, batch_size=16, optimizer=optimizer, seed=3).loss == expected
    assert cg.data(pieces.parameters()).tolist() == cg.data(whole.parameters()).tolist()


def test_a_second_fit_compiles_only_if_something_has_changed(loads):
    model, table = network(0), pd.DataFrame(X, columns=["a", "b"])

    def agrees(loss):
        expected = np.mean([loss(model(row), target).data for row, target in zip(X, y)])
        return nn.fit(model, table, y, loss, epochs=1).loss == pytest.approx([expected])

    assert agrees(nn.mse) and agrees(nn.mse) and len(loads) == 1
    model.modules[0].neurons[2].activation = "relu"
    assert agrees(nn.mse)
    model.modules[2].neurons[0].b = Value(5)
    assert agrees(nn.mse) and agrees(lambda guess, truth: abs(guess - truth)) and len(loads) == 3


def test_dropout_keeps_the_average_and_follows_the_mode():
    cg.seed(0)
    dropout = nn.Dropout(0.25)
    outputs = cg.compile(dropout)(np.ones((4000, 5)))
    assert set(outputs.flat) == {0, 4 / 3} and (outputs == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert (dropout.predict(np.ones((9, 5))) == 1).all() and dropout.training
    assert dropout.eval()([1, 2]) == [1, 2] and not dropout.training
    assert nn.Dropout(1)(Value(3)).data == 0 and nn.Dropout()(cg.array(np.ones((2, 3)))).shape == (2, 3)
    with pytest.raises(ValueError, match="from 0 to 1"):
        nn.Dropout(20)


def test_a_compiled_model_follows_the_mode():
    model = network()
    fast, plain = cg.compile(model), network(0).predict(X)
    for mode in True, False, True:
        assert model.train(mode).modules[1].training is mode
        assert np.allclose(fast(X), plain) is not mode and np.allclose(model.predict(X), plain)


@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
def test_a_fit_drops_the_same_units_on_the_eager_engine_and_validation_drops_none():
    histories = []
    for loss in nn.mse, lambda guess, truth: (guess - truth) ** 2 if guess < math.inf else 0:
        model = network()
        histories.append(nn.fit(model, X, y, loss, epochs=3, batch_size=16, seed=1, validation=(X, y)))
        assert histories[-1].validation_loss[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2))
    assert histories[0].loss == pytest.approx(histories[1].loss)
    assert histories[0].loss != pytest.approx(nn.fit(network(0), X, y, epochs=3, batch_size=16, seed=1).loss)


def test_a_module_of_ones_own_can_ask_for_the_mode(tmp_path):
    class Noisy(Scale):
        def __call__(self, x):
            return self.w * x + (cg.normal() if self.training else 0)

    model = Noisy()
    assert not model.predict([1, 2]).any() and cg.compile(model)([1, 2]).all()
    model.save(tmp_path / "model.json")
    assert nn.load(tmp_path / "model.json", into=Noisy().eval()).training


def test_dropout_is_saved_and_drawn(tmp_path):
    network(0.2).eval().save(path := tmp_path / "model.json")
    for loaded in nn.load(path), nn.load(path, into=network(0.5)):
        assert (loaded.modules[1].p, loaded.modules[1].training, loaded.training) == (0.2, False, False)
    assert "dropout 0.2" in viz.draw(loaded).source


def test_a_layers_weights_and_biases():
    layer = nn.Layer(3, 2, activation="linear", seed=0)
    layer.biases[1].data = 4
    assert layer.weights[1, 2] is layer.neurons[1].w[2]
    assert cg.data(layer.weights @ [1, 2, 3] + layer.biases).tolist() == cg.data(layer([1, 2, 3])).tolist()
    with pytest.raises(ValueError, match="read-only"):
        layer.weights[0, 0] = Value(1)
    with pytest.raises(AttributeError, match="set the .data"):
        layer.weights = np.ones((2, 3))
    own = type("Own", (nn.Layer,), {})(3, 2)
    own.weights = "mine"
    assert own.weights == "mine"


def test_kept_parameters_and_numbers_are_never_stale():
    model = nn.MLP(1, [1], seed=0)
    fast, neuron = cg.compile(model, model.parameters()), model.layers[0].neurons[0]
    for neuron.b.data in 1, 2:
        assert model.predict([[0]]) == fast([[0]]) == neuron.b.data
    model.parameters().clear()
    neuron.w[0] = new = Value(7)
    assert model.parameters()[0] is new
    model.extra = []
    assert len(model.parameters()) == 2
    model.extra.append(Value(1))
    assert len(model.parameters()) == 3


def test_an_optimiser_of_ones_own_resumes_too():
    class Plain:
        def __init__(self, model):
            self.step = nn.SGD(model.parameters(), 0.05).step

    whole, pieces = network(), network()
    expected, optimizer = (
        nn.fit(whole, X, y, epochs=4, batch_size=16, optimizer=Plain(whole), seed=0).loss,
        Plain(pieces),
    )
    halves = [nn.fit(pieces, X, y, epochs=2, batch_size=16, optimizer=optimizer, seed=0).loss for _ in range(2)]
    assert halves[0] + halves[1] == expected


def test_settings_that_are_changed_later_are_checked_and_used():
    with pytest.raises(ValueError, match="lr must be"):
        steer(lambda _, optimizer: setattr(optimizer, "lr", -0.1))
    model = network()
    optimizer = nn.SGD(model.parameters(), 0.1)
    optimizer.step, before = lambda: None, model.predict(X)
    nn.fit(model, X, y, epochs=2, optimizer=optimizer)
    assert (model.predict(X) == before).all()
    model.modules[1].p = 1.5
    with pytest.raises(ValueError, match="from 0 to 1"):
        nn.fit(model, X, y)
