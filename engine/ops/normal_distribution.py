"""The standard normal distribution, for gelu.

Neither vector hardware nor the Array API has `erf`, so Φ is written here in plain arithmetic.
"""

import math

from ..core.arithmetic import exp, floor, polynomial, where
from ..core.node import Node
from ..core.numbers import Number
from ..core.op import LocalDerivatives, Op

_FAR = 40.0  # beyond this, the density underflows to 0

# With t = (a − 4) / (a + 4), this polynomial in t is Φ(−a) × exp(a² / 2) × (a + 4) to within 2e-17, for a
# from 0 to 40. It is a Chebyshev fit by mpmath.chebyfit, highest power first.
_TAIL = (
    -9.990624160023276e-10, -1.015295717649618e-11, 1.3976528155950821e-08, 1.4842390072751344e-08,
    -7.634712843441086e-08, -1.546196819122192e-07, 2.6354310560684456e-07, 1.0200713392568465e-06,
    -6.249906995369785e-07, -5.919013186154044e-06, 7.149308325478401e-07, 3.51442149682578e-05,
    -1.9078434059248706e-06, -0.00023109482414997105, 0.00013334424978358428, 0.0016308184424805887,
    -0.0034796923618040597, -0.007540188965625017, 0.06039657489067665, -0.1865218579596934,
    0.38713740074221936, -0.6078966419718917, 0.7552851304157515,
)  # fmt: skip


def _distance(x: Number) -> Number:
    return where(abs(x) > _FAR, _FAR, abs(x))


def _bell(a: Number) -> Number:
    """exp(−a² / 2). Rounding a² would cost up to three digits, so a is split to square its bulk exactly."""
    bulk = floor(a * 2.0**20) / 2.0**20
    rest = (bulk - a) * (a + bulk) / 2
    height = exp(-0.5 * (bulk * bulk))
    return height + height * (rest * (1 + rest * (1 / 2 + rest / 6)))


def normal_density(x: Number) -> Number:
    """φ(x) = exp(−x² / 2) / √(2π)."""
    if isinstance(x, Node):  # a Value gets one node with a rule of its own, and not the approximation's fifty
        return x._apply_unary(NORMAL_DENSITY)
    return _bell(_distance(x)) / math.sqrt(2 * math.pi)


def normal_probability(x: Number) -> Number:
    """Φ(x): the chance that a standard normal draw is below x."""
    if isinstance(x, Node):
        return x._apply_unary(NORMAL_PROBABILITY)
    a = _distance(x)
    t = (a - 4) / (a + 4)
    tail = _bell(a) * (polynomial(t, _TAIL[::-1]) / (a + 4))
    return where(x > 0, 1 - tail, tail)


def normal_rule(x: float) -> LocalDerivatives:
    """A distribution function has the density as its derivative."""
    return (normal_density(x),)


def density_rule(x: float) -> LocalDerivatives:
    """The chain rule on exp(−x² / 2)."""
    return (-x * normal_density(x),)


NORMAL_PROBABILITY = Op("Φ", normal_probability, normal_rule, ["φ({0})"])
NORMAL_DENSITY = Op("φ", normal_density, density_rule, ["−{0} × {out}"])
