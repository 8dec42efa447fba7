"""Where 0 meets inf: every way of taking a slope gives the true one, or raises."""

import math

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value


def by_backward(f, at):
    x = Value(at)
    f(x).backward()
    return x.grad


def compiled(backend, rows):
    def slope(f, at):
        x = Value(at)
        fast = cg.compile(lambda *zero: f(x + zero[0] if rows == "own" else x) + sum(zero), [x], backend=backend)
        return fast.value_and_grad([at], *[[0.0, 0.0]] * bool(rows))[1].item()

    return slope


def nan_raises(number):
    if math.isnan(number):
        raise FloatingPointError("NaN")
    return number


WAYS = {
    "backward": by_backward,
    "steps": lambda f, at: list(f(x := Value(at)).backward_steps()) and x.grad,
    "grad": lambda f, at: cg.grad(f)(at),
    "graph": lambda f, at: cg.grad(f)(Value(at)).data,
    "grad in compiled code": lambda f, at: nan_raises(cg.compile(cg.grad(f))([at]).item()),
    **{f"{name} {rows}": compiled(name, rows) for name in ("native", "numpy") for rows in ("", "own", "shared")},
}
every_way = pytest.mark.parametrize("slope", WAYS.values(), ids=WAYS)
root = cg.op(lambda x: cg.sqrt(x - 2), lambda x: 0.5 / cg.sqrt(x - 2), name="root")

UNKNOWN = [
    (lambda x: cg.sqrt(x) ** 2, 0),
    (lambda x: cg.cos(cg.sqrt(x)), 0),
    (lambda x: cg.exp(s := cg.sqrt(x)) - s, 0),
    (lambda x: (x ** (1 / 3)) ** 3, 0),
    (lambda x: cg.exp(cg.log(x)), 0),
    (lambda x: cg.atan(1 + 1 / x), 0),
    (lambda x: cg.acos(x) ** 2, 1),
    (lambda x: root(x) ** 2, 2),
]
CUT = [
    (lambda x: cg.where(x > 0, cg.log(x), 2 * x), 0, 2),
    (lambda x: cg.relu(x**0.5 - 1), 0, 0),
    (lambda x: 1 / (1 + cg.exp(-x)), -800, 0),
    (lambda x: 1 / (1 + cg.exp(800 + cg.sqrt(x))), 0, 0),
    (lambda x: cg.tanh(1 / x), 1e-200, 0),
    (lambda x: 0 * cg.sqrt(x) + x, 0, 1),
    (lambda x: cg.dot([cg.sqrt(x), x], [0, 3]), 0, 3),
    (lambda x: cg.sqrt(0 * x) + x, 5, 1),
    (lambda x: cg.sqrt(cg.relu(x)) ** 2, -1, 0),
    (lambda x: cg.max(cg.sqrt(x), 1) + x, 0, 1),
    (lambda x: (x - 1) ** 2 + cg.log(x) * (x - 1), 1, 0),
]


@every_way
def test_a_gradient_that_merely_equals_0_is_unknown_at_a_pole(slope):
    for f, at in UNKNOWN:
        with pytest.raises(FloatingPointError, match="NaN"):
            slope(f, float(at))


@every_way
def test_a_cut_path_sends_nothing(slope):
    assert [slope(f, float(at)) for f, at, _ in CUT] == [expected for _, _, expected in CUT]


def test_printed_source_gives_nan_for_what_is_unknown(printed):
    for f, at, expected in [(f, at, math.nan) for f, at in UNKNOWN] + CUT:
        x = Value(1)
        with np.errstate(all="ignore"):
            np.testing.assert_equal(
                printed(cg.compile(lambda f=f, x=x: f(x), [x]))(np.array([at], float))[1], [expected]
            )


def test_a_datum_of_0_cuts_the_path_on_its_own_row(eagerly, assert_close):
    w, X = Value(4), np.array([0.0, 1.0])
    for row_loss in lambda x: cg.sqrt(w * x), lambda x: (x - 0) * cg.sqrt(w - 4 + x), lambda x: (x / w) ** 0.5:
        expected = eagerly(row_loss, [w], X)
        assert np.isfinite(expected[1]).all() and expected[1] != 0
        assert_close(cg.compile(row_loss, [w]).value_and_grad([4], X), expected)


def test_the_error_names_the_op_and_changes_no_gradient():
    x, other = Value(0, label="x"), Value(1)
    with pytest.raises(FloatingPointError, match=r"sqrt\(x = 0\) has slope inf .* its own gradient is 0"):
        (x.sqrt() ** 2 + other).backward()
    assert (x.grad, other.grad) == (0, 0)


@pytest.mark.parametrize(
    "f",
    [
        lambda v: cg.norm(v) ** 2,
        lambda v: abs(v[0]) ** 2,
        lambda v: cg.cos(cg.norm(v)),
        lambda v: np.linalg.norm(v) ** 2,
    ],
)
def test_there_is_no_second_derivative_through_a_kink(f):
    assert cg.grad(f)([0, 0]).tolist() == [0, 0]
    with pytest.raises(FloatingPointError, match="no second derivative at 0"):
        cg.hessian(f)([0, 0])
    with pytest.raises(FloatingPointError, match="row 0.*no second derivative at 0"):
        cg.compile(cg.hessian(f))([[0, 0]])


def test_beside_the_kink_there_is_one():
    for hessian in (
        cg.hessian(lambda v: cg.norm(v) ** 2),
        lambda v: cg.compile(cg.hessian(lambda v: cg.norm(v) ** 2))([v])[0],
    ):
        np.testing.assert_allclose(hessian([0, 3]), 2 * np.eye(2), atol=1e-15)
