"""Machine code goes by the recording."""

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler import cache


def test_another_function_with_the_same_recording_compiles_nothing(loads, eagerly, assert_close, draws):
    X = draws.normal(size=(9, 2))
    for seed in range(3):
        model = nn.MLP(2, [3, 1], seed=seed)
        found = cg.compile(model, model.parameters()).value_and_grad(cg.data(model.parameters()), X)
        assert_close(found, eagerly(model, model.parameters(), X))
    assert len(loads) == 1


def test_the_same_numbers_with_other_gradients_are_another_recording():
    w = Value(3)
    doubled = cg.op(lambda x: x * x, lambda x: 4 * x)
    for function, derivative in [
        (lambda: w * w, 6),
        (lambda: w * w.data, 3),
        (lambda: w.data * Value(w.data), 0),
        (lambda: doubled(w), 12),
    ]:
        assert cg.compile(function, [w]).value_and_grad([3]) == (9, derivative)


@pytest.mark.parametrize(
    "formula",
    [
        lambda w, x, c: (w * x / c) ** 2 + 2.0 * w,
        lambda w, x, c: (w * x) ** c,
        lambda w, x, c: cg.where(x > c, w * c, cg.leaky_relu(-w * x, c)),
        lambda w, x, c: cg.dot([w, x], [c, 3.0 * w]) * np.log(c + 1),
    ],
)
def test_a_constant_that_keeps_changing_becomes_an_input(formula, loads, eagerly, assert_close, printed):
    w, constant, X = Value(0.7), [0.0], np.array([0.5, 2.5, 4.0])

    def function(x):
        return formula(w, x, constant[0])

    fast = cg.compile(function, [w])
    for constant[0] in 0.3, 0.4, 5.0, 0.25, 7.5:
        assert_close(fast.value_and_grad([0.7], X), eagerly(function, [w], X))
    assert len(loads) == 2
    for constant[0] in 2.0, 3.0, 1.0, 0.5, 2.0, 4.0, 2.0:  # each is also a constant of the formula's, or of a rule's
        assert_close(fast.value_and_grad([0.7], X), eagerly(function, [w], X))
        assert_close(printed(fast, X)(np.array([0.7]), X), eagerly(function, [w], X))


def test_it_keeps_only_the_latest():
    for count in range(40):
        cg.compile(lambda x, count=count: x + count, backend="numpy")([1.0])
    assert len(cache.recent) == 32
