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
