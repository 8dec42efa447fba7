import collections
import copy
import dataclasses
import pickle
import random
import types

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.nn import members


def test_micrograds_seeded_network():
    random.seed(1337)
    model = nn.MLP(2, [16, 16, 1], init="uniform")
    assert (len(model.parameters()), model.parameters()[0].data) == (337, 0.23550571390294128)
    random.seed(1337)
    weights = [w.data for layer in model.layers for neuron in layer.neurons for w in neuron.w]
    assert weights == [random.uniform(-1, 1) for _ in weights]


def test_a_micrograd_training_loop(X):
    from cleargrad.engine import Value
    from cleargrad.nn import MLP

    model, labels = MLP(2, [8, 1], seed=1, init="uniform"), np.where(X[:, 0] > X[:, 1], 1, -1)
    for _ in range(30):
        scores = list(map(model, [list(map(Value, row)) for row in X]))
        loss = sum((1 + -label * score).relu() for label, score in zip(labels, scores)) * (1.0 / len(X))
        model.zero_grad()
        loss.backward()
        for p in model.parameters():
            p.data -= 0.3 * p.grad
    assert sum((label > 0) == (score.data > 0) for label, score in zip(labels, scores)) >= 48


def test_shapes_names_and_activations():
    assert len(nn.MLP(3, [4, 1, 2])([1, 2, 3])) == 2
    model = nn.MLP(3, [2, 2, 1], activation=["tanh", cg.gelu], output_activation=lambda z: 2 * z, seed=0)
    assert [layer([1] * len(layer.neurons[0].w))[0]._op for layer in model.layers[:2]] == ["tanh", "gelu"]
    named = dict(model.named_parameters())
    assert named["layer1.neuron0.w1"] is model.layers[1].neurons[0].w[1]
    assert list(named) == [p.label for p in model.parameters()]
    twice = nn.Sequential(nn.MLP(1, [1]), cg.tanh, nn.MLP(1, [1]))
    assert len({p.label for p in twice.parameters()}) == 4


def test_the_default_init_keeps_signals_the_same_size(draws):
    outputs = nn.MLP(50, [50] * 6, output_activation="relu", seed=0).predict(draws.normal(size=(200, 50)))
    assert 0.2 < (outputs**2).mean() < 5


def test_a_seed_leaves_the_random_module_alone():
    before = random.getstate()
    assert (
        cg.data(nn.MLP(2, [2], seed=5).parameters()).tolist() == cg.data(nn.MLP(2, [2], seed=5).parameters()).tolist()
    )
    assert random.getstate() == before


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda X, y: nn.Neuron(3)([1]), "3 weights, but was given 1"),
        (lambda X, y: nn.Neuron(3)([1] * 5), "3 weights, but was given 5"),
        (lambda X, y: nn.MLP(3, [1]).predict(X), "3 weights, but was given 2"),
        (lambda X, y: nn.MLP(2, [1])(X), "use .predict"),
        (lambda X, y: nn.MLP(2, [4, 0]), "at least 1, not 0"),
        (lambda X, y: nn.Layer(2, 2, activation="Relu"), "unknown activation 'Relu'"),
        (lambda X, y: nn.cross_entropy(cg.array([1, 2, 3]), 3), "class 3, but 3 scores"),
        (lambda X, y: nn.cross_entropy(cg.array([1, 2, 3]), 1.5), "class 1.5"),
        (lambda X, y: nn.hinge(Value(1), 0), "-1 or 1, not 0"),
        (lambda X, y: nn.binary_cross_entropy(Value(1), -1), "0 to 1, not -1"),
        (lambda X, y: nn.mse(cg.array([1, 2]), [1, 2, 3]), "2 predictions with 3 targets"),
        (lambda X, y: nn.fit(nn.MLP(2, [2]), X, [0] * 49 + [2], nn.cross_entropy, batch_size=8), "row 49: .*class 2"),
        (lambda X, y: nn.fit(nn.MLP(2, [1]), X, y[:9]), "X has 50 and y has 9"),
        (lambda X, y: nn.fit(nn.MLP(2, [1]), X, y, batch_size=0), "batch_size"),
        (lambda X, y: nn.fit(nn.MLP(2, [1]), X, y, optimizer=nn.Adam(nn.MLP(2, [1]).parameters())), "another model"),
        (
            lambda X, y: nn.fit(nn.MLP(2, [1]), pd.DataFrame({"a": [1, 2], "b": [3, None]}), [1, 2]),
            "column 'b', row 1: .*missing",
        ),
        (lambda X, y: nn.Standardize(pd.DataFrame({"a": ["1", "?"]})), r"column 'a', row 1: '\?'"),
        (lambda X, y: nn.mse([[Value(1)] * 3] * 2, np.ones((3, 2))), r"\(2, 3\) with targets of shape \(3, 2\)"),
        (lambda X, y: nn.cross_entropy(cg.array([[1, 2], [3, 4]]), 1), "one row's scores"),
        (lambda X, y: nn.MLP(2, [3], output_activation=cg.softmax), "whole layer"),
        (lambda X, y: nn.MLP(2, [1]).predict([1, 2]), r"pass \[row\]"),
        (lambda X, y: nn.SGD([Value(1)], -0.1), "lr must be at least 0"),
    ],
)
def test_mistakes_are_named(mistake, message, X, y):
    with pytest.raises(ValueError, match=message):
        mistake(X, y)


