"""exp, log and the hyperbolic functions on whole vectors. LLVM's own would call the C library once for each lane.

Each uses range reduction. For example, exp writes x as k ln 2 + r with a whole number k and a small r, so that
eˣ = 2ᵏ eʳ. A short polynomial gives eʳ to about the last bit, and 2ᵏ is made by writing k into a double's exponent.
"""

import math
from collections.abc import Sequence

from .emit import Var

# ln 2 in two parts. The first ends in 21 zero bits, so its product with any exponent is exact.
LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
ROUNDER = 1.5 * 2.0**52  # adding this rounds to a whole number, which is left in the low bits

# (eʳ − 1 − r) / r² for |r| ≤ ½ ln 2, by mpmath.chebyfit. Taylor's 1/2!, 1/3!, ... would need two terms more.
_EXP_TAIL = (
    0.5000000000000001, 0.16666666666666669, 0.041666666666624164, 0.008333333333330065, 0.0013888888917196719,
    0.00019841269863040545, 2.4801521322368692e-05, 2.7557268480310024e-06, 2.7620075879983367e-07,
    2.5100375832561234e-08,
)  # fmt: skip

# tanh y = y (1 + a₁y² + a₂y⁴) / (1 + b₁y² + b₂y⁴) for |y| ≤ ¼ ln 2, made exact at Chebyshev's points in y².
_TANH_ABOVE = 0.11109937315030641, 0.001057419091401552
_TANH_BELOW = 0.444432706483634, 0.015868321254482187
_SMALL = 2.0**-128  # a unit in which the tail of tanh does not underflow
_TOO_LARGE_TO_SQUARE = 1e150


def polynomial(x: Var, coefficients: Sequence[float]) -> Var:
    """Σ coefficients[n] xⁿ. The even and the odd terms form two chains that the processor runs side by side."""
    square = x * x
    halves = []
    for chain in coefficients[0::2], coefficients[1::2]:
        total = x.like(chain[-1])
        for coefficient in chain[-2::-1]:
            total = total.multiply_add(square, coefficient)
        halves.append(total)
    return halves[1].multiply_add(x, halves[0])


def _split(x: Var, step: float) -> tuple[Var, Var]:
    """k and the smallest r such that x = k × step × ln 2 + r. k comes as the low bits of an integer."""
    shifted = x.multiply_add(1 / (step * math.log(2)), ROUNDER)
    k = shifted - ROUNDER
    return shifted.cast("bitcast", "i64"), k.multiply_add(-step * LN2_LOW, k.multiply_add(-step * LN2_HIGH, x))


def _reduce(x: Var) -> tuple[Var, Var]:
    """k and p such that eˣ = 2ᵏ (1 + p)."""
    k, r = _split(x, 1.0)
    return k, (r * r).multiply_add(polynomial(r, _EXP_TAIL), r)


def _two_to_the(k: Var) -> Var:
    return ((k + 1023) << 52).cast("bitcast", "double")


def exp(x: Var) -> Var:
    """eˣ."""
    vanishes = x < -746.0
    k, p = _reduce(vanishes.select(0.0, x.at_most(710.0)))  # underflow is slow on some processors
    half = k >> 1  # 2ᵏ itself may be out of range when the result is not
    first = _two_to_the(half)
    return vanishes.select(0.0, first.multiply_add(p, first) * _two_to_the(k - half))


def expm1(x: Var) -> Var:
    """eˣ − 1."""
    k, p = _reduce((x < -40.0).select(-40.0, x).at_most(710.0))
    half = _two_to_the(k - 1)
    return (abs(x) < 2.0**-54).select(x, 2 * half.multiply_add(p, half - 0.5))


def _tanh_fractions(x: Var) -> tuple[Var, Var, Var]:
    """The numerators of tanh |x| and of 1 − tanh |x|, and their denominator. The second is in _SMALL units.

    With |x| = y − k ln 2 / 2 and tanh y = b / (b + m), the numerators are b + m (1 − 2ᵏ) / 2 and 2ᵏ m.
    """
    k, y = _split(abs(x).at_most(375.0), -0.5)
    z = y * y
    b = (y * z).multiply_add(polynomial(z, _TANH_ABOVE), y)
    m = 1 + z.multiply_add(polynomial(z, _TANH_BELOW), -b)
    scale = _two_to_the(k + 128)  # 2ᵏ itself would underflow before the derivative does
    part, rest = scale.multiply_add(-_SMALL / 2, 0.5).multiply_add(m, b), scale * m
    return part, rest, rest.multiply_add(_SMALL, part)


