import math

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value as V


def test_kinks(gradient):
    assert gradient(V.relu, 0) == gradient(abs, 0) == [0]
    assert gradient(cg.max, 2, 1, 2) == [0.5, 0, 0.5]
    assert gradient(cg.min, 1, 1) == [0.5, 0.5]
    assert gradient(lambda *x: cg.norm(x), 0, 0) == [0, 0]


def test_functions_take_plain_numbers_and_arrays():
    assert type(cg.exp(0)) is float and cg.sigmoid(np.zeros((2, 2))).tolist() == [[0.5, 0.5]] * 2
    assert (cg.sum([1, 2]), cg.dot([1, 2], np.array([3, 4])), cg.max(x for x in [1, 3]), cg.sum([])) == (3, 11, 3, 0)
    np.testing.assert_allclose(cg.softmax(np.log([[1, 3], [1, 1]])), [[0.25, 0.75], [0.5, 0.5]])
    assert cg.clip([-5, 0, 5], -1, None).tolist() == [-1, 0, 5]


@pytest.mark.parametrize(
    "index, error", [(3, IndexError), (-1, IndexError), (1.5, ValueError), (V(math.nan), ValueError)]
)
def test_pick_refuses_a_bad_index(index, error):
    with pytest.raises(error, match="of 3 options"):
        cg.pick([V(1), V(2), V(3)], index)
