"""exp, log and their relatives on whole vectors. LLVM would call the C library once for each lane.

Each reduces its argument to a small range, where a short series is exact to the last bit or so.
"""

import math
from collections.abc import Sequence

from .emit import Var

# ln 2 in two parts. The first ends in 21 zero bits, so its product with any exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
_ROUNDER = 1.5 * 2.0**52  # adding this rounds to a whole number, which is left in the low bits


def _series(x: Var, coefficients: Sequence[float]) -> Var:
    """Σ coefficients[n] xⁿ. The even and the odd terms form two chains that the processor runs side by side."""
    square = x * x
    halves = []
    for chain in coefficients[0::2], coefficients[1::2]:
        total = x.like(chain[-1])
        for coefficient in chain[-2::-1]:
            total = total.times_plus(square, coefficient)
        halves.append(total)
    return halves[1].times_plus(x, halves[0])


def _clamp(x: Var, low: float, high: float) -> Var:
    """Keeps a NaN."""
    x = (x < low).select(low, x)
    return (x > high).select(high, x)


def _reduce(x: Var) -> tuple[Var, Var]:
    """k and p such that eˣ = 2ᵏ (1 + p). k comes as the low bits of an integer."""
    shifted = x.times_plus(1 / math.log(2), _ROUNDER)
    k = shifted - _ROUNDER
    r = k.times_plus(-_LN2_LOW, k.times_plus(-_LN2_HIGH, x))
    tail = _series(r, [1 / math.factorial(n) for n in range(2, 14)])
    return shifted.cast("bitcast", "i64"), (r * r).times_plus(tail, r)


def _two_to_the(k: Var) -> Var:
    return ((k + 1023) << 52).cast("bitcast", "double")


def exp(x: Var) -> Var:
    """eˣ."""
    vanishes = x < -746.0
    k, p = _reduce(vanishes.select(0.0, (x > 710.0).select(710.0, x)))  # underflow is slow on some processors
    half = k >> 1  # 2ᵏ itself may be out of range when the result is not
    first = _two_to_the(half)
    return vanishes.select(0.0, first.times_plus(p, first) * _two_to_the(k - half))


def expm1(x: Var) -> Var:
    """eˣ − 1."""
    k, p = _reduce(_clamp(x, -40.0, 710.0))
    half = _two_to_the(k - 1)
    return (abs(x) < 2.0**-54).select(x, 2 * half.times_plus(p, half - 0.5))


def tanh(x: Var) -> Var:
    """(e²ˣ − 1) / (e²ˣ + 1), on |x| with the sign put back."""
    size = abs(x)
    k, p = _reduce(2 * (size > 20.0).select(20.0, size))
    scale = _two_to_the(k)
    growth = scale.times_plus(p, scale - 1)
    return (growth / (growth + 2)).intrinsic("copysign", x)


def sech_squared(x: Var) -> Var:
    """1 / cosh² x."""
    small = exp(-2 * abs(x))
    return 4 * small / small.times_plus(2 + small, 1.0)


def log(x: Var) -> Var:
    """With x = 2ᵏ (1 + f) and s = f / (2 + f), ln x = k ln 2 + 2 (s + s³/3 + s⁵/5 + ...)."""
    is_subnormal = x < 2.0**-1022
    bits = is_subnormal.select(x * 2.0**54, x).cast("bitcast", "i64")
    exponent = (bits + (0x3FF0000000000000 - 0x3FE6A09E667F3BCD)) >> 52  # so that 1 + f is from √½ to √2
    f = (bits - ((exponent - 1023) << 52)).cast("bitcast", "double") - 1
    k = exponent.cast("trunc", "i32").cast("sitofp", "double") - is_subnormal.select(1023.0 + 54, 1023.0)
    s = f / (2 + f)
    z = s * s
    tail = z * _series(z, [2 / n for n in range(3, 23, 2)])
    # 2s = f − s f, which keeps the exact f as the leading term.
    result = k.times_plus(_LN2_HIGH, f + s.times_plus(tail - f, k * _LN2_LOW))
    result = (x < math.inf).select(result, x)
    return (x <= 0.0).select(x.equals(0.0).select(-math.inf, math.nan), result)


def log1p(x: Var) -> Var:
    """ln(1 + x), corrected for what rounding 1 + x lost."""
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return rounded.equals(1.0).select(x, log(rounded) + (abs(lost) < 1.0).select(lost, 0.0))


def small_power(x: Var, exponent: float) -> Var:
    """x to one of SMALL_POWERS, without the C library."""
    whole, half = divmod(abs(exponent), 1)
    result = None
    if half:
        x = x.equals(-math.inf).select(math.inf, x + 0.0)  # pow, unlike sqrt, drops the sign of -inf and -0
        result = x.intrinsic("sqrt")
    if exponent < 0:
        result = 1 / (x if result is None else result)
        for _ in range(int(whole) - (not half)):
            result = result / x
        return result
    for _ in range(int(whole)):
        result = x if result is None else result * x
    assert result is not None
    return result


SMALL_POWERS = frozenset({-3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.5, 2.0, 3.0, 4.0})
