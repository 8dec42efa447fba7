"""The functions of angles, and their inverses."""

from ..explain.debugging import which  # noqa: F401
from ..numbers.arithmetic import divisor, sqrt
from ..numbers.primitives import Primitive
from .op import Op, Slopes
from .spreading import function


def sin_rule(x: float) -> Slopes:
    """sin has slope cos."""
    return (cos(x),)


SIN = Op("sin", Primitive.SIN.of, sin_rule, ["cos({0})"])
sin = function(SIN, "The sine of an angle in radians.")


def cos_rule(x: float) -> Slopes:
    """cos has slope −sin."""
    return (-sin(x),)


COS = Op("cos", Primitive.COS.of, cos_rule, ["−sin({0})"])
cos = function(COS, "The cosine of an angle in radians.")


def tan_rule(x: float) -> Slopes:
    """tan has slope 1 + tan²."""
    return (1 + tan(x) ** 2,)


TAN = Op("tan", Primitive.TAN.of, tan_rule, ["1 + {out}²"])
tan = function(TAN, "The tangent of an angle in radians.")


def asin_rule(x: float) -> Slopes:
    """1 / √(1 − x²), with 1 − x² factored so that no digits are lost near ±1."""
    return (1 / divisor(sqrt((1 - x) * (1 + x))),)


ASIN = Op("asin", Primitive.ASIN.of, asin_rule, ["1 / sqrt(1 − {0}²)"])
asin = function(ASIN, "The angle, from −π/2 to π/2, that has this sine.")


def acos_rule(x: float) -> Slopes:
    """acos x is π/2 − asin x, so its slope is the opposite of asin's."""
    return (-asin_rule(x)[0],)


ACOS = Op("acos", Primitive.ACOS.of, acos_rule, ["−1 / sqrt(1 − {0}²)"])
acos = function(ACOS, "The angle, from 0 to π, that has this cosine.")


def atan_rule(x: float) -> Slopes:
    """atan has slope 1 / (1 + x²)."""
    return (1 / (1 + x * x),)


ATAN = Op("atan", Primitive.ATAN.of, atan_rule, ["1 / (1 + {0}²)"])
atan = function(ATAN, "The angle, from −π/2 to π/2, that has this tangent.")
