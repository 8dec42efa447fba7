import copy
import math
import pickle

import pytest

import cleargrad as cg
from cleargrad import Value as V


def test_an_op_of_ones_own(hypot, gradient):
    reciprocal = cg.op(lambda x: 1 / x, lambda x: -1 / x**2, name="reciprocal")
    assert gradient(reciprocal, 2) == [-0.25] and reciprocal(V(0)).data == math.inf
    assert copy.deepcopy(hypot(V(3), 4)).data == 5
    with pytest.raises(ValueError, match="2 operands, but gave 1 slopes"):
        cg.op(lambda a, b: a * b, lambda a, b: b)(V(1), V(2)).backward()


def test_an_op_written_with_math_compiles_but_says_why_it_has_no_second_derivative(gradient):
    sinh = cg.op(math.sinh, math.cosh)
    assert gradient(sinh, 1) == [math.cosh(1)] and pickle.loads(pickle.dumps(sinh(V(1))))._op == "sinh"
    w = V(1)
    assert cg.compile(lambda: sinh(w), [w]).value_and_grad([2])[1] == pytest.approx([math.cosh(2)])
    with pytest.raises(TypeError, match="cg.exp"):
        cg.grad(cg.grad(sinh))(1.0)
