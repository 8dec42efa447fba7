"""What NumPy's functions mean on a Value or an Array: the same as ours, with the same conventions.

`ON_NUMBERS` has what each ufunc does to single Values. The end of the file gives array.py these, spread over arrays,
along with the functions that need more, such as `matmul` and indexing by a Value.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..core.arithmetic import both, either
from ..core.node import number_of
from ..core.numbers import Unknown
from . import array, choices, linear_algebra, logits, numpy_recipes, rounding, sums
from .array import as_ours
from .broadcasting import evaluate, lists_along, reduce_over
from .nested import Numbers, object_array
from .normal_distribution import normal_probability
from .registry import SPELLINGS


def _on_numbers(condition: Callable[..., object]) -> Callable[..., object]:
    """A condition on numbers, as a condition on Values."""
    return lambda *operands: condition(*map(number_of, operands))


def _logic(connective: Callable[..., object]) -> Callable[..., object]:
    return lambda *operands: connective(*(number_of(operand) != 0 for operand in operands))


def _on_conditions(logic: Callable[..., object]) -> Callable[..., object]:
    """On any other number, `&` and its kin would work bit by bit."""

    def checked(*operands: object) -> object:
        for number in map(number_of, operands):
            if not (number._is_logical() if isinstance(number, Unknown) else number in (0, 1)):
                raise TypeError("on Values, & | ^ and ~ take only conditions, and not the bits of a number")
        return logic(*operands)

    return checked


def _ignoring_nan(extreme: Callable[..., Numbers]) -> Callable[..., object]:
    def choose(a: Numbers, b: Numbers) -> object:
        x, y = number_of(a), number_of(b)
        return choices.where(x != x, b, choices.where(y != y, a, extreme(a, b)))

    return choose


def _fmod(a: Any, b: Any) -> object:
    """C's remainder, which has the sign of `a`."""
    return evaluate(rounding.REMAINDER, a, choices.where(number_of(a) < 0, -abs(b), abs(b)))


# On an object array, NumPy's own loops call these operators, and are quicker at it.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": operator.abs,
}
_LOGIC = {"and": _logic(both), "or": _logic(either), "xor": _logic(operator.ne), "not": _on_numbers(lambda x: x == 0)}
ON_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: function for name, function in SPELLINGS.items() if isinstance(getattr(np, name, None), np.ufunc)},
    **_OPERATORS,
    "conjugate": operator.pos,
    "real": operator.pos,  # these two are ufuncs from NumPy 2.6
    "imag": lambda _: 0.0,
    "fabs": operator.abs,
    "float_power": operator.pow,
    "remainder": partial(evaluate, rounding.REMAINDER),
    "floor_divide": partial(evaluate, rounding.FLOOR_DIVIDE),
    "fmod": _fmod,
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: 2**x,
    **dict.fromkeys(["radians", "deg2rad"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["degrees", "rad2deg"], lambda x: x * (180 / math.pi)),
    "ceil": lambda x: -rounding.floor(-x),
    "trunc": lambda x: rounding.sign(x) * rounding.floor(abs(x)),
    "rint": rounding.round_to,
    "logaddexp": lambda a, b: logits.logsumexp([a, b]),
    "erf": SPELLINGS["erf"],  # these four are scipy.special's
    "gammaln": SPELLINGS["lgamma"],
    "expit": SPELLINGS["sigmoid"],
    "ndtr": normal_probability,
    "maximum": partial(evaluate, choices.MAX),
    "minimum": partial(evaluate, choices.MIN),
    "fmax": _ignoring_nan(choices.max),
    "fmin": _ignoring_nan(choices.min),
    "clip": lambda x, low, high: choices.min(choices.max(x, low), high),
    "less": _on_numbers(operator.lt),
    "less_equal": _on_numbers(operator.le),
    "greater": _on_numbers(operator.gt),
    "greater_equal": _on_numbers(operator.ge),
    "equal": _on_numbers(operator.eq),
    "not_equal": _on_numbers(operator.ne),
    "isnan": _on_numbers(lambda x: x != x),
    "isinf": _on_numbers(lambda x: abs(x) == math.inf),
    "isfinite": _on_numbers(lambda x: abs(x) < math.inf),
    **{f"logical_{name}": function for name, function in _LOGIC.items()},
    **{f"bitwise_{name}": _on_conditions(_LOGIC[name]) for name in ("and", "or", "xor")},
    "invert": _on_conditions(_LOGIC["not"]),
}


