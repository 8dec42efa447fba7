import math

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize

import cleargrad as cg
from cleargrad import Value


def test_four_orders_of_every_function(function_name, exact):
    name = function_name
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
    slope, through_w = cg.grad(lambda x: w.data * x * Value(1))(2), cg.grad(lambda x: w * x)(2)
    assert (type(slope), slope, type(through_w), through_w, w.grad) == (float, 3, Value, 3, 0)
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


def by_item(p):
    p[0] = np.exp(p[0])
    return p[0] * p[1]


def in_place(p):
    np.exp(p[:1], out=p[:1])
    p *= 1
    return p[0] * p[1]


def by_swapping(p):
    p[0], p[1] = p[1], p[0]
    return p[0] * np.exp(p[1])


@pytest.mark.parametrize("f", [by_item, in_place, by_swapping])
def test_a_function_may_write_to_its_argument(f):
    at = np.array([1.0, 2.0])
    assert cg.grad(f)(at) == pytest.approx([2 * math.e, math.e]) and cg.gradcheck(f, at)
    np.testing.assert_allclose(cg.hessian(f)(at), [[2 * math.e, math.e], [math.e, 0]])
    assert at.tolist() == [1, 2]


@pytest.mark.parametrize(
    "twice",
    [
        lambda w: cg.grad(lambda u: w * u * u)(1.0),
        lambda w: cg.grad(lambda u, k: k * u * u)(1.0, w),
        lambda w: cg.jacobian(lambda u: [u[0], w * u[1] ** 2])([5, 1])[1, 1],
        lambda w: cg.hessian(lambda u: w * u * u)(7.0),
    ],
)
def test_a_derivative_inside_a_loss_is_trained_through(twice):
    w = Value(2)
    ((twice(w) - w) ** 2).backward()  # that is w², with slope 4
    assert w.grad == cg.compile(lambda: (twice(w) - w) ** 2, [w]).value_and_grad([2])[1] == 4


def test_what_gives_floats_is_not_differentiated_as_a_constant():
    model, line = cg.nn.MLP(1, [3, 1], seed=0), cg.nn.LinearRegression().fit([0, 1], [0, 2])
    for f in (
        lambda x: model.predict([x])[0],
        lambda x: line.predict([[2 * x]])[0],
        lambda x: cg.compile(cg.sin)(cg.array([x]))[0],
        lambda x: cg.compile(lambda row: row * x)([1.0])[0],
        lambda x: cg.compile(lambda: x * x, [x])(),
    ):
        with pytest.raises(TypeError, match="cannot differentiate through predict"):
            cg.grad(f)(0.5)
    assert cg.grad(lambda x: x * line.predict([Value(3)])[0])(0.5) == pytest.approx(6)


def test_numpys_error_on_a_plain_array_names_the_way_out():
    with pytest.raises(TypeError, match="make it a cg.array"):
        cg.grad(lambda x: np.exp(np.array([x, 1.0])).sum())(0.0)
    assert cg.grad(lambda x: np.exp(cg.array([x, 1.0])).sum())(0.0) == 1
