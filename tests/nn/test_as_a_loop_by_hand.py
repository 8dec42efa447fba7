"""`fit` and `predict` give what a loop on the eager engine gives, and leave the user's state as that loop would."""

import collections
import dataclasses
import io
import itertools
import math
import os
import random
import subprocess
import sys
import textwrap
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn

pytestmark = pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")


def fit_by_hand(model, X, y, epochs, batch_size, optimizer, seed, validation=None, callback=None):
    """It shuffles as `fit` does."""
    shuffler, history, size = np.random.default_rng(seed), nn.History(), batch_size or len(X)
    for _ in range(epochs):
        order, total = shuffler.permutation(len(X)) if size < len(X) else np.arange(len(X)), 0.0
        for start in range(0, len(X), size):
            rows = order[start : start + size]
            loss = cg.mean([nn.mse(model(X[row]), y[row]) for row in rows])
            model.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.data * len(rows) / len(X)
        history.loss.append(total)
        if validation:
            history.validation_loss.append(np.mean((predict_by_hand(model, validation[0]) - validation[1]) ** 2))
        if callback:
            callback(history)
    return history


def predict_by_hand(model, X):
    model.eval()
    outputs = cg.data([model(row) for row in X])
    model.train()
    return outputs


@dataclasses.dataclass
class Gains:
    scale: Value
    shift: float = 0.0


class Model(nn.Module):
    """Its `habits` are names of its methods, which it applies in turn."""

    def __init__(self, habits, file):
        self.habits, self.file, self.training = habits, file, True
        self.first, self.second = nn.Neuron(2, activation="tanh", seed=0), nn.Neuron(1, nonlin=False, seed=1)
        self.gains, self.outside = Gains(Value(1.0)), {"factor": 1.0}
        self.mean, self.calls, self.last, self.previous, self.highest, self.made = 0.0, 0, 0.0, 0.0, -9.0, None
        self.log, self.recent, self.sums, self.parts = [], collections.deque(maxlen=2), np.zeros(1), []
        self.generator, self.signs, self.text = random.Random(0), itertools.cycle([1, 1, 1, -1]), io.StringIO()
        self.habits = [getattr(Habits, name) for name in habits]
        self.signs = self.signs if "iterates" in habits else None

    def __call__(self, x):
        h = self.first(x)
        for habit in self.habits:
            h = habit(self, h)
        return self.second([h])

    def state(self):
        numbers = [*self.parameters(), self.mean, self.calls, self.last, self.previous, self.highest, *self.log]
        draw = self.generator.getstate()[1][-1]
        return cg.data([*numbers, *self.recent, *self.sums, *self.parts, draw, self.text.tell()]).tolist()


class Habits:
    def scales(model, h):
        return model.gains.scale * h + model.gains.shift

    def reads_a_dict(model, h):
        return h * model.outside["factor"] if model.outside["factor"] < 1.2 else cg.sin(h)

    def reads_a_file(model, h):
        return h * float(Path(model.file).read_text())

    def reads_the_environment(model, h):
        return h + float(os.environ.get("CLEARGRAD_TEST_SHIFT", 0))

    def reads_what_may_be_missing(model, h):
        return h / getattr(model, "temperature", 1)

    def cuts_the_gradient_by_a_file(model, h):
        return h.data + 0 * h if float(Path(model.file).read_text()) > 1 else h + 0 * h

    def keeps_the_last(model, h):
        model.last = h * 2
        return h

    def keeps_its_parts(model, h):
        model.parts.clear()
        model.parts += [h * 1.5, h.data]
        return h

    def makes_a_part_late(model, h):
        if model.made is None:
            model.made = np.array([0.5])
        return h * model.made[0]

    def reads_the_last_in_eval_mode(model, h):
        if model.training:
            model.previous = h.data
        return h if model.training else h + model.previous

    def drops(model, h):
        return h * (cg.uniform() > 0.3) if model.training else h

    def branches(model, h):
        return h if h > 0 else 0.1 * h

    def normalises(model, h):
        if model.training:
            model.mean = 0.9 * model.mean + 0.1 * h.data
        return h if model.training else h - model.mean

    def counts(model, h):
        model.calls += 1
        return h * (1 if model.calls % 7 else 2)

    def logs(model, h):
        model.log.append(h.data)
        return h

    def keeps_a_queue(model, h):
        model.recent.append(h.data)
        return h

    def keeps_the_highest(model, h):
        model.highest = cg.max(model.highest, h.data)
        return h

    def adds_to_an_array(model, h):
        model.sums += 1
        return h

    def draws(model, h):
        return h * (model.generator.random() > 0.1)

    def iterates(model, h):
        return h * next(model.signs)

    def writes(model, h):
        print(f"{h.data:.3f}", file=model.text)
        return h

    def clips_a_weight(model, h):
        model.second.w[0].data = np.clip(model.second.w[0].data, -0.3, 0.3)
        return h

    def loops_while(model, h):
        while abs(h) > 0.5:
            h = h / 2
        return h


