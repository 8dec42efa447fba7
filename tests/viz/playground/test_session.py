import base64
import copy
import json
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn, viz
from cleargrad.viz.playground import findings, run, start


def weights(ask):
    return json.loads(ask("export")["export"]["model"])["parameters"]


def floats(packed):
    return np.frombuffer(base64.b64decode(packed), np.float32)


def as_number(text):
    return float(text.replace("−", "-"))


def train(ask, epochs, at_a_time=10**6):
    goal = (frame := ask("look")["frame"])["epoch"] + epochs
    while frame["epoch"] < goal and not frame["stopped"]:
        frame = ask("train", epochs=min(at_a_time, goal - frame["epoch"]), seconds=0.3)["frame"]
    return frame


def give(ask, text, name="table.csv"):
    return ask("table", name=name, content=base64.b64encode(text.encode()).decode())


def xor_split(seed=1):
    X, y = viz.toy_data("xor", seed=seed)
    rows = np.sort(np.random.default_rng(seed).permutation(500)[:250])
    return X[rows], y[rows]


@pytest.mark.parametrize(
    "name, make",
    [
        ("sgd", lambda p: nn.SGD(p, 0.03)),
        ("momentum", lambda p: nn.SGD(p, 0.03, 0.9)),
        ("adam", lambda p: nn.Adam(p, 0.03)),
    ],
)
def test_a_seed_gives_the_run_of_fit_at_any_pace(talk_to, name, make):
    model, (X, y) = nn.MLP(2, [4, 2, 1], activation="tanh", seed=7), xor_split(7)
    nn.fit(model, X, y, nn.binary_cross_entropy, 150, 10, make(model.parameters()), seed=7)
    for at_a_time in 7, 1000:
        ask = talk_to(settings={"seed": "7", "optimizer": name})
        ask("select", index=2)
        frame = train(ask, 150, at_a_time)
        assert weights(ask) == cg.data(model.parameters()).tolist()
    logits = model.predict(X)
    assert as_number(frame["losses"][0]) == pytest.approx(np.mean(np.logaddexp(0, logits) - y * logits), rel=1e-3)


def test_going_back_in_time_and_on_again(talk_to):
    ask = talk_to(settings={"optimizer": "adam"})
    train(ask, 20)
    early = weights(ask)
    ask("change", settings={"lr": 0.1})
    train(ask, 20)
    late = weights(ask)
    assert ask("seek", at=10)["settings"]["lr"] == 0.03
    assert ask("seek", at=40)["frame"]["epoch"] == 40 and weights(ask) == late
    ask("seek", at=10)
    assert len(floats(train(ask, 10)["curves"])) == 21 * 6 and weights(ask) == early
    assert ask("reset")["frame"]["epoch"] == 0 and train(ask, 20) and weights(ask) == early