def tanh(x: Var) -> Var:
    """The hyperbolic tangent."""
    part, _, whole = _tanh_fractions(x)
    return (part / whole).intrinsic("copysign", x)


def sech_squared(x: Var) -> Var:
    """1 − tanh² x = 2u − u², where u = 1 − tanh |x|. No subtraction goes into u, so it is accurate for large x."""
    _, rest, whole = _tanh_fractions(x)
    u = rest / whole
    return (u * -(_SMALL**2)).multiply_add(u, u * (2 * _SMALL))


def sinh(x: Var) -> Var:
    """The hyperbolic sine."""
    t = expm1(abs(x))
    return (0.5 * (t + t / (t + 1))).intrinsic("copysign", x).with_fallback(abs(x) > 709.0, "sinh", x)


def cosh(x: Var) -> Var:
    """The hyperbolic cosine."""
    t = exp(abs(x))
    return t.multiply_add(0.5, 0.5 / t).with_fallback(abs(x) > 709.0, "cosh", x)


def asinh(x: Var) -> Var:
    """ln(x + √(x² + 1)), rearranged so that no digits are lost near 0."""
    size, square = abs(x), x * x
    result = log1p(size + square / (1 + (1 + square) ** 0.5))
    return result.intrinsic("copysign", x).with_fallback(size > _TOO_LARGE_TO_SQUARE, "asinh", x)


def acosh(x: Var) -> Var:
    """ln(x + √(x² − 1)), rearranged so that no digits are lost near 1."""
    result = log1p((x - 1) + ((x - 1) * (x + 1)) ** 0.5)
    return (x < 1.0).select(math.nan, result).with_fallback(x > _TOO_LARGE_TO_SQUARE, "acosh", x)


def atanh(x: Var) -> Var:
    """½ ln((1 + x) / (1 − x))."""
    return (0.5 * log1p(2 * abs(x) / (1 - abs(x)))).intrinsic("copysign", x).with_fallback(abs(x) > 1.0, "atanh", x)


def exponent_and_fraction(x: Var) -> tuple[Var, Var]:
    """k and f such that x = 2ᵏ (1 + f), with 1 + f from √½ to √2."""
    is_subnormal = x < 2.0**-1022
    bits = is_subnormal.select(x * 2.0**54, x).cast("bitcast", "i64")
    # Adding the bits of 1 less those of √½ makes the exponent step up at √2 and not at 2.
    exponent = (bits + (0x3FF0000000000000 - 0x3FE6A09E667F3BCD)) >> 52
    f = (bits - ((exponent - 1023) << 52)).cast("bitcast", "double") - 1
    return exponent.cast("trunc", "i32").cast("sitofp", "double") - is_subnormal.select(1023.0 + 54, 1023.0), f


def with_special_cases_of_log(x: Var, logarithm: Var) -> Var:
    """`logarithm` where x is finite and above 0. Elsewhere it is -inf, inf or NaN, as the C library has it."""
    return (x <= 0.0).select(x.equals(0.0).select(-math.inf, math.nan), (x < math.inf).select(logarithm, x))


def log(x: Var) -> Var:
    """With x = 2ᵏ (1 + f) and s = f / (2 + f), ln x = k ln 2 + 2 (s + s³/3 + s⁵/5 + ...)."""
    k, f = exponent_and_fraction(x)
    s = f / (2 + f)
    z = s * s
    tail = z * polynomial(z, [2 / n for n in range(3, 23, 2)])
    # 2s = f − s f, which keeps the exact f as the leading term.
    return with_special_cases_of_log(x, k.multiply_add(LN2_HIGH, f + s.multiply_add(tail - f, k * LN2_LOW)))


def log1p(x: Var) -> Var:
    """ln(1 + x), corrected for what rounding 1 + x lost."""
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return rounded.equals(1.0).select(x, log(rounded) + (abs(lost) < 1.0).select(lost, 0.0))
