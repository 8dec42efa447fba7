import math

import mpmath as mp
import nist
import numpy as np
import pytest
from catalogue import CATALOGUE, POINTS, UNARY, exact, ours
from scipy import optimize

import cleargrad as cg
from cleargrad import Value


@pytest.mark.parametrize("name", [*UNARY, "log", "log1p", "sqrt", "acos"])
def test_four_orders_of_every_function(name):
    is_smooth_at_0 = name in ("tanh", "sigmoid", "softplus", "gelu", "silu")
    for at in [0.3, *([0.0, -1.2] if is_smooth_at_0 else [])]:
        derivative = getattr(cg, name)
        for order in range(1, 5):
            derivative = cg.grad(derivative)
            assert derivative(at) == pytest.approx(
                float(mp.diff(getattr(exact, name), at, order)), rel=1e-11, abs=1e-14
            )


def test_inner_and_outer_derivatives_are_not_confused():
    assert cg.grad(lambda x: x * cg.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert cg.grad(lambda x: x * cg.grad(lambda y: x * y)(2.0))(3.0) == 6
    assert cg.grad(lambda x: cg.grad(lambda y: x * y * y)(x))(3.0) == 12


def test_a_gradient_of_zero_still_has_a_slope():
    assert cg.grad(cg.grad(lambda x: (2 * x) ** 2))(0.0) == 8


def test_plain_input_gives_floats_and_changes_no_gradient():
    w = Value(3)
    slope = cg.grad(lambda x: w * x)(2)
    assert (type(slope), slope, w.grad) == (float, 3, 0)
    jacobian = cg.jacobian(lambda x, k: [x[0, 0] * x[0, 1], k * x[0, 0], 5.0])([[2, 3]], 4)
    assert jacobian.dtype == float and jacobian.tolist() == [[[3, 2]], [[4, 0]], [[0, 0]]]


def test_a_derivative_of_a_value_is_a_graph():
    x, w = Value(2), Value(3)
    slope = cg.grad(lambda x: w * x**3)(x)
    slope.backward()
    assert (slope.data, x.grad, w.grad) == (36, 36, 12)
    assert "power rule" in cg.explain(slope)


def test_training_through_a_derivative_compiles():
    w = Value(0.5)
    fast = cg.compile(lambda t: cg.grad(lambda t: cg.sin(w * t))(t), [w])
    value, gradient = fast.value_and_grad([0.5], [2.0])
    assert (value, *gradient) == pytest.approx([0.5 * math.cos(1), math.cos(1) - math.sin(1)])


def test_errors():
    with pytest.raises(ValueError, match=r"shape \(2,\); use cg.jacobian"):
        cg.grad(lambda x: x * 2)([1, 2])
    with pytest.raises(FloatingPointError, match="log"):
        cg.grad(cg.log)(-1.0)
    with pytest.raises(FloatingPointError, match="sqrt"):
        cg.grad(lambda x: (x * x).sqrt())(0.0)
    assert cg.grad(cg.sin)(0.0) == 1  # an error leaves no trace of nesting behind


def test_scipy_takes_jac_and_hess():
    def rosenbrock(x):
        return cg.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    start = np.array([-1.2, 1.0, 0.5])
    np.testing.assert_allclose(cg.hessian(rosenbrock)(start), optimize.rosen_hess(start))
    found = optimize.minimize(
        rosenbrock, start, method="trust-exact", jac=cg.grad(rosenbrock), hess=cg.hessian(rosenbrock)
    )
    np.testing.assert_allclose(found.x, 1, atol=1e-4)


@pytest.mark.parametrize("expression", CATALOGUE.values(), ids=CATALOGUE)
def test_gradcheck_passes_right_rules(expression):
    for point in POINTS:
        report = cg.gradcheck(lambda x: expression(ours, *x), point)
        assert report, str(report)


@pytest.mark.parametrize(
    "f, at",
    [
        (cg.log, 1e-20),
        (cg.exp, 300),
        (cg.sin, 1e9),
        (cg.relu, 1e-9),
        (lambda x: x**3, 0),
        (lambda x: cg.sin(1e3 * x), 1),
        (cg.softmax, [1, 2]),
    ],
)
def test_gradcheck_finds_the_right_step_size(f, at):
    assert cg.gradcheck(f, at)


@pytest.mark.parametrize("at", [[1e-3, 2], [1, -3], [1e4, 1e-2]])
def test_gradcheck_catches_a_rule_that_is_off_by_a_twentieth_of_a_percent(at):
    product = cg.op(lambda a, b: a * b * b, lambda a, b: (b * b, 2.001 * a * b))
    report = cg.gradcheck(lambda x: product(*x), at)
    assert not report and [check.verdict for check in report.checks] == ["ok", "wrong"]
    assert "x[1]" in str(report) and "0.05% off" in str(report)


def test_gradcheck_recognises_kinks_and_jumps():
    assert "not differentiable here, with slopes 0 and 1" in str(cg.gradcheck(cg.relu, 0.0))
    for f, at in (abs, 0), (cg.max, [1, 1]), (lambda x: cg.where(x > 1, x + 1, x), 1), (cg.sqrt, 0):
        assert {check.verdict for check in cg.gradcheck(f, at).checks} == {"not differentiable"}


def rational(top, b, x):
    return sum(b[i] * x**i for i in range(top)) / (1 + sum(c * x ** (i + 1) for i, c in enumerate(b[top:])))


def wave(a, b, period, x):
    return a * cg.cos(2 * math.pi * x / period) + b * cg.sin(2 * math.pi * x / period)


exp = cg.exp
NIST_MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut1 Chwirut2": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": lambda b, x: b[0] + wave(b[1], b[2], 12, x) + wave(b[4], b[5], b[3], x) + wave(b[7], b[8], b[6], x),
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1 Gauss2 Gauss3": lambda b, x: (
        b[0] * exp(-b[1] * x) + sum(b[i] * exp(-(((x - b[i + 1]) / b[i + 2]) ** 2)) for i in (2, 5))
    ),
    "Hahn1 Thurber": lambda b, x: rational(4, b, x),
    "Kirby2": lambda b, x: rational(3, b, x),
    "Lanczos1 Lanczos2 Lanczos3": lambda b, x: sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4)),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - cg.atan(b[2] / (x - b[3])) / math.pi,
}


@pytest.mark.parametrize(
    "name, model",
    [pytest.param(name, model, id=name) for names, model in NIST_MODELS.items() for name in names.split()],
)
def test_nist_nonlinear_least_squares(shared_data, name, model):
    parameters, table = nist.read(shared_data / "nist-nonlinear" / f"{name}.dat")
    y = np.log(table[:, 0]) if name == "Nelson" else table[:, 0]

    def residuals(b):
        return model(b, *table[:, 1:].T) - y

    tight = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15)
    found = optimize.least_squares(
        residuals, parameters[:, 1], cg.jacobian(residuals), method="lm", max_nfev=10_000, **tight
    )
    assert nist.correct_digits(found.x, parameters[:, 2]) >= 6