def run_the_script(ask, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exported, frame = ask("export")["export"], ask("look")["frame"]
    exec(exported["script"], {})
    assert json.loads((folder / "model.json").read_text()) == json.loads(exported["model"])
    assert [as_number(line.split()[-1]) for line in capsys.readouterr().out.splitlines()] == list(
        map(as_number, filter(None, frame["losses"]))
    )
    return exported["script"]


def test_the_script_repeats_a_run_with_all_its_changes(talk_to, tmp_path, monkeypatch, capsys):
    ask = talk_to(
        settings={"data": "spiral", "noise": "15", "features": "x1,x1x2,sinx2", "layers": "5,3", "activation": "relu"}
    )
    assert len(run_the_script(ask, tmp_path, monkeypatch, capsys).splitlines()) < 25
    for change in {"lr": 0.01}, {"l1": 0.001, "batch": 0}, {"optimizer": "adam", "l2": 0.01}, {"l1": 0, "lr": 0.003}:
        ask("change", settings=change)
        ask("set", index=3, number="0,25")
        train(ask, 3)
    ask("change", settings={"optimizer": "sgd"})
    ask("change", settings={"optimizer": "adam"})  # a new one, which has forgotten all
    train(ask, 2)
    run_the_script(ask, tmp_path, monkeypatch, capsys)
    ask("seek", at=5)
    train(ask, 1)
    run_the_script(ask, tmp_path, monkeypatch, capsys)


def test_a_tables_script_keeps_names_as_text_and_its_model_is_in_real_units(talk_to, tmp_path, monkeypatch, capsys):
    header = '''"a""); raise SystemExit #","''' + "'''" + '''viz.{lr}\\"'''
    text = header + "\n" + "".join(f"{x},{1000 + 50 * x}\n" for x in range(40))
    (tmp_path / "it's.csv").write_text(text)
    ask = talk_to()
    assert give(ask, text, "it's.csv")["layout"]["isCurve"]
    train(ask, 400)
    run_the_script(ask, tmp_path, monkeypatch, capsys)
    assert nn.load(tmp_path / "model.json").predict([[20]]) == pytest.approx(2000, rel=0.03)


def test_the_users_own_model_is_trained_itself_as_fit_would(talk_to, penguins_csv):
    table = pd.read_csv(penguins_csv).dropna()
    X, y = table.iloc[:, 2:6], table["species"]
    model = nn.Sequential(
        nn.Standardize(X), nn.Layer(4, 8, seed=0), nn.Dropout(0.1), nn.Layer(8, 3, nonlin=False, seed=0)
    )
    twin, again, first = copy.deepcopy(model), copy.deepcopy(model), cg.data(model.parameters()).tolist()
    ask = talk_to(model, X, y)
    layout, frame = ask("look")["layout"], train(ask, 30, 4)
    assert [each["name"] for each in layout["classes"]] == ["Adelie", "Chinstrap", "Gentoo"]
    assert layout["sizes"] == [4, 8, 3] and len(layout["edges"]) == 56 and float(frame["accuracies"][0][:-1]) > 97
    nn.fit(twin, X, np.unique(y, return_inverse=True)[1], nn.cross_entropy, 30, 32, seed=0)
    exec(ask("export")["export"]["script"], script := {})
    script["train_as_in_the_playground"](again, X, y)
    assert (
        cg.data(model.parameters()).tolist()
        == cg.data(twin.parameters()).tolist()
        == cg.data(again.parameters()).tolist()
    )
    ask("change", settings={"share": 70})
    assert cg.data(model.parameters()).tolist() == first


class Wave(nn.Module):
    def __init__(self):
        self.height, self.rate = Value(0.5), Value(0.9)

    def __call__(self, x):
        return self.height * cg.sin(self.rate * x)


class Branching(nn.Module):
    def __init__(self):
        self.inner = nn.MLP(2, [2, 1], activation="tanh", seed=0)

    def __call__(self, x):
        return self.inner(x) if x[0] > 0 else -self.inner(x)


class Signs:
    """An optimiser with a memory, and no `lr`."""

    def __init__(self, parameters):
        self.parameters, self.count = parameters, 0

    def step(self):
        self.count += 1
        for parameter in self.parameters:
            parameter.data -= np.sign(parameter.grad) / (10 + self.count)


points = np.random.default_rng(0).normal(size=(40, 2))
signs = np.sign(points[:, 0])


@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
@pytest.mark.parametrize(
    "build, X, y, options, classes",
    [
        (Wave, points[:, 0], np.sin(points[:, 0]), {}, 0),
        (Branching, points, points[:, 1] > 0, {}, 2),
        (lambda: nn.MLP(2, [1], seed=0), points, signs, {}, 2),
        (lambda: nn.MLP(1, [3], seed=0), points[:, :1], np.digitize(points[:, 0], [-0.5, 0.5]), {}, 3),
        (lambda: nn.MLP(2, [1], output_activation="sigmoid", seed=0), points, signs > 0, {}, 2),
        (lambda: nn.Sequential(nn.MLP(2, [2], seed=0), cg.softmax), points, signs > 0, {}, 2),
        (lambda: nn.MLP(2, [20, 2], seed=0), points, 2 * points, {}, 0),
        (lambda: nn.MLP(2, [1], seed=0), points, points[:, 1], {"loss": lambda p, t: abs(p - t)}, 0),
        (lambda: nn.MLP(2, [3, 1], seed=0), None, None, {}, 2),
        (lambda: None, points, np.where(signs > 0, "yes", "no"), {}, 2),
        (lambda: None, pd.DataFrame(points), 1e6 * points[:, 0], {}, 0),
    ],
)
def test_any_model_learns_and_can_be_looked_into(talk_to, build, X, y, options, classes):
    ask = talk_to(build(), X, y, **options)
    before = ask("select", index=0)
    assert len(before["layout"]["classes"]) == classes and len(before["layout"]["sizes"]) > 1
    assert as_number(train(ask, 8)["losses"][0]) < as_number(before["frame"]["losses"][0])
    assert ask("row", row=3)["row"]["story"]["steps"]
    compile(ask("export")["export"]["script"], "script", "exec")


def test_the_users_optimiser_goes_back_in_time_too(talk_to):
    model = Wave()
    optimizer = Signs(model.parameters())
    ask = talk_to(model, points[:, 0], np.sin(points[:, 0]), optimizer=optimizer)
    ask("select", index=0)
    train(ask, 6)
    late = weights(ask)
    ask("seek", at=2)
    assert optimizer.count == 4 and train(ask, 4) and weights(ask) == late


def test_the_loss_along_a_weight_its_tangent_and_the_next_step(talk_to):
    model, x = nn.Neuron(1, nonlin=False), np.array([1.0, 2.0, 3.0])
    model.w[0].data = 0.5
    ask = talk_to(model, x, 2 * x, optimizer=nn.SGD(model.parameters(), 0.1))
    found = ask("select", index=0)["parameter"]
    places, heights = floats(found["curve"]).reshape(-1, 2).T
    np.testing.assert_allclose(heights, (places - 2) ** 2 * 14 / 3, atol=1e-4)
    assert (found["gradient"], found["afterStep"], model.w[0].data, model.w[0].grad) == ("−14", "1.9", 0.5, 0)
    model.w[0].data = 2  # as another cell of a notebook might
    assert ask("look")["frame"]["losses"][0] == "0"


def test_penalties_pull_on_weights_and_not_on_biases(talk_to):
    model = nn.Neuron(1, nonlin=False)
    model.w[0].data, model.b.data = -3, 5
    ask = talk_to(model, [0, 0], [5, 5])
    ask("change", settings={"l1": 0.1, "l2": 1})
    assert [ask("select", index=index)["parameter"]["gradient"] for index in (0, 1)] == ["−3.1", "0"]


class Line(nn.Module):
    """Its names mislead: `b` is a weight."""

    def __init__(self):
        self.b, self.bias, self.centre = Value(2.0), Value(5.0), Value(3.0)

    def __call__(self, x):
        return self.b * (x - self.centre) + self.bias


def test_a_bias_is_known_by_what_it_does_and_not_by_its_name(talk_to):
    ask = talk_to(Line(), [3, 3], [5, 5])  # the plain loss and its gradient are 0
    ask("change", settings={"l2": 1})
    found = [ask("select", index=index)["parameter"] for index in range(3)]
    assert [(each["gradient"], each["isBias"]) for each in found] == [("2", False), ("0", True), ("0", True)]


def test_the_loss_that_the_tangent_belongs_to_is_shown(talk_to):
    model = nn.Neuron(1, nonlin=False)
    model.w[0].data, model.b.data = 0.9, 0
    ask = talk_to(model, [-1, 1], [-1, 1], loss=nn.mse)
    assert ask("look")["frame"]["penalised"] == ""
    ask("change", settings={"l2": 1})
    ask("select", index=0)
    for weight in 0.9, 0.8:  # (w − 1)² rises, and (w − 1)² + w² / 2 falls
        reply = ask("set", index=0, number=weight)
        assert as_number(reply["frame"]["losses"][0]) == pytest.approx((weight - 1) ** 2)
        for shown in reply["frame"]["penalised"], reply["parameter"]["loss"]:
            assert as_number(shown) == pytest.approx((weight - 1) ** 2 + weight**2 / 2)


@pytest.mark.parametrize("typed, seed", [("1,000", 1000), (" 12,345,678 ", 12_345_678), ("007", 7)])
def test_a_whole_number_may_have_commas_for_thousands(talk_to, typed, seed):
    assert talk_to()("change", settings={"seed": typed})["settings"]["seed"] == seed


def test_sharing_says_what_the_link_lacks(talk_to):
    ask = talk_to()
    ask("change", settings={"lr": 0.1})
    train(ask, 2)
    assert ask("share")["leftOut"] == []
    ask("change", settings={"lr": 0.3, "l2": 0.01})
    ask("set", index=0, number=1)
    changed, by_hand = ask("share")["leftOut"]
    assert "the learning rate and L2" in changed and "by hand" in by_hand
    ask("reset")
    assert ask("share")["leftOut"] == []
    give(ask, "a,b\n" + "".join(f"{n},{n * n}\n" for n in range(30)))
    assert "your table" in ask("share")["leftOut"][0]
    assert "your own model or data" in talk_to(Wave(), [1, 2], [1, 2])("share")["leftOut"][0]


def link_of(ask):
    reply = ask("look")
    return reply["settings"] | {"own": ",".join(reply["own"])}


def test_a_link_to_an_own_model_gives_the_same_run_or_says_that_it_does_not(talk_to):
    def with_own_model(**options):
        return talk_to(nn.MLP(2, [3, 1], seed=0), **options)

    sender = with_own_model()
    sender("change", settings={"data": "circle", "lr": 0.3, "seed": 4})
    reader = with_own_model(settings=link_of(sender))
    assert train(sender, 3) and train(reader, 3) and weights(reader) == weights(sender)
    assert "sender's own model" in talk_to()("open", settings=link_of(sender))["error"]
    assert "did not use your own model" in with_own_model()("open", settings=link_of(talk_to()))["error"]
    assert "trained already" in reader("open", tab="second", settings=link_of(sender) | {"seed": 5})["error"]
    assert reader("look", tab="second")["frame"]["epoch"] == 3


def dead_relus(ask):
    return [each for each in ask("look")["findings"] if each["what"].startswith("dead ReLUs")]


def test_relus_that_training_did_not_kill_get_other_advice_and_keep_their_first_epoch(talk_to):
    model = nn.MLP(2, [3, 1], seed=0)
    model.layers[0].neurons[0].b.data = -100
    ask = talk_to(model, points, points[:, 0])
    train(ask, 5)
    ask("set", index=5, number=-100)
    train(ask, 5)
    ask("seek", at=2), ask("seek", at=10)
    found = dead_relus(ask)
    assert [(each["what"][-7:], each["since"]) for each in found] == [("neuron0", 0), ("neuron1", 5)]
    assert not any("learning rate" in each["advice"] for each in found)


class Sinking:
    """An optimiser that lowers one bias by 1 at each step."""

    def __init__(self, bias):
        self.bias = bias

    def step(self):
        self.bias.data -= 1


@pytest.mark.parametrize("at_a_time", [1, 40])
def test_a_finding_is_dated_alike_at_any_pace(talk_to, at_a_time):
    model = nn.MLP(1, [1, 1], seed=0)
    neuron = model.layers[0].neurons[0]
    neuron.w[0].data, neuron.b.data = 1, 10.5  # so 2 + b is first below 0 after 13 steps
    ask = talk_to(model, [1, 2], [3, 4], optimizer=Sinking(neuron.b))
    train(ask, 40, at_a_time)
    [found] = dead_relus(ask)
    assert found["since"] == 13 and "learning rate" in found["advice"]
    assert neuron.b.data == 10.5 - 40


def test_a_finding_keeps_its_date_while_a_long_run_plays(talk_to, monkeypatch):
    monkeypatch.setattr(findings, "time", SimpleNamespace(perf_counter=lambda: math.inf))  # a diagnosis is always due
    model = nn.MLP(1, [1, 1], seed=0)
    neuron = model.layers[0].neurons[0]
    neuron.w[0].data, neuron.b.data = 1, 197.5  # dead from epoch 200, where every second moment is kept
    ask = talk_to(model, [1, 2], [3, 4], optimizer=Sinking(neuron.b))
    train(ask, 199)
    for _ in range(3):
        assert ask("train", epochs=2, seconds=1)["findings"][0]["since"] == 200


def test_a_loss_that_is_not_finite_from_the_start_is_not_blamed_on_the_rate(talk_to):
    ask = talk_to(Line(), [1, 2], [1, 2], loss=lambda p, t: cg.exp(p) * 1e307)
    stopped = train(ask, 1)["stopped"]
    assert "not finite even before" in stopped and "rate is probably" not in stopped


def test_findings_arise_and_divergence_stops_with_its_reason(talk_to):
    ask = talk_to(settings={"data": "plane", "activation": "relu"})
    assert not [each for each in ask("look")["findings"] if "layer0.neuron1" in each["what"]]
    assert "dead ReLUs: layer0.neuron1" in ask("set", index=5, number=-100)["findings"][0]["what"]
    ask("change", settings={"activation": "linear", "lr": 10})
    frame = train(ask, 50)
    assert (
        "diverged" in frame["stopped"] and "learning rate" in frame["stopped"] and all(map(math.isfinite, weights(ask)))
    )
    ask("change", settings={"lr": 0.003})
    assert not ask("reset")["frame"]["stopped"] and as_number(train(ask, 30)["losses"][0]) < 0.01


def test_a_long_run_keeps_few_moments(talk_to, monkeypatch):
    monkeypatch.setattr(run, "_MOST_MOMENTS", 150)
    ask = talk_to(settings={"batch": 0, "layers": "", "data": "clusters"})
    epochs = floats(train(ask, 3000)["curves"]).reshape(-1, 4)[:, 0]
    assert len(epochs) <= 152 and (epochs[0], epochs[-1]) == (0, 3000) and (np.diff(epochs) > 0).all()


def test_tabs_have_their_own_runs_but_a_users_model_follows_the_newest(talk_to):
    ask = talk_to()
    train(ask, 5)
    assert ask("open", tab="second", settings={"data": "circle"})["frame"]["epoch"] == 0
    assert (ask("look")["frame"]["epoch"], ask("look")["settings"]["data"]) == (5, "xor")
    for tab in range(10):
        ask("open", tab=tab)
    for tab in range(9):
        ask("leave", tab=tab)
    assert ask("look")["frame"]["epoch"] == 5
    assert ask("look", tab=0)["isDisplaced"] and "frame" in ask("look", tab=1)

    ask = talk_to(Wave(), [1, 2], [1, 2])
    train(ask, 5)
    assert ask("open", tab="second")["frame"]["epoch"] == 5
    assert "another tab" in ask("train")["error"] and ask("look", tab="second")["frame"]["epoch"] == 5


@pytest.mark.parametrize(
    "do, message, cause",
    [
        ("change", {"settings": {"layers": [13]}}, "from 1 to 12"),
        ("change", {"settings": {"layers": [1] * 7}}, "from 0 to 6 layers"),
        ("change", {"settings": {"activation": "__import__('os')"}}, "activation must be one of"),
        ("change", {"settings": {"features": []}}, "from 1 to 7 features"),
        ("change", {"settings": {"lr": "nan"}}, "lr must be a number"),
        ("change", {"settings": {"data": "table"}}, "Drop its file"),
        ("change", {"settings": {"optimizer": "given"}}, "not given"),
        ("change", {}, "needs its settings"),
        ("set", {"index": 0, "number": "1e999"}, "a weight must be"),
        ("set", {"index": -1, "number": 1}, "the parameter must be"),
        ("set", {"index": 0, "number": "1,250"}, "may have a decimal comma"),
        ("change", {"settings": {"seed": "1.000"}}, "whole number"),
        ("change", {"settings": {"seed": "1,00"}}, "whole number"),
        ("seek", {"at": 99}, "the moment must be"),
        ("row", {"row": 1.5}, "whole number"),
        ("table", {"name": "../a.csv", "content": "YSxiCg=="}, "a.csv: the file has no rows of numbers"),
        ("_start", {}, "no action"),
    ],
)
def test_what_is_refused_changes_nothing(talk_to, do, message, cause):
    ask = talk_to()
    train(ask, 2)
    before, reply = ask("look"), ask(do, **message)
    assert cause in reply.pop("error") and reply == before


def test_a_bad_setting_in_a_link_does_not_cost_the_others(talk_to):
    reply = talk_to()("open", settings={"data": "circle", "lr": "fast", "layers": "3", "unknown": "1"})
    assert "lr must be" in reply["error"] and (reply["settings"]["data"], reply["settings"]["layers"]) == (
        "circle",
        [3],
    )


@pytest.mark.parametrize(
    "given, error, cause",
    [
        ((points, signs), TypeError, "must be an nn.Module"),
        ((Wave(), points), TypeError, "both X and y"),
        ((nn.MLP(3, [1]), points, signs), ValueError, "3 weights"),
        ((nn.MLP(2, [2]), points, np.arange(40) % 3), ValueError, "2 outputs"),
        ((nn.MLP(2, [1]), points, ["a", "b", "c", "d"] * 10), ValueError, "4 classes"),
        ((nn.MLP(2, [1]), points, signs[:3]), ValueError, "rows differ"),
        ((nn.MLP(2, [100, 100, 1]), points, signs), ValueError, "1 to 10,000"),
        ((None, np.zeros((20_001, 1)), np.zeros(20_001)), ValueError, "20,000 rows"),
    ],
)
def test_what_cannot_work_is_refused_at_once(given, error, cause):
    with pytest.raises(error, match=cause):
        start(*given)


def test_a_sigmoid_written_by_hand_gives_probabilities_and_its_script_reads_columns_by_name(talk_to):
    class Logistic(nn.Module):
        def __init__(self):
            self.w, self.b = Value(0.1), Value(0.0)

        def __call__(self, x):
            return 1 / (1 + cg.exp(-(self.w * x["hours"] + self.b)))

    X = pd.DataFrame({"age": np.ones(40), "hours": np.linspace(-2, 2, 40)})
    y = (X["hours"] > 0).to_numpy(int)
    ask = talk_to(model := Logistic(), X, y)
    assert (model.w.data, model.b.data) == (0.1, 0.0)
    assert train(ask, 100)["accuracies"][0] == "100.0%"
    exec(ask("export")["export"]["script"], names := {})
    assert names["train_as_in_the_playground"](Logistic(), X, y).w.data == pytest.approx(model.w.data)


def test_a_links_settings_for_a_table_wait_for_its_file(talk_to, penguins_csv):
    ask, linked = talk_to(), {"data": "table", "target": "sex", "columns": ["body_mass_g"], "lr": 0.3}
    assert "Drop its file" in ask("open", settings=linked)["error"]
    assert give(ask, penguins_csv.read_text())["settings"].items() >= linked.items()


def test_deep_sigmoids_are_found_to_vanish_and_a_net_that_has_learnt_has_no_findings(talk_to):
    deep = talk_to(settings={"data": "spiral", "layers": "8,8,8,8,8,8", "activation": "sigmoid"})
    assert deep("look")["findings"][0]["what"].startswith("vanishing gradients: layer0")
    train(ask := talk_to(), 600)
    assert ask("look")["findings"] == []


@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
def test_a_model_with_state_is_left_as_fit_leaves_it_and_goes_back_in_time(talk_to):
    class Normalising(Wave):
        mean, calls = 0.0, 0

        def __call__(self, x):
            self.calls += 1
            h = super().__call__(x)
            self.mean = 0.9 * self.mean + 0.1 * h.data if self.training else self.mean
            return h - self.mean

    model, twin, x = Normalising(), Normalising(), points[:20, 0]
    ask = talk_to(model, x, np.sin(x), optimizer=nn.SGD(model.parameters(), 0.01))
    ask("select", index=0), ask("row", row=1)
    train(ask, 6)
    nn.fit(twin, x, np.sin(x), epochs=6, optimizer=nn.SGD(twin.parameters(), 0.01))
    assert (model.calls, model.mean) == (6 * 20, twin.mean)
    epoch = ask("seek", at=2)["frame"]["epoch"]
    assert model.calls == epoch * 20
    train(ask, 6 - epoch)
    assert (model.mean, model.parameters()) == (twin.mean, twin.parameters())
    assert ask("reset") and (model.calls, model.mean) == (0, 0)


def test_the_script_penalises_what_the_page_did(talk_to):
    ask = talk_to(model := Line(), [1, 2], [3, 5], optimizer=nn.SGD(model.parameters(), 0.01))
    ask("change", settings={"l2": 1})
    train(ask, 5)
    exec(ask("export")["export"]["script"], script := {})
    script["train_as_in_the_playground"](again := Line(), [1, 2], [3, 5], nn.SGD(again.parameters(), 0.01))
    assert cg.data(again.parameters()).tolist() == cg.data(model.parameters()).tolist()
