import copy
import gc
import math
import pickle
import subprocess
import sys
import weakref
from fractions import Fraction

import numpy as np
import pytest
from catalogue import hypot

import cleargrad as cg
from cleargrad import Value as V


def gradient(f, *numbers):
    values = [V(number) for number in numbers]
    f(*values).backward()
    return [value.grad for value in values]


def test_a_million_deep_graph_goes_backward_and_is_freed_without_the_collector():
    x = V(1)
    gc.disable()
    try:
        first = x * 1.0
        total = sum((x * 1.0 for _ in range(10**6 - 1)), first)
        total.backward()
        deepest = weakref.ref(first)
        del total, first
        assert (x.grad, deepest()) == (1e6, None)
    finally:
        gc.enable()


def test_leaves_add_up_over_passes_and_inner_nodes_do_not():
    x = V(2)
    inner = x * 3
    y = inner * 5
    y.backward()
    y.backward()
    assert (x.grad, inner.grad, y.grad) == (30, 5, 1)


def test_two_outputs_that_share_inner_nodes():
    x = V(2)
    shared = x * x
    (shared * 3).backward()
    x.grad = 0
    (shared + 1).backward()
    assert x.grad == 4


def test_backward_uses_the_numbers_of_the_forward_pass():
    x = V(3)
    y = x * x
    x.data = 10
    y.backward()
    assert x.grad == 6


def test_data_is_always_a_python_float():
    x = V(np.float32(0.5))
    for number in 3, np.float32(2), True, Fraction(1, 2), np.array(4):
        x.data = number
        assert type(x.data) is float and x.data == number
    with pytest.raises(TypeError, match=r"\.data"):
        x.data = V(1)


def test_powers():
    assert gradient(lambda a, b: a**b, 3, 2) == pytest.approx([6, 9.8875105980])
    assert gradient(lambda x: 2**x, 4) == pytest.approx([11.0903548890])
    assert ((V(-2) ** 3).data, gradient(lambda x: x**3, -2)) == (-8, [12])
    assert ((V(0) ** 0).data, gradient(lambda x: x**0, 0)) == (1, [0])
    assert gradient(lambda a, b: a**b, 0, 2) == [0, 0]


def test_arithmetic_is_ieee():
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
    "build, words",
    [
        (lambda: V(-4, label="area") ** 0.5 + 1, r"power \(area = -4\) \*\* \(0.5\) gave nan"),
        (lambda: (V(1) / V(0, label="n")).exp(), r"division \(1\) / \(n = 0\) gave inf"),
        (lambda: cg.where(False, V(-1).sqrt(), V(0, label="p").log()), r"log\(p = 0\) gave -inf"),
        (lambda: V(math.nan, label="missing") * 2, "missing = nan"),
    ],
)
def test_a_result_that_is_not_finite_names_the_first_op_at_fault(build, words):
    with pytest.raises(FloatingPointError, match=words):
        build().backward()


def test_a_nan_gradient_names_the_op_and_changes_no_leaf():
    x, other = V(0, label="x"), V(1)
    other.grad = 5.0
    with pytest.raises(FloatingPointError, match=r"gradient of x = 0 is NaN: sqrt\(0\) has slope inf"):
        ((x * x).sqrt() + other).backward()
    assert (x.grad, other.grad) == (0, 5)


def test_switched_off_paths_send_nothing():
    assert gradient(lambda x: cg.where(x > 0, x.log(), 2 * x), 0) == [2]
    assert gradient(lambda x: 0 * x.sqrt() + x, 0) == [1]
    assert gradient(lambda x: x.relu().sqrt(), -1) == [0]
    assert gradient(lambda x: cg.clip(x, -1, 1).acos(), 1.5) == [0]


def test_kinks():
    assert gradient(V.relu, 0) == gradient(abs, 0) == [0]
    assert gradient(cg.max, 2, 1, 2) == [0.5, 0, 0.5]
    assert gradient(cg.min, 1, 1) == [0.5, 0.5]
    assert gradient(lambda *x: cg.norm(x), 0, 0) == [0, 0]


@pytest.mark.parametrize(
    "arguments, advice",
    [(["2"], "float"), ([V(1)], r"\.data"), ([[1, 2]], "cg.array"), ([1j], ".real"), ([1, (V(1), V(2)), "+"], "cg.op")],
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


def test_functions_take_plain_numbers_and_arrays():
    assert type(cg.exp(0)) is float and cg.sigmoid(np.zeros((2, 2))).tolist() == [[0.5, 0.5]] * 2
    assert (cg.sum([1, 2]), cg.dot([1, 2], np.array([3, 4])), cg.max(x for x in [1, 3]), cg.sum([])) == (3, 11, 3, 0)
    np.testing.assert_allclose(cg.softmax(np.log([[1, 3], [1, 1]])), [[0.25, 0.75], [0.5, 0.5]])
    assert cg.clip([-5, 0, 5], -1, None).tolist() == [-1, 0, 5]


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


@pytest.mark.parametrize(
    "index, error", [(3, IndexError), (-1, IndexError), (1.5, ValueError), (V(math.nan), ValueError)]
)
def test_pick_refuses_a_bad_index(index, error):
    with pytest.raises(error, match="of 3 options"):
        cg.pick([V(1), V(2), V(3)], index)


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
    assert repr(object.__new__(V)) == "Value(data=?, grad=?)"
    assert repr(V(2, label="w")) == "Value(data=2.0, grad=0.0, label='w')"


def test_an_op_of_ones_own():
    reciprocal = cg.op(lambda x: 1 / x, lambda x: -1 / x**2, name="reciprocal")
    assert gradient(reciprocal, 2) == [-0.25] and reciprocal(V(0)).data == math.inf
    assert copy.deepcopy(hypot(V(3), 4)).data == 5
    with pytest.raises(ValueError, match="2 operands, but gave 1 slopes"):
        cg.op(lambda a, b: a * b, lambda a, b: b)(V(1), V(2)).backward()


def test_an_op_written_with_math_works_eagerly_and_says_why_it_cannot_compile():
    sinh = cg.op(math.sinh, math.cosh)
    assert gradient(sinh, 1) == [math.cosh(1)] and pickle.loads(pickle.dumps(sinh(V(1))))._op == "sinh"
    with pytest.raises(TypeError, match="cg.exp"):
        cg.compile(sinh)([1.0])


def test_importing_loads_neither_llvm_nor_matplotlib():
    script = "import sys, cleargrad; print(sorted({'llvmlite', 'matplotlib', 'graphviz', 'tqdm'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
