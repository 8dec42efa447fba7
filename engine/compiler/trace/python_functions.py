"""What the functions of `math`, and a list's `[]`, do with numbers that are not known yet."""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from ...core.arithmetic import both, divisor, either, holds, log, power, total, where
from ...core.numbers import Number
from ...ops.choices import entry_at
from ...ops.normal_distribution import normal_probability
from ...ops.numpy_names import ON_NUMBERS
from ...ops.registry import FUNCTIONS
from ...value import Value
from .row_value import RowValue
from .symbols import Symbol


def _log(x: Number, base: Number | None = None) -> Number:
    if base is None:
        return log(x)
    holds(base > 0)  # the base 0 would give a finite quotient
    return log(x) / divisor(log(base))


def _hypot(*sides: Number) -> Number:
    return reduce(FUNCTIONS["hypot"], sides[1:], abs(sides[0]))


def _copysign(size: Number, sign: Number) -> Number:
    holds(sign == sign)  # only the eager engine can see the sign of a NaN
    return where(either(sign < 0, 1 / divisor(sign) < 0), -abs(size), abs(size))


def _isclose(a: Number, b: Number, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Number:
    holds(both(rel_tol >= 0, abs_tol >= 0))
    gap = abs(a - b)
    is_near = either(gap <= abs_tol, either(gap <= rel_tol * abs(a), gap <= rel_tol * abs(b)))
    return either(a == b, both(gap < math.inf, is_near))


def _whole(rounding: Callable[[Number], Number]) -> Callable[[Number], Number]:
    return lambda x: rounding(x) + 0.0  # an int has no −0


_AS_IN_NUMPY = "fabs", "exp2", "degrees", "radians", "isnan", "isinf", "isfinite"
_BY_NAME: dict[str, Callable[..., Number]] = {
    **{name: function for name, function in FUNCTIONS.items() if hasattr(math, name)},
    **{name: ON_NUMBERS[name] for name in _AS_IN_NUMPY},
    **{name: _whole(ON_NUMBERS[name]) for name in ("floor", "ceil", "trunc")},
    "log": _log,
    "pow": power,
    "hypot": _hypot,
    "copysign": _copysign,
    "isclose": _isclose,
    "fsum": total,
    "erfc": lambda x: 2 * normal_probability(-math.sqrt(2) * x),
}
MATH = {getattr(math, name): function for name, function in _BY_NAME.items()}
_NEVER_RAISE = {math.tanh, math.atan, math.atan2, math.erf, math.erfc, math.fabs, math.copysign}


def record_math(function: Callable[..., Any], numbers: Iterable[Number], options: dict[str, Any]) -> Number:
    """One of `MATH`. Python raises where we would give inf or NaN, so such a row is left to the eager engine."""
    result = MATH[function](*numbers, **options)
    if function not in _NEVER_RAISE and not (type(result) is Symbol and result._is_logical()):
        holds(abs(result) < math.inf)
    return result


class IndexableList(list[Any]):
    """A list of Values, or of plain numbers, that takes a row's number as its index with no need to branch."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        if type(index) in (RowValue, Symbol) and self and all(isinstance(item, Value | Symbol) for item in self):
            return entry_at(self, index)
        return super().__getitem__(index)
