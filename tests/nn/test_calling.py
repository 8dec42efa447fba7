"""A Module may define `forward` in place of `__call__`."""

import copy

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn


class Net(nn.Module):
    def __init__(self, seed):
        self.inner = nn.MLP(2, [3, 1], activation="tanh", seed=seed)

    def forward(self, x):
        return 2 * self.inner(x) + x[0]


class Network(nn.MLP):
    def __init__(self, seed):
        super().__init__(2, [3, 1], activation="tanh", seed=seed)

    def forward(self, x):
        return 2 * super().forward(x) + x[0]


class OneLayer(nn.Layer):
    def __init__(self, seed):
        super().__init__(2, 1, activation="tanh", seed=seed)

    def forward(self, x):
        return 2 * super().__call__(x) + x[0]


class Grandchild(Network):
    def forward(self, x):
        return super().forward(x) - x[1]


class Doubling:
    def forward(self, x):
        return 2 * nn.Neuron.__call__(self, x) + x[0]


class Mixed(Doubling, nn.Neuron):
    def __init__(self, seed):
        super().__init__(2, nonlin=False, seed=seed)


@pytest.fixture(params=[Net, Network, OneLayer, Grandchild, Mixed])
def kind(request):
    return request.param


def test_calls_and_predict_run_forward(kind, X):
    model = kind(0)
    expected = [model.forward(row).data for row in X]
    assert [model(row).data for row in X] == expected and model(x=X[0]).data == expected[0]
    for outputs in model.predict(X), cg.compile(model)(X), nn.Sequential(copy.deepcopy(model)).predict(X):
        np.testing.assert_allclose(outputs, expected)


@pytest.mark.filterwarnings("error")
def test_fit_compiles_forward_and_learns_what_a_loop_by_hand_does(kind, X, y):
    model, twin = kind(0), kind(0)
    nn.fit(model, X, y, epochs=3, optimizer=nn.SGD(model.parameters(), 0.05))
    optimizer = nn.SGD(twin.parameters(), 0.05)
    for _ in range(3):
        optimizer.zero_grad()
        nn.mse([twin.forward(row) for row in X], y).backward()
        optimizer.step()
    np.testing.assert_allclose(cg.data(model.parameters()), cg.data(twin.parameters()))


def test_forward_gets_columns_in_the_fitted_order(kind, X, y):
    model, table = kind(0), pd.DataFrame(X, columns=["a", "b"])
    nn.fit(model, table, y, epochs=1)
    assert model(table[["b", "a"]].iloc[0]).data == model(X[0]).data


def test_it_is_saved_and_a_changed_forward_is_noticed(kind, X, tmp_path, monkeypatch):
    model, path = kind(0), tmp_path / "model.json"
    model.save(path)
    np.testing.assert_array_equal(nn.load(path, into=kind(1)).predict(X), model.predict(X))
    monkeypatch.setattr(kind, "forward", lambda self, x: 3 * x[0])
    np.testing.assert_allclose(model.predict(X), 3 * X[:, 0])
    with pytest.raises(ValueError, match="other outputs"):
        nn.load(path, into=kind(1))


def test_forward_may_take_more_arguments_or_be_an_attribute():
    class Cell(nn.Layer):
        def forward(self, x, state):
            return super().forward([x, state])

    cell, model = Cell(2, 1, nonlin=False), nn.Module()
    assert cell(1, state=2) == nn.Layer.__call__(cell, [1, 2])
    for model.forward in cg.exp, cg.sin:
        assert model.predict([0.5] * 9) == pytest.approx(model.forward(0.5))


def test_a_module_with_neither_says_what_it_needs(X, y):
    class Empty(nn.Module):
        def __init__(self):
            self.w = Value(1)

    for use in lambda model: model(1), lambda model: model.predict(X), lambda model: nn.fit(model, X, y):
        with pytest.raises(NotImplementedError, match="Empty needs a __call__ method, or a forward method"):
            use(Empty())


@pytest.mark.parametrize("base", [nn.Module, nn.Sequential])
def test_a_call_method_of_the_users_comes_first(base):
    class Parent(base):
        def __call__(self, x):
            return self.forward(x) + 1

    class Child(Parent):
        def forward(self, x):
            return 10 * x

    class Tenfold:
        def forward(self, x):
            return 10 * x

    class WithAMixin(Parent, Tenfold):
        pass

    assert Child()(2) == WithAMixin()(2) == 21


@pytest.mark.parametrize(
    "forward",
    [
        lambda self, x: self(x),
        lambda self, x: self(x).sigmoid(),
        lambda self, rows: [self(row) for row in rows],
        lambda self, rows: self.predict(rows),
        lambda self, x, y: nn.mse(self(x), y),
        True,
    ],
)
@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
def test_a_forward_that_is_built_on_the_inherited_call_does_not_replace_it(forward, X):
    model, plain = type("Own", (nn.MLP,), {"forward": forward})(2, [3, 1], seed=0), nn.MLP(2, [3, 1], seed=0)
    assert model(X[0]) == plain(X[0])
    np.testing.assert_allclose(model.predict(X), plain.predict(X))


def test_such_a_forward_can_be_called_itself():
    class Probability(nn.MLP):
        def forward(self, x):
            return self(x).sigmoid()

    assert Probability(2, [1], seed=0).forward([1, 2]) == nn.MLP(2, [1], seed=0)([1, 2]).sigmoid()
