"""Functions whose code in NumPy would look at the dtype of Values, or branch on them. Here they do neither."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..core import arithmetic
from ..core.arithmetic import divisor, holds, polynomial
from ..core.node import number_of
from . import choices, rounding, sums
from .array import as_ours, lacking
from .broadcasting import Axis, reduce_over
from .choices import where
from .nested import Numbers, elementwise, is_collection, object_array

_LARGEST = sys.float_info.max

_sum: Callable[..., Any] = np.sum  # its own types, from NumPy 2.6, take only a literal for `keepdims`


def _array(numbers: Numbers) -> Any:
    return as_ours(object_array(numbers))


def _round(a: Numbers, decimals: int = 0) -> object:
    return rounding.round_as_numpy(_array(a), decimals)


def _nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> object:
    ends = where(x > 0, _LARGEST if posinf is None else posinf, -_LARGEST if neginf is None else neginf)
    mended = where(np.isfinite(x), x, where(np.isnan(x), nan, ends))
    if not copy:
        x[...] = mended
    return mended


def _nan_extreme(extreme: np.ufunc) -> Callable[..., object]:
    return lambda a, axis=None, *, keepdims=False: extreme.reduce(_array(a), axis, keepdims=keepdims)


def _nansum(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return reduce_over(sums.sum, where(np.isnan(a), 0.0, a), axis, keepdims)


def _count_nonzero(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    return _sum(_array(a) != 0, axis, keepdims=keepdims)


def _nanmean(a: Any, axis: Axis = None, *, keepdims: bool = False) -> object:
    return _nansum(a, axis, keepdims=keepdims) / divisor(_sum(~np.isnan(a), axis, keepdims=keepdims))


def _average(a: Any, axis: int | None = None, weights: Any = None, returned: bool = False, **options: Any) -> object:
    a = _array(a)
    weights = np.ones(a.shape) if weights is None else _array(weights)
    if weights.shape != a.shape:
        if axis is None or weights.shape != (a.shape[axis],):
            raise ValueError(f"weights of shape {weights.shape} do not go with shape {a.shape} and axis={axis}")
        weights = np.moveaxis(weights * np.ones(np.moveaxis(a, axis, -1).shape), -1, axis)
    total = reduce_over(sums.sum, weights, axis, **options)
    if not all([holds(number_of(entry) != 0) for entry in object_array(total).flat]):
        raise ZeroDivisionError("the weights add up to 0")
    mean = reduce_over(sums.sum, a * weights, axis, **options) / total
    return (mean, total) if returned else mean


def _std(
    a: Numbers,
    axis: Axis = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> object:
    """A norm, and not the root of the variance: where all the numbers are equal, that root's derivative is infinite."""
    a = _array(a)
    is_counted = np.broadcast_to(where, a.shape, subok=True)
    if mean is None:
        mean = _sum(a, axis, dtype, keepdims=True, where=where) / _sum(is_counted, axis, keepdims=True)
    deviations = a - mean if where is True else choices.where(is_counted, a - mean, 0.0)
    freedom = _sum(is_counted, axis, keepdims=keepdims) - (ddof if correction is None else correction)
    length = reduce_over(sums.norm, deviations, axis, keepdims)
    return np.divide(length, np.sqrt(np.maximum(freedom, 0)), out=out)


def _cov(
    m: Numbers, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None, *, dtype: Any = None
) -> object:
    if np.dtype(dtype).kind not in "fO":
        raise lacking(f"np.cov with dtype={np.dtype(dtype)}")
    tables = [object_array(table) for table in ([m] if y is None else [m, y])]
    if any(table.ndim > 2 for table in tables):
        raise ValueError("np.cov takes arrays of one or two dimensions")
    if ddof is None:
        ddof = 0 if bias else 1
    if ddof != int(ddof):
        raise ValueError(f"ddof must be a whole number, not {ddof}")
    tables = [np.atleast_2d(table if rowvar else table.T) for table in tables]
    if len(tables) == 2 and not rowvar and object_array(y).shape[:-1] == (1,):
        tables[1] = tables[1].T  # NumPy takes a y of one row for one variable, whatever `rowvar` says
    variables = _array(np.concatenate(tables))
    deviations = variables - reduce_over(sums.mean, variables, 1, keepdims=True)
    freedom = float(max(variables.shape[1] - ddof, 0))
    covariance = (deviations @ deviations.T) / divisor(freedom)
    return covariance if covariance.size > 1 else covariance.item()


