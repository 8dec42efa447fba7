"""`fit` and `predict` run any model that runs eagerly, and give the eager result."""

import copy
import functools
import math
import random
import warnings

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler.trace import recording
from cleargrad.nn.module import memory_of


class Net(nn.Module):
    def __init__(self, between=lambda x, h: h):
        self.hidden, self.out = nn.Layer(2, 3, activation="tanh", seed=0), nn.Neuron(3, nonlin=False, seed=1)
        self.between = between

    def __call__(self, x):
        return self.out([self.between(x, h) for h in self.hidden(x)])


def by_hand(model, X, y, loss, epochs):
    losses = []
    for _ in range(epochs):
        total = cg.mean([loss(model(row), target) for row, target in zip(X, y)])
        model.zero_grad()
        total.backward()
        losses.append(total.data)
        for parameter in model.parameters():
            parameter.data -= 0.1 * parameter.grad
    return losses


@pytest.mark.parametrize(
    "between, loss, advice",
    [
        (lambda x, h: h * (random.random() > 0.5) * 2, nn.mse, "random draw"),
        (lambda x, h: h * next(n for n in range(999) if n > x[0]), nn.mse, "64 paths"),
        (lambda x, h: h * math.gamma(2 + math.tanh(x[0])), nn.mse, "cg.exp"),
        (lambda x, h: h, lambda p, t: {0: 1.0, 1: 10.0}.get(t, 1.0) * nn.binary_cross_entropy(p, t), "dict or a set"),
        (lambda x, h: h, lambda p, t: (1 + 9 * int(t)) * nn.binary_cross_entropy(p, t), "cg.pick"),
    ],
)
def test_fit_gives_the_eager_result_and_says_so_once(between, loss, advice, X, y):
    model, twin, labels = Net(between), Net(between), (y > 0).astype(int)
    random.seed(0)
    with pytest.warns(nn.NotCompiledWarning, match=rf"test_running.py, line \d+: .*{advice}") as said:
        history = nn.fit(model, X, labels, loss, epochs=3, optimizer=nn.SGD(model.parameters(), 0.1))
        predictions = [model.predict(X) for _ in range(2)][0]
    random.seed(0)
    np.testing.assert_allclose(history.loss, by_hand(twin, X, labels, loss, 3), rtol=1e-12)
    np.testing.assert_allclose(predictions, cg.data([twin(row) for row in X]), rtol=1e-11)
    assert [warning.filename for warning in said] == [__file__] and not cg.grads(model.parameters()).any()


@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
def test_batches_validation_and_errors_are_as_in_compiled_code(X, y):
    def run(between, y=y, loss=nn.mse):
        return nn.fit(Net(between), X, y, loss, epochs=2, batch_size=8, seed=0, validation=(X[:5], y[:5]))

    compiled, eager = run(lambda x, h: cg.where(x[0] > 0, h, -h)), run(lambda x, h: h if x[0] > 0 else -h)
    np.testing.assert_allclose(eager.loss + eager.validation_loss, compiled.loss + compiled.validation_loss)
    with pytest.raises(ValueError, match="row 49: .*0 to 1, not 2"):
        run(lambda x, h: h if x[0] else h, np.r_[np.zeros(49), 2], nn.binary_cross_entropy)
    with pytest.raises(FloatingPointError, match=r"row 49: .*division .* gave inf"):
        run(lambda x, h: h if x[0] else h, np.r_[np.ones(49), 0], lambda p, t: p * p / t)


def test_a_model_that_keeps_state_is_left_whole_by_the_attempt_to_compile():
    class Accumulator(nn.Module):
        def __init__(self):
            self.w, self.total = Value(2), 0.0

        def __call__(self, x):
            self.total = self.total + self.w * x
            return self.total

    with pytest.warns(nn.NotCompiledWarning):
        assert Accumulator().predict(np.ones(9)).tolist() == list(range(2, 20, 2))


def test_a_model_past_the_limit_runs_eagerly(monkeypatch, X):
    monkeypatch.setattr(recording, "MOST_OPERANDS", 10)
    model = Net()
    with pytest.warns(nn.NotCompiledWarning, match="too large"):
        assert model.predict(X).tolist() == [model(row).data for row in X]


def test_dropout_that_is_switched_off_compiles_again(X, loads):
    mode = {"training": True}
    model = Net(lambda x, h: h * (random.random() > 0.5) if mode["training"] else h)
    with pytest.warns(nn.NotCompiledWarning):
        model.predict(X)
    mode["training"] = False
    np.testing.assert_allclose(model.predict(X), Net().predict(X))
    assert loads and memory_of(copy.deepcopy(model)).predictor is None


