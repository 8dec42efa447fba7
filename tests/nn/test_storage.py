import json
import math
import os

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import nn

table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["ŷ", "b"])
shared = nn.Layer(2, 2, seed=0)
MODELS = {
    "neuron": lambda: nn.Neuron(2, activation=cg.gelu),
    "mlp": lambda: nn.MLP(2, [3, 2], activation="tanh", output_activation="sigmoid"),
    "standardize": lambda: nn.Standardize(table),
    "sequential": lambda: nn.Sequential(nn.Standardize(table), shared, shared, cg.softmax),
    "linear": lambda: nn.LinearRegression().fit(table, table.b**2),
    "several targets": lambda: nn.LinearRegression("gradient_descent", False).fit(table, table**2),
    "logistic": lambda: nn.LogisticRegression(math.inf).fit(table, [True, False] * 15),
    "softmax": lambda: nn.LogisticRegression().fit(table, pd.Series(["a", "bb", "ç"] * 10)),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)
def test_a_model_comes_back_bit_for_bit(build, path):
    model = build()
    model.save(path)
    loaded = nn.load(path)
    assert (repr(loaded), loaded.feature_names) == (repr(model), model.feature_names)
    assert [(p.label, p.data.hex()) for p in loaded.parameters()] == [
        (p.label, p.data.hex()) for p in model.parameters()
    ]
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table), strict=True)
    if hasattr(model, "summary"):
        assert (str(loaded.summary()), loaded.history) == (str(model.summary()), model.history)


def test_files_of_version_1_still_open(root):
    folder = root / "tests" / "nn" / "saved"
    network = nn.load(folder / "network-v1.json")
    # It standardises a and b by means 1, 10 and deviations 1, 10; then 3 relu(a − b + 0.5) − 0.25.
    assert network.predict(pd.DataFrame({"b": [0, 40], "a": [2, 0]})).tolist() == [7.25, -0.25]
    line = nn.load(folder / "linear-v1.json")  # fitted to y = 1, 2, 6 at x = 0, 1, 2
    assert [*line.coef_, line.intercept_, line.summary().tables[0].figures["SSE"]] == pytest.approx([2.5, 0.5, 1.5])
    classifier = nn.load(folder / "logistic-v1.json")  # 1 in 4 was "yes" at 0, and 3 in 4 at 1
    assert classifier.predict_proba([0, 1])[:, 1] == pytest.approx([0.25, 0.75]) and classifier.predict([1]) == ["yes"]


def with_own_parts(model, data):
    model.scale = nn.Standardize(data)
    return nn.Sequential(model.scale, nn.Layer(2, 2, activation=lambda z: z * z), model)


def test_ones_own_code_is_loaded_into_a_model_built_again(path, Residual):
    model = with_own_parts(Residual(), table)
    model.save(path)
    with pytest.raises(ValueError, match="needs your own code.*into=model"):
        nn.load(path)
    np.testing.assert_array_equal(
        nn.load(path, into=with_own_parts(Residual(), table * 5)).predict(table), model.predict(table)
    )
    with pytest.raises(ValueError, match="built differently"):
        nn.load(path, into=nn.MLP(2, [2]))


def edited(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: '{"weights": []}', "not a cleargrad model"),
        (edited(version=3), "version 3.*upgrade"),
        (edited(parameters=[1.0]), "damaged"),
        (edited(parameters=["1", 2, 3]), "damaged"),
        (edited(parameters=[math.nan, 2, 3]), "damaged"),
        (edited(model={"type": "os.system"}), "damaged"),
        (lambda text: text.replace('"w": [0', '"w": [-1'), "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error(path, damage, message):
    nn.Neuron(2).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        nn.load(path)


def test_a_damaged_standardize_is_refused(root, path):
    path.write_text(
        (root / "tests" / "nn" / "saved" / "network-v1.json").read_text().replace('"mean": [1.0', '"mean": [null')
    )
    with pytest.raises(ValueError, match="damaged.*Standardize"):
        nn.load(path)


def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    nn.Neuron(2).save(path)
    before = path.read_bytes()

    def disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        nn.Neuron(3).save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
