"""A number or an array from outside takes its new value, wherever it is kept."""

import array
import dataclasses
import functools
import math
import os
import random
import types

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn

LAM = 1.0


@dataclasses.dataclass(slots=True)
class Slotted:
    lam: float = 1.0


def ways_to_keep_a_number(monkeypatch):
    """Each is a function that reads a number, which starts at 1, and one that sets it."""
    lam = 1.0

    def set_cell(number):
        nonlocal lam
        lam = number

    class Settings:
        shared = 1.0

        def __init__(self):
            self.own, self.inner = 1.0, types.SimpleNamespace(items=[{"lam": 1.0}])

        @property
        def doubled(self):
            return 2 * self.own

        def __getitem__(self, name):
            return getattr(self, name)

    def helper(scale=[1.0]):  # noqa: B006
        return scale[0]

    a, b, c, d, slotted = Settings(), Settings(), Settings(), Settings(), Slotted()
    config, array, strided, value, graded = {"lam": 1.0}, np.ones(3), np.ones((3, 2))[:, 0], [Value(1)], Value(0)
    table, module, graded.grad = pd.DataFrame({"lam": [1.0]}), types.ModuleType("config"), 1.0
    module.lam, bound = 1.0, functools.partial(lambda array: array[1], np.ones(2))
    scaled = cg.op(lambda x: x * c.own, lambda x: c.own)
    monkeypatch.setenv("CLEARGRAD_TEST_LAM", "1")
    monkeypatch.setitem(globals(), "LAM", 1.0)
    return {
        "closure": (lambda: lam, set_cell),
        "global": (lambda: LAM, lambda number: globals().update(LAM=number)),
        "property": (lambda: a.doubled / 2, lambda number: setattr(a, "own", number)),
        "class": (lambda: b.shared, lambda number: setattr(Settings, "shared", number)),
        "shadowed": (lambda: d.shared, lambda number: setattr(d, "shared", number)),
        "nested": (lambda: a.inner.items[0]["lam"], lambda number: a.inner.items[0].update(lam=number)),
        "by name": (lambda: b["o" + "wn".lower()], lambda number: setattr(b, "own", number)),
        "slot": (lambda: slotted.lam, lambda number: setattr(slotted, "lam", number)),
        "dict": (lambda: config["lam"], lambda number: config.update(lam=number)),
        "array": (lambda: array.mean(), array.fill),
        "strided": (lambda: strided[2], strided.fill),
        "default": (helper, lambda number: helper.__defaults__[0].__setitem__(0, number)),
        "partial": (bound, bound.args[0].fill),
        "module": (lambda: module.lam, lambda number: setattr(module, "lam", number)),
        "table": (lambda: table["lam"].iloc[0], lambda number: table.__setitem__("lam", number)),
        "environment": (
            lambda: float(os.environ["CLEARGRAD_TEST_LAM"]),
            lambda number: os.environ.update(CLEARGRAD_TEST_LAM=str(number)),
        ),
        "replaced": (lambda: value[0], lambda number: value.__setitem__(0, Value(number))),
        "gradient": (lambda: graded.grad, lambda number: setattr(graded, "grad", number)),
        "op": (lambda: scaled(Value(1)), lambda number: setattr(c, "own", number)),
    }


def test_every_way_to_keep_a_number(monkeypatch):
    w = Value(2)
    for name in ways_to_keep_a_number(monkeypatch):
        read, put = ways_to_keep_a_number(monkeypatch)[name]
        fast = cg.compile(lambda x, read=read: w * x * read(), [w])
        assert fast([3]) == 6, name
        for number in 10.0, -0.5:
            put(number)
            assert (fast([3]).item(), fast.value_and_grad([1], [3])[1].item()) == (6 * number, 3 * number), name


@pytest.mark.parametrize("plain_list", [False, True])
def test_a_parameter_replaced_by_an_equal_value(plain_list):
    neuron = nn.Neuron(1, nonlin=False, init="uniform", seed=0)
    neuron.w = list(neuron.w) if plain_list else neuron.w
    fast, theta = cg.compile(neuron, neuron.parameters()), cg.data(neuron.parameters())
    assert fast.value_and_grad(theta, [3])[1].tolist() == [3, 1]
    neuron.b = Value(0.0)
    assert fast.value_and_grad(theta, [3])[1].tolist() == [3, 0]
    neuron.w[0] = Value(theta[0])
    assert fast.value_and_grad(theta, [3])[1].tolist() == [0, 0]
    neuron.b.data = 5
    assert fast([0]) == 5


def test_what_the_function_does_not_read_makes_it_compile_nothing(monkeypatch):
    model, config, X, traces = nn.MLP(1, [2, 1], seed=0), {"lam": 0.1, "step": 0}, np.ones((4, 1)), []
    model.history = []

    def row_loss(x):
        traces.append(1)
        return model(x).data * cg.grad(cg.sin)(x[0]) + config["lam"] / len(X) / X.shape[1] * cg.sum(model.parameters())

    fast = cg.compile(row_loss, model.parameters())
    for step in range(3):
        fast.backward(X)
        monkeypatch.setitem(globals(), "data", step)
        config.update(step=step, lam=float("0.1"))
        model.history.append(step)
        X[0] = step
        nn.Neuron(1)
    assert traces == [1]


