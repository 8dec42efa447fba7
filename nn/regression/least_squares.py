"""Least squares, to as many digits as the float64 inputs determine.

The design matrix A is Q R, where Q has orthonormal columns and R is triangular. Only R and Qᵀy are kept, and they give
a first answer w. Refinement then corrects it by the solution of  RᵀR step = Aᵀ(y − Aw),  whose right side is worked out
in as much extra precision as the problem needs. The problem's conditioning decides how R is found, how great that
precision is, and how many steps are taken.

Tables are held transposed here, so that `A[j]` is a column, and its numbers lie together in memory.

>>> factors = factorize(np.array([[1.0, 1, 1], [0, 1, 2]]), np.array([[1.0, 2, 6]]), ["the intercept", "x"])
>>> coefficients, squared_errors = solve(factors)
>>> coefficients.tolist(), squared_errors.tolist()
([[0.5, 2.5]], [1.5])
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from ...engine.data.tables import column_scales
from ...engine.data.weighting import blocks_of_rows
from .exact_products import Doubled, bits_in_a_slice, cut, sliced

_EPSILON = np.finfo(float).eps
_MOST_REFINEMENTS = 30
_MOST_EXTRA_BITS = 80
_WORST_FOR_ONE_CHOLESKY, _WORST_FOR_TWO = 3, 1e5  # condition numbers

# A column counts as dependent if all but this share of it is explained by the columns before it. Rounding
# leaves about 1e-16 of a dependent column; the hardest certified problem, NIST's Filip, leaves 5e-8.
_DEPENDENT = 1e-13


class Factors(NamedTuple):
    """A design matrix and its targets, whose columns have been divided by their scales to give `A` and `Y`."""

    A: np.ndarray
    column_scale: np.ndarray
    Y: np.ndarray
    target_scale: np.ndarray
    R: np.ndarray
    inverse: np.ndarray  # of R
    projections: np.ndarray  # Qᵀy, in a row for each target

    def variances(self) -> np.ndarray:
        """The diagonal of (XᵀX)⁻¹ for the design matrix X. Times the noise's variance, it gives the coefficients'."""
        return (self.inverse**2).sum(axis=1) / self.column_scale / self.column_scale

    def explainable(self) -> np.ndarray:
        """For each target, the length of the part of it that the columns can explain."""
        return norm(self.projections, axis=1) * self.target_scale


def factorize(A: np.ndarray, Y: np.ndarray, names: Sequence[str]) -> Factors:
    """Scales `A` and `Y` in place. Raises a ValueError, with one of `names`, if a column adds nothing to the rest."""
    width, count = A.shape
    if count < width:
        rows = "one sample" if count == 1 else f"{count} rows"
        raise ValueError(f"{rows} cannot determine {width} coefficients; use more rows or fewer columns")
    column_scale, target_scale = column_scales(A.T), column_scales(Y.T)
    A /= column_scale[:, None]
    Y /= target_scale[:, None]
    R, projections = _by_cholesky(A, Y) or _by_householder(A, Y)
    lengths = norm(R, axis=0)
    for column in range(width):
        if abs(R[column, column]) > 1e-6 * lengths[column]:
            continue
        shares = abs(np.linalg.solve(R[:column, :column], R[:column, column])) * lengths[:column]
        # A small difference of large columns carries their rounding, so theirs is the size to compare with.
        if abs(R[column, column]) <= _DEPENDENT * max(lengths[column], shares.sum() / 100):
            sources = [name for name, share in zip(names, shares) if share > 1e-7 * lengths[column]]
            raise _dependent(names[column], sources)
    return Factors(A, column_scale, Y, target_scale, R, np.linalg.inv(R), projections)


def solve(factors: Factors) -> tuple[np.ndarray, np.ndarray]:
    """A row of coefficients for each target, and each target's sum of squared errors.

    An error in the coefficients is measured by the length of the change that it makes to the predictions.
    """
    A, column_scale, Y, target_scale, R, inverse, projections = factors
    sensitivities = norm(inverse, axis=1)  # how far an error of 1 can move each coefficient
    share_left = min(1e4 * _EPSILON * _condition(R, inverse), 1)  # of an error after a step, with a wide margin
    w = Doubled.of(np.linalg.solve(R, projections.T).T)
    residual_lengths = norm(Y, axis=1)  # until they are known
    negligible = _EPSILON**2 * residual_lengths + np.finfo(float).tiny
    extra_bits, step_sizes = 0.0, np.full(len(Y), np.inf)
    is_stalled = np.zeros(len(Y), bool)

    for _ in range(_MOST_REFINEMENTS):
        # The error has to be too small to show in any coefficient, or in the residuals.
        smallest = np.minimum((abs(w.high) / sensitivities).min(axis=1), residual_lengths)
        tolerances = np.maximum(_EPSILON / 4 * smallest, negligible)
        rounding = _EPSILON * np.sqrt(A.shape[1]) * (abs(w.high).sum(axis=1) + norm(inverse) * residual_lengths)
        needed_bits = min(np.log2(np.max(rounding / tolerances) + 2), _MOST_EXTRA_BITS)
        is_settled = share_left * step_sizes <= tolerances
        # The squared errors are from before the latest step, and so are too large by its square.
        is_settled &= step_sizes <= np.maximum(np.sqrt(_EPSILON) * residual_lengths, negligible)
        if needed_bits > extra_bits:  # then the steps so far say nothing about what is left
            step_sizes[:], is_stalled[:] = np.inf, False
        elif np.all(is_settled | is_stalled):
            break

        downhill, squared_errors, extra_bits = _residual_products(A, Y, w, max(needed_bits, extra_bits))
        correction = downhill @ inverse
        last_sizes, step_sizes = step_sizes, norm(correction, axis=1)
        is_stalled |= step_sizes > 0.7 * last_sizes
        step = correction @ inverse.T
        w = w.plus([np.where(is_stalled[:, None], 0.0, step)])
        residual_lengths = np.sqrt(squared_errors)

    # The steps only approach an exact 0. It shows as a negligible number that was still moving by about its own size.
    largest = abs(w.high).max(axis=1, keepdims=True)
    coefficients = np.where(abs(w.high) <= np.minimum(_EPSILON**2 * largest, 8 * abs(step)), 0.0, w.high)
    squared_errors[residual_lengths <= 8 * np.minimum(negligible, step_sizes)] = 0.0
    return coefficients * target_scale[:, None] / column_scale, squared_errors * target_scale * target_scale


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


def _condition(R: np.ndarray, inverse: np.ndarray) -> float:
    """About the condition number that the matrix would have if its columns had one length. It is 1 at best."""
    scaled = inverse * norm(R, axis=0)[:, None]
    return float(np.sqrt(norm(scaled @ scaled.T, 1)))


def _tall_blocks(A: np.ndarray) -> list[slice]:
    """Blocks of rows that are far larger than the square that each one is reduced to."""
    width, count = A.shape
    return blocks_of_rows(count, width, least=8 * width)


def _by_cholesky(A: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """R and the projections from RᵀR = AᵀA, which is quick. None if the columns are too nearly dependent for that.

    AᵀA has the square of A's condition number. So unless that is near 1, the nearly orthonormal Q that this gives is
    factorised in its turn, which wins the lost digits back (CholeskyQR2).
    """
    blocks = [A[:, rows] for rows in _tall_blocks(A)]
    try:
        R = _cholesky_factor(blocks)
    except np.linalg.LinAlgError:
        return None
    inverse = np.linalg.inv(R)
    condition = _condition(R, inverse)
    if not condition <= _WORST_FOR_TWO:
        return None
    if condition > _WORST_FOR_ONE_CHOLESKY:
        R = _cholesky_factor(inverse.T @ block for block in blocks) @ R
    return R, np.linalg.solve(R.T, A @ Y.T).T


def _cholesky_factor(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The triangular R for which RᵀR = AᵀA, where A is made up of these blocks of rows."""
    return np.linalg.cholesky(_pairwise_sum([block @ block.T for block in blocks]), upper=True)


