"""A number or an array from outside takes its new value, wherever it is kept."""

import argparse
import array
import collections
import dataclasses
import functools
import importlib
import os
import random
import sys
import threading
import types
import weakref
from contextvars import ContextVar

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.state import State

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


def test_a_false_alarm_compiles_nothing(loads):
    model, config, X = nn.MLP(1, [2, 1], seed=0), {"lam": 0.1, "step": 0}, np.ones((4, 1))
    model.history = []

    def row_loss(x):
        return model(x).data * cg.grad(cg.sin)(x[0]) + config["lam"] / len(X) / X.shape[1] * cg.sum(model.parameters())

    fast = cg.compile(row_loss, model.parameters())
    for step in range(3):
        fast.backward(X)
        config.update(step=step, lam=float("0.1"))
        model.history.append(step)
        X[0] = step
    assert len(loads) == 1


def test_what_cannot_be_reached_is_no_alarm(recordings):
    """Nor is a gradient that the function never reads, or a generator that it never draws from."""

    class Net(nn.Module):
        def __init__(self):
            self.w, self.generator = Value(random.random() * LAM), np.random.default_rng(0)

        def __call__(self, x):
            return cg.grad(lambda t: self.w * t * t)(x)

    model = Net()
    fast, optimizer = cg.compile(model, model.parameters()), nn.SGD(model.parameters(), 0.1)
    for _ in range(3):
        model.zero_grad()
        fast.backward(model.generator.normal(size=4))
        optimizer.step()
        nn.Neuron(1)
    assert len(recordings) == 1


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


class Own(nn.Module):
    def __init__(self):
        self.rate = 1.0

    def gain(self):
        return 1.0


@dataclasses.dataclass(frozen=True)
class Frozen:
    rate: float


class Plain:
    rate = 1.0


def hidden_ways(monkeypatch):
    """Each is a function of no arguments, and a change to what it gives."""
    module, late, overridden, swapped, frozen = Own(), Own(), Own(), Plain(), Frozen(1.0)
    args, name, local, variable = argparse.Namespace(rate=1.0), "ra" + "te", threading.local(), ContextVar("rate")
    groups, renamed, queue, matrix = [[], [2.0]], {"a": 2.0}, collections.deque([1.0]), np.arange(6.0).reshape(2, 3)
    tied, long = [Value(1), Value(1)], [Value(1) for _ in range(100)]
    referent, buffer, ordered = Plain(), bytearray(b"a"), collections.OrderedDict(a=1.0, b=2.0)
    holder, equal, inner = Own(), [Frozen(1.0)], cg.compile(lambda x: x * LAM)
    reference, proxy, derivative = (
        weakref.ref(referent),
        weakref.proxy(referent),
        cg.grad(lambda x: x * LAM, compiled=True),
    )
    neuron, masked, held_vars = nn.Neuron(1, seed=0), np.ma.array([1.0, 2.0], mask=False), vars(holder)
    local.rate = 1.0
    monkeypatch.setitem(globals(), "LAM", 1.0)
    monkeypatch.setattr(Value, "swish", lambda self: self * 2, raising=False)
    monkeypatch.setitem(nn.ACTIVATIONS, "mine", lambda z: z + 1)
    monkeypatch.setitem(sys.modules, "settings_for_a_test", settings := types.ModuleType("settings_for_a_test"))
    monkeypatch.setenv("CLEARGRAD_TEST_LAM", "1")
    settings.rate, mine = 1.0, nn.Neuron(1, activation="mine", seed=0)

    def imports():
        import settings_for_a_test as found

        return found.rate

    def helper(rate=1.0, *, gain=1.0):
        return rate * gain

    def other_code(rate=1.0, *, gain=1.0):
        return 7.0

    def put(owner, name, new):
        return functools.partial(monkeypatch.setattr, owner, name, new, raising=False)

    def change_the_global():
        globals()["LAM"] = 5.0

    def replace_and_move(values):
        values[-1] = Value(1)
        yield
        values[-1].data = 5

    def replace_and_change():
        equal[0] = Frozen(1.0)
        yield
        object.__setattr__(equal[0], "rate", 5.0)

    @dataclasses.dataclass
    class Derived:
        def __post_init__(self):
            self.rate = LAM

    class Reader:
        def first(self):
            return self.second()

        def second(self):
            return LAM

    reader = Reader()
    derived, ufunc, table = Derived(), np.frompyfunc(lambda x: x * LAM, 1, 1), pd.DataFrame({"a": [1.0]})

    return {
        "an attribute that comes later": (lambda: getattr(late, "temperature", 1), put(late, "temperature", 5)),
        "by a computed name": (lambda: getattr(module, name, 1.0), put(module, "rate", 5.0)),
        "a method on the instance": (lambda: overridden.gain(), put(overridden, "gain", lambda: 5.0)),
        "a method on the class": (lambda: module.gain(), put(Own, "gain", lambda self: 5.0)),
        "another class": (lambda: swapped.rate, lambda: setattr(swapped, "__class__", type("Other", (), {"rate": 5}))),
        "vars": (lambda: helper(**vars(args)), put(args, "gain", 5.0)),
        "vars, held on to": (lambda: holder.rate, lambda: held_vars.update(rate=5.0)),
        "past __setattr__": (lambda: frozen.rate, lambda: object.__setattr__(frozen, "rate", 5.0)),
        "an import": (imports, put(settings, "rate", 5.0)),
        "globals()": (lambda: globals()["L" + "am".upper()], change_the_global),
        "sys.modules": (lambda: getattr(sys.modules[__name__], "L" + "am".upper()), change_the_global),
        "a new instance": (lambda: dataclasses.replace(derived).rate, change_the_global),
        "a method by its name": (lambda: reader.first(), change_the_global),
        "a method by a computed name": (lambda: getattr(reader, "SECOND".lower())(), change_the_global),
        "a ufunc": (lambda: ufunc(1.0), change_the_global),
        "a table's attrs": (lambda: table.attrs.get("rate", 1.0), lambda: table.attrs.update(rate=5.0)),
        "code": (helper, put(helper, "__code__", other_code.__code__)),
        "defaults": (helper, put(helper, "__defaults__", (5.0,))),
        "defaults by name": (helper, lambda: helper.__kwdefaults__.update(gain=5.0)),
        "a method of Value": (lambda: Value(1).swish(), put(Value, "swish", lambda self: self * 5)),
        "an operator of Value": (lambda: neuron.w[0] - 1, put(Value, "__sub__", Value.__add__)),
        "our own __call__": (lambda: neuron([1.0]), put(nn.Neuron, "__call__", lambda self, x: 5.0)),
        "an activation": (lambda: mine([1.0]), lambda: nn.ACTIVATIONS.update(mine=lambda z: z + 5)),
        "a function of ours": (lambda: cg.exp(1.0), put(cg, "exp", cg.sin)),
        "a compiled function": (lambda: inner([1.0]).item(), change_the_global),
        "a compiled derivative": (lambda: derivative(1.0), change_the_global),
        "from list to list": (lambda: sum(groups[0]), lambda: groups[0].append(groups[1].pop())),
        "and back": (lambda: sum(groups[1]), lambda: groups[0].append(groups[1].pop())),
        "a key": (lambda: renamed.get("a", 5.0), lambda: renamed.update(b=renamed.pop("a"))),
        "an order": (lambda: list(ordered.values())[0], lambda: ordered.move_to_end("a")),
        "a deque": (lambda: queue[0], lambda: queue.appendleft(5.0)),
        "a buffer": (lambda: buffer[0], lambda: buffer.insert(0, 5)),
        "a shape": (lambda: len(matrix), lambda: matrix.resize((3, 2), refcheck=False)),
        "a mask": (lambda: masked.sum(), lambda: masked.__setitem__(0, np.ma.masked)),
        "a thread's own": (lambda: local.rate, put(local, "rate", 5.0)),
        "a context variable": (lambda: variable.get(1.0), lambda: variable.set(5.0)),
        "a weak reference": (lambda: reference().rate, put(referent, "rate", 5.0)),
        "a weak proxy": (lambda: proxy.rate, put(referent, "rate", 5.0)),
        "getenv": (lambda: float(os.getenv("CLEARGRAD_TEST_LAM")), lambda: os.environ.update(CLEARGRAD_TEST_LAM="5")),
        "an equal Value": (lambda: tied[-1], lambda: replace_and_move(tied)),
        "an equal Value in a long list": (lambda: long[-1], lambda: replace_and_move(long)),
        "an equal object": (lambda: equal[0].rate, replace_and_change),
    }


