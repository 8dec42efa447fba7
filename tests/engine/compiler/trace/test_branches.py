"""Python's own `if`, `max`, `math` and `[]` compile, and mean what they do eagerly."""

import builtins
import copy
import linecache
import math
import pickle
import threading
from math import exp

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler.trace import recording
from cleargrad.engine.compiler.trace.python_functions import MATH

pytestmark = pytest.mark.filterwarnings("error::cleargrad.nn.NotCompiledWarning")

w = cg.array([0.5, -1.0, 2.0], label="w")
X = np.array([[1.0, 2.0], [-1.0, 0.5], [0.0, 0.0], [2.0, -1.0], [1.0, 1.0]])


def leaky(v):
    return v if v > 0 else 0.1 * v


@cg.branching
def marked(v):
    return v if v > 0 else 0.1 * v


@cg.branching
def ordered(a, b):
    return ({"low": a, "high": [b]}, a < 0) if a < b else ({"low": b, "high": [a]}, True)


def of_ordered(x):
    parts, flag = ordered(w[0] * x[0], w[1] * x[1])
    return parts["low"] * (flag & (x[0] < 2)) + parts["high"][0] ** 2


def appends_to_its_own_list(x):
    found = []

    def note(v):
        if v > 0:
            found.append(v)

    for weight, entry in zip(w, x):
        note(weight * entry)
    return sum(found, w[2])


def clip_in_place(values):
    if values[0] < 0:
        values[0] = values[0] * 0.1


def with_a_helper_that_writes(x):
    values = [w[0] * x[0]]
    clip_in_place(values)
    return values[0]


def either_list(condition, a, b):
    return a if condition else b


def with_a_helper_that_gives_an_alias(x):
    a, b = [w[0]], [w[1]]
    either_list(x[0] > 0, a, b)[0] = w[2]
    return a[0] * b[0]


def relu_as_in_microgpt(v):
    return Value(max(0, v.data), (v,), (float(v.data > 0),))


def exp_as_in_microgpt(v):
    return Value(math.exp(v.data), (v,), (math.exp(v.data),))


def closing_over_a_helper(slope):
    def bent(v):
        return v if v > 0 else slope * v

    return lambda x: sum(bent(w[0] * x[0] + shift) for shift in range(-5, 5))


with_a_helper_in_its_rule = cg.op(lambda v: v * marked(v) / 2, lambda v: leaky(v))
cube_or_line = cg.op(lambda v: v**3 if v > 0 else v, lambda v: 3 * v**2 if v > 0 else 1.0)


