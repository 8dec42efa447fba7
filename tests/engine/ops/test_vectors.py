import math

import numpy as np
import pytest
import scipy.special

import cleargrad as cg


def test_arrays_in_and_out():
    kept = cg.Value(1)
    table = cg.array([[kept, 2], [3, 4]], label="W")
    assert table[0, 0] is kept and table[1, 0].label == "W[1, 0]"
    assert cg.data(table).tolist() == [[1, 2], [3, 4]] and cg.grads(table).dtype == float


def test_matrix_product_hadamard_product_and_broadcasting():
    draws = np.random.default_rng(0)
    a, b, c, v = (draws.normal(size=shape) for shape in [(2, 3), (3, 4), (2, 4), 4])
    A, B, V = cg.array(a), cg.array(b), cg.array(v)
    cg.sum((A @ B + V) * c).backward()
    for values, expected in (A, c @ b.T), (B, a.T @ c), (V, c.sum(axis=0)):
        np.testing.assert_allclose(cg.grads(values), expected)


def test_geometry_on_plain_numbers():
    assert (cg.norm([3, 4]), cg.unit([0, -2]).tolist(), cg.project([2, 5], [3, 0]).tolist()) == (5, [0, -1], [2, 0])
    assert [cg.cosine_similarity([1, 0], [1, 1]), cg.angle([1, 0], [0, 2])] == pytest.approx([0.5**0.5, math.pi / 2])


@pytest.mark.parametrize("function", [cg.dot, cg.cosine_similarity, cg.angle, cg.project])
def test_shape_errors_give_both_shapes(function):
    with pytest.raises(ValueError, match=r"\(2,\) and \(3,\)"):
        function(cg.array([1, 2]), [1, 2, 3])
    with pytest.raises(ValueError, match=r"\(2, 2\) and \(2,\)|\(2,\) and \(2, 2\)"):
        function(cg.array([[1, 2], [3, 4]]), [1, 2])


def test_ragged_rows_and_the_zero_vector():
    with pytest.raises(ValueError, match=r"\(2,\) and \(1,\)"):
        cg.array([[1, 2], [3]])
    with pytest.raises(ValueError, match="zero vector has no direction"):
        cg.unit([0, 0])
    with pytest.raises(ValueError, match="row 1: the zero vector"):
        cg.compile(cg.unit)([[1, 0], [0, 0]])


@pytest.mark.parametrize("vector", [[1, 1, 1], [1, 1], [0.1, 0.2, 0.3], [3e200, 1e199, 7]])
def test_parallel_vectors_have_a_cosine_of_exactly_1(vector):
    a = np.array(vector, float)
    assert (cg.cosine_similarity(a, 3 * a), cg.cosine_similarity(cg.array(a), -a).data) == (1, -1)
    assert cg.compile(lambda x: cg.acos(cg.cosine_similarity(x, x)))([a]) == 0


MASKED = np.ma.masked_array([1.0, 2.0, 3.0], [False, True, False])


@pytest.mark.parametrize(
    "use",
    [
        *(cg.array, cg.softmax, cg.sum, cg.exp, cg.norm, cg.data, cg.grad(cg.sum), cg.compile(cg.sin), cg.nn.Neuron(3)),
        lambda a: cg.array([a, a]),
        lambda a: cg.dot(a, [1, 2, 3]),
        lambda a: cg.Value(a[1]),
        lambda a: cg.array([1, 2, 3]) * a,
        lambda a: cg.nn.mse(cg.array([1, 2, 3]), a),
        lambda a: cg.compile(cg.sum)([a, a]),
        lambda a: next(cg.compile(cg.sin).batches(np.zeros(0), [a], 2, np.random.default_rng(0))),
        lambda a: cg.nn.LogisticRegression().fit([1, 2, 3], a),
        lambda a: cg.nn.fit(cg.nn.Neuron(1), [1, 2, 3], a),
    ],
)
def test_a_masked_number_is_never_used(use):
    with pytest.raises(ValueError, match=r"missing \(masked\)"):
        use(MASKED)


def test_a_mask_that_hides_nothing_is_fine():
    assert cg.sum(cg.array(np.ma.masked_array([1, 2], False))).data == 3


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2])
def test_softmax_along_an_axis(name, axis, draws):
    numbers, function = draws.normal(size=(2, 3, 4)), getattr(cg, name)
    expected = getattr(scipy.special, name)(numbers, axis=axis)
    for logits in numbers, numbers.tolist(), cg.array(numbers), cg.array(numbers).tolist():
        result = function(logits, axis=axis)
        assert type(result) is type(logits) and np.array(cg.data(result)) == pytest.approx(expected)


def test_softmax_down_the_columns_has_its_gradient_and_refuses_a_wrong_axis():
    Z = cg.array([[0, 5], [0, 7]])
    cg.softmax(Z, axis=0)[0, 0].backward()
    assert cg.grads(Z).tolist() == [[0.25, 0], [-0.25, 0]]
    with pytest.raises(ValueError, match="axis 2 is out of bounds"):
        cg.softmax(Z, axis=2)
    with pytest.raises(TypeError, match="one whole number, not None"):
        cg.softmax(Z, axis=None)
