"""The functions of statistics: erf and lgamma.

Neither vector hardware nor the Array API has them, so they are written here in plain arithmetic. Each polynomial is a
Chebyshev fit by mpmath, lowest power first.
"""

import functools
import math
from fractions import Fraction

import numpy as np

from ..core.arithmetic import divisor, exp, log, polynomial, power, where
from ..core.numbers import OFF, Number
from ..core.op import LocalDerivatives, Op
from ..core.primitives import Primitive
from .broadcasting import evaluate, unary_function
from .normal_distribution import normal_probability

# erf x / x, in x², for |x| ≤ 1.
_ERF = (
    1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
    -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
    -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10,
)  # fmt: skip
# lgamma(2 + t) / t, for |t| ≤ ½.
_LGAMMA = (
    0.42278433509846713, 0.3224670334241132, -0.06735230105319814, 0.02058080842778457, -0.0073855510286681535,
    0.002890510330738737, -0.0011927539120010226, 0.0005096695248853096, -0.00022315475074520367,
    9.945750909889392e-05, -4.4926351103833334e-05, 2.050726741605779e-05, -9.438458716242811e-06,
    4.374374916915131e-06, -2.0449201467015115e-06, 9.578663334114758e-07, -4.303558760359961e-07,
    2.0304806751615227e-07, -1.3412819758517287e-07, 6.379047507619774e-08,
)  # fmt: skip
# The Bernoulli numbers B₂, B₄ and so on.
_BERNOULLI = tuple(map(Fraction, ["1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510"]))
_LARGE = 10  # from here on, Stirling's series is exact to the last digit


def _erf(x: Number) -> Number:
    if type(x) is float:
        return math.erf(x)
    tail = 2 * normal_probability(-math.sqrt(2) * abs(x))
    return where(abs(x) < 1, x * polynomial(x * x, _ERF), where(x > 0, 1 - tail, tail - 1))


def erf_rule(x: float) -> LocalDerivatives:
    """erf is the area under a bell curve, so that curve is its derivative."""
    return (2 / math.sqrt(math.pi) * exp(-x * x),)


ERF = Op("erf", _erf, erf_rule, ["2 / sqrt(π) × exp(−{0}²)"])
erf = unary_function(ERF, "The error function: the chance that a normal draw of variance ½ lies within ±x.")


@functools.cache
def _stirling(order: int) -> list[float]:
    """The coefficients, in 1 / x², of the tail of lgamma's derivative of this order, less its sign and a power of x."""
    factorial = math.factorial
    return [float(b * factorial(2 * k + order - 2) / factorial(2 * k)) for k, b in enumerate(_BERNOULLI, 1)]


def _off_whole(x: Number) -> Number:
    """π times the way from the nearest whole number to x. Unlike πx, it loses no digits."""
    return math.pi * (x - Primitive.ROUND.of(x))


def _lgamma(x: Number) -> Number:
    """ln |Γ(x)|: a polynomial between 1½ and 2½, and Stirling's series for a large x.

    Γ(x + 1) = x Γ(x) leads from any other small x to the polynomial, and Γ(x) Γ(−x) = −π / (x sin πx) from below 0.
    """
    a = abs(x)
    whole = Primitive.ROUND.of(a)
    t, product = a - whole, 1.0
    for step in range(2, _LARGE):
        product = where(whole > step, product * (step + t), product)
    correction = log(where(whole > 2, product, where(whole == 2, 1.0, where(whole == 1, a, a + a * a))))
    small = t * polynomial(t, _LGAMMA) + where(whole > 2, correction, -correction)
    leading = (a - 0.5) * (log(a) - 1)
    large = leading + (0.5 * math.log(2 * math.pi) - 0.5 + polynomial(power(a, -2), _stirling(0)) / divisor(a))
    of_size = where(a < _LARGE, small, large)
    reflected = log(math.pi / divisor(abs(Primitive.SIN.of(_off_whole(x))))) - log(a) - of_size
    return where(a == math.inf, a, where(x < 0, reflected, of_size))


def lgamma_rule(x: float) -> LocalDerivatives:
    """The derivative of ln Γ is called the digamma function, ψ."""
    return (evaluate(POLYGAMMA, x, 0),)


LGAMMA = Op("lgamma", _lgamma, lgamma_rule, ["ψ({0}, 0)"])
lgamma = unary_function(LGAMMA, "ln |Γ(x)|, where Γ(n + 1) is n!.")


def _polygamma(x: Number, order: float) -> Number:
    """A derivative of ψ. ψ(x + 1) = ψ(x) + 1 / x leads to a large x, and ψ(1 − x) = ψ(x) + π cot πx to one above 0."""
    n, a = int(order), where(x < 0, 1 - x, x)
    steps = sum(power(a + step, -n - 1) for step in range(_LARGE + n))
    z, sign, factorial = a + (_LARGE + n), (-1) ** (n + 1), math.factorial
    tail = factorial(n) / 2 + polynomial(power(z, -2), _stirling(n + 1)) / z
    leading = factorial(n - 1) * power(z, -n) if n else -log(z)
    of_positive = sign * (leading + tail * power(z, -n - 1) + factorial(n) * steps)

    in_cot = [math.pi, 0.0]  # each derivative of π cot πx is a polynomial in cot πx; highest power first
    for _ in range(n):
        in_cot = np.convolve(np.polyder(in_cot), [-math.pi, 0, -math.pi]).tolist()
    cot = 1 / divisor(Primitive.TAN.of(_off_whole(x)))
    return where(x < 0, -sign * of_positive - polynomial(cot, in_cot[::-1]), of_positive)


def polygamma_rule(x: float, order: float) -> LocalDerivatives:
    """Each is the derivative of the one before."""
    return evaluate(POLYGAMMA, x, order + 1), OFF


POLYGAMMA = Op("ψ", _polygamma, polygamma_rule, ["ψ({0}, {1} + 1)", "0"])