NAMES = [name for name in vars(Habits) if not name.startswith("_")]
COMPILED = NAMES[: NAMES.index("normalises")]
CHANGES = [
    lambda model, number: model.outside.update(factor=number),
    lambda model, number: Path(model.file).write_text(str(number)),
    lambda model, number: os.environ.update(CLEARGRAD_TEST_SHIFT=str(number)),
    lambda model, number: setattr(model, "temperature", number),
    lambda model, number: setattr(model.gains, "shift", number),
    lambda model, number: setattr(model.gains.scale, "data", number),
    lambda model, number: setattr(model.first, "activation", "sigmoid" if number > 1 else "tanh"),
    lambda model, number: setattr(model, "made", None),
    lambda model, number: model.habits.reverse(),
]


def story(habits, seed, fit, predict, file):
    """A random mix of fits, predictions and changes. Gives every result, and the state after each."""
    choose, draws, told = random.Random(seed), np.random.default_rng(seed), []
    file.write_text("1.0")
    os.environ["CLEARGRAD_TEST_SHIFT"] = "0"
    cg.seed(seed)
    model = Model(habits, str(file))
    optimizer = choose.choice([nn.Adam, lambda parameters: nn.SGD(parameters, 0.05, 0.5)])(model.parameters())

    def change(_history=None):
        choose.choice(CHANGES)(model, choose.uniform(0.5, 1.5))

    for turn in range(6):
        X = draws.normal(size=(choose.choice([1, 3, 9, 12]), 2))
        if turn % 2:
            told += predict(model, X).tolist()
        else:
            size = choose.choice([None, 1, 4])
            history = fit(
                model,
                X,
                X[:, 0],
                epochs=3,
                batch_size=None if "drops" in habits else size,  # with a seed, `fit` has a stream of draws of its own
                optimizer=optimizer,
                seed=None if "drops" in habits else turn,
                validation=choose.choice([None, (X[::-1] + 1, X[:, 1])]),
                callback=choose.choice([None, change]),
            )
            told += history.loss + history.validation_loss
        told += model.state()
        change()
    return told


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARGRAD_TEST_SHIFT", "0")

    def check(habits, seed):
        expected = story(habits, seed, fit_by_hand, predict_by_hand, tmp_path / "number")
        found = story(habits, seed, nn.fit, nn.Module.predict, tmp_path / "number")
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9, err_msg=str(habits))

    return check


@pytest.mark.parametrize("habit", NAMES)
def test_each_habit(habit, compare):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for seed in range(2):
            compare([habit], seed)
    assert {warning.category for warning in said} == (set() if habit in COMPILED else {nn.NotCompiledWarning})
    assert len(said) <= 2 or habit in ("keeps_a_queue", "keeps_the_highest")  # one for each model and line


@pytest.mark.parametrize("seed", range(80))
def test_random_habits_and_changes(seed, compare):
    choose = random.Random(seed)
    compare(choose.sample(COMPILED, 4) + choose.sample(NAMES, seed % 2), seed)


@pytest.mark.parametrize("every, start", [(1000, 0), (1000, 995), (2, 0), (3, 1)])
def test_checkpoints_are_written_when_they_are_due_and_once(every, start, tmp_path):
    class Checkpointing(nn.Module):
        def __init__(self):
            self.w, self.calls = Value(1), start

        def __call__(self, x):
            self.calls += 1
            if self.calls % every == 0:
                with open(tmp_path / "log", "a") as log:
                    print(self.calls, file=log)
            return self.w * x

    (tmp_path / "log").touch()
    with pytest.warns(nn.NotCompiledWarning, match="changes at each call") as said:
        nn.fit(model := Checkpointing(), np.arange(8), np.arange(8), epochs=2)
    assert f"line {Checkpointing.__call__.__wrapped__.__code__.co_firstlineno + 1}" in str(said[0].message)
    due = [str(call) for call in range(start + 1, start + 17) if call % every == 0]
    assert (tmp_path / "log").read_text().split() == due and model.calls == start + 16


