"""A model that is loaded `into` one of the user's is the saved model, or loading refuses."""

import collections
import dataclasses
import enum
import json
import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import cleargrad as cg
from cleargrad import Value, nn

GAIN = 1.0
Bounds = collections.namedtuple("Bounds", "low high")


@dataclasses.dataclass(frozen=True)
class Config:
    power: int = 1


class Own(nn.Module):
    def __init__(self, activation="tanh", finish=lambda z: z, **attributes):
        self.inner, self.finish = nn.MLP(2, [3, 1], activation=activation), finish
        vars(self).update(attributes)

    def __call__(self, x):
        self.last = GAIN * self.finish(self.inner(x))
        return self.last


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    "saved, other, cause",
    [
        ({}, {"activation": "relu"}, r"inner.layers\[0\].neurons\[0\].activation is 'tanh' in the file, and 'relu'"),
        ({"finish": cg.exp}, {"finish": cg.sigmoid}, "finish is 'exp' in the file"),
        ({}, {"finish": lambda z: 2 * z}, "other outputs"),
        ({"activation": lambda z: z * z}, {"activation": lambda z: z * z * z}, "other outputs"),
        ({}, {"shift": 1.0}, "the file has no Own.shift"),
        ({"gain": Value(1)}, {"other": Value(1)}, "other names"),
    ],
)
def test_another_model_is_refused_and_left_as_it_was(saved, other, cause, path):
    Own(size=1, **saved).save(path)
    target = Own(size=2, **other)
    before = cg.data(target.parameters()).tolist()
    with pytest.raises(ValueError, match=f"built differently.*{cause}"):
        nn.load(path, into=target)
    assert (cg.data(target.parameters()).tolist(), target.size) == (before, 2)


def test_a_global_that_has_changed_is_noticed(path, monkeypatch):
    Own().save(path)
    monkeypatch.setitem(globals(), "GAIN", 2.0)
    with pytest.raises(ValueError, match="other outputs"):
        nn.load(path, into=Own())


def test_attributes_and_fitted_parts_are_restored(path, X, y):
    table = pd.DataFrame(X, columns=["a", "b"])
    model = Own(
        mask=np.array([[0, -math.inf]], np.float32),
        counts=collections.Counter("aab"),
        bounds=Bounds(np.float64(0.1), math.inf),
        mixed=[Value(3), {"k": (1, None)}],
        config=Config(2),
        scaler=StandardScaler().fit(X),
        line=nn.LinearRegression().fit(table, y),
    )
    nn.fit(model.inner, table, y, epochs=2)
    model.added = {2, 3}
    model([1, 2])
    model.save(path)
    fresh = {"mask": None, "counts": collections.Counter(), "bounds": Bounds(0, 0), "mixed": [Value(0), {}]}
    loaded = nn.load(path, into=Own(config=Config(), scaler=StandardScaler(), line=nn.LinearRegression(), **fresh))
    np.testing.assert_array_equal(loaded.mask, model.mask, strict=True)
    assert (loaded.counts["z"], loaded.counts["a"], loaded.bounds.high, loaded.added) == (0, 2, math.inf, {2, 3})
    assert (loaded.mixed, loaded.config) == ([3, {"k": (1, None)}], Config(2))
    for use in lambda m: m.predict(table[["b", "a"]]), lambda m: m.scaler.transform(X), lambda m: m.line.predict(table):
        np.testing.assert_array_equal(use(loaded), use(model))
    assert loaded.inner.feature_names == ["a", "b"] and json.loads(path.read_text())["version"] == 2


def test_saving_a_model_that_draws_uses_up_no_draw(path):
    random.seed(0)
    model, state = Own(finish=lambda z: z * random.random()), random.getstate()
    model.save(path)
    assert random.getstate() == state
    assert nn.load(path, into=Own(finish=model.finish)).parameters() == model.parameters()


def test_a_users_module_saved_in_version_1_opens_whole(root):
    class Shifted(nn.Module):
        def __init__(self):
            self.scale, self.neuron, self.gain = nn.Standardize([0, 9]), nn.Neuron(1, nonlin=False), Value(0)

        def __call__(self, x):
            return self.gain * self.neuron(self.scale(x))

    # It standardises by a mean and a deviation of 1, and then gives 5 (2 z + 3).
    model = nn.load(root / "tests" / "nn" / "saved" / "custom-v1.json", into=Shifted())
    assert model.predict([2]) == 25


def each_field(entry, path=()):
    for key, item in entry.items() if isinstance(entry, dict) else enumerate(entry) if isinstance(entry, list) else ():
        yield (*path, key)
        yield from each_field(item, (*path, key))


