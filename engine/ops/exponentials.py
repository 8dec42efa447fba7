"""Exponentials, logarithms, roots and the hyperbolic functions."""

import math

from .. import rules
from ..core.arithmetic import both, divisor, power, where
from ..core.numbers import Number
from ..core.op import LocalDerivatives, Op
from ..core.primitives import Primitive
from .broadcasting import unary_function
from .trigonometry import hypot

exp = unary_function(rules.EXP, "eˣ.")
log = unary_function(rules.LOG, "The natural logarithm.")

EXPM1 = Op("expm1", Primitive.EXPM1.of, rules.exp_rule, ["exp({0})"])
expm1 = unary_function(EXPM1, "eˣ − 1, accurate when x is tiny.")


def log1p_rule(x: float) -> LocalDerivatives:
    """The derivative of ln(1 + x) is 1 / (1 + x)."""
    return (1 / divisor(1 + x),)


LOG1P = Op("log1p", Primitive.LOG1P.of, log1p_rule, ["1 / (1 + {0})"])
log1p = unary_function(LOG1P, "ln(1 + x), accurate when x is tiny.")


def sqrt_rule(x: float) -> LocalDerivatives:
    """The power rule with n = ½."""
    return (0.5 / divisor(sqrt(x)),)


SQRT = Op("sqrt", Primitive.SQRT.of, sqrt_rule, ["1 / (2 × {out})"])
sqrt = unary_function(SQRT, "The square root.")


def _cube_root(x: Number) -> Number:
    """The float nearest to ⅓ is a little too small, so one step of Newton's method mends the power's last digits."""
    size = abs(x)
    guess = power(size, 1 / 3)
    root = guess - (guess - size / divisor(guess * guess)) / 3
    return where(both(size > 0, size < math.inf), where(x < 0, -root, root), x)


def cbrt_rule(x: float) -> LocalDerivatives:
    """The power rule with n = ⅓."""
    return (1 / divisor(3 * cbrt(x) ** 2),)


CBRT = Op("cbrt", _cube_root, cbrt_rule, ["1 / (3 × {out}²)"])
cbrt = unary_function(CBRT, "The cube root. Unlike x ** (1 / 3), it takes negative numbers too.")


def log2_rule(x: float) -> LocalDerivatives:
    """log₂ x is ln x / ln 2."""
    return (1 / math.log(2) / divisor(x),)


LOG2 = Op("log2", Primitive.LOG2.of, log2_rule, ["1 / ({0} × log(2))"])
log2 = unary_function(LOG2, "The logarithm to base 2.")


def log10_rule(x: float) -> LocalDerivatives:
    """log₁₀ x is ln x / ln 10."""
    return (1 / math.log(10) / divisor(x),)


LOG10 = Op("log10", Primitive.LOG10.of, log10_rule, ["1 / ({0} × log(10))"])
log10 = unary_function(LOG10, "The logarithm to base 10.")


def sinh_rule(x: float) -> LocalDerivatives:
    """The derivative of sinh is cosh."""
    return (cosh(x),)


SINH = Op("sinh", Primitive.SINH.of, sinh_rule, ["cosh({0})"])
sinh = unary_function(SINH, "The hyperbolic sine, (eˣ − e⁻ˣ) / 2.")


def cosh_rule(x: float) -> LocalDerivatives:
    """The derivative of cosh is sinh."""
    return (sinh(x),)


COSH = Op("cosh", Primitive.COSH.of, cosh_rule, ["sinh({0})"])
cosh = unary_function(COSH, "The hyperbolic cosine, (eˣ + e⁻ˣ) / 2.")


def asinh_rule(x: float) -> LocalDerivatives:
    """1 / √(x² + 1). The root is taken by hypot, so that x² cannot overflow."""
    return (1 / hypot(x, 1.0),)


ASINH = Op("asinh", Primitive.ASINH.of, asinh_rule, ["1 / sqrt({0}² + 1)"])
asinh = unary_function(ASINH, "The number whose sinh this is.")


def acosh_rule(x: float) -> LocalDerivatives:
    """1 / √(x² − 1), with a root for each factor, so that no digits are lost near 1 and x² cannot overflow."""
    return (1 / divisor(sqrt(x - 1) * sqrt(x + 1)),)


ACOSH = Op("acosh", Primitive.ACOSH.of, acosh_rule, ["1 / sqrt({0}² − 1)"])
acosh = unary_function(ACOSH, "The number, from 0 up, whose cosh this is.")


def atanh_rule(x: float) -> LocalDerivatives:
    """1 / (1 − x²), with 1 − x² factored so that no digits are lost near ±1."""
    return (1 / divisor((1 - x) * (1 + x)),)


ATANH = Op("atanh", Primitive.ATANH.of, atanh_rule, ["1 / (1 − {0}²)"])
atanh = unary_function(ATANH, "The number whose tanh this is.")
