"""Powers, and logarithms to other bases, on whole vectors.

xʸ is exp(y ln x), and y magnifies the error in ln x up to 700 times. So here a logarithm is a pair: its rounded
value, and what rounding lost. That takes a fused multiply-add; without one, the C library does the work.
"""

import math
from functools import reduce
from operator import mul, truediv

from .emit import Var
from .vector_math import LN2_HIGH, LN2_LOW, exp, exponent_and_fraction, polynomial, with_special_cases_of_log

Pair = tuple[Var, Var]

_TWO_THIRDS = 2 / 3, 3.700743415417188e-17
_LOG2_E, _LOG10_E = (1.4426950408889634, 2.0355273740931033e-17), (0.4342944819032518, 1.098319650216765e-17)
# (2 atanh s − 2s − ⅔s³) / s⁵, in s², for |s| ≤ 0.172, by mpmath.chebyfit.
_LOG_TAIL = (
    0.4, 0.28571428571428564, 0.22222222222228474, 0.1818181817964375, 0.15384615763089002,
    0.13333296383770035, 0.11766819635030862, 0.1045618137850734, 0.10763745836653364,
)  # fmt: skip

SMALL_POWERS = frozenset({-3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.5, 2.0, 3.0, 4.0})


def _product(a: Pair, b: tuple[Var | float, Var | float]) -> Pair:
    """a × b in twice the precision. A fused multiply-add gives the rounding error of a product exactly."""
    high = a[0] * b[0]
    return high, a[1].multiply_add(b[0], a[0].multiply_add(b[1], a[0].multiply_add(b[0], -high)))


def _sum(larger: Var, smaller: Var, low: Var) -> Pair:
    """The sum of the three in twice the precision. `low` is already as small as a rounding error."""
    high = larger + smaller
    return high, low + (smaller - (high - larger))


def _log(x: Var) -> Pair:
    """ln x in twice the precision, for a finite x above 0. The method is that of `vector_math.log`."""
    k, f = exponent_and_fraction(x)
    reciprocal = 1 / (2 + f)
    s = f * reciprocal
    s_low = s.multiply_add(-f, s.multiply_add(-2.0, f)) * reciprocal  # f − s (2 + f), with nothing lost
    square = _product((s, s_low), (s, s_low))
    cube = _product(square, (s, s_low))
    third, third_low = _product(cube, _TWO_THIRDS)
    low = (cube[0] * square[0]).multiply_add(polynomial(square[0], _LOG_TAIL), s_low.multiply_add(2.0, third_low))
    high, low = _sum(k * LN2_HIGH, *_sum(2 * s, third, k.multiply_add(LN2_LOW, low)))
    return _sum(high, low, x.like(0.0))


def _log_to_base(x: Var, name: str, factor: tuple[float, float]) -> Var:
    if not x.function.has_fused_multiply_add:
        return x.library_call(name)
    high, low = _product(_log(x), factor)
    return with_special_cases_of_log(x, high + low)


def log2(x: Var) -> Var:
    """The logarithm to base 2, which is exact for a power of 2."""
    return _log_to_base(x, "log2", _LOG2_E)


def log10(x: Var) -> Var:
    """The logarithm to base 10, which is exact for a power of 10."""
    return _log_to_base(x, "log10", _LOG10_E)


def pow(x: Var, y: Var) -> Var:
    """xʸ."""
    if not x.function.has_fused_multiply_add:
        return x.library_call("pow", y)
    high, low = _product(_log(abs(x)), (y, 0.0))
    size = exp(high)
    size = x.equals(0.0).select(0.0, size.multiply_add(low, size))
    is_whole, is_even = y.intrinsic("floor").equals(y), (0.5 * y).intrinsic("floor").equals(0.5 * y)
    result = is_whole.select(is_even.select(size, size.intrinsic("copysign", x)), (x < 0.0).select(math.nan, size))
    is_ordinary = (abs(x) < math.inf) & (x.equals(0.0).select(y > 0.0, (abs(y) < 1e300) & (high < 709.0)))
    return result.with_fallback(~is_ordinary, "pow", x, y)


def small_power(x: Var, exponent: float) -> Var:
    """x to one of SMALL_POWERS, without the C library."""
    whole, half = divmod(abs(exponent), 1)
    factors = [x] * int(whole)
    if half:
        x = x.equals(-math.inf).select(math.inf, x + 0.0)  # pow, unlike sqrt, drops the sign of -inf and -0
        factors = [x.intrinsic("sqrt")] + [x] * int(whole)
    return reduce(mul, factors) if exponent > 0 else reduce(truediv, factors, x.like(1.0))