def test_predict_matches_columns_by_name(X, y):
    table = pd.DataFrame({"a": X[:, 0], "b": 100 * X[:, 1], "constant": 0.1})
    standardize = nn.Standardize(table)
    np.testing.assert_allclose(standardize.predict(table).std(axis=0), [1, 1, 0], atol=1e-12)
    fitted = nn.MLP(3, [1], seed=0)
    nn.fit(fitted, table, y, epochs=1)
    for model in fitted, nn.Sequential(standardize, nn.MLP(3, [2], seed=0)):
        np.testing.assert_allclose(
            model.predict(table[["b", "constant", "a"]]), cg.data([model(row) for row in table.to_numpy()])
        )


def test_a_module_of_ones_own_finds_its_parameters(Residual, X, y):
    model = Residual()
    history = nn.fit(model, X, y, epochs=50)
    assert history.loss[-1] < history.loss[0]
    assert [name for name, _ in model.named_parameters()][-3:] == ["layer.neuron1.b", "gains.out[0]", "gains.out[1]"]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_model_has_gradients_of_its_own(duplicate):
    model = nn.Sequential(nn.MLP(2, [3, 1], activation=cg.tanh, seed=0), cg.sigmoid)
    twin = duplicate(model)
    twin([1, 2]).backward()
    assert (
        twin([1, 2]) == model([1, 2]) and cg.grads(twin.parameters()).all() and not cg.grads(model.parameters()).any()
    )


def test_predict_follows_every_change_to_the_model(X):
    model, gain = nn.Sequential(nn.Standardize(X), nn.MLP(2, [3, 1], seed=0)), [1.0]
    standardize, neuron = model.modules[0], model.modules[1].layers[0].neurons[0]
    changes = [
        lambda: None,
        lambda: setattr(neuron.b, "data", 0.5),
        lambda: setattr(neuron, "activation", "tanh"),
        lambda: neuron.w.__setitem__(0, Value(3)),
        lambda: standardize.mean.fill(2),
        lambda: model.modules.append(lambda score: gain[0] * score),
        lambda: gain.__setitem__(0, 7.0),
    ]
    for change in changes:
        change()
        np.testing.assert_allclose(model.predict(X), cg.data([model(row) for row in X]))


def test_a_subclass_keeps_parameters_of_its_own_even_scaled_ones(tmp_path, X, y):
    class Scaled(nn.MLP):
        def __init__(self):
            super().__init__(2, [1], seed=0)
            self.gain = Value(20) * 0.1
            self.doubled = self.gain * 2

        def __call__(self, x):
            return super().__call__(x) * self.gain

    model = Scaled()
    assert [name for name, _ in model.named_parameters()][2:] == ["layer0.neuron0.b", "gain"]
    nn.fit(model, X, y, epochs=5)
    model.save(tmp_path / "model.json")
    assert nn.load(tmp_path / "model.json", into=Scaled()).gain == model.gain != 2


def test_names_are_matched_in_rows_in_targets_and_through_modules_of_ones_own(X):
    class Wrapped(nn.Module):
        def __init__(self):
            self.scale, self.layer = nn.Standardize(table), nn.Layer(2, 2, activation="tanh", seed=0)

        def __call__(self, x):
            return self.layer(self.scale(x))

    table = pd.DataFrame({"a": X[:, 0], "b": 100 * X[:, 1]})
    swapped, model = table[["b", "a"]], Wrapped()
    np.testing.assert_array_equal(model.predict(swapped), model.predict(table))
    history = nn.fit(model, swapped, table, epochs=1, validation=(table, swapped))
    assert history.validation_loss == pytest.approx([np.mean((model.predict(table) - table.to_numpy()) ** 2)])
    for fitted in model, nn.LinearRegression().fit(table, table * 2):
        np.testing.assert_allclose(cg.data(fitted(swapped.iloc[3])), fitted.predict(table)[3])


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_standardize_takes_any_scale(size):
    assert nn.Standardize([size, 3 * size])(3 * size).data == pytest.approx(1)


@dataclasses.dataclass(slots=True)
class Pair:
    first: object
    second: object


def test_parameters_are_found_in_objects_of_the_users_own():
    class Helper:
        def __init__(self, owner):
            self.gain, self.owner = Value(3), owner

    model = nn.Module()
    model.pair = Pair(Value(1), types.SimpleNamespace(parts=collections.deque([nn.Dropout(), nn.Neuron(1)])))
    model.helper, model.optimizer = Helper(model), nn.SGD([Value(0)], 0.1)
    names = [name for name, _ in model.named_parameters()]
    assert names == ["pair.first", "pair.second.parts[1].w0", "pair.second.parts[1].b", "helper.gain"]
    assert not model.eval().pair.second.parts[0].training
    model.pair.first = new = Value(1)
    assert model.parameters()[0] is new


@pytest.mark.parametrize("kind", [float, lambda loss: loss])
def test_a_growing_list_of_losses_is_not_searched_again(kind, monkeypatch):
    model, visits, search = nn.Neuron(1), [], members.Logs.unsearched
    model.losses = []

    def counted(*arguments):
        visits.extend(items := list(search(*arguments)))
        return items

    monkeypatch.setattr(members.Logs, "unsearched", counted)
    for _ in range(2000):
        loss = model([1.0])
        model.losses.append(loss.data if kind is float else loss)
        model.zero_grad()
    assert len(visits) < 10 * 2000 and len(model.parameters()) == 2
    model.losses.append(Value(1))
    assert len(model.parameters()) == len(model.parameters()) == 3
