"""Exponentials, logarithms and roots."""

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
