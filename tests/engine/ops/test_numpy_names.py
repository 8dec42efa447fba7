"""NumPy code on Values gives what it gives on floats, eagerly and compiled, with our conventions."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.special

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
    "vecdot": lambda A, x: np.vecdot(A, A + x, axis=0) @ np.linalg.vecdot(A, x) + np.vecdot(x, A, keepdims=True)[1, 0],
    "std": lambda A, x: (A * x).std(0, ddof=1) @ x + np.std(A + x, axis=1, where=A + x > -9, keepdims=True)[2, 0],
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


@pytest.mark.parametrize("function", [np.linalg.eigh, np.fft.fft, np.spacing, lambda A: np.cov(A, fweights=[1, 2])])
def test_a_function_that_we_lack_says_so(function):
    with pytest.raises(TypeError, match=r"cleargrad has no np\.[a-z.]+ for Values"):
        function(cg.array(np.eye(2)))


@pytest.mark.parametrize(
    "function, option",
    [
        (lambda A: np.matmul(A, A, axes=[(0, 1)] * 3), "axes"),
        (lambda A: np.nanmax(A, initial=0), "initial"),
        (lambda A: np.round(A, out=A), "out"),
    ],
)
def test_an_option_that_we_lack_says_so(function, option):
    with pytest.raises(TypeError, match=rf"cleargrad has no np\.\w+ for Values with .*'{option}'.*cg\.data"):
        function(cg.array(np.eye(2)))


def test_scipys_logsumexp_names_ours():
    with pytest.raises(TypeError, match="cg.logsumexp"):
        scipy.special.logsumexp(cg.array([1, 2]))


@pytest.mark.skipif(not hasattr(np, "matvec"), reason="they came with NumPy 2.2")
def test_matvec_and_vecmat(draws):
    A, x = draws.normal(size=(4, 2, 3)), draws.normal(size=(4, 3))
    np.testing.assert_allclose(cg.data(np.matvec(cg.array(A), x)), np.matvec(A, x))
    np.testing.assert_allclose(cg.data(np.vecmat(x[0, :2], cg.array(A))), np.vecmat(x[0, :2], A))


def test_vecdot_does_not_stretch_a_vector():
    with pytest.raises(ValueError, match="one length, not 2 and 1"):
        np.vecdot(cg.array([1, 2]), [3])


@pytest.mark.parametrize("function", [np.exp2, np.rint, np.fabs, np.radians, np.deg2rad, np.degrees, np.rad2deg])
def test_a_plain_array_that_holds_only_values(function):
    assert cg.data(function(np.array([Value(-0.7), Value(2.5)]))) == pytest.approx(function([-0.7, 2.5]))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("number", [2, 0.1, 0])
@pytest.mark.parametrize("std", [np.std, lambda v: v.std(), lambda v: v[None].std(axis=1, ddof=1)])
def test_the_deviation_of_equal_numbers_has_gradient_zero_as_a_norm_does(std, number, compiled):
    slopes = cg.jacobian(lambda v: (v - v.mean()) / (std(v) + 1e-5), compiled=compiled)([number] * 3)
    np.testing.assert_allclose(slopes, (np.eye(3) - 1 / 3) * 1e5)


def test_approx_allows_a_value_its_tolerance():
    almost = Value(0.1) * 3
    assert almost != 0.3 and almost == pytest.approx(0.3) and pytest.approx(0.3) == almost
    assert almost != pytest.approx(0.31) and almost == pytest.approx(0.31, abs=0.02)
    assert [almost] == pytest.approx([0.3]) and cg.array([almost]) == pytest.approx(np.array([0.3]))
    assert Fraction(1, 2) == Value(0.5) and Fraction(1, 3) != Value(0.5)  # it asks a number for .real and .imag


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
