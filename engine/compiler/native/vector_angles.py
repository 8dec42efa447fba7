"""The trigonometric functions and their inverses on whole vectors, by range reduction as in `vector_math`.

Each polynomial is a Chebyshev fit by mpmath, with its lowest power first.
"""

import math

from .emit import Var
from .vector_math import ROUNDER, polynomial

# π/2 in four parts. The first three have 33 bits, so their products with a count of quarter turns are exact.
_QUARTER_TURN = tuple(
    map(float.fromhex, ["0x1.921fb544p0", "0x1.0b4611a6p-34", "0x1.3198a2ep-69", "0x1.b839a252049c1p-104"])
)
_FAR = 2.0**20  # beyond this, the C library takes over
_HALF_PI, _HALF_PI_LOW = math.pi / 2, 6.123233995736766e-17

# (sin r / r − 1) / r² and (cos r − 1 + r²/2) / r⁴, in r², for |r| ≤ π/4.
_SIN = (
    -0.16666666666666666, 0.008333333333330925, -0.00019841269836722418,
    2.755731608381636e-06, -2.5051127944014188e-08, 1.5917848524808262e-10,
)  # fmt: skip
_COS = (
    0.041666666666666664, -0.0013888888888887382, 2.480158729874307e-05,
    -2.7557317260008837e-07, 2.087614382799313e-09, -1.1382456778061164e-11,
)  # fmt: skip
# (atan t / t − 1) / t² for |t| ≤ tan π/8, and (asin t / t − 1) / t² for |t| ≤ ½.
_ATAN = (
    -0.3333333333333333, 0.1999999999999548, -0.14285714284657894, 0.11111111014561013, -0.09090904549884611,
    0.07692182535116648, -0.06664502215671447, 0.058580687568615106, -0.05085030492810941, 0.03921955253255129,
    -0.019162068915902577,
)  # fmt: skip
_ASIN = (
    0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247, 0.02237217294214989,
    0.017352392720869973, 0.013971212973552933, 0.011479177415184906, 0.01032281435018578, 0.005457506718640358,
    0.01740087944269402, -0.014851887071247204, 0.028757851367421566,
)  # fmt: skip


def _reduced(x: Var) -> tuple[Var, ...]:
    """With x = k π/2 + r: sin r, cos r, k as an integer's low bits, and whether x is far. sin and cos share these."""
    if not x.reduced_angle:
        shifted = x.multiply_add(2 / math.pi, ROUNDER)
        k, r = shifted - ROUNDER, x
        for part in _QUARTER_TURN:
            r = k.multiply_add(-part, r)
        z = r * r
        sine, cosine = (
            (r * z).multiply_add(polynomial(z, _SIN), r),
            z.multiply_add(z.multiply_add(polynomial(z, _COS), -0.5), 1.0),
        )
        sine = x.equals(0.0).select(x, sine)  # sin −0 is −0
        x.reduced_angle = sine, cosine, shifted.cast("bitcast", "i64"), abs(x) > _FAR
    return x.reduced_angle


def _is_odd(k: Var) -> Var:
    return (k << 63) < 0


def _negated_by_bit_1(x: Var, k: Var) -> Var:
    """−x where k mod 4 is 2 or 3, which is the half turn where the sine is negative. Otherwise x."""
    return (x.cast("bitcast", "i64") ^ ((k >> 1) << 63)).cast("bitcast", "double")


def sin(x: Var) -> Var:
    """The sine."""
    sine, cosine, k, is_far = _reduced(x)
    return _negated_by_bit_1(_is_odd(k).select(cosine, sine), k).with_fallback(is_far, "sin", x)


def cos(x: Var) -> Var:
    """The cosine."""
    sine, cosine, k, is_far = _reduced(x)
    return _negated_by_bit_1(_is_odd(k).select(sine, cosine), k + 1).with_fallback(is_far, "cos", x)


def tan(x: Var) -> Var:
    """The tangent."""
    sine, cosine, k, is_far = _reduced(x)
    return (_is_odd(k).select(-cosine, sine) / _is_odd(k).select(sine, cosine)).with_fallback(is_far, "tan", x)


def _odd_series(t: Var, coefficients: tuple[float, ...], low: Var | float = 0.0) -> Var:
    """t + t³ P(t²) + low, where P has these coefficients."""
    z = t * t
    return t + (t * z).multiply_add(polynomial(z, coefficients), low)


def _angle(y: Var, x: Var) -> Var:
    """The angle of a point with no negative coordinate, measured from the nearest of 0, π/4 and π/2."""
    is_low, is_high = y < x * math.tan(math.pi / 8), x < y * math.tan(math.pi / 8)
    t = is_low.select(y, is_high.select(-x, y - x)) / is_low.select(x, is_high.select(y, y + x))
    turns = is_low.select(0.0, is_high.select(1.0, 0.5))
    return turns.multiply_add(_HALF_PI, _odd_series(t, _ATAN, turns * _HALF_PI_LOW))


def atan(x: Var) -> Var:
    """The angle that has this tangent."""
    return _angle(abs(x), x.like(1.0)).intrinsic("copysign", x)


def atan2(y: Var, x: Var) -> Var:
    """The angle of the point (x, y)."""
    angle, size = _angle(abs(y), abs(x)), abs(x) + abs(y)
    angle = (x < 0.0).select(math.pi - (angle - 2 * _HALF_PI_LOW), angle).intrinsic("copysign", y)
    return angle.with_fallback((size < 1e-300) | (size > 1e300), "atan2", y, x)


def _reduced_asin(x: Var) -> tuple[Var, Var]:
    """Whether |x| is above ½, and an angle of at most π/6: half of acos |x| if it is, and otherwise asin |x|."""
    is_large = abs(x) > 0.5
    return is_large, _odd_series(is_large.select((0.5 - 0.5 * abs(x)).intrinsic("sqrt"), abs(x)), _ASIN)


def asin(x: Var) -> Var:
    """The angle that has this sine."""
    is_large, angle = _reduced_asin(x)
    return is_large.select(_HALF_PI - angle.multiply_add(2.0, -_HALF_PI_LOW), angle).intrinsic("copysign", x)


def acos(x: Var) -> Var:
    """The angle that has this cosine."""
    is_large, angle = _reduced_asin(x)
    near_ends = (x > 0.0).select(2 * angle, math.pi - 2 * (angle - _HALF_PI_LOW))
    return is_large.select(near_ends, _HALF_PI - (angle.intrinsic("copysign", x) - _HALF_PI_LOW))