@pytest.mark.parametrize(
    "row_loss",
    [
        lambda x: w[0] * x[0] if x[0] else w[1],
        lambda x: w[0] * x[0] if w[1] > 0 else w[1] * x[1],
        lambda x: (w[0] * x[0] or w[1]) * (x[1] and w[2]),
        lambda x: sum(leaky(w[at % 3] * x[at % 2] + at - 10) for at in range(20)),
        lambda x: sum(marked(w[at % 3] * x[at % 2] + at - 10) for at in range(20)),
        lambda x: max(w[at % 3] * x[at % 2] + at // 6 % 2 for at in range(30)),
        lambda x: min(w[0] * x[0], w[0] * x[1], 0) + max([], default=w[1]),
        lambda x: w[max(range(3), key=lambda at: w[at] * x[0])] * x[1],
        lambda x: [w[1], w[2]][max(range(2), key=lambda at: x[at])],
        lambda x: w[0] * len(max(["a", "bb"], key=lambda word: x[len(word) - 1])),
        lambda x: max((w[0] * x[0], w[1]), (w[0] * x[1], w[2]))[1],
        lambda x: sorted(w * x[0])[1],
        lambda x: w[0] * max(v.data for v in w * x[0]) * math.exp(w[1].data) * exp(x[1]),
        lambda x: (w[0] * Value(x[0])).tanh() + Value(x[1]).exp(),
        lambda x: w[0] * math.log(x[0]) if x[0] > 0 else w[1],
        lambda x: cube_or_line(w[0] * x[0]),
        lambda x: exp_as_in_microgpt(sum(relu_as_in_microgpt(w[0] * x[0] + shift / 9) for shift in range(-5, 5))),
        closing_over_a_helper(0.2),
        lambda x: with_a_helper_in_its_rule(w[0] * x[0]),
        of_ordered,
        appends_to_its_own_list,
        with_a_helper_that_writes,
        with_a_helper_that_gives_an_alias,
    ],
)
def test_it_means_what_it_does_eagerly(row_loss, check_everywhere):
    check_everywhere(row_loss, list(w), X)


def test_max_and_min_keep_a_nan_only_in_first_place():
    rows = [[math.nan, 1, 2], [1, math.nan, 2], [2, 1, math.nan]]
    found = cg.compile(lambda x: [max(x), min(x)])(rows)
    np.testing.assert_array_equal(found, [[max(row), min(row)] for row in rows])


@pytest.mark.parametrize("name", [function.__name__ for function in MATH])
def test_a_function_of_math_gives_its_number_or_its_error(name):
    arguments = {"fsum": "x", "log": "*x"} | dict.fromkeys(["pow", "hypot", "atan2", "copysign", "isclose"], "*x")
    function = eval(f"lambda x: math.{name}({arguments.get(name, 'x[0]')})")
    fast = cg.compile(function, backend="numpy")
    good = [1.5 if name == "acosh" else 0.5, 2]
    for row in [0.5, 2], [-0.5, -0.0], [0, 3], [2.5, 1], [3, 0], [800, 800], [-1, 0.5], [math.inf, 2], [math.nan, 2]:
        try:
            expected = function(row)
        except (ValueError, OverflowError, ZeroDivisionError) as error:
            with pytest.raises(type(error)):
                fast([good, row])
        else:
            np.testing.assert_allclose(fast([good, row])[1], expected, rtol=1e-12)


layer = nn.Layer(2, 3, activation="tanh", seed=0)


@pytest.mark.parametrize(
    "row_loss",
    [
        lambda x, y: -cg.softmax(layer(x))[y].log(),
        lambda x, y: -cg.softmax(layer(x))[int(y)].log(),
        lambda x, y: layer(x)[y],
        lambda x, y: cg.array(layer(x))[y],
        lambda x, y: cg.array(layer(x))[int(y)],
        lambda x, y: [2 * output for output in layer(x)][y] * np.arange(3.0)[y],
    ],
)
def test_a_number_of_the_row_as_an_index(row_loss, check_everywhere):
    check_everywhere(row_loss, layer.parameters(), X, np.array([0, 2, -1, 1, -3]))
    for bad in 3, -4:
        with pytest.raises(IndexError, match="row 1"):
            cg.compile(row_loss)(X[:2], [0, bad])


def test_an_error_or_a_check_holds_only_on_its_path():
    def row_loss(x, y):
        assert x[1] < 5, "too large"
        if y == -1:
            return 0.0
        if x[0] > 5:
            raise ValueError(f"{x[0]} is too large")
        return nn.cross_entropy(w * x[0], y)

    fast = cg.compile(row_loss, w)
    assert fast([[9, 0], [0, 0]], [-1, 2]) == pytest.approx([0, math.log(3)])
    for x, y, kind, message in [
        ([0, 9], 0, AssertionError, "too large"),
        ([9, 0], 0, ValueError, "row 1: 9.0 is too large"),
        ([0, 0], -2, ValueError, "row 1: cross_entropy got class -2"),
    ]:
        with pytest.raises(kind, match=message):
            fast.backward([[0, 0], x], [0, y])


def test_a_branch_on_a_draw_follows_the_eager_stream():
    def noisy(x):
        return marked(x - cg.uniform()) + (cg.uniform() if cg.uniform() < 0.5 else -cg.uniform())

    cg.seed(1)
    expected = [noisy(x) for x in range(20)]
    cg.seed(1)
    assert cg.compile(noisy)(np.arange(20)) == pytest.approx(expected)


def test_a_last_path_that_raises_does_not_hide_what_the_others_do():
    generator = np.random.default_rng(0)
    with pytest.raises(TypeError, match="random draw"):
        cg.compile(lambda y: [1.0, 2.0][y] * generator.random())([0, 1])


def test_an_outside_value_is_still_assumed():
    switch = Value(1.0)
    fast = cg.compile(lambda x: {1: x, 2: -x}[math.floor(max(switch, 0).data)] if switch > 0 else "never".upper)
    assert fast([3]) == 3
    switch.data = 2
    assert fast([3]) == -3


log, counts = [], {"negative": 0}


def halves(x):
    while x > 1:  # here
        x = x / 2
    return x


def logs(x):
    if x < 0:
        x = -x
        log.append(1)  # here
    return x


def counts_negatives(x):
    if x < 0:
        counts["negative"] += 1  # here
    return x


def prints(x):
    if x < 0:
        print("negative")  # here
    return x


def writes_to_its_callers_variable(x):
    sign = 1

    @cg.branching
    def size(v):
        nonlocal sign
        if v < 0:
            sign = -1  # here
        return abs(v)

    return size(x) * sign


def writes_to_its_argument(x):
    @cg.branching
    def clip(v):
        if v < 0:
            v.data = 0.0  # here
        return v

    return clip(w[0] * x)


def draws_on_one_side(x):
    if x < 0:
        return cg.uniform()  # here
    return x


def has_many_paths(x):
    def inner(v):
        return v if v > 0 else 0.1 * v  # here

    return sum(inner(x + shift) for shift in range(8))


@cg.branching
def recurses(x):
    return recurses(x / 2) if x > 1 else x  # here


@pytest.mark.parametrize(
    "function, cause",
    [
        (halves, "`while`"),
        (logs, "side effect"),
        (counts_negatives, "side effect"),
        (prints, "side effect"),
        (writes_to_its_callers_variable, "side effect"),
        (writes_to_its_argument, "side effect"),
        (draws_on_one_side, "draw under a branch"),
        (has_many_paths, "`inner`.*@cg.branching"),
        (recurses, "64 paths"),
    ],
)
def test_it_is_refused_at_its_line(function, cause):
    with pytest.raises(TypeError, match=cause) as caught:
        cg.compile(function, w)([1.0])
    assert linecache.getline(*caught.value.place).endswith("# here\n")
    assert (log, counts) == ([], {"negative": 0})


class Gated(nn.Module):
    def __init__(self, seed):
        self.neuron = nn.Neuron(2, nonlin=False, seed=seed)

    def __call__(self, x):
        return self.neuron(x) if x[0] > self.neuron.b else self.squash(self.neuron(x))

    def squash(self, v):
        return v.tanh() if v < 0 else v


class Gates(nn.Module):
    def __init__(self):
        self.gates, self.last = [Gated(seed) for seed in range(10)], 0.0

    def forward(self, x):
        total = sum(gate(x) for gate in self.gates)
        self.last = total if total > 0 else total / 2
        return self.last


class LikeMicrogpt(nn.Module):
    def __init__(self):
        self.rows = [[Value(math.sin(row + 3 * column)) for column in range(2)] for row in range(27)]

    def __call__(self, x):
        logits = [sum(wi * xi for wi, xi in zip(row, x)) for row in self.rows]
        top = max(logit.data for logit in logits)
        exponentials = [(logit - top).exp() for logit in logits]
        total = sum(exponentials)
        return [exponential / total for exponential in exponentials]


def huber(prediction, target):
    if target < 0:
        raise ValueError(f"{target} is negative")
    error = abs(prediction - target)
    return error**2 / 2 if error < 1 else error - 0.5


@pytest.mark.parametrize(
    "make, loss",
    [
        (lambda: nn.MLP(2, [12, 12, 1], activation=lambda v: v if v > 0 else 0.1 * v, seed=0), huber),
        (Gates, huber),
        (LikeMicrogpt, lambda probabilities, target: -probabilities[target].log()),
    ],
)
def test_fit_compiles_it_and_trains_as_a_loop_does(make, loss, eagerly, loads):
    model, twin, y = make(), make(), np.array([0, 1, 2, 1, 0])
    for _ in range(2):  # the second is recorded again, but not compiled again
        nn.fit(model, X, y, loss, epochs=1, optimizer=nn.SGD(model.parameters(), 0.1))
        eagerly(lambda x, target: loss(twin(x), target), twin.parameters(), X, y)
        nn.SGD(twin.parameters(), 0.1).step()
    assert cg.data(model.parameters()) == pytest.approx(cg.data(twin.parameters()))
    assert len(loads) == 1
    assert model.predict(np.tile(X, (2, 1)))[:5] == pytest.approx(cg.data([twin(x) for x in X]))


def test_the_work_before_a_branch_is_differentiated_once(loads):
    model = nn.MLP(2, [8, 8, 1], seed=0)

    def with_if(x):
        output = model(x)
        return output**2 if output > 0 else -output

    def with_where(x):
        output = model(x)
        return cg.where(output > 0, output**2, -output)

    for row_loss in with_if, with_where:
        cg.compile(row_loss, model.parameters()).backward(X)
    assert len(loads) == 1  # they are the same program


def test_other_threads_and_their_compiled_functions_go_on_as_usual(recordings):
    other, seen, originals = cg.compile(lambda x: max(exp(x), math.sin(x))), [], (max, exp, math.sin)
    other([0])

    def elsewhere():
        seen.append((other([0])[0], max(1, 2), exp(0), pickle.loads(pickle.dumps(math.sin))(0)))

    def look():
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cg.compile(lambda x: max(exp(x), math.sin(x)) + look())([0])
    assert len(recordings) == 2
    assert all(now is before for now, before in zip((builtins.max, exp, math.sin), originals))


@pytest.mark.parametrize("activation", [marked, cg.branching(leaky)])
def test_a_marked_function_is_pickled_copied_and_saved(activation, tmp_path):
    model = nn.MLP(2, [3, 1], activation=activation, seed=0)
    model.save(tmp_path / "model.json")
    loaded = nn.load(tmp_path / "model.json", into=nn.MLP(2, [3, 1], activation=activation, seed=1))
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model), loaded:
        assert twin([-1, -2]).data == model([-1, -2]).data