def test_hidden_ways(monkeypatch):
    for name in hidden_ways(monkeypatch):
        with monkeypatch.context() as patches:
            read, change = hidden_ways(patches)[name]
            function = functools.partial(lambda read, x: x * read(), read)
            fast, derivative = cg.compile(function), cg.grad(function, compiled=True)
            before = cg.data(read()).item()
            assert fast([1.0]) == before == cg.data(derivative(1.0)), name
            for _ in steps if isinstance(steps := change(), types.GeneratorType) else ():
                fast([1.0]), derivative(1.0)
            after = cg.data(read()).item()
            assert before != after, name
            assert fast([1.0]) == after == cg.data(derivative(1.0)), name


def test_a_relative_import_inside_the_function(tmp_path, monkeypatch):
    (package := tmp_path / "lessons_for_a_test").mkdir()
    (package / "__init__.py").touch()
    (package / "config.py").write_text("rate = 2.0\n")
    (package / "model.py").write_text(
        "def f(x):\n    from . import config\n    return x * getattr(config, 'ra' + 'te')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    fast = cg.compile(importlib.import_module("lessons_for_a_test.model").f)
    assert fast([1.0]) == 2
    sys.modules["lessons_for_a_test.config"].rate = 5.0
    assert fast([1.0]) == 5


def test_a_users_rule_is_followed_too():
    w, gain, plain = Value(1), Value(2), [3.0]
    reverse = cg.op(lambda x: x, lambda x: -gain.data * plain[0])
    fast = cg.compile(lambda x: reverse(w * x), [w])
    for gain.data, plain[0] in (2, 3.0), (5, 3.0), (5, 7.0), (5, 11.0):
        assert fast.value_and_grad([1], [1])[1] == -gain.data * plain[0]


def test_restoring():
    settings, numbers, names, draws = Frozen(1.0), np.zeros(2), {"a"}, random.Random(0)
    held = {"list": [1, 2], "queue": collections.deque([1], 1), "slots": Slotted()}
    state = State(lambda: (settings, numbers, names, draws, held))
    object.__setattr__(settings, "rate", 2.0)
    numbers[0], held["slots"].lam, held["new"] = 1, 2.0, draws.random()
    names.add("b"), held["list"].reverse(), held["queue"].append(2), held.pop("list")
    assert state.changes() and not state.is_unchanged()
    state.restore()
    assert (settings, numbers.tolist(), names) == (Frozen(1.0), [0, 0], {"a"})
    assert held == {"list": [1, 2], "queue": collections.deque([1]), "slots": Slotted()}
    assert draws.random() == random.Random(0).random()
