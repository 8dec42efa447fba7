"""What tracing cannot see is refused, at the user's line. A function that is fine is not."""

import functools
import itertools
import math
import operator
import random
import secrets
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value

w = Value(3)
generator, legacy, own = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
ticks = itertools.count()
weights, uneven = pd.Series({0: 1.0, 2: 10.0}), pd.Series({0: 1.0, 7: 10.0, 9: 3.0})


@functools.cache
def cached(x):
    return 1.0 if x == 2 else 0.0


@pytest.mark.parametrize(
    "function, cause",
    [
        (lambda x: x * (random.random() > 1e-9), "random draw"),
        (lambda x: x + np.random.normal(), "random draw"),
        (lambda x: x * (generator.random(3) < 2)[0], "random draw"),
        (lambda x: x + legacy.randn() * 1e-30, "random draw"),
        (lambda x: x * own.choice([1, 1, 1]), "random draw"),
        (lambda x: x * (np.random.default_rng().random() > 1e-9), "random draw"),
        (lambda x: x * (random.Random().random() > 1e-9), "random draw"),
        (lambda x: x * (secrets.randbelow(10**9) > 0), "random draw"),
        (lambda x: 1.0 if x in {7, 8} else 0.0, "dict or a set"),
        (lambda x: {7: 10.0}.get(abs(2 * x - 1), 1.0) * w, "dict or a set"),
        (lambda x: weights.get(x, 1.0) * x, "dict or a set"),
        (lambda x: uneven.get(x, 1.0) * x, "cg.pick"),
        (lambda x: x if type(x) is float else -x, "for x = 2.0 it gives 2, but .* -2"),
        (lambda x: x * isinstance(x, Value), "it gives 0"),
        (lambda x: x + next(ticks), "from call to call"),
        (lambda x: (x > 0) * x + ~(x > 0) * 0.1 * x, "~True is -2"),
        (lambda x: x * x.is_integer(), "are Values too"),
    ],
)
def test_it_is_refused_at_its_line(function, cause):
    for use in cg.compile(function, [w]), cg.compile(function, [w], backend="numpy").source:
        with pytest.raises(TypeError, match=cause) as caught:
            use([2.0])
        assert caught.value.place == (__file__, function.__code__.co_firstlineno)
        assert function.__code__.co_firstlineno in [frame.lineno for frame in traceback.extract_tb(caught.tb)]


def test_the_line_of_a_draw_deep_in_a_helper():
    def drop(h):
        doubled = 2 * h
        keep = random.random() > 0.5
        return doubled * keep

    random.seed(0)
    with pytest.raises(TypeError) as caught:
        cg.compile(lambda x: cg.tanh(drop(w * x)))([1.0])
    assert caught.value.place.line == drop.__code__.co_firstlineno + 2
    assert random.random() == random.Random(0).random()  # no draw was used up


def test_a_cache_is_a_lookup_by_hash():
    with pytest.raises(TypeError, match="dict or a set"):
        cg.compile(lambda x: cached(x))([5.0])


def test_state_that_matters_only_later_is_refused_and_put_back():
    state = {"steps": 0}

    def warming_up(x):
        state["steps"] += 1
        return x if state["steps"] < 1000 else 2 * x

    with pytest.raises(TypeError, match="changes at each call"):
        cg.compile(warming_up)([1.0])
    assert state == {"steps": 0}


def test_a_parameter_in_a_worker_thread_is_right_or_refused():
    w = Value(3)
    with ThreadPoolExecutor(1) as pool:
        for work in lambda x: w * x, lambda x: w * 1.0 * x, lambda x: w.data * x + (w - w.data) * x:
            fast = cg.compile(lambda x, work=work: pool.submit(work, x).result(), [w])
            for w.data in 3, 5:
                w.grad = 0
                assert (fast.backward([2]), w.grad) == (2 * w.data, 2)
            with pytest.raises(TypeError, match="another thread"):
                fast.value_and_grad([7], [2])


def seeds_itself(x):
    random.seed(1)
    return x * random.random() + np.random.default_rng(2).normal()


def chaos(x):
    x = 0.3 + np.sum(x * 0.01)
    for _ in range(200):
        x = 3.99 * x * (1 - x)
    return x


def counts_its_calls(x):
    counts_its_calls.count = getattr(counts_its_calls, "count", 0) + 1
    return x[0] * 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: seeds_itself(x[0]),
        chaos,
        counts_its_calls,
        lambda x: np.sum(x * 0.1) - cg.sum(x[::-1] * 0.1),
        lambda x: x[0].tanh() + (x[1].data == 1) + x[2].data,
        lambda x: x[0].exp() if isinstance(x[0], Value) else math.exp(x[0]),
        lambda x: {w: 2.0}[w] * x[0] / (x[1] - x[1]),
        lambda x: cg.where(np.isnan(x), 0.0, x)[0] ** 0.5,
        lambda x: np.where(~(x > 0), x, 0).sum(),
    ],
)
def test_a_function_that_is_fine_is_not_refused(function, draws):
    X = np.vstack([draws.normal(size=(20, 40)), np.ones(40)])
    assert cg.compile(function, [w])(X).shape == (21,)