@pytest.mark.parametrize("name", ["network", "linear", "logistic"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_damaged_field_fails_on_loading_or_never(name, root, path):
    text, refused = (root / "tests" / "nn" / "saved" / f"{name}-v1.json").read_text(), 0
    for *parents, key in each_field(json.loads(text)):
        for damage in 10**400, "text", None, [], [[1]], {}:
            document = entry = json.loads(text)
            for parent in parents:
                entry = entry[parent]
            entry[key] = damage
            path.write_text(json.dumps(document))
            try:
                model = nn.load(path)
            except ValueError:
                refused += 1
            else:
                model.predict(np.ones((2, 2 if name == "network" else 1)))
                model.save(path), repr(model), str(getattr(model, "summary", str)())
    assert refused > 100


class Mode(enum.Enum):
    PLAIN, DOUBLE = 1, 2


def test_tables_members_and_a_history(path):
    table = pd.DataFrame({"n": [1, 2], "text": ["a", "b"]}, index=[5, 6])
    saved = Own(mode=Mode.DOUBLE, means=pd.Series({"a": 1.5}), table=table, _memory=[1.0])
    saved.history = nn.fit(saved, [[0, 1]], [1], epochs=1)
    saved.save(path)
    loaded = nn.load(path, into=Own(mode=Mode.PLAIN, means=pd.Series({"a": 0.0}), table=None, _memory=[]))
    assert loaded.mode is Mode.DOUBLE and Mode.PLAIN.value == 1 and loaded._memory == [1.0]
    assert loaded.means.to_dict() == {"a": 1.5} and loaded.table.equals(table)


def test_code_that_differs_only_for_large_inputs(path):
    class Capped(nn.Module):
        def __init__(self, cap):
            self.inner, self.finish = nn.Neuron(2, nonlin=False), lambda z: cg.clip(z, -cap, cap)

        def __call__(self, x):
            return self.finish(self.inner(x))

    Capped(20).save(path)
    with pytest.raises(ValueError, match="other outputs"):
        nn.load(path, into=Capped(50))


def test_light_dropout_is_no_reason_to_refuse(path):
    def drop(z):
        return z * (random.random() > 0.02)

    Own(finish=drop).save(path)
    for seed in range(30):
        random.seed(seed)
        nn.load(path, into=Own(finish=drop))


def test_a_frozen_dataclass_as_a_module(path):
    @dataclasses.dataclass(frozen=True, eq=False)
    class Frozen(nn.Module):
        w: Value
        shift: float

        def __call__(self, x):
            return self.w * x + self.shift

    Frozen(Value(2), 1.0).save(path)
    assert nn.load(path, into=Frozen(Value(0), 0.0))(3).data == 7


@dataclasses.dataclass
class Gains:
    scale: Value
    shift: Value


class Gained(nn.Module):
    def __init__(self):
        self.gains, self.neuron = Gains(Value(0), Value(0)), nn.Neuron(1, nonlin=False)

    def __call__(self, x):
        return self.gains.scale * self.neuron(x) + self.gains.shift


def test_a_file_from_when_a_dataclass_held_no_parameters_opens_whole(root, path):
    model = nn.load(root / "tests" / "nn" / "saved" / "dataclass-v2.json", into=Gained())
    assert model.predict([1]) == 5 * (2 + 3) + 7 and len(model.parameters()) == 4
    model.save(path)
    assert nn.load(path, into=Gained()).predict([1]) == 32


def test_an_object_that_only_the_saved_model_had(path):
    class Finish:
        def __call__(self, z):
            return 2 * z

    class Optional(nn.Module):
        def __init__(self, finish, noise):
            self.w, self.finish, self.noise = Value(1), finish, noise

        def __call__(self, x):
            return (self.finish(self.w * x) if self.finish else self.w * x) + (self.noise and random.random())

    Optional(Finish(), 0).save(path)
    with pytest.raises(ValueError, match="other outputs"):
        nn.load(path, into=Optional(None, 0))
    Optional(Finish(), 1).save(path)
    with pytest.warns(UserWarning, match="only one of .* has Optional.finish"):
        nn.load(path, into=Optional(None, 1))


def test_a_plain_number_for_a_bias_is_refused_with_the_remedy(path):
    neuron = nn.Neuron(1)
    neuron.b = 0.5
    with pytest.raises(TypeError, match=r"has 0.5 for a weight or a bias.*neuron.b.data = 0.5"):
        neuron.save(path)
    assert not path.exists()


def test_a_model_whose_trainer_refers_back_to_it(tmp_path):
    class Trainer:
        def __init__(self, model):
            self.model = model

    class Net(nn.Module):
        def __init__(self, seed):
            self.neuron, self.trainer = nn.Neuron(2, seed=seed), Trainer(self)

        def __call__(self, x):
            return self.neuron(x)

    (saved := Net(0)).save(tmp_path / "net.json")
    assert nn.load(tmp_path / "net.json", into=Net(1))([1, 2]).data == saved([1, 2]).data
