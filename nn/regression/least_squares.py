"""Least squares, to as many digits as the float64 inputs determine.

QR on scaled columns gives a first answer. Björck's refinement then corrects the coefficients and the
residuals together, from the error of the equations  r + Aw = y  and  Aᵀr = 0  worked out in twice the precision.
Refining the coefficients alone would stall wherever the residuals are large.

>>> factors = factorize(np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), ["the intercept", "x"])
>>> coefficients, residuals = solve(factors, np.array([[1.0], [2.0], [6.0]]))
>>> coefficients.ravel().tolist()
[0.5, 2.5]
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...engine.data.tables import scaled_columns

_EPSILON = np.finfo(float).eps
_NUMBERS_IN_A_BLOCK = 2**15  # so that the temporaries stay in the cache
_MOST_REFINEMENTS = 12

# A column counts as dependent if all but this share of it is explained by the columns before it. Rounding
# leaves about 1e-16 of a dependent column; the hardest certified problem, NIST's Filip, leaves 5e-8.
_DEPENDENT = 1e-13


class Factors(NamedTuple):
    """A design matrix, whose columns have been divided by `column_scale` to give `A`, which is Q R."""

    A: np.ndarray
    column_scale: np.ndarray
    Q: np.ndarray
    R: np.ndarray

    def variances(self) -> np.ndarray:
        """The diagonal of (XᵀX)⁻¹ for the design matrix X. Times the noise's variance, it gives the coefficients'."""
        return (np.linalg.inv(self.R) ** 2).sum(axis=1) / self.column_scale / self.column_scale


def factorize(design: np.ndarray, names: Sequence[str]) -> Factors:
    """Raises a ValueError, with a name from `names`, if a column adds nothing to those before it."""
    count, width = design.shape
    if count < width:
        rows = "one sample" if count == 1 else f"{count} rows"
        raise ValueError(f"{rows} cannot determine {width} coefficients; use more rows or fewer columns")
    A, column_scale = scaled_columns(design)
    Q, R = _tall_qr(A)
    lengths = np.linalg.norm(R, axis=0)
    for column in range(width):
        if abs(R[column, column]) > 1e-6 * lengths[column]:
            continue
        shares = abs(np.linalg.solve(R[:column, :column], R[:column, column])) * lengths[:column]
        # A small difference of large columns carries their rounding, so theirs is the size to compare with.
        if abs(R[column, column]) <= _DEPENDENT * max(lengths[column], shares.sum() / 100):
            sources = [name for name, share in zip(names, shares) if share > 1e-7 * lengths[column]]
            raise _dependent(names[column], sources)
    return Factors(A, column_scale, Q, R)


def solve(factors: Factors, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares coefficients and the residuals, each with a column for each column of `Y`."""
    A, column_scale, Q, R = factors
    Y, target_scale = scaled_columns(Y)
    coefficients, residuals = [], []
    for y in Y.T:
        w = np.linalg.solve(R, Q.T @ y)
        r = y - A @ w
        last_change = np.inf
        for _ in range(_MOST_REFINEMENTS):
            row_error, column_error = _errors(A, y, w, r)
            correction = Q.T @ row_error - np.linalg.solve(R.T, column_error)
            step = np.linalg.solve(R, correction)
            w, r = w + step, r + (row_error - Q @ correction)
            # Each round gains as many digits as the first answer had, so after a step this small there are none left.
            change = np.max(abs(step) / np.maximum(abs(w), _EPSILON * abs(w).max() + np.finfo(float).tiny))
            if change < 1e-10 or change > last_change / 2:
                break
            last_change = change
        coefficients.append(w)
        residuals.append(r)
    return np.transpose(coefficients) * target_scale / column_scale[:, None], np.transpose(residuals) * target_scale


def _dependent(name: str, sources: list[str]) -> ValueError:
    """The error for a dependent column.

    In a pipeline the user never sees the column, so the advice names the setting that would have made it.
    """
    if not sources:
        cause, advice = "is all zeros", "In a pipeline, VarianceThreshold() drops such columns."
    elif sources == ["the intercept"]:
        cause, advice = "is constant, like the intercept", "If PolynomialFeatures made it, set include_bias=False."
    else:
        cause = f"is a combination of {' and '.join(sources)}"
        advice = (
            "If OneHotEncoder made it, set drop='first'; if pandas.get_dummies did, drop_first=True. "
            "If PolynomialFeatures squared a column of two values, set interaction_only=True, which squares none."
        )
    return ValueError(f"{name} {cause}, so its coefficient cannot be determined. Drop it. {advice}")


def _tall_qr(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Q and R. For speed it factorises blocks of rows that fit in the cache, and then their stacked Rs."""
    width = A.shape[1]
    blocks = np.array_split(A, max(len(A) // max(_NUMBERS_IN_A_BLOCK // width, 8 * width), 1))
    if len(blocks) == 1:
        return np.linalg.qr(A)
    Qs, Rs = zip(*map(np.linalg.qr, blocks))
    joining, R = _tall_qr(np.concatenate(Rs))
    return np.concatenate([Q @ part for Q, part in zip(Qs, np.split(joining, len(Qs)))]), R


def _errors(A: np.ndarray, y: np.ndarray, w: np.ndarray, r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """y − r − Aw and −Aᵀr. Both are tiny differences of large terms, so each product and sum keeps its error."""
    row_errors, column_parts = [], list[np.ndarray]()
    w_halves = _halves(-w[:, None])
    block_size = max(_NUMBERS_IN_A_BLOCK // A.shape[1], 64)
    for start in range(0, len(A), block_size):
        rows = slice(start, start + block_size)
        a_halves = _halves(np.ascontiguousarray(A[rows].T))
        products, lost = _exact_product(a_halves, w_halves)
        row_errors.append(np.add(*_exact_sum(np.vstack([products, y[rows], -r[rows]]), lost.sum(axis=0))))
        products, lost = _exact_product(a_halves, _halves(-r[rows]))
        column_parts += _exact_sum(products.T, lost.sum(axis=1))
    return np.concatenate(row_errors), np.add(*_exact_sum(np.array(column_parts), 0.0))


Halves = tuple[np.ndarray, np.ndarray, np.ndarray]


def _halves(x: np.ndarray) -> Halves:
    """x, and two parts of 26 bits each that add up to it, so that products of parts are exact (Veltkamp)."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return x, high, x - high


def _exact_product(a: Halves, b: Halves) -> tuple[np.ndarray, np.ndarray]:
    """The rounded product, and exactly what rounding lost (Dekker)."""
    product = a[0] * b[0]
    return product, ((a[1] * b[1] - product) + a[1] * b[2] + a[2] * b[1]) + a[2] * b[2]


def _exact_sum(terms: np.ndarray, small: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The sum down the first axis, plus `small`, as a large part and a small one.

    Adding and removing a big number rounds every term to one grid, on which their sum has no rounding.
    """
    big = np.ldexp(1.0, np.frexp(abs(terms).max(axis=0))[1] + len(terms).bit_length() + 1)
    on_grid = (terms + big) - big
    return on_grid.sum(axis=0), (terms - on_grid).sum(axis=0) + small