@pytest.mark.parametrize("branches", [False, True])
def test_a_value_computed_in_init_is_refused_by_fit_and_kept_by_predict(branches):
    class Scale(nn.Module):
        def __init__(self):
            self.log_s = Value(0.0)
            self.s = self.log_s.exp()

        def __call__(self, x):
            return self.s * x if not branches or x > 0 else 0.0

    model = Scale()
    with warnings.catch_warnings(action="ignore", category=nn.NotCompiledWarning):
        with pytest.raises(ValueError, match=r"\.s was computed from a parameter beforehand.*__call__"):
            nn.fit(model, [1, 2], [3, 6])
        model.log_s.data = 1
        assert model.predict([1]) == model(1).data == 1


def test_a_users_module_matches_columns_by_name_everywhere(X, y):
    table = pd.DataFrame(X * [1, 10], columns=["a", "b"])
    model, swapped = Net(lambda x, h: h + x[0]), table[["b", "a"]]
    nn.fit(model, table, y, epochs=2)
    expected = model.predict(table)
    fast, in_a_lambda = cg.compile(model), cg.compile(lambda row: 2 * model(row))
    for actual in model.predict(swapped), fast(table), fast(swapped), in_a_lambda(swapped) / 2:
        np.testing.assert_allclose(actual, expected)
    assert model(swapped.iloc[0]).data == pytest.approx(expected[0])
    with pytest.raises(ValueError, match=r"lacks the columns \['b'\]"):
        fast(table.rename(columns={"b": "c"}))


def test_deeply_nested_sequentials_visit_each_module_once(monkeypatch):
    model, visits = nn.Layer(1, 1, activation="linear", seed=0), []
    for _ in range(50):
        model = nn.Sequential(model, nn.Layer(1, 1, activation="linear", seed=0))
    members = nn.Sequential._members
    monkeypatch.setattr(nn.Sequential, "_members", lambda self: visits.append(self) or members(self))
    assert len(dict(model.named_parameters())) == 102 and len(visits) == 50
    assert model.predict([1]) == pytest.approx(model(1).data)


class Lazy(nn.Module):
    layer = None

    def __call__(self, x):
        self.layer = self.layer or nn.Layer(len(x), 1, nonlin=False, seed=0)
        self.hidden = self.layer(x) * self.gain
        return self.hidden

    @functools.cached_property
    def gain(self):
        return Value(2.0)


def test_what_a_model_builds_or_keeps_in_its_first_call_is_real(X, loads):
    model = Lazy()
    model.predict(X)
    assert model.hidden.data == model(X[-1]).data
    for parameter in model.parameters():
        parameter.data += 1
    assert model.predict(X) == pytest.approx([model(row).data for row in X])
    assert len(loads) == 1


def test_attributes_set_through_the_dict():
    class Scaled(nn.Module):
        def __call__(self, x):
            return self.scale * x

    model = Scaled()
    for scale, put in enumerate([lambda new: vars(model).update(new), lambda new: setattr(model, "__dict__", new)] * 2):
        put({"scale": scale})
        assert model.predict([1.0]) == scale


def test_a_model_that_reads_columns_by_name():
    class ByName(nn.Module):
        def __init__(self):
            self.w = Value(0.0)

        def __call__(self, x):
            return self.w * x["b"] + x[["a", "b"]].sum()

    table, model = pd.DataFrame({"a": [1.0, 2.0], "b": [1.0, -1.0]}), ByName()
    assert model.predict(table[["b", "a"]]).tolist() == [2, 1]
    nn.fit(model, table, 4 * table["b"] + table["a"], optimizer=nn.SGD(model.parameters(), 0.5), epochs=2)
    assert model.w.data == 3 and model(x=table[["b", "a"]].iloc[1]).data == -2
    assert memory_of(model).trains_eagerly is False


def test_rows_by_keyword_and_from_itertuples_are_matched_by_name():
    table, model = pd.DataFrame({"a": [1.0, 2.0], "b": [5.0, -1.0]}), Net()
    nn.fit(model, table, [0, 1], epochs=1)
    swapped = table[["b", "a"]]
    for result in model(x=swapped.iloc[0]), model(next(swapped.itertuples())):
        assert result.data == model([1.0, 5.0]).data


def test_a_model_that_plots_and_vectorises():
    from matplotlib.figure import Figure

    axes = Figure().add_subplot()
    model = Net(lambda x, h: np.vectorize(lambda z: 2 * z, otypes=[object])(cg.array([h]))[0] if axes.plot([0]) else h)
    assert model.predict([[1.0, 2.0]]) == pytest.approx(model([1.0, 2.0]).data)
