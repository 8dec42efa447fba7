import gc
import math
import weakref

import pytest

import cleargrad as cg
from cleargrad import Value as V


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


def test_switched_off_paths_send_nothing(gradient):
    assert gradient(lambda x: cg.where(x > 0, x.log(), 2 * x), 0) == [2]
    assert gradient(lambda x: 0 * x.sqrt() + x, 0) == [1]
    assert gradient(lambda x: x.relu().sqrt(), -1) == [0]
    assert gradient(lambda x: cg.clip(x, -1, 1).acos(), 1.5) == [0]
