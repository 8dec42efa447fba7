"""Exponentials, logarithms, roots and the hyperbolic functions."""

import math

from .. import rules
from ..explain.debugging import which  # noqa: F401
from ..numbers.arithmetic import divisor
from ..numbers.primitives import Primitive
from .op import Op, Slopes
from .spreading import function

exp = function(rules.EXP, "eˣ.")
log = function(rules.LOG, "The natural logarithm.")

EXPM1 = Op("expm1", Primitive.EXPM1.of, rules.exp_rule, ["exp({0})"])
expm1 = function(EXPM1, "eˣ − 1, accurate when x is tiny.")


def log1p_rule(x: float) -> Slopes:
    """ln(1 + x) has slope 1 / (1 + x)."""
    return (1 / divisor(1 + x),)


LOG1P = Op("log1p", Primitive.LOG1P.of, log1p_rule, ["1 / (1 + {0})"])
log1p = function(LOG1P, "ln(1 + x), accurate when x is tiny.")


def sqrt_rule(x: float) -> Slopes:
    """The power rule with n = ½."""
    return (0.5 / divisor(sqrt(x)),)


SQRT = Op("sqrt", Primitive.SQRT.of, sqrt_rule, ["1 / (2 × {out})"])
sqrt = function(SQRT, "The square root.")


def log2_rule(x: float) -> Slopes:
    """log₂ x is ln x / ln 2."""
    return (1 / math.log(2) / divisor(x),)


LOG2 = Op("log2", Primitive.LOG2.of, log2_rule, ["1 / ({0} × log(2))"])
log2 = function(LOG2, "The logarithm to base 2.")


def log10_rule(x: float) -> Slopes:
    """log₁₀ x is ln x / ln 10."""
    return (1 / math.log(10) / divisor(x),)


LOG10 = Op("log10", Primitive.LOG10.of, log10_rule, ["1 / ({0} × log(10))"])
log10 = function(LOG10, "The logarithm to base 10.")


def sinh_rule(x: float) -> Slopes:
    """sinh has slope cosh."""
    return (cosh(x),)


SINH = Op("sinh", Primitive.SINH.of, sinh_rule, ["cosh({0})"])
sinh = function(SINH, "The hyperbolic sine, (eˣ − e⁻ˣ) / 2.")


def cosh_rule(x: float) -> Slopes:
    """cosh has slope sinh."""
    return (sinh(x),)


COSH = Op("cosh", Primitive.COSH.of, cosh_rule, ["sinh({0})"])
cosh = function(COSH, "The hyperbolic cosine, (eˣ + e⁻ˣ) / 2.")


def atanh_rule(x: float) -> Slopes:
    """1 / (1 − x²), with 1 − x² factored so that no digits are lost near ±1."""
    return (1 / divisor((1 - x) * (1 + x)),)


ATANH = Op("atanh", Primitive.ATANH.of, atanh_rule, ["1 / (1 − {0}²)"])
atanh = function(ATANH, "The number whose tanh this is.")
