import itertools
import math
import threading
import traceback

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value
from cleargrad.engine.compiler.trace import recording
from cleargrad.engine.core import graph


def test_calls_see_changes_without_tracing_again():
    w, scale, calls = Value(2), Value(10), []
    fast = cg.compile(lambda x: calls.append(1) or w * x * scale.exp().log() + scale.data, [w])
    X = np.array([1.0, 2.0])
    assert fast(X) == pytest.approx([30, 50])
    w.data, scale.data, X[0] = 3, 1, 5
    assert fast(X) == pytest.approx([16, 7]) and fast([1, 2, 3]) == pytest.approx([4, 7, 10])
    fast.backward(X)
    fast.backward(X)
    assert (w.grad, scale.grad, len(calls)) == (pytest.approx(7), 0, 1)


def test_a_branch_on_a_closed_over_value_follows_that_value():
    switch = Value(1)
    fast = cg.compile(lambda x: x * math.exp(switch.data) if switch > 0 else -x)
    assert fast([2]) == 2 * math.e
    switch.data = -1
    assert fast([2]) == -2


def test_a_value_computed_from_a_parameter_beforehand_follows_the_parameter():
    w = Value(2)
    penalty = w * w
    value, gradient = cg.compile(lambda x: x + penalty, [w]).value_and_grad([5], [1])
    assert (value, gradient.tolist()) == (26, [10])


def test_data_cuts_the_gradient_as_it_does_eagerly():
    w = Value(3)
    assert cg.compile(lambda x: w * Value(w.data) * x.data, [w]).value_and_grad([3], [2])[1] == 6


w = Value(1)


@pytest.mark.parametrize(
    "function, advice",
    [
        (lambda x: np.sort(x)[0], "cg.where"),
        (lambda x: float(w.data), "cg.exp"),
        (lambda x: float(x[0]), "cg.exp"),
        (lambda x: math.gamma(x[0]), "cg.exp"),
        (lambda x: 2 * int(x[0]), "cg.pick"),
    ],
)
def test_what_would_freeze_a_row_is_refused_at_the_users_line(function, advice):
    with pytest.raises(TypeError, match=advice) as caught:
        cg.compile(function, [w])([[1, 0]])
    assert function.__code__.co_firstlineno in [frame.lineno for frame in traceback.extract_tb(caught.tb)]
    assert (type(w.data), w.data, w.grad, (w * 2).data) == (float, 1, 0, 2)


def test_a_function_may_not_assign_to_a_value_outside_it():
    def assigns(x):
        w.data = x.data

    with pytest.raises(TypeError, match="assigns"):
        cg.compile(assigns)([1])
    assert w.data == 1


def test_other_threads_see_plain_numbers_during_a_trace():
    seen = []

    def row_loss(x):
        thread = threading.Thread(target=lambda: seen.append((w * 2).data))
        thread.start()
        thread.join()
        return w * x

    assert cg.compile(row_loss, [w])([3]) == 3 and seen == [2]


def test_past_the_size_limit_it_refuses(monkeypatch):
    monkeypatch.setattr(recording, "MOST_OPERANDS", 2000)

    def endless(x):
        while True:
            x = x * w

    with pytest.raises(ValueError, match="too large to compile.*1,000 operations"):
        cg.compile(endless, [w])([1])


def test_a_row_takes_numpys_functions_and_comparisons(check_everywhere, draws):
    gains = cg.array([0.5, 2.0, -1.0])

    def row_loss(x):
        scaled = x * gains
        scaled -= scaled.mean()
        return cg.sum(cg.where((scaled > 0) ^ (x < 0.5), scaled / np.std(scaled), np.tanh(x))) + (x @ gains) ** 2

    check_everywhere(row_loss, gains, draws.normal(size=(5, 3)))


def test_a_derivative_at_a_plain_number_is_trained_through():
    value, gradient = cg.compile(lambda x: x * cg.grad(lambda t: w * t * t)(1.0), [w]).value_and_grad([3], [1])
    assert (value, gradient.tolist()) == (6, [2])


def test_no_value_is_kept_from_a_trace():
    kept = {}
    cg.compile(lambda x: kept.update(last=w * x) or x)([4])
    assert kept["last"].data == 4
    with pytest.raises(TypeError, match="rows are independent"):
        cg.compile(lambda x, rows=[]: rows.append(x * 2) or x)([1])  # noqa: B006


def test_tracing_leaves_the_class_as_it_was():
    before = [dict(vars(kind)) for kind in Value.__mro__]
    cg.compile(lambda x: w * x * w.grad, [w])([1])
    assert [dict(vars(kind)) for kind in Value.__mro__] == before


def test_an_error_that_is_the_functions_own_is_left_as_it_is():
    with pytest.raises(TypeError, match="must be real number, not Value$"):
        cg.compile(lambda x: math.exp(w) * x, [w])([1])


def test_a_value_computed_beforehand_is_refused_once_it_is_out_of_date():
    w = Value(2)
    penalty = w * w
    fast = cg.compile(lambda x: x + penalty, [w])
    assert fast([1]) == 5
    w.data = 5
    for call in fast, fast.backward:
        with pytest.raises(ValueError, match="penalty was computed from a parameter beforehand"):
            call([1])


def test_a_chain_computed_beforehand_is_walked_once(monkeypatch):
    w, walked = Value(1), []
    chain = list(itertools.accumulate(range(3000), lambda total, _: total + w, initial=w))
    monkeypatch.setattr(graph, "serial_of", lambda node: walked.append(node) or node.serial)
    value, gradient = cg.compile(lambda x: x * cg.sum(chain), [w]).value_and_grad([2], [1])
    assert (value, gradient.item(), len(walked) < 20_000) == (3001 * 3002, 3001 * 3002 / 2, True)


def test_too_wide_a_row_is_refused_before_the_function_runs():
    for call in cg.compile(lambda x: 1 / 0), cg.nn.Neuron(2).predict:
        with pytest.raises(ValueError, match="a row has 3,000,000 numbers, and the limit is 1,000,000"):
            call(np.zeros((1, 3_000_000)))