def _matmul(a: Numbers, b: Numbers) -> Any:
    """`a @ b`, with one dot for each entry."""
    left, right = object_array(a), object_array(b)
    if not (left.ndim and right.ndim) or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise ValueError(f"cannot multiply matrices of shapes {left.shape} and {right.shape}")
    rows, columns = lists_along(left), lists_along(right.swapaxes(-1, -2) if right.ndim > 1 else right)
    if left.ndim > 1 and right.ndim > 1:
        rows, columns = rows[..., :, None], columns[..., None, :]
    return _dots(rows, columns)


def _vecdot(a: Numbers, b: Numbers, *, axis: int = -1, keepdims: bool = False) -> Any:
    left, right = np.moveaxis(object_array(a), axis, -1), np.moveaxis(object_array(b), axis, -1)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"expected vectors of one length, not {left.shape[-1]} and {right.shape[-1]}")
    dots = _dots(lists_along(left), lists_along(right))
    return np.expand_dims(object_array(dots), axis) if keepdims else dots


def _dots(rows: np.ndarray, columns: np.ndarray) -> Any:
    with np.errstate(all="ignore"):
        return np.frompyfunc(lambda row, column: evaluate(sums.DOT, *row, *column), 2, 1)(rows, columns)


def _dot(a: Numbers, b: Numbers, out: np.ndarray | None = None) -> object:
    if out is not None:
        out[...] = _dot(a, b)
        return out
    left, right = object_array(a), object_array(b)
    return _matmul(left, right) if left.ndim and right.ndim in (1, 2) else np.dot(left, right)


def _where(condition: Numbers, *branches: Numbers) -> object:
    return choices.where(condition, *branches) if branches else np.nonzero(object_array(condition))


def _clip(a: Numbers, *bounds: Any, **options: Any) -> object:
    clipped = np.clip.__wrapped__(as_ours(object_array(a)), *bounds, **options)  # type: ignore[attr-defined]
    return clipped if np.ndim(clipped) else object_array(clipped).item()


def _look_up(table: np.ndarray, index: Any) -> object:
    """`table[index]`, where parts of the index are Values."""
    parts = list(index) if isinstance(index, tuple) else [index]
    for axis, part in enumerate(parts):
        if isinstance(part, slice | int | np.integer):
            continue
        others = [other for other in parts[:axis] + parts[axis + 1 :] if not isinstance(other, slice)]
        if part is None or part is Ellipsis or (np.ndim(part) and others):
            raise IndexError("with Values in an index, the rest may be only numbers and slices, or one array alone")
        if np.ndim(part):
            picked = [_look_up(table, (*parts[:axis], entry, *parts[axis + 1 :])) for entry in object_array(part).flat]
            stacked = object_array(picked).reshape(np.shape(part) + object_array(picked).shape[1:])
            return as_ours(np.moveaxis(stacked, range(np.ndim(part)), range(axis, axis + np.ndim(part))))
        if isinstance(part, Unknown) and part._is_logical():
            raise IndexError("a mask that depends on the row would give each row another shape; use np.where")
        chosen = choices.entry_at(np.moveaxis(table, axis, 0), part)
        rest = (*parts[:axis], *parts[axis + 1 :])
        return chosen[rest] if rest else chosen
    return table[index]


def _vectorised(name: str) -> Callable[..., Any]:
    if name in _OPERATORS:
        return getattr(np, name)
    identity = {"logical_and": True, "logical_or": False}.get(name)
    operands = 3 if name == "clip" else getattr(getattr(np, name, None), "nin", 1)
    return np.frompyfunc(ON_NUMBERS[name], operands, 1, identity=identity)


array.UFUNCS.update(
    {name: _vectorised(name) for name in ON_NUMBERS},
    divmod=lambda a, b: (array.UFUNCS["floor_divide"](a, b), array.UFUNCS["remainder"](a, b)),
    matmul=_matmul,
    vecdot=_vecdot,
    matvec=lambda matrix, vector: _matmul(matrix, object_array(vector)[..., None])[..., 0],
    vecmat=lambda vector, matrix: _matmul(object_array(vector)[..., None, :], matrix)[..., 0, :],
)
array.REDUCTIONS.update(
    add=partial(reduce_over, sums.sum),
    maximum=partial(reduce_over, choices.max),
    minimum=partial(reduce_over, choices.min),
)
array.FUNCTIONS.update({f"linalg.{name}": getattr(linear_algebra, name) for name in linear_algebra.__all__})
array.FUNCTIONS.update(numpy_recipes.RECIPES)
array.FUNCTIONS.update({"dot": _dot, "where": _where, "clip": _clip, "__getitem__": _look_up})
