"""`fast.jacobian` and `fast.hessian`, against derivatives worked by hand and against the eager engine."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from scipy import special

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.compiler.trace import jacobian

close = partial(np.testing.assert_allclose, rtol=1e-10, atol=1e-12)


@pytest.fixture(params=["native", "numpy"])
def compile(request):
    return partial(cg.compile, backend=request.param)


@pytest.mark.parametrize("count", [1, 17, 5000])
def test_each_rows_derivatives(compile, count):
    theta, t = cg.array([0, 0, 0]), np.linspace(0, 3, count)
    fast = compile(lambda t: theta[0] * np.exp(-theta[1] * t), theta)
    close(fast.jacobian([2, 0.5, 9], t), np.column_stack([np.exp(-t / 2), -2 * t * np.exp(-t / 2), 0 * t]))
    assert not cg.data(theta).any() and not cg.grads(theta).any()


def test_many_results_of_one_row_go_by_forward_mode(compile, monkeypatch):
    monkeypatch.setattr(jacobian.Builder, "pull_back", None)
    a, b = Value(0), Value(0)

    def path(x):
        return np.reshape([x := a * x + b for _ in range(30)], (10, 3))

    derivatives, n = compile(path, [a, b]).jacobian([1, 0], [2.0, 3.0]), np.arange(1, 31)
    close(derivatives, np.reshape([np.column_stack([x * n, n]) for x in (2, 3)], (2, 10, 3, 2)))


def test_a_network(compile, draws):
    model, X = nn.MLP(3, [5, 4, 2], seed=0), draws.normal(size=(3, 3))
    parameters = model.parameters()
    derivatives = compile(model, parameters).jacobian(cg.data(parameters), X)
    for index in np.ndindex(3, 2):
        model.zero_grad()
        model(X[index[0]])[index[1]].backward()
        close(derivatives[index], cg.grads(parameters))


@pytest.mark.parametrize("count", [1, 19, 3000])
def test_the_hessian_of_a_logistic_likelihood(compile, draws, count):
    w, X, y, theta = (
        cg.array(np.zeros(6)),
        draws.normal(size=(count, 6)),
        draws.integers(2, size=count),
        draws.random(6),
    )
    fast = compile(lambda x, y: nn.binary_cross_entropy(x @ w, y) + w @ w, w)
    p = special.expit(X @ theta)
    close(fast.hessian(theta, X, y), X.T * (p * (1 - p)) @ X / count + 2 * np.eye(6))


def test_without_rows(compile):
    w = cg.array([0, 0])
    assert compile(lambda: [w[0] * w[1], w[1]], w).jacobian([2, 3]).tolist() == [[3, 2], [0, 1]]
    assert compile(lambda: w[0] ** 2 * w[1], w).hessian([2, 3]).tolist() == [[6, 4], [4, 0]]
    with pytest.raises(ValueError, match="one number for each row"):
        compile(lambda: w, w).hessian([2, 3])


def test_a_zero_in_the_row_cuts_a_pole(compile):
    w = Value(0)
    fast = compile(lambda x: cg.sqrt(w * x), [w])
    close(fast.jacobian([4], [1, 0, 4]), [[0.25], [0], [0.5]])
    close(fast.hessian([4], [1, 0, 4]), [[-(1 + 2) / 32 / 3]])


def test_faults_name_their_row_unless_not_strict(compile):
    w, x = Value(1), [2.0, 3.0, -1.0, 4.0]
    fast, lenient = (compile(lambda x: cg.sqrt(w * x), [w], strict=strict) for strict in (True, False))
    for method in "jacobian", "hessian", "value_and_grad":
        with pytest.raises(FloatingPointError, match="row 2.*sqrt"):
            getattr(fast, method)([1], x)
        for result in getattr(lenient, method)([1], x), getattr(fast, method)([1], x, strict=False):
            assert math.isnan(np.sum(result[0] if method == "value_and_grad" else result))
    assert np.isnan(lenient.jacobian([1], x)).ravel().tolist() == [False, False, True, False]
    with pytest.raises(IndexError, match="row 1"):
        compile(lambda x: w * cg.pick([1, 2], x), [w], strict=False).jacobian([1], [0, 5])
    assert not pickle.loads(pickle.dumps(cg.compile(cg.exp, strict=False))).strict


def test_outside_numbers_and_values_may_change(compile):
    w, gain, power = Value(0), Value(1), [2]
    fast = compile(lambda x: gain * x * w ** power[0], [w])
    for gain.data, power[0] in (1, 2), (5, 2), (5, 3):
        assert fast.jacobian([1], [2]) == 2 * gain.data * power[0]
        assert fast.hessian([1], [2]) == 2 * gain.data * power[0] * (power[0] - 1)
