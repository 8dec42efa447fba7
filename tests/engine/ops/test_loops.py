"""On the eager engine, a scan is a `for` loop."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import Value


def running_total(total, x):
    return total + x, total + x


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, cg.array, lambda xs: pd.Series(xs, index=[7, 5, 3])])
def test_any_sequence_serves_as_the_xs(kind):
    total, totals = cg.scan(running_total, 0, kind([1, 2, 3]))
    assert total == 6 and cg.data(totals).tolist() == [1, 3, 6]


def test_the_graph_is_that_of_the_loop():
    rate = Value(2.0)
    power, nothing = cg.scan(lambda power, _: (power * rate, None), 1.0, length=5)
    power.backward()
    assert (power.data, rate.grad, nothing) == (32, 5 * 16, None)


def test_tuples_are_taken_apart_and_stacked():
    Pair = namedtuple("Pair", "sum products")
    _, outputs = cg.scan(lambda _, x: (None, Pair(x[0] + x[1], [x[0] * x[1], 0])), None, (range(3), [5, 6, 7]))
    assert (outputs.sum.tolist(), outputs.products.tolist()) == ([5, 7, 9], [[0, 0], [6, 0], [14, 0]])


def test_no_steps_leave_the_state():
    state, outputs = cg.scan(running_total, 4.0, [])
    assert (state, len(outputs)) == (4, 0)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: cg.scan(running_total, 0), TypeError, "length=100"),
        (lambda: cg.scan(running_total, 0, 5), TypeError, "For a count, write length="),
        (lambda: cg.scan(0, running_total, [1]), TypeError, "first argument is the function"),
        (lambda: cg.scan(running_total, 0, [1, 2], length=3), ValueError, "given 3 and 2"),
        (lambda: cg.scan(running_total, 0, ([1, 2], [3])), ValueError, "given 2 and 1"),
        (lambda: cg.scan(running_total, 0, length=-1), ValueError, "at least 0"),
        (lambda: cg.scan(lambda state, x: state + x, 0, [1]), TypeError, "return state, None"),
        (lambda: cg.scan(lambda state, x: (state, [0] * x), 0, [1, 2]), ValueError, "same shape"),
    ],
)
def test_mistakes_are_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