def test_a_model_that_needs_values_is_not_counted_twice():
    class Counting(nn.Module):
        calls = 0

        def __call__(self, x):
            self.calls += 1
            return x[0].tanh()

    for count in 2, 20:
        (model := Counting()).predict(np.ones((count, 1)))
        assert model.calls == count


def test_a_second_fit_of_a_users_module_loads_no_new_machine_code(Residual, X, y, loads):
    model = Residual()
    for _ in range(2):
        nn.fit(model, X, y, lambda guess, truth: abs(guess - truth), epochs=3, callback=lambda _: None)
    assert len(loads) == 1


def test_our_own_parts_are_recorded_once_unless_they_are_patched(X, y, recordings, monkeypatch):
    model = nn.Sequential(nn.Standardize(X), nn.MLP(2, [3, 1], seed=0), cg.tanh)
    monkeypatch.setattr(Value, "swish", lambda self: self, raising=False)
    monkeypatch.setitem(nn.ACTIVATIONS, "mine", lambda z: z)
    model.losses = []
    for _ in range(2):
        nn.fit(model, X, y, epochs=3, validation=(X, y), callback=lambda history: model.losses.append(1))
        model.predict(X), model.predict(X[:1])
    assert len(recordings) == 2
    for owner, name, patch in (Value, "__add__", Value.__sub__), (nn.Neuron, "__call__", lambda self, x: x[0] * self.b):
        monkeypatch.setattr(owner, name, patch)
        np.testing.assert_allclose(model.predict(X), predict_by_hand(model, X))