def test_derivatives_at_a_point():
    def function(point, limit):
        total = sum(leaky(entry) ** 3 for entry in point)
        return total * max(point) if total > limit else cg.log(-total)

    for derivative in cg.grad, cg.hessian:
        fast = derivative(function, compiled=True)
        for point in [1.0, -2.0, 1.0], [-1.0, -2.0, 0.0]:
            np.testing.assert_allclose(fast(point, 0.5), derivative(function)(point, 0.5), atol=1e-12)


def test_the_gradient_of_a_chosen_value_is_not_read_as_zero():
    with pytest.raises(TypeError, match="that a branch chose"):
        cg.compile(lambda x: x * max(w[0], w[1]).grad, w)([1])


def test_a_marked_function_may_not_use_up_an_iterator():
    @cg.branching
    def following(items, v):
        item = next(items)
        return item if v > 0 else -item

    with pytest.raises(TypeError, match="side effect"):
        cg.compile(lambda x: following((x + shift for shift in range(9)), x))([1])


def test_a_list_of_ours_may_be_long():
    wide = nn.Layer(2, 100, seed=0)
    assert cg.compile(lambda x, y: cg.softmax(wide(x))[y])(X[:1], [-7]) == pytest.approx(
        cg.softmax(wide(X[0]))[-7].data
    )


def test_the_work_that_paths_repeat_counts_once_toward_the_limit(monkeypatch):
    monkeypatch.setattr(recording, "MOST_OPERANDS", 1000)
    model = nn.MLP(2, [50, 3], activation="tanh", seed=0)
    assert cg.compile(lambda x, y: model(x)[int(y)])(X[:1], [2]) == pytest.approx(model(X[0])[2].data)