def _pairwise_sum(terms: list[np.ndarray]) -> np.ndarray:
    """Their sum, with a rounding error that hardly grows with their count."""
    half = len(terms) // 2
    return _pairwise_sum(terms[:half]) + _pairwise_sum(terms[half:]) if half else terms[0]


def _by_householder(A: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R and the projections, for any matrix. It factorises blocks that fit in the cache, and then their stacked Rs."""
    width = len(A)
    blocks = (np.vstack([A[:, rows], Y[:, rows]]) for rows in _tall_blocks(A))
    stacked = np.vstack([np.linalg.qr(block.T, mode="r")[:width] for block in blocks])
    R, projections = stacked[:, :width], stacked[:, width:].T
    return (R, projections) if len(R) == width else _by_householder(R.T, projections)


def _residual_products(
    A: np.ndarray, Y: np.ndarray, w: Doubled, extra_bits: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """Aᵀr and rᵀr for each target's residuals r = y − Aw, and how many extra bits of precision they really had.

    r and Aᵀr are tiny differences of large terms, which is why they need at least `extra_bits`.
    """
    width, targets = len(A), len(Y)
    blocks = blocks_of_rows(A.shape[1], width + targets)
    bits = bits_in_a_slice(max(blocks[0].stop, width))
    count = 1 + int(np.ceil(extra_bits / bits))
    minus_w = -sliced(w, bits, count).reshape(-1, width)
    room = np.empty((count, width, blocks[0].stop))
    sums = Doubled.of(np.zeros((count, count * targets, width)))  # one for each pair of slices
    squares = []
    for rows in blocks:
        y = Y[:, rows]
        slices = room[:, :, : y.shape[1]]
        cut(A[:, rows], 1.0, bits, slices)
        r = Doubled.of(y).plus((minus_w @ slices).reshape(-1, *y.shape))
        sums = sums.plus([sliced(r, bits, count).reshape(count * targets, -1) @ slices.mT])
        squares.append((r.high**2).sum(axis=1))
    highs, lows = np.reshape(sums, (2, -1, targets, width))
    return Doubled.of(lows.sum(axis=0)).plus(highs).high, _pairwise_sum(squares), (count - 1) * bits
