"""NumPy code on Values gives what it gives on floats, eagerly and compiled, with our conventions."""

import math

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value

# Each takes a 3 by 3 matrix and a vector of 3.
CODE = {
    "products": lambda A, x: (A @ A @ x) @ (x @ A) + np.dot(A, x).dot(x) + (np.stack([A, A.T]) @ x)[1, 2],
    "maximum": lambda A, x: np.maximum(A, x).sum() * np.minimum(x, 0.1).mean() + np.fmax(x[0], A[0, 0]),
    "where": lambda A, x: np.where((x < A) & ~(x > 0.5) | (A < -1), A * x, np.exp(A)).sum(),
    "clip": lambda A, x: np.clip(A * x, -0.3, 0.4).sum() + np.clip(x[0] * A[1, 1], None, 0) + (A @ x).clip(0, 1)[0],
    "axes": lambda A, x: (A * x).max(axis=0) @ np.min(A, axis=1) + np.sum(A.mean(axis=-1, keepdims=True) * x, (0, 1)),
    "statistics": lambda A, x: np.std(A @ x) + np.var(A, axis=0, ddof=1) @ x + np.linalg.norm(A - x, axis=1).prod(),
    "shapes": lambda A, x: np.cumsum(np.concatenate([x, np.diag(A)])) @ np.tile(np.diff(np.append(x, A[0, 1])), 2),
    "outer": lambda A, x: np.trace(np.outer(x, x) @ A) + np.einsum("ij,j->i", A, x)[0] + np.cross(A[0], x)[1],
    "counts": lambda A, x: np.sum(x < A) * A[0, 0] + np.any(x > 1) * A[0, 1] + np.all(np.isfinite(x)) * A[0, 2],
    "mixed": lambda A, x: np.square(np.tanh(np.pad(A @ x, 1))).sum() + np.maximum.accumulate(A[0] * x)[-1],
}


@pytest.mark.parametrize("code", CODE.values(), ids=CODE)
def test_numpy_code_means_the_same_everywhere(code, draws, check_everywhere):
    A, X = draws.normal(size=(3, 3)), draws.normal(size=(5, 3))
    weights = cg.array(A)
    assert code(weights, cg.array(X[0])).data == pytest.approx(code(A, X[0]), rel=1e-13)
    assert cg.gradcheck(lambda A: code(A, X[0]), A)
    check_everywhere(lambda x: code(weights, x), list(weights.flat), X)


def test_what_is_an_array():
    a, x = cg.array([1, 2]), Value(2)
    for result in a, cg.exp([x, x]), x * np.ones(2), np.ones(2) - x, np.concatenate([a, a]), cg.softmax(a), a.T:
        assert type(result) is cg.Array
    assert type(cg.exp([1, 2])) is type(a > 1) is np.ndarray and (a > 1).tolist() == [False, True]
    assert [entry.op.name for entry in np.eye(2) @ a] == ["dot", "dot"]


def test_ties_share_and_nan_wins():
    assert cg.grad(lambda z: np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))))(0.0) == 0.5
    assert cg.grad(np.max)([1, 1]).tolist() == cg.grad(lambda z: np.minimum(z, 0).sum())([0, 0]).tolist() == [0.5, 0.5]
    missing = cg.array([math.nan, 1])
    for result in np.maximum(np.log(Value(-1)), 0), np.clip(missing, 0, 1)[0], missing.max(), np.minimum(0, missing[0]):
        assert math.isnan(result.data)


def test_a_value_as_an_index_picks(check_everywhere):
    table = cg.array([[1, 2, 3], [4, 5, 6]])
    assert table[Value(1)][2].op.name == "pick" and cg.data(table[:, Value(2)]).tolist() == [3, 6]
    assert cg.data(table[cg.array([1, 0])]).tolist() == [[4, 5, 6], [1, 2, 3]]

    def row_loss(i, x):
        return table[i[0]] @ x + table[1, i[1]] ** 2 + table[i].sum() + table[i[0], i[1]]

    check_everywhere(row_loss, list(table.flat), np.array([[0, 1], [1, 1]]), np.array([[1.0, 2, 3], [4, 5, 6]]))
    with pytest.raises(IndexError, match="cannot pick index 2 of 2"):
        table[Value(2)]
    with pytest.raises(TypeError, match="np.where"):
        cg.compile(lambda x: x[x > 0].sum())([[1.0, -1.0]])


def test_axes_on_our_own_functions():
    A = np.array([[1.0, 5.0], [3.0, 2.0]])
    for ours, theirs in (cg.sum, np.sum), (cg.mean, np.mean), (cg.max, np.max), (cg.min, np.min):
        assert cg.data(ours(cg.array(A), axis=0)).tolist() == ours(A.T, axis=-1).tolist() == theirs(A, 0).tolist()
    np.testing.assert_allclose(cg.logsumexp(A, axis=1), np.log(np.exp(A).sum(axis=1)))


@pytest.mark.parametrize(
    "function", [np.linalg.eigh, np.fft.fft, np.spacing, lambda A: np.interp(A[0], [0, 1], [0, 1])]
)
def test_a_function_that_we_lack_says_so(function):
    with pytest.raises(TypeError, match=r"cleargrad has no np\.[a-z.]+ for Values"):
        function(cg.array(np.eye(2)))


def test_adding_values_to_an_array_of_floats():
    total = np.zeros(2)
    total += Value(3)
    total += cg.array([1, 2])
    assert cg.data(total).tolist() == [4, 5]
    with pytest.raises(TypeError, match="cannot hold Values"):
        np.add(total, 1, out=np.zeros(2))


@pytest.mark.parametrize("make", [np.array, cg.array])
def test_where_leaves_the_rest_of_out_alone(make):
    values, mask = cg.array([7.0, 8.0]), np.array([True, False])
    kept = values[1]
    assert np.add(make([1.0, 2.0]), 1, out=values, where=mask) is values
    assert cg.data(values).tolist() == [2, 8] and values[1] is kept


@pytest.mark.parametrize("function", [np.sum, np.mean, np.cumsum, np.prod, np.negative, np.var, np.trace, cg.Array.sum])
def test_a_dtype_of_ints_is_refused(function):
    with pytest.raises(TypeError, match="int"):
        function(cg.array([[1.5, 2.5], [1.0, 2.0]]), dtype=int)