def test_autoreload(tmp_path):
    source = "from cleargrad import nn\nclass Net(nn.Module):\n    def __call__(self, x):\n        return {} * x\n"
    script = f"""
        import os, numpy as np, cleargrad as cg
        from IPython import InteractiveShell
        open("net.py", "w").write({source.format(2)!r})
        shell = InteractiveShell.instance()
        shell.run_cell("%load_ext autoreload\\n%autoreload 2")
        shell.run_cell("import net, cleargrad; model = net.Net(); fast = cleargrad.compile(model)")
        show = "print(model.predict([1] * 20)[0], fast([1])[0], float(model(1)))"
        shell.run_cell(show)
        open("net.py", "w").write({source.format(30)!r})
        os.utime("net.py", (2e9, 2e9))
        shell.run_cell(show)
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, env=os.environ | {"IPYTHONDIR": str(tmp_path)})
    assert printed.splitlines() == ["2.0 2.0 2.0", "30.0 30.0 30.0"]


class Clipped(nn.SGD):
    @staticmethod
    def update(theta, velocity, gradient, lr, momentum, decay):
        return theta - lr * np.clip(gradient, -0.01, 0.01), velocity


class Scaled(nn.SGD):
    k = 1.0

    def update(self, theta, velocity, gradient, lr, momentum, decay):
        return theta - self.k * lr * gradient, velocity


class Annealing(nn.SGD):
    def step(self):
        super().step()
        self.model.gains.shift += 0.1


@pytest.mark.parametrize("kind", [Clipped, Scaled, Annealing, nn.SGD])
def test_optimisers_do_as_their_step_does(kind, X, y):
    results = []
    for fit in nn.fit, fit_by_hand:
        model = Model(["scales"], "")
        optimizer = kind(model.parameters(), 0.1, 0.9)
        optimizer.model = model

        def meddle(_history, optimizer=optimizer):
            optimizer.k, optimizer.memory = 0.3, np.ones_like(optimizer.memory) / 10

        fit(model, X, y, epochs=3, batch_size=10, optimizer=optimizer, seed=0, callback=meddle)
        results.append(model.state())
    np.testing.assert_allclose(*results, rtol=1e-10)


def test_columns_are_looked_up_by_name_in_linear_time():
    class Name(str):
        uses = 0

        def __hash__(self):
            Name.uses += 1
            return str.__hash__(self)

    names = [Name(number) for number in range(600)]
    row = cg.Array.of(np.arange(600.0), names)
    assert [row[name] for name in names] == list(range(600)) and Name.uses < 5 * 600


class Calling(nn.Module):
    def __init__(self, call):
        self.w, self.call, self.last, self.is_odd, self.served, self.count = Value(1.0), call, None, False, [], 0

    def __call__(self, x):
        return self.w * self.call(self, x[0])

    def serve(self, rows):
        self.served.append(self.predict(rows)[-1])


def swallowing(_, x):
    try:
        return math.gamma(x)
    except TypeError:
        return 0.0


def minding_the_first_row(model, x):
    is_first, model.last = model.last is None, x
    return 0 if is_first else x


def toggling(model, x):
    model.is_odd = model.is_odd is False
    return -x if model.is_odd is True else x


@pytest.mark.parametrize("call", [swallowing, minding_the_first_row, toggling])
def test_what_a_recording_cannot_see_is_left_to_the_eager_engine(call):
    X = 1 / np.arange(1.0, 11)[:, None]
    assert Calling(call).predict(X) == pytest.approx(predict_by_hand(Calling(call), X))
    ours, by_hand = Calling(call), Calling(call)
    nn.fit(ours, X, X[:, 0], epochs=3, batch_size=4, optimizer=nn.SGD([ours.w], 0.1), seed=0)
    fit_by_hand(by_hand, X, X[:, 0], 3, 4, nn.SGD([by_hand.w], 0.1), 0)
    assert ours.w.data == pytest.approx(by_hand.w.data)


def test_an_except_is_refused_only_if_a_symbol_alone_leads_to_it():
    def with_a_default(x):
        try:
            return x * {}["scale"]
        except KeyError:
            return x * 2

    assert cg.compile(with_a_default)([1, 2]).tolist() == [2, 4]
    with pytest.raises(TypeError, match="cg.exp"):
        cg.compile(lambda x: swallowing(None, x))([1, 0.5])


@pytest.mark.parametrize("batch_size", [None, 4])
def test_a_warm_up_may_read_the_optimisers_steps(batch_size):
    X, weights = np.arange(1.0, 11)[:, None] / 10, []
    for fit in nn.fit, fit_by_hand:
        model = Calling(lambda model, x: x * min(1, model.optimizer.steps / 5))
        model.optimizer = nn.SGD([model.w], 0.1)
        fit(model, X, 3 * X[:, 0], epochs=8, batch_size=batch_size, optimizer=model.optimizer, seed=0)
        weights.append(model.w.data)
    assert weights[0] == pytest.approx(weights[1]) and weights[0] > 1


def test_a_kept_activation_has_its_gradient():
    def keeping(model, x):
        model.last = model.w * x
        return model.last

    X, gradients = np.arange(1.0, 11)[:, None] / 10, []
    for fit in nn.fit, fit_by_hand:
        model = Calling(keeping)
        fit(model, X, 3 * X[:, 0], epochs=2, batch_size=4, optimizer=nn.SGD([model.w], 0.1), seed=0)
        gradients.append(model.last.grad)
    assert gradients[0] == pytest.approx(gradients[1]) and gradients[0] != 0


def test_what_the_first_call_sets_comes_from_the_first_row():
    def since_the_first(model, x):
        model.last = x if model.last is None else model.last
        return x - model.last

    assert cg.compile(Calling(since_the_first))([[1], [2], [4]]).tolist() == [0, 1, 3]


@pytest.mark.parametrize("scale", [lambda model: 1, lambda model: getattr(model, "scale", 1)])
def test_other_threads_keep_their_changes(scale):
    def counting(model, x):
        model.count += 1
        return x

    net, X = nn.MLP(1, [16, 16, 1], seed=0), np.arange(12.0)[:, None]
    pure, counter = Calling(lambda model, x: scale(model) * net([x])), Calling(counting)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pure.serve, [X] * 100))
        list(pool.map(counter.serve, [X] * 40))
    assert pure.served == pytest.approx([net([11.0]).data] * 100)
    assert (counter.served, counter.count) == ([11] * 40, 40 * 12)


def test_objects_that_refer_to_each_other_are_searched_once():
    model, nodes = Calling(None), [types.SimpleNamespace(weight=Value(index)) for index in range(3000)]
    for index, node in enumerate(nodes):
        node.neighbours, node.model = nodes[index + 1 : index + 9] + nodes[:8], model
    model.graph = nodes[0]
    assert sorted(cg.data(model.parameters()[1:])) == list(range(3000))
    assert len({name for name, _ in model.named_parameters()}) == 3001
