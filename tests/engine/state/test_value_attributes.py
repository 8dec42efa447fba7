"""Compiled code follows the attributes that users put on Values, and pays nothing for Values that have none."""

import operator
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.state import State, reachable
from cleargrad.engine.state.value_attributes import namespaces_of

X = np.arange(1.0, 11)[:, None] / 10
scale_of = operator.attrgetter("scale")


class Parameter(Value):
    pass


class WithADefault(Value):
    scale = 1.0


class Slotted(Value):
    __slots__ = ("scale",)


class Model(nn.Module):
    def __init__(self, call, kind=Value):
        self.w, self.call = kind(2.0), call

    def __call__(self, x):
        return self.call(self.w, x[0])


def by_hand(model):
    return cg.data([model(row) for row in X])


def catching(w):
    try:
        return w.scale
    except:  # noqa: E722
        return 1.0


@pytest.mark.parametrize("kind", [Value, Parameter, WithADefault, Slotted])
@pytest.mark.parametrize("read", [lambda w: w.scale, scale_of, lambda w: getattr(w, "SCALE".lower())])
def test_an_attribute_that_changes(kind, read):
    model = Model(lambda w, x: read(w) * w * x, kind)
    fast, derivative = cg.compile(model, [model.w]), cg.grad(lambda t: t * read(model.w), compiled=True)
    for model.w.scale in 2.0, 5.0, Value(7.0), -1.0:
        assert fast(X) == pytest.approx(by_hand(model)) and model.predict(X) == pytest.approx(by_hand(model))
        assert cg.data(derivative(1.0)) == cg.data(model.w.scale)


@pytest.mark.parametrize("kind", [Value, Parameter])
@pytest.mark.parametrize(
    "read",
    [
        lambda w: getattr(w, "scale", 1.0),
        lambda w: w.scale if hasattr(w, "scale") else 1.0,
        lambda w: vars(w).get("scale", 1.0),
        catching,
    ],
)
def test_an_attribute_that_comes_later_and_goes_again(kind, read):
    w = kind(2.0)
    fast = cg.compile(lambda x: read(w) * w * x, [w])
    assert fast([1]) == fast([1]) == 2
    w.scale = 3.0
    assert fast([1]) == 6
    del w.scale
    assert fast([1]) == 2 and not hasattr(Value, "__getattr__")


@pytest.mark.parametrize("kind", [Value, WithADefault])
def test_an_attribute_that_overrides_a_default(kind, monkeypatch):
    monkeypatch.setattr(Value, "scale", 1.0, raising=False)
    w = kind(2.0)
    fast = cg.compile(lambda x: w.scale * w * x, [w])
    assert fast([1]) == 2
    w.scale = 3.0
    assert fast([1]) == 6


def test_an_attribute_that_is_set_after_a_first_call_failed():
    w = Value(2.0)
    fast = cg.compile(lambda x: w.scale * x)
    with pytest.raises(AttributeError):
        fast([1])
    for w.scale in 3.0, 4.0:
        assert fast([1]) == w.scale


def test_what_an_attribute_or_an_operand_holds_is_followed():
    w, inner = Value(2.0), Value(1.0)
    w.partner, inner.gains = inner * 1, [1.0]
    fast = cg.compile(lambda x: w.partner.operands[0].gains[0] * x)
    for inner.gains[0] in 3.0, 4.0:
        assert fast([1]) == inner.gains[0]


def test_a_long_chain_of_attributes():
    def last(value):
        while value.following is not None:
            value = value.following
        return value

    chain = [Value(0.0) for _ in range(3000)]
    for value, following in zip(chain, [*chain[1:], None]):
        value.following = following
    first = chain[0]
    fast = cg.compile(lambda x: last(first).scale * x)
    for chain[-1].scale in 2.0, 3.0:
        assert fast([1]) == chain[-1].scale


def test_a_weight_inside_one_of_our_modules():
    model = nn.MLP(1, [2, 1], seed=0)
    model.layers[0].neurons[0].w[0].scale = 2.0
    fast = cg.compile(lambda x: x * model.layers[0].neurons[0].w[0].scale)
    assert fast([1]) == 2
    model.layers[0].neurons[0].w[0].scale = 3.0
    assert fast([1]) == 3


def keeps_the_last(w, x):
    w.last = w * x
    return w.last


def accumulates(w, x):
    w.total = getattr(w, "total", 0.0) + x
    return w * w.total


@pytest.mark.parametrize("kind", [Value, Parameter])
def test_overwriting_an_attribute_compiles_and_leaves_a_real_number(kind):
    model = Model(keeps_the_last, kind)
    for _ in range(2):
        assert model.predict(X) == pytest.approx(2 * X[:, 0]) and model.w.last.data == 2
    model = Model(keeps_the_last, kind)
    assert cg.compile(model)(X) == pytest.approx(2 * X[:, 0]) and type(model.w.last.data) is float


@pytest.mark.parametrize("kind", [Value, Parameter])
def test_building_on_an_attribute_is_refused_or_runs_eagerly(kind):
    model, twin = Model(accumulates, kind), Model(accumulates, kind)
    with pytest.raises(TypeError, match="changes at each call"):
        cg.compile(model)(X)
    assert vars(model.w) == {}
    with pytest.warns(nn.NotCompiledWarning):
        assert model.predict(X) == pytest.approx(by_hand(twin)) and model.w.total == twin.w.total


def test_an_attribute_is_put_back_while_other_threads_run():
    model, twin, done = Model(accumulates), Model(accumulates), threading.Event()
    with ThreadPoolExecutor(1) as pool, pytest.warns(nn.NotCompiledWarning):
        pool.submit(done.wait)
        try:
            assert model.predict(X) == pytest.approx(by_hand(twin))
        finally:
            done.set()


def test_fit_follows_an_attribute_that_the_optimiser_sets():
    class Annealing(nn.SGD):
        def step(self):
            super().step()
            self.parameters[0].scale = getattr(self.parameters[0], "scale", 1.0) / 2

    model = Model(lambda w, x: getattr(w, "scale", 1.0) * w * x)
    history = nn.fit(model, np.ones((4, 1)), np.zeros(4), epochs=3, optimizer=Annealing([model.w], 0))
    assert history.loss == [4, 1, 0.25]


@pytest.mark.parametrize("kind", [Value, Parameter])
def test_an_attribute_that_the_function_does_not_name_is_no_change(kind, recordings):
    w = kind(2.0)
    fast = cg.compile(lambda x: w * x, [w])
    for w.momentum in 0.0, 0.5, 0.75:
        fast.backward([1])
    assert len(recordings) == 1 and w.momentum == 0.75


def test_weights_without_attributes_are_not_looked_through_at_each_call(monkeypatch):
    net, searches = nn.MLP(1, [4, 1], seed=0), []
    fast = cg.compile(lambda x: getattr(net, "gain", 1) * net(x))
    net.predict(X), fast(X)
    monkeypatch.setattr(reachable, "namespaces_of", lambda values: searches.append(values) or [])
    net.predict(X), fast(X)
    assert not any(searches) and not namespaces_of(net.parameters())


def test_restoring_attributes():
    w, b = Value(1.0), Value(2.0)
    w.momentum = 0.5
    state = State([w, b], follows_code=False)
    w.momentum = b.momentum = 0.9
    state.restore()
    assert (vars(w), vars(b)) == ({"momentum": 0.5}, {})
