"""`cg.grad` and its kin give the same, eagerly and compiled. Expected values are worked by hand, or are SciPy's."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import optimize, special, stats

import cleargrad as cg
from cleargrad import Value

close = partial(np.testing.assert_allclose, rtol=1e-10, atol=1e-12)


@pytest.fixture(params=[False, True], ids=["eager", "compiled"])
def compiled(request):
    return request.param


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def test_rosenbrock(compiled, draws):
    both, hessian = cg.value_and_grad(rosenbrock, compiled=compiled), cg.hessian(rosenbrock, compiled=compiled)
    for size in 7, 7, 30:
        x = draws.normal(size=size)
        value, gradient = both(x)
        assert type(value) is float and value == pytest.approx(optimize.rosen(x))
        close(gradient, optimize.rosen_der(x))
        close(hessian(x), optimize.rosen_hess(x))
    close(optimize.minimize(both, [0, 0, 0], jac=True, hess=hessian, method="trust-exact", tol=1e-12).x, 1, rtol=1e-8)


@pytest.mark.parametrize("outputs, inputs", [(1, 1), (3, 40), (40, 3), (20, 20), (0, 2), (2, 0)])
def test_a_dense_jacobian_in_either_direction(compiled, draws, outputs, inputs):
    A, B, x = draws.normal(size=(outputs, 30)), draws.normal(size=(30, inputs)), draws.normal(size=inputs)
    slopes = cg.jacobian(lambda x: A @ cg.tanh(B @ x), compiled=compiled)
    close(slopes(x), A @ (B / np.cosh(B @ x)[:, None] ** 2))
    close(cg.data(slopes(cg.array(x))), slopes(x))


def test_a_dense_hessian(compiled, draws):
    x = draws.normal(size=25)
    p = special.softmax(x)
    close(cg.hessian(cg.logsumexp, compiled=compiled)(x), np.diag(p) - np.outer(p, p))


def test_shapes(compiled):
    assert cg.grad(lambda x: x**3, compiled=compiled)(2) == cg.hessian(lambda x: x**3, compiled=compiled)(2) == 12
    assert cg.value_and_grad(lambda x: 5.0, compiled=compiled)(2) == (5, 0)
    assert cg.jacobian(lambda x: [x, 2 * x, 1, x], compiled=compiled)(1.0).tolist() == [1, 2, 0, 1]
    assert cg.jacobian(lambda m: m.T, compiled=compiled)(np.ones((2, 3))).shape == (3, 2, 2, 3)
    assert cg.hessian(lambda m: m.sum(), compiled=compiled)(np.ones((2, 3))).shape == (2, 3, 2, 3)
    with pytest.raises(ValueError, match="one output"):
        cg.grad(lambda x: x, compiled=compiled)([1, 2])


def test_further_arrays_are_inputs(draws):
    calls = []

    def loss(w, X, y, power=2, *, ridge=0.0):
        calls.append(1)
        return np.sum((X @ w - y) ** power) + ridge * (w @ w)

    gradient = cg.grad(loss, compiled=True)
    for ridge in 0.5, 1.5, 2.5:
        X, y, w = draws.normal(size=(5, 2)), draws.integers(9, size=5), draws.normal(size=2)
        close(gradient(w, X, y, ridge=ridge), 2 * X.T @ (X @ w - y) + 2 * ridge * w)
    assert len(calls) == 1
    close(gradient(w, X, y, 3), 3 * X.T @ (X @ w - y) ** 2)


def test_arguments_that_cannot_be_inputs(compiled):
    def f(x, mask, indices, settings, gain):
        return x[mask].sum() * settings["scale"] + x[0] * np.arange(9.0)[indices].sum() * (gain if gain > 0 else 0)

    gradient, settings = cg.grad(f, compiled=compiled), {"scale": 2}
    assert gradient(np.ones(2), np.array([False, True]), np.array([3]), settings, 1.0).tolist() == [3, 2]
    assert gradient(np.ones(2), np.array([True, False]), np.array([4]), settings, 2.0).tolist() == [10, 0]
    settings["scale"] = 5
    assert gradient(np.ones(2), np.array([True, False]), np.array([4]), {"scale": 2}, 2.0).tolist() == [10, 0]
    assert gradient(np.ones(2), np.array([True, False]), np.array([4]), settings, -2.0).tolist() == [5, 0]


def test_what_the_function_reads_may_change():
    scale, w = [2.0], Value(3.0)
    slope = cg.grad(lambda x: scale[0] * x**2, compiled=True)
    assert slope(1.0) == 4
    scale[0] = 5.0
    assert slope(1.0) == 10 and cg.grad(slope)(1.0) == 10 and cg.compile(slope)([2.0]) == 20
    through_w = cg.grad(lambda x: w * x**2, compiled=True)
    for w.data in 3, 4:
        assert through_w(1.0).data == 2 * w.data
    with pytest.raises(TypeError, match="any further"):
        through_w(1.0).backward()
    assert cg.grad(lambda x: x if x > 0 else -x, compiled=True)(-1.0) == -1


def test_strict(compiled):
    for kind in cg.grad, cg.value_and_grad, cg.jacobian, cg.hessian:
        for f, x in (cg.log, -1.0), (lambda x: cg.sqrt(x) ** 2, 0.0):
            with pytest.raises(FloatingPointError, match="log|sqrt"):
                kind(f, compiled=compiled)(x)
        assert np.isnan(kind(lambda x: cg.sqrt(x) * x, compiled=compiled, strict=False)(-1.0)).all()
    assert cg.value_and_grad(cg.exp, compiled=compiled, strict=False)(1e3) == (math.inf, math.inf)
    assert cg.jacobian(cg.sqrt, compiled=compiled)([0.0, 4.0]).tolist() == [[math.inf, 0], [0, 0.25]]


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("steps", [1, 900])
def test_a_cut_path_sends_nothing_in_forward_mode_either(compiled, strict, steps):
    def path(x):
        states = [cg.sqrt(0.0 * x[0]) + cg.sqrt(cg.relu(-x[1])) + x[0]]
        for _ in range(steps):
            states.append(states[-1] + x[1])
        return states * 2

    expected = [[1, step] for step in range(steps + 1)] * 2
    assert cg.jacobian(path, compiled=compiled, strict=strict)([1.0, 2.0]).tolist() == expected


def test_a_kink_below_a_pole_has_no_second_derivative(compiled):
    with pytest.raises(FloatingPointError, match="no second derivative"):
        cg.hessian(lambda z: np.maximum(z, 0) + np.log1p(np.exp(-abs(z))), compiled=compiled)(0.0)
    with pytest.raises(FloatingPointError, match="row 1"):
        cg.compile(cg.grad(lambda x: cg.sqrt(x) ** 2))([1.0, 0.0])


@pytest.mark.parametrize("as_graph", [False, True])
def test_an_eager_jacobian_takes_each_rule_a_few_times_however_many_outputs(as_graph):
    calls = []
    halve = cg.op(lambda x: x / 2, lambda x: calls.append(1) or 0.5)

    def path(x):
        return [x := halve(x) for _ in range(50)]

    close(cg.data(cg.jacobian(path)(Value(1) if as_graph else 1.0)), 0.5 ** np.arange(1, 51))
    assert len(calls) == 50


# ---- As users write them, in plain NumPy ----


def test_student_t(compiled, draws):
    def log_likelihood(p, data):
        mean, scale, nu = p
        norm = special.gammaln((nu + 1) / 2) - special.gammaln(nu / 2) - np.log(nu * np.pi) / 2 - np.log(scale)
        return np.sum(norm - (nu + 1) / 2 * np.log1p(((data - mean) / scale) ** 2 / nu))

    data, p = draws.standard_t(4, size=30), np.array([0.2, 1.3, 4.5])
    value, gradient = cg.value_and_grad(log_likelihood, compiled=compiled)(p, data)

    def peer(p):
        return stats.t.logpdf(data, p[2], p[0], p[1]).sum()

    close(value, peer(p))
    close(gradient, [(peer(p + step) - peer(p - step)) / 2e-5 for step in 1e-5 * np.eye(3)], rtol=1e-7)


def test_black_scholes_greeks(compiled):
    def call(p, strike):
        spot, sigma, years, rate = p
        d1 = (np.log(spot / strike) + (rate + sigma**2 / 2) * years) / (sigma * np.sqrt(years))
        return spot * special.ndtr(d1) - strike * np.exp(-rate * years) * special.ndtr(d1 - sigma * np.sqrt(years))

    p, d1 = [100, 0.2, 1, 0.05], 0.35
    delta, vega, _, rho = cg.grad(call, compiled=compiled)(p, 100.0)
    close(
        [delta, vega, rho], [stats.norm.cdf(d1), 100 * stats.norm.pdf(d1), 100 * math.exp(-0.05) * stats.norm.cdf(0.15)]
    )
    close(cg.hessian(call, compiled=compiled)(p, 100.0)[0, 0], stats.norm.pdf(d1) / 20)


def test_a_kalman_filter(compiled, draws):
    F, H, readings = np.array([[1, 1], [0, 1.0]]), np.array([[1, 0], [0.5, 1]]), draws.normal(size=(6, 2))

    def log_likelihood(noise, readings):
        x, P, total = np.zeros(2), np.eye(2), 0
        for z in readings:
            x, P = F @ x, F @ P @ F.T + noise[0] * np.eye(2)
            S, error = H @ P @ H.T + np.diag(noise[1:]), z - H @ x
            K = P @ H.T @ np.linalg.inv(S)
            total -= (error @ np.linalg.solve(S, error) + np.linalg.slogdet(2 * np.pi * S)[1]) / 2
            x, P = x + K @ error, (np.eye(2) - K @ H) @ P
        return total

    noise, on_floats = np.array([0.3, 0.5, 0.8]), partial(log_likelihood, readings=readings)
    value, gradient = cg.value_and_grad(log_likelihood, compiled=compiled)(noise, readings)
    close(value, on_floats(noise))
    close(gradient, [(on_floats(noise + h) - on_floats(noise - h)) / 2e-6 for h in 1e-6 * np.eye(3)], rtol=1e-7)


def halves(w, t):
    rounded = np.zeros_like(t)
    rounded[:] = t / 2
    return w @ rounded


@pytest.mark.parametrize(
    "f, argument, expected",
    [
        (lambda w, t: w @ (t - t[0]), np.array([0, 100]) + 2**60, [0, 100]),
        (lambda w, t: w @ np.full_like(t, 0.5), np.array([1, 2]), [0, 0]),
        (halves, np.array([1, 3]), [0, 1]),
        (lambda w, t: w @ np.diff(t), np.array([5, 3, 9], np.uint8), [254, 6]),
        (lambda w, index: w[index].sum(), np.array([-1, -1]), [0, 2]),
        (lambda w, y: (w * y)[~np.isnan(y)].sum() * np.median(np.asarray(y[:1], float)), np.array([3, np.nan]), [9, 0]),
    ],
)
def test_arrays_mean_what_they_do_in_numpy(compiled, f, argument, expected):
    assert cg.grad(f, compiled=compiled)([1, 1], argument).tolist() == expected