def test_a_count_that_is_only_kept_is_allowed_and_counts_one_call():
    calls = []
    assert cg.compile(lambda x: calls.append(1) or w * x, [w])([1, 2, 3]).tolist() == [3, 6, 9]
    assert calls == [1]


def safe_reciprocal(x):
    try:
        return 1 / x
    except ZeroDivisionError:
        return 0.0


def flat_at_zero(x):
    try:
        return cg.tanh(w / 1 * (1 / x))
    except:  # noqa: E722
        return w


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: w * safe_reciprocal(x),
        flat_at_zero,
        lambda x: w * (1.0 if pd.isna(x) else 0.5),
        lambda x: w * (abs(x) if np.isscalar(x) else x),
        lambda x: w * (x if isinstance(x, float) else -x),
    ],
)
def test_rows_unlike_those_of_the_first_call_give_the_eager_result(function, backend, eagerly, assert_close):
    fast = cg.compile(function, [w], backend=backend)
    fast([2.0, 3.0])
    rows = [1.0, 0.0, -4.0, math.nan if "isna" in function.__code__.co_names else 5.0, 0.0]
    assert_close([fast(rows)], [cg.data(list(map(function, rows)))])
    assert_close(fast.value_and_grad([w.data], rows), eagerly(function, [w], rows))
    assert_close([fast.jacobian([w.data], rows).mean()], eagerly(function, [w], rows)[1])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x[0] > 0) + (x[1] > 0),
        lambda x: (x[0] > 0) * (x[0] < 9) + (x[1] > 0) * (x[1] < 9),
        lambda x: (x[0] > 0) + True,
    ],
)
def test_adding_conditions_on_an_arrays_numbers_is_refused_whatever_the_first_row(function):
    with pytest.raises(TypeError, match="True . True is True"):
        cg.compile(function)([[-1, -1], [1, 1]])


def test_conditions_can_still_be_counted():
    for function in lambda x: 1 * (x[0] > 0) + 1 * (x[1] > 0), lambda x: (w * x[0] > 0) + (w * x[1] > 0):
        assert cg.compile(function, [w])([[1, -1], [1, 1]]).tolist() == [1, 2]
    for function in lambda x: sum(entry > 0 for entry in x), lambda x: np.sum([x[0] > 0, x[1] > 0]):
        assert cg.compile(function)([[1, -1], [1, 1]]).tolist() == [1, 2]
    assert cg.compile(lambda x: np.cumsum(x > 0)[-1])([[1, -1], [1, 1]]).tolist() == [1, 2]
    assert cg.compile(lambda x: np.add(x[0] > 0, x[1] > 0))([[9, -9], [1, 1]]).tolist() == [1, 1]  # as in NumPy


@pytest.mark.parametrize("join", [operator.and_, operator.or_, operator.xor])
def test_bits_of_an_argument_of_ints(join):
    derivative = cg.grad(lambda x, k: x @ join(k, 1), compiled=True)
    for k in np.array([0, 1]), np.array([2, 7]):
        assert derivative(np.ones(2), k).tolist() == join(k, 1).tolist()


def test_a_refusal_cannot_be_swallowed():
    def careless(x):
        try:
            return float(x)
        except Exception:
            return 0.0

    with pytest.raises(TypeError, match="cg.where"):
        cg.compile(careless)([1.0, 1.5])


class Counting:
    calls = 0

    def __init__(self):
        self.log, self.array, self.steps, self.every = [], np.zeros(1), 0, 250

    def in_the_class(self, x):
        Counting.calls += 1
        return x * (1 if Counting.calls < 40 else 2)

    def in_a_list(self, x):
        self.log.append(1)
        return x * (1 if len(self.log) < 500 else 2)

    def in_an_array(self, x):
        self.array[0] += 1
        return x * (1 if self.array[0] < 1e4 else 2)

    def now_and_then(self, x):
        self.steps += 1
        return x * (1 if self.steps % self.every else 2)

    def once(self, x):
        self.steps += 1
        return x * (2 if self.steps == 37 else 1)


@pytest.mark.parametrize("method", ["in_the_class", "in_a_list", "in_an_array", "now_and_then", "once"])
def test_counts_of_calls(method):
    counting = Counting()
    with pytest.raises(TypeError, match="changes (an array )?at each call"):
        cg.compile(getattr(counting, method))([1.0])
    assert (Counting.calls, counting.log, counting.array[0], counting.steps) == (0, [], 0, 0)


def test_an_iterator_loses_no_item():
    masks = iter([1.0, 1.0, 1.0, 0.0])
    with pytest.raises(TypeError, match="next item of an iterator"):
        cg.compile(lambda x: x * next(masks))([1.0])
    assert len(list(masks)) == 4


def test_a_value_that_the_first_call_makes_is_an_input():
    made = {}
    fast = cg.compile(lambda x: made.setdefault("w", Value(2.0)) * x)
    assert fast([3.0]) == 6
    made["w"].data = 5.0
    assert fast([3.0]) == 15


def test_a_first_call_may_draw_although_later_ones_do_not():
    class Lazy(cg.nn.Module):
        gain = None

        def __call__(self, x):
            if self.gain is None:
                self.gain = cg.uniform()
            return self.gain * x[0]

    model = Lazy()
    assert model.predict(np.ones((10, 1))).tolist() == [model.gain] * 10
