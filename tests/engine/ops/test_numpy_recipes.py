"""On Values, eagerly and compiled, NumPy's functions give what they give on floats."""

import math

import numpy as np
import pytest

import cleargrad as cg

TABLES = np.array([[[1, 2, 3], [4, 5, 6]], [[0.15, 0, -0.35], [30, 0.45, 12]], [[np.nan, 25, np.inf], [-1, np.nan, 2]]])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "f",
    [
        lambda m: np.round(m, 1) + np.round(m, -1) + np.round(m[0, 0]),
        lambda m: np.nan_to_num(m, nan=5) + np.nan_to_num(-m, neginf=0),
        lambda m: [np.nansum(m), np.nanmean(m), np.nanmax(m), np.nanmin(m), np.count_nonzero(m)],
        lambda m: np.nanmean(m, axis=0) + np.nanmax(m, axis=1, keepdims=True) + np.nansum(m, 0),
        lambda m: np.average(m, 1, [1, 2, 3]) + np.average(m) + np.average([1, 2], weights=abs(m[:, 2])),
        lambda m: np.std(m, axis=0) + m.std(1, keepdims=True) + np.std(m, correction=1) + np.std(m, mean=2.0),
        lambda m: np.std(m, axis=1, where=m < 26) + np.std(m[0, 0]) + np.vecdot(m > 0, m > 1),
        lambda m: np.cov(m) + np.cov(m, bias=True) + np.cov(m[0], m[1], ddof=2) + np.cov(m[1]),
        lambda m: np.cov(m, m[:, :1] ** 2, rowvar=False) + np.cov(m[0], m[1:], False).sum(),
        lambda m: np.cov(m[:1], rowvar=False, ddof=0) + np.cov(m[0], rowvar=False),
        lambda m: np.cov(m, ddof=3),
        lambda m: np.corrcoef(m) + np.corrcoef(m[0], m[1] ** 2),
        lambda m: np.interp(m, [0, 2, 2, 5, 12], [1, -1, 3, 0.1, 7]) + np.interp(m[0, 1], [2], [4], -1, 9),
        lambda m: np.interp(m, [0, 3, 6, 6], [1, 2, 3, 4], left=-5, right=m[1, 2]),
        lambda m: np.interp(m, [7, -1, 0.5], [1, 2, 4], period=-5),
        lambda m: np.interp([-9, 2.5, 40], np.array([0, 1, 3]) + abs(m[1, 0]), m[1, 2] * np.arange(3.0)),
        lambda m: np.select([m > 4, m > 1], [m, -m], 7),
        lambda m: np.sinc(m) + np.sinc(m[0, 1]),
        lambda m: [np.linalg.norm(m[1], order) for order in (0, 1, 2, 3, math.inf, -math.inf)],
        lambda m: [np.linalg.norm(m, order) for order in (1, -1, math.inf, "fro")],
        lambda m: ((m > 10) + (m > 20)).sum() + np.sum((m > 0) @ (m > 0).T),
        lambda m: (m > 10).astype(float) + (m > 20).astype(int),
        lambda m: np.divide(1, m, out=np.zeros_like(m), where=m != 0) + np.sum(m, where=m < 5),
    ],
)
def test_it_is_numpys_answer(f):
    expected = [f(table) for table in TABLES]
    np.testing.assert_allclose([cg.data(f(cg.array(table))) for table in TABLES], expected, rtol=1e-12, atol=1e-15)
    fast = cg.compile(f)
    fast(TABLES[:1])  # so that the check at the first call sees only ordinary numbers
    np.testing.assert_allclose(fast(TABLES), expected, rtol=1e-12, atol=1e-15)


def test_sinc_curves_at_zero():
    assert cg.hessian(np.sinc)(0.0) == pytest.approx(-(math.pi**2) / 3)


def test_a_norm_that_we_lack_says_so():
    with pytest.raises(TypeError, match="no np.linalg.norm of a matrix with ord=2"):
        np.linalg.norm(cg.array(np.eye(2)), 2)


def test_interp_has_the_slope_of_the_next_segment_and_is_flat_outside():
    slope = cg.grad(lambda x: np.interp(x, [0, 1, 3], [0, 2, 1]))
    assert [slope(x) for x in (-math.inf, -1, 0, 0.5, 1, 3, 4)] == [0, 0, 2, 2, -0.5, -0.5, 0]


@pytest.mark.parametrize(
    "xp, fp, period, message",
    [
        ([0, 2, 1], [1, 2, 3], None, "increasing order"),
        ([0, 1], [1, 2, 3], None, "of one length"),
        ([], [], None, "of one length"),
        ([0, 1], [1, math.inf], None, "finite"),
        ([0, 1], [1, 2], 0, "cannot be 0"),
    ],
)
def test_interp_refuses_a_bad_table(xp, fp, period, message):
    with pytest.raises(ValueError, match=message):
        np.interp(cg.Value(0.5), xp, fp, period=period)


def test_a_row_of_odd_knots_gets_numpys_own_answer():
    rows = [[0, 1, 2], [0, 2, 4], [1, 0, 3], [-np.inf, 1, 2]]
    found = cg.compile(lambda knots: np.interp(0.5, knots, [1, 2, 5]))(rows)
    assert found.tolist() == [np.interp(0.5, knots, [1, 2, 5]) for knots in rows]


def test_the_gradient_of_a_covariance():
    x, y = np.array([1.0, 2, 6]), np.array([3.0, -1, 4])
    for compiled in False, True:
        assert cg.grad(lambda x: np.cov(x, y)[0, 1], compiled=compiled)(x) == pytest.approx((y - y.mean()) / 2)
