"""`np.linalg` on Values: Gaussian elimination and Cholesky's method in scalar ops, so that they need no rules."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.arithmetic import holds
from ..core.node import number_of
from ..core.numbers import Number, Unknown
from .choices import derivative_at_a_kink, where
from .exponentials import log, sqrt
from .nested import Numbers, as_result_array, object_array
from .rounding import sign
from .sums import dot, sum

__all__ = ["cholesky", "det", "inv", "slogdet", "solve"]

Rows = list[list[Any]]  # of Values or plain numbers


class SignAndLog(NamedTuple):
    """What `slogdet` gives."""

    sign: Any
    logabsdet: Any


def _square(matrices: Numbers) -> np.ndarray:
    table = object_array(matrices)
    if table.ndim < 2 or table.shape[-1] != table.shape[-2]:
        raise np.linalg.LinAlgError(f"expected a square matrix, or a stack of them, not shape {table.shape}")
    return table


def _for_each(function: Callable[..., object], *stacks: np.ndarray) -> Any:
    """`function` of matrices as lists of rows, over any leading axes."""
    leading = np.broadcast_shapes(*(stack.shape[:-2] for stack in stacks))
    spread = [np.broadcast_to(stack, leading + stack.shape[-2:]) for stack in stacks]
    results = object_array([function(*(stack[index].tolist() for stack in spread)) for index in np.ndindex(leading)])
    return as_result_array(results).reshape(leading + results.shape[1:])[()]


def _minus_dot(start: Any, left: list[Any], right: list[Any]) -> Any:
    """start − left · right, leaving out the terms with a plain 0, of which an identity matrix has many."""
    terms = [(a, b) for a, b in zip(left, right) if not (_is_plain_zero(a) or _is_plain_zero(b))]
    return start - dot(*zip(*terms)) if terms else start


def _is_plain_zero(entry: object) -> bool:
    return isinstance(entry, float | int) and entry == 0


def _eliminate(rows: Rows) -> Number:
    """LU decomposition in place, with partial pivoting. Gives −1 if it took an odd number of swaps, otherwise 1.

    Columns beyond the square part are right-hand sides, and are eliminated along with it.
    Where it is not yet known which pivot is the largest, the swaps are `where`s, and so they compile.
    """
    parity = 1.0
    for k, _ in enumerate(rows):
        above = [row[k] for row in rows[:k]]
        for row in rows[k:]:
            row[k] = _minus_dot(row[k], row[:k], above)
        for i in range(k + 1, len(rows)):
            is_larger = abs(number_of(rows[i][k])) > abs(number_of(rows[k][k]))
            if isinstance(is_larger, Unknown):
                pairs = [(where(is_larger, b, a), where(is_larger, a, b)) for a, b in zip(rows[k], rows[i])]
                rows[k], rows[i] = map(list, zip(*pairs))
            elif is_larger:
                rows[k], rows[i] = rows[i], rows[k]
            parity = where(is_larger, -parity, parity)
        for j in range(k + 1, len(rows[k])):
            rows[k][j] = _minus_dot(rows[k][j], rows[k][:k], [row[j] for row in rows[:k]])
        pivot = rows[k][k] + (number_of(rows[k][k]) == 0)  # below a pivot of 0 there are only zeros
        for row in rows[k + 1 :]:
            row[k] = row[k] / pivot
    return parity


def _solve(a: Rows, b: Rows) -> Rows:
    size, rows = len(a), [left + right for left, right in zip(a, b)]
    _eliminate(rows)
    solution: Rows = []  # its last rows
    for k, row in reversed(list(enumerate(rows))):
        if not holds(number_of(row[k]) != 0):
            raise np.linalg.LinAlgError("Singular matrix")
        known = [[later[j] for later in solution] for j in range(len(row) - size)]
        solution.insert(0, [_minus_dot(entry, row[k + 1 : size], x) / row[k] for entry, x in zip(row[size:], known)])
    return solution


def solve(a: Numbers, b: Numbers) -> np.ndarray:
    """x such that a @ x is b."""
    matrices, right = _square(a), object_array(b)
    columns = right[:, None] if right.ndim == 1 else right
    if columns.ndim < 2 or columns.shape[-2] != matrices.shape[-1]:
        raise ValueError(f"cannot solve a matrix of shape {matrices.shape} against shape {right.shape}")
    solution = _for_each(_solve, matrices, columns)
    return solution[..., 0] if right.ndim == 1 else solution


def inv(a: Numbers) -> np.ndarray:
    """The inverse."""
    return solve(a, np.eye(_square(a).shape[-1]))


def _determinant(rows: Rows) -> Any:
    if len(rows) < 2:
        return rows[0][0] if rows else 1.0
    if len(rows) <= 3:  # by cofactors, whose derivatives are right even for a singular matrix
        minors = [_determinant([row[:j] + row[j + 1 :] for row in rows[1:]]) for j in range(len(rows))]
        return _minus_dot(dot(rows[0][::2], minors[::2]), rows[0][1:2], minors[1:2])
    whole, product = sum(rows), _eliminate(rows)
    pivots = [row[k] for k, row in enumerate(rows)]
    # Past a pivot of 0 the elimination says nothing about the derivatives, so they are refused.
    kinks = [derivative_at_a_kink(whole, pivot) for pivot in pivots[:-1]]
    return sum([math.prod(pivots, start=product), *kinks])


def det(a: Numbers) -> Any:
    """The determinant."""
    return _for_each(_determinant, _square(a))


def slogdet(a: Numbers) -> SignAndLog:
    """The determinant's sign, and the logarithm of its size."""

    def of_one(rows: Rows) -> list[object]:
        parity = _eliminate(rows)
        for k, row in enumerate(rows):
            parity = parity * sign(number_of(row[k]))
        return [parity, sum([log(abs(row[k])) for k, row in enumerate(rows)])]

    both = object_array(_for_each(of_one, _square(a)))
    return SignAndLog(*(as_result_array(both[..., index])[()] for index in (0, 1)))


def _cholesky(a: Rows) -> Rows:
    lower: Rows = []
    for i, source in enumerate(a):
        row: list[Any] = []
        for j in range(i):
            row.append(_minus_dot(source[j], row, lower[j]) / lower[j][j])
        square = _minus_dot(source[i], row, row)
        if not holds((number_of(square) <= 0) == 0):
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        lower.append([*row, sqrt(square), *[0.0] * (len(a) - i - 1)])
    return lower


def cholesky(a: Numbers, *, upper: bool = False) -> np.ndarray:
    """The lower triangle L such that L @ L.T is a. As in NumPy, only a's lower triangle is read."""
    return cholesky(_square(a).swapaxes(-1, -2)).swapaxes(-1, -2) if upper else _for_each(_cholesky, _square(a))
