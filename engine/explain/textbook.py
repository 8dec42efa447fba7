"""Functions that exercises use and models do not. Only formulas have them."""

from collections.abc import Callable
from typing import Any

from ..ops.activations import tanh
from ..ops.custom import op
from ..ops.exponentials import cosh, log, sinh, sqrt
from ..ops.trigonometry import acos, asin, atan, cos, sin, tan

Function = Callable[..., Any]

sec: Function = op(lambda x: 1 / cos(x), lambda x: sec(x) * tan(x), name="sec")
csc: Function = op(lambda x: 1 / sin(x), lambda x: -csc(x) * cot(x), name="csc")
cot: Function = op(lambda x: cos(x) / sin(x), lambda x: -(csc(x) ** 2), name="cot")
sech: Function = op(lambda x: 1 / cosh(x), lambda x: -sech(x) * tanh(x), name="sech")
csch: Function = op(lambda x: 1 / sinh(x), lambda x: -csch(x) * coth(x), name="csch")
coth: Function = op(lambda x: cosh(x) / sinh(x), lambda x: -(csch(x) ** 2), name="coth")
_INVERSES: dict[str, Function] = {
    "sinh": op(lambda x: log(x + sqrt(x**2 + 1)), lambda x: 1 / sqrt(x**2 + 1), name="asinh"),
    "cosh": op(lambda x: log(x + sqrt(x**2 - 1)), lambda x: 1 / sqrt(x**2 - 1), name="acosh"),
    "sec": op(lambda x: acos(1 / x), lambda x: 1 / (abs(x) * sqrt(x**2 - 1)), name="asec"),
    "csc": op(lambda x: asin(1 / x), lambda x: -1 / (abs(x) * sqrt(x**2 - 1)), name="acsc"),
    "cot": op(lambda x: atan(1 / x), lambda x: -1 / (1 + x**2), name="acot"),
}

TEXTBOOK: dict[str, Function] = {
    "sec": sec,
    "csc": csc,
    "cosec": csc,
    "cot": cot,
    "sech": sech,
    "csch": csch,
    "coth": coth,
}
TEXTBOOK |= {prefix + name: function for name, function in _INVERSES.items() for prefix in ("a", "arc")}
