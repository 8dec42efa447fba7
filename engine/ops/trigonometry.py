"""The functions of angles, and their inverses."""

from typing import overload

import numpy as np

from ..core.arithmetic import divisor, of_many, sqrt
from ..core.op import LocalDerivatives, Op
from ..core.primitives import Primitive
from ..value import Value
from .broadcasting import Result, Scalar, broadcast, unary_function
from .nested import Numbers
from .sums import NORM, norm_rule


def sin_rule(x: float) -> LocalDerivatives:
    """The derivative of sin is cos."""
    return (cos(x),)


SIN = Op("sin", Primitive.SIN.of, sin_rule, ["cos({0})"])
sin = unary_function(SIN, "The sine of an angle in radians.")


def cos_rule(x: float) -> LocalDerivatives:
    """The derivative of cos is −sin."""
    return (-sin(x),)


COS = Op("cos", Primitive.COS.of, cos_rule, ["−sin({0})"])
cos = unary_function(COS, "The cosine of an angle in radians.")


def tan_rule(x: float) -> LocalDerivatives:
    """The derivative of tan is 1 + tan²."""
    return (1 + tan(x) ** 2,)


TAN = Op("tan", Primitive.TAN.of, tan_rule, ["1 + {out}²"])
tan = unary_function(TAN, "The tangent of an angle in radians.")


def asin_rule(x: float) -> LocalDerivatives:
    """1 / √(1 − x²), with 1 − x² factored so that no digits are lost near ±1."""
    return (1 / divisor(sqrt((1 - x) * (1 + x))),)


ASIN = Op("asin", Primitive.ASIN.of, asin_rule, ["1 / sqrt(1 − {0}²)"])
asin = unary_function(ASIN, "The angle, from −π/2 to π/2, that has this sine.")


def acos_rule(x: float) -> LocalDerivatives:
    """acos x is π/2 − asin x, so its derivative is the opposite of asin's."""
    return (-asin_rule(x)[0],)


ACOS = Op("acos", Primitive.ACOS.of, acos_rule, ["−1 / sqrt(1 − {0}²)"])
acos = unary_function(ACOS, "The angle, from 0 to π, that has this cosine.")


def atan_rule(x: float) -> LocalDerivatives:
    """The derivative of atan is 1 / (1 + x²)."""
    return (1 / (1 + x * x),)


ATAN = Op("atan", Primitive.ATAN.of, atan_rule, ["1 / (1 + {0}²)"])
atan = unary_function(ATAN, "The angle, from −π/2 to π/2, that has this tangent.")


def atan2_rule(y: float, x: float) -> LocalDerivatives:
    """x / r² and −y / r², where r is the distance from the origin. Dividing by r twice keeps r² from overflowing."""
    r = divisor(hypot(y, x))
    return x / r / r, -y / r / r


ATAN2 = Op("atan2", of_many(Primitive.ATAN2), atan2_rule, ["{1} / ({0}² + {1}²)", "−{0} / ({0}² + {1}²)"])


@overload
def atan2(y: float, x: float) -> float: ...
@overload
def atan2(y: Scalar, x: Scalar) -> Value: ...
@overload
def atan2(y: Numbers, x: Numbers) -> np.ndarray: ...
def atan2(y: Numbers, x: Numbers) -> Result:
    """The angle of the point (x, y), from −π to π. Takes Values, numbers or arrays of either."""
    return broadcast(ATAN2, y, x)


HYPOT = Op("hypot", NORM.forward, norm_rule, ["{0} / {out}", "{1} / {out}"])


@overload
def hypot(x: float, y: float) -> float: ...
@overload
def hypot(x: Scalar, y: Scalar) -> Value: ...
@overload
def hypot(x: Numbers, y: Numbers) -> np.ndarray: ...
def hypot(x: Numbers, y: Numbers) -> Result:
    """√(x² + y²), without overflow. Takes Values, numbers or arrays of either."""
    return broadcast(HYPOT, x, y)
