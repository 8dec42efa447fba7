import copy
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value as V


def test_data_is_always_a_python_float():
    x = V(np.float32(0.5))
    for number in 3, np.float32(2), True, Fraction(1, 2), np.array(4):
        x.data = number
        assert type(x.data) is float and x.data == number
    with pytest.raises(TypeError, match=r"\.data"):
        x.data = V(1)


def test_powers(gradient):
    assert gradient(lambda a, b: a**b, 3, 2) == pytest.approx([6, 9.8875105980])
    assert gradient(lambda x: 2**x, 4) == pytest.approx([11.0903548890])
    assert ((V(-2) ** 3).data, gradient(lambda x: x**3, -2)) == (-8, [12])
    assert ((V(0) ** 0).data, gradient(lambda x: x**0, 0)) == (1, [0])
    assert gradient(lambda a, b: a**b, 0, 2) == [0, 0]


def test_arithmetic_is_ieee(gradient):
    assert (V(49) / V(49)).data == 1
    assert [(V(1) / 0).data, (V(-1) / 0).data, (V(10) ** 400).data, V(1e3).exp().data] == [
        math.inf,
        -math.inf,
        math.inf,
        math.inf,
    ]
    assert all(math.isnan(x.data) for x in (V(-4) ** 0.5, V(-1).log(), V(0) / 0, V(2).acos(), cg.max(V(1), math.nan)))
    assert (V(400).tanh().data, V(-800).sigmoid().data) == (1, 0)
    assert gradient(V.sigmoid, 45) == pytest.approx([2.8625185805e-20], rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "arguments, advice",
    [(["2"], "float"), ([V(1)], r"\.data"), ([[1, 2]], "cg.array"), ([1j], ".real"), ([1, "w"], "label=")],
)
def test_what_is_not_a_number_gets_advice(arguments, advice):
    with pytest.raises(TypeError, match=advice):
        V(*arguments)


@pytest.mark.parametrize(
    "misuse", [math.exp, float, lambda x: x + "1", lambda x: x * [1, 2], lambda x: x * 1j, lambda x: cg.where(-2, x, 0)]
)
def test_what_would_cut_or_spoil_the_graph_is_refused(misuse):
    with pytest.raises(TypeError):
        misuse(V(1))


def test_numpy_on_either_side():
    for result, expected in (
        (np.float32(2) * V(3), 6),
        (V(3) / np.int64(2), 1.5),
        (np.mean([V(1), V(2)]), 1.5),
        (np.exp(V(0)), 1),
    ):
        assert type(result) is V and type(result.data) is float and result.data == expected
    for values in (
        V(2) * np.ones(3),
        np.ones(3) * V(2),
        np.full(3, 4) / V(2),
        V(2) ** np.ones(3),
        np.abs(cg.array([-2] * 3)),
    ):
        assert values.dtype == object and cg.data(values).tolist() == [2, 2, 2]
    assert cg.data(np.arctan(np.tanh(cg.array([0.5])))) == math.atan(math.tanh(0.5))


def test_comparing_goes_by_number_and_hashing_by_identity():
    a, b = V(1), V(1)
    assert [a == b, a != 1, a < 2, np.float64(2) > a, a >= np.int64(1), bool(V(0)), a == "1"] == [
        True,
        False,
        True,
        True,
        True,
        False,
        False,
    ]
    assert type(np.float64(2) > a) is bool and len({a, b}) == 2
    assert f"{V(3.14159):.2f}" == "3.14"


def test_sum_and_dot_are_one_node_and_minus_and_divide_are_real_ops():
    a, b, c = cg.array([1, 2, 3])
    for node, op, operands in (
        (cg.sum([a, b, c]), "sum", [a, b, c]),
        (cg.dot([a], [b]), "dot", [a, b]),
        (a - b, "-", [a, b]),
        (b / a, "/", [b, a]),
    ):
        assert node._op == op and list(map(id, node._prev)) == list(map(id, operands))
    assert (a._op, a.op, a.operands) == ("", None, ())


def test_stepping_by_hand_as_in_the_lectures():
    a, b = V(2), V(-3)
    product = a * b
    product.grad = 1.0
    product._backward()
    a._backward()
    assert (a.grad, b.grad) == (-3, 2)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_deep_graph_is_copied_with_gradients_of_its_own(duplicate):
    x = y = V(1, label="x")
    for depth in range(100_000):
        y = y + x
        if depth == 500:
            middle = y
    y2, middle2, x2 = duplicate((y, middle, x))
    y2.backward()
    assert (x2.grad, x2.label, middle2.grad, x.grad, middle.grad) == (100_001, "x", 1, 0, 0)
    assert y2.op is y.op


def test_repr_of_a_half_built_value():
    assert repr(object.__new__(V)) == "Value(not finished yet)"
    assert repr(V(2, label="w")) == "Value(data=2.0, grad=0.0, label='w')"
