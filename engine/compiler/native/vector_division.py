"""`%` and `//` on whole vectors. They take the steps that Python takes for floats, and so give the very same bits."""

import math

from .emit import Var


def _fmod(x: Var, y: Var) -> Var:
    """The remainder that has the sign of x. It is exact, because a fused multiply-add rounds only once."""
    quotient = (x / y).intrinsic("trunc")
    rest = (-quotient).intrinsic("fma", y, x)
    # The division may have rounded up to a whole number, as 1 / 0.1 does. Then one y too many has been taken off.
    rest = _have_opposite_signs(rest, x).select(rest + y.intrinsic("copysign", x), rest)
    return rest.with_fallback((abs(quotient) >= 2.0**53) | abs(y).equals(math.inf), "fmod", x, y)


def _have_opposite_signs(a: Var, b: Var) -> Var:
    return a.differs(0.0) & ((a < 0.0) ^ (b < 0.0))


def remainder(x: Var, y: Var) -> Var:
    """x % y, which has the sign of y."""
    rest = _fmod(x, y)
    return _have_opposite_signs(rest, y).select(rest + y, rest).intrinsic("copysign", y)


def floor_divide(x: Var, y: Var) -> Var:
    """x // y. It goes with `remainder`, so 1 // 0.1 is 9 although 1 / 0.1 rounds to 10."""
    rest = _fmod(x, y)
    nearly_whole = (x - rest) / y - _have_opposite_signs(rest, y).select(1.0, 0.0)
    below = nearly_whole.intrinsic("floor")
    whole = (nearly_whole - below > 0.5).select(below + 1, below)
    return y.equals(0.0).select(x / y, whole.intrinsic("copysign", x / y))