def test_batches_see_a_change_between_two_of_them():
    w, lam, theta = Value(1), 1.0, np.ones(1, np.float32)
    batches = cg.compile(lambda x: lam * w * x, [w]).batches(theta, [[1, 1, 1]], 1, np.random.default_rng(0))
    losses = [next(batches)[0]]
    theta[0] = 2
    losses.append(next(batches)[0])
    lam = 10.0
    assert [*losses, next(batches)[0]] == [1, 2, 20]


HAZARDS = [
    lambda x, h: h * (random.random() > 0.3),
    lambda x, h: h + np.random.normal(),
    lambda x, h: h * {1: 5.0}.get(x[1], 1.0),
    lambda x, h: h * (2.0 if x[1] + 1 in {2, 3} else 1.0),
    lambda x, h: h if isinstance(x[0], float) else -h,
    lambda x, h: h + (0.0 if pd.isna(x[2]) else x[2]),
    lambda x, h: h * 2 if x[0] > 0 else h,
    lambda x, h: h * [1.0, 2.0, 3.0][int(x[1])],
]
MOVES = [
    lambda x, h, number: cg.tanh(h * number + x[0]),
    lambda x, h, number: h * x[1] - number,
    lambda x, h, number: cg.where(x[0] > 0, h, number * h),
    lambda x, h, number: h / 2 if number > 1 else cg.sin(h),
]


class Wrapped(nn.Module):
    def __init__(self, function, weight):
        self.function, self.weight = function, weight

    def __call__(self, x):
        return self.function(x)


@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
@pytest.mark.parametrize("seed", range(60))
def test_random_programs_with_hazards_agree_or_are_refused(seed, monkeypatch, eagerly, assert_close):
    choose, draws, w = random.Random(seed), np.random.default_rng(seed), Value(0.7)
    ways = ways_to_keep_a_number(monkeypatch)
    kept = choose.sample([way for name, way in ways.items() if name != "gradient"], 3)
    steps = [
        functools.partial(lambda move, read, x, h: move(x, h, read()), choose.choice(MOVES), read) for read, _ in kept
    ]
    hazards = choose.sample(HAZARDS, choose.choice([0, 0, 1, 2]))
    steps = choose.sample(steps + hazards, len(steps + hazards))

    def function(x):
        return functools.reduce(lambda h, step: step(x, h), steps, w * x[0])

    def seeded(run):
        random.seed(0), np.random.seed(0)
        return run()

    fast, model = cg.compile(function, [w]), Wrapped(function, w)
    for call in range(4):
        X = np.column_stack([draws.normal(size=4), draws.integers(3 if call else 1, size=4), np.ones(4)])
        expected = seeded(lambda X=X: cg.data([function(row) for row in X]))
        assert_close([seeded(lambda X=X: model.predict(X))], [expected])
        history = seeded(lambda X=X: nn.fit(model, X, np.zeros(4), epochs=1, optimizer=nn.SGD([w], 0)))
        assert_close(history.loss, [np.mean(expected**2)])
        X[0, 2] = np.nan if call else 1
        try:
            result = fast.value_and_grad([w.data], X)
        except TypeError:
            assert hazards
        else:
            assert_close(result, eagerly(function, [w], X))
        choose.choice(kept)[1](choose.uniform(0, 2))
        w.data += 0.1


def test_rarer_places():
    table, steps, scales = pd.DataFrame({"a": [1.0, 2.0]}), array.array("d", [1.0]), {"a": 1.0}
    view, config, settings = scales.values(), types.ModuleType("config"), {"rate": 1.0}
    config.rate = 1.0

    @functools.cache
    def cached():
        return settings["rate"]

    def rebind():
        nonlocal config
        config = types.ModuleType("config")
        config.rate = 7.0

    for function, change in [
        (lambda x: x * len(table), lambda: table.loc.__setitem__(2, 3.0)),
        (lambda x: x * table.shape[1], lambda: table.insert(0, "b", 5.0)),
        (lambda x: x * table["a"].sum(), lambda: table.__setitem__("a", 9.0)),
        (lambda x: x * steps[0], lambda: steps.__setitem__(0, 3.0)),
        (lambda x: x * sum(view), lambda: scales.update(b=2.0)),
        (lambda x: x * config.rate, rebind),
        (lambda x: x * settings.get("gain", 1), lambda: settings.update(gain=4)),
        (lambda x: x * cached(), lambda: settings.update(rate=2.0)),
        (lambda x: x * cached(), cached.cache_clear),
    ]:
        fast = cg.compile(function)
        assert fast([2.0]) == function(2.0)
        change()
        assert fast([2.0]) == function(2.0)


def test_a_global_that_comes_to_hide_a_builtin():
    namespace = {"__name__": "notebook"}
    fast = cg.compile(eval("lambda x: abs(x)", namespace))
    assert fast([-2.0]) == 2
    namespace["abs"] = lambda x: 5 * x
    assert fast([-2.0]) == -10


def test_what_is_not_read_may_change_freely():
    settings, table = {"rate": 2.0, "step": 0}, pd.DataFrame({"a": [1.0, math.nan], "b": ["x", None], "c": 0.0})
    mixed, holder = table.copy(), types.SimpleNamespace(rate=1.0, step=0)

    def function(x, holder=holder):
        return x * settings.get("rate") * table["a"].sum() * getattr(holder, "rate", 1) * mixed.iloc[0, 0]

    fast = cg.compile(function)
    assert fast([1.0]) == 2
    versions = list(fast._versions.values())
    settings["step"] = holder.step = table["c"] = 1
    assert fast([1.0]) == 2 and list(fast._versions.values()) == versions