def _interp(x: Numbers, xp: Numbers, fp: Numbers, left: Any = None, right: Any = None, period: Any = None) -> object:
    knots, heights = object_array(xp), object_array(fp)
    if knots.ndim != 1 or knots.shape != heights.shape or not knots.size:
        raise ValueError(f"np.interp needs xp and fp of one length, not of shapes {knots.shape} and {heights.shape}")
    if not all([holds(abs(number_of(entry)) < math.inf) for entry in (*knots, *heights)]):
        raise ValueError("on Values, np.interp needs finite numbers in xp and fp")
    if period is not None:
        if not holds(number_of(period) != 0):
            raise ValueError("the period of np.interp cannot be 0")
        x, left, right = _array(x) % abs(period), None, None
        knots, heights = _one_period(knots, heights, abs(period))
    if not all([holds(number_of(a) <= number_of(b)) for a, b in pairwise(knots)]):
        raise ValueError("np.interp needs xp in increasing order")
    ends = heights[0] if left is None else left, heights[-1] if right is None else right
    interpolate = partial(_on_a_polyline, list(knots), list(heights), *ends)
    return elementwise(interpolate, x) if is_collection(x) else interpolate(x)


def _one_period(knots: np.ndarray, heights: np.ndarray, period: Any) -> tuple[np.ndarray, np.ndarray]:
    """The points in order from 0 to the period, with one more at each end from the neighbouring period."""
    points = sorted(zip(knots % period, heights), key=lambda point: number_of(point[0]))
    (first, first_height), (last, last_height) = points[0], points[-1]
    table = object_array([(last - period, last_height), *points, (first + period, first_height)])
    return table[:, 0], table[:, 1]


def _on_a_polyline(knots: list[Any], heights: list[Any], left: Any, right: Any, x: Any) -> object:
    """The height at one x. A knot has the slope of the segment after it, and the last knot that of the one before."""
    position, line = number_of(x), heights[0]
    if len(knots) > 1:
        # Counting the knots that x has passed finds its segment with no `if`.
        segment = arithmetic.total(0.0, *[position >= number_of(knot) for knot in knots[1:-1]])
        start, end = choices.pick(knots[:-1], segment), choices.pick(knots[1:], segment)
        start_height, end_height = choices.pick(heights[:-1], segment), choices.pick(heights[1:], segment)
        width = end - start
        slope = (end_height - start_height) / where(number_of(width) == 0, 1.0, width)  # a knot may be repeated
        is_at_the_end = position == number_of(end)  # measuring from there gives the last height exactly
        line = where(is_at_the_end, end_height, start_height) + slope * (x - where(is_at_the_end, end, start))
    return where(position < number_of(knots[0]), left, where(position > number_of(knots[-1]), right, line))


def _select(condlist: Sequence[Numbers], choicelist: Sequence[Numbers], default: Numbers = 0.0) -> object:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


def _sinc(x: Any) -> object:
    """Near 0 the quotient's derivatives cancel to nothing, and the series' do not."""
    angle = math.pi * x
    is_small = abs(angle) < 0.5
    series = polynomial(where(is_small, angle, 0.0) ** 2, [(-1) ** n / math.factorial(2 * n + 1) for n in range(10)])
    return where(is_small, series, np.sin(angle) / where(is_small, 1.0, angle))


def _norm(x: Numbers, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> object:
    x = _array(x)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return reduce_over(sums.norm, x, axis, keepdims)
    extreme: Callable[..., Any] = np.max if ord != "nuc" and ord > 0 else np.min
    if len(axes) == 1 and abs(ord) == math.inf:
        return extreme(abs(x), axis, keepdims=keepdims)
    if len(axes) == 1:
        powers = _sum(abs(x) ** ord if ord else x != 0, axis, keepdims=keepdims)
        return powers ** (1 / ord) if ord else powers
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        summed = axes[0] if abs(ord) == 1 else axes[1]  # down the columns, or along the rows
        return extreme(_sum(abs(x), summed, keepdims=True), axes, keepdims=keepdims)
    raise lacking(f"np.linalg.norm of a matrix with ord={ord!r}")


RECIPES: dict[str, Callable[..., Any]] = {
    "around": _round,
    "average": _average,
    "count_nonzero": _count_nonzero,
    "cov": _cov,
    "interp": _interp,
    "linalg.norm": _norm,
    "nan_to_num": _nan_to_num,
    "nanmax": _nan_extreme(np.fmax),
    "nanmean": _nanmean,
    "nanmin": _nan_extreme(np.fmin),
    "nansum": _nansum,
    "round": _round,
    "select": _select,
    "sinc": _sinc,
    "std": _std,
}
