"""A function that is too large is told its count, its line, and the one remedy that fits it."""

import re

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler.trace import recording
from cleargrad.engine.compiler.trace.size import USE_LESS, USE_ROWS, USE_SCAN


@pytest.fixture(autouse=True)
def _a_limit_of_5000(monkeypatch):
    monkeypatch.setattr(recording, "MOST_OPERANDS", 10_000)


def refusal_of(function, *arguments):
    with pytest.raises(ValueError, match="too large to compile") as caught:
        function(*arguments)
    return str(caught.value)


def remedies_in(message):
    return [remedy for remedy in (USE_SCAN, USE_ROWS, USE_LESS) if remedy in message]


def logistic_map(r, steps):
    x = r / 8
    for _ in range(steps):
        x = r * x * (1 - x)  # three operations
    return x


def squared_error(w, X, y):
    total = 0
    for row, target in zip(X, y):
        total += (cg.tanh(cg.dot(w, row)) - target) ** 2
    return total


def test_a_long_loop_is_estimated_and_pointed_to():
    message = refusal_of(cg.grad(logistic_map, compiled=True), 3.0, 1_000_000)
    assert "takes about 3,000,000 operations" in message and remedies_in(message) == [USE_SCAN]
    assert f"line is {logistic_map.__code__.co_firstlineno + 3} of {__file__}" in message and "Hessian" not in message


@pytest.mark.parametrize("shape", [(4000,), (4000, 1)])
def test_a_loop_over_the_row_is_estimated(shape):
    def smoothed(series):
        level = 1.0
        for x in series:
            level = 0.9 * level + 0.1 * (x[0] if shape[1:] else x)  # three operations
        return level

    assert "about 12,000 operations" in refusal_of(cg.compile(smoothed), np.ones((1, *shape)))


def test_the_count_is_exact_just_past_the_limit():
    assert "takes 5,101 operations" in refusal_of(cg.grad(logistic_map, compiled=True), 3.0, 1700)
    assert cg.grad(logistic_map, compiled=True)(2.0, 1666) == pytest.approx(0.25)  # of the fixed point 1 - 1 / r


def test_a_loop_that_may_end_early_gets_a_bound():
    def stopping(x):
        for step in range(10**9):
            x = x * 1.0001
            if step == 50_000:
                break
        return x

    bound = re.search(r"more than ([\d,]+)", refusal_of(cg.compile(stopping), [1.0]))[1]
    assert 5000 <= int(bound.replace(",", "")) <= 50_000


def test_a_loop_over_data_is_told_to_use_rows(draws):
    X, y = draws.normal(size=(1000, 3)), draws.normal(size=1000)
    for loss, *data in (squared_error, X, y), (lambda w: squared_error(w, X, y),):
        assert remedies_in(refusal_of(cg.grad(loss, compiled=True), np.ones(3), *data)) == [USE_ROWS]


def test_a_hessian_is_blamed_and_the_remedy_fits_the_function(draws):
    X, y = draws.normal(size=(300, 3)), draws.normal(size=300)
    for function, arguments, remedy in (logistic_map, (2.0, 1000), USE_SCAN), (squared_error, (X[0], X, y), USE_ROWS):
        cg.grad(function, compiled=True)(*arguments)
        message = refusal_of(cg.hessian(function, compiled=True), *arguments)
        assert "A Hessian or a nested gradient has multiplied" in message and remedies_in(message) == [remedy]


def test_a_wide_model_is_told_so_in_the_warning(draws):
    with pytest.warns(nn.NotCompiledWarning, match=r"one row takes 10,\d\d\d operations") as caught:
        nn.fit(nn.MLP(100, [100, 1], seed=0), draws.normal(size=(2, 100)), [0, 1], epochs=1)
    assert remedies_in(str(caught[0].message)) == [USE_LESS]


def test_a_recurrent_model_is_told_to_scan_in_the_warning(draws):
    class Recurrent(nn.Module):
        def __init__(self):
            self.cell = nn.MLP(9, [8], output_activation="tanh", seed=0)

        def __call__(self, sequence):
            hidden = [0.0] * 8
            for x in sequence:
                hidden = self.cell([*hidden, x])
            return hidden[0]

    with pytest.warns(nn.NotCompiledWarning, match=f"{__file__}, line") as caught:
        nn.fit(Recurrent(), draws.normal(size=(2, 100)), [0, 1], epochs=1)
    assert remedies_in(str(caught[0].message)) == [USE_SCAN]


def test_too_many_numbers_are_refused_with_the_argument_that_has_them():
    with pytest.raises(ValueError, match=r"a row has 6,001 numbers.*row of x has shape \(2000, 3\).*first axis"):
        cg.compile(lambda x, y: y)(np.zeros((1, 2000, 3)), [0])
    with pytest.raises(ValueError, match=r"have 8,000 numbers.*has shape \(2000, 3\).*function of one row"):
        cg.grad(squared_error, compiled=True)(np.ones(3), np.zeros((2000, 3)), np.zeros(2000))
