"""The table of primitives: the operations that every op, every rule and every compiled program is made of.

A function of one number needs only its row here. Each back end calls its own library's function of that name,
unless it has something faster.
"""

import math
import operator
from collections.abc import Callable
from enum import Enum
from typing import TypeVar

import numpy as np

from .numbers import Number, Recorder
from .pickling import stored

Result = TypeVar("Result")

MANY = 0  # any number of operands
CHEAP, COSTLY = 1, 26  # an operation's cost, roughly as a count of SIMD instructions
CAN_FAIL = True  # it can give inf or NaN for numbers of an ordinary size


def by_ieee(function: Callable[..., Result], *numbers: float) -> Result:
    """Call `function` on NumPy's floats, which give inf or NaN where Python's raise."""
    with np.errstate(all="ignore"):
        return function(*map(np.float64, numbers))


def _sech_squared(x: float) -> float:
    small = math.exp(-2 * abs(x))  # unlike cosh x, this cannot overflow
    return 4 * small / (1 + small * (2 + small))


def _dot(*factors: float) -> float:
    return sum(map(operator.mul, factors, factors[len(factors) // 2 :]), 0.0)


def _allowing_zero(division: Callable[[float, float], float]) -> Callable[[float, float], float]:
    return lambda a, b: division(a, b) if b else float(by_ieee(division, a, b))


def _keeping_nan(extreme: Callable[..., float]) -> Callable[..., float]:
    # Python's max and min keep or drop a NaN depending on where in the sequence it stands.
    return lambda *numbers: math.nan if any(map(math.isnan, numbers)) else extreme(numbers)


@stored
class Primitive(Enum):
    """Each row: how it is computed on floats, its count of operands, its cost, and whether it can fail."""

    ADD = operator.add, 2
    SUB = operator.sub, 2
    MUL = operator.mul, 2
    DIV = operator.truediv, 2, COSTLY, CAN_FAIL
    POW = math.pow, 2, 3 * COSTLY, CAN_FAIL
    REMAINDER = _allowing_zero(operator.mod), 2, COSTLY, CAN_FAIL
    FLOOR_DIVIDE = _allowing_zero(operator.floordiv), 2, 2 * COSTLY, CAN_FAIL
    NEG = operator.neg, 1
    ABS = abs, 1
    FLOOR = (lambda x: float(math.floor(x))), 1
    ROUND = (lambda x: float(round(x))), 1

    SQRT = math.sqrt, 1, CHEAP, CAN_FAIL
    EXP = math.exp, 1, COSTLY, CAN_FAIL
    EXPM1 = math.expm1, 1, COSTLY, CAN_FAIL
    LOG = math.log, 1, COSTLY, CAN_FAIL
    LOG1P = math.log1p, 1, COSTLY, CAN_FAIL
    LOG2 = math.log2, 1, 2 * COSTLY, CAN_FAIL
    LOG10 = math.log10, 1, 2 * COSTLY, CAN_FAIL
    SINH = math.sinh, 1, COSTLY, CAN_FAIL
    COSH = math.cosh, 1, COSTLY, CAN_FAIL
    ASINH = math.asinh, 1, 2 * COSTLY
    ACOSH = math.acosh, 1, 2 * COSTLY, CAN_FAIL
    ATANH = math.atanh, 1, COSTLY, CAN_FAIL
    TANH = math.tanh, 1, COSTLY
    SECH_SQUARED = _sech_squared, 1, COSTLY
    SIN = math.sin, 1, COSTLY
    COS = math.cos, 1, COSTLY
    TAN = math.tan, 1, COSTLY
    ASIN = math.asin, 1, COSTLY, CAN_FAIL
    ACOS = math.acos, 1, COSTLY, CAN_FAIL
    ATAN = math.atan, 1, COSTLY
    ATAN2 = math.atan2, 2, COSTLY

    SUM = (lambda *terms: sum(terms, 0.0)), MANY
    DOT = _dot, MANY  # the first half of the operands times the second half, added up
    MAX = _keeping_nan(max), MANY
    MIN = _keeping_nan(min), MANY

    LT = operator.lt, 2
    LE = operator.le, 2
    EQ = operator.eq, 2
    NE = operator.ne, 2
    AND = (lambda a, b: bool(a and b)), 2
    OR = (lambda a, b: bool(a or b)), 2
    NOT = operator.not_, 1

    WHERE = (lambda condition, if_true, if_false: if_true if condition else if_false), 3
    PICK = (lambda index, *options: options[int(index)]), MANY
    GATE = (lambda gate, factor: gate * factor if gate else 0.0), 2  # a product in which 0 × inf is 0
    FINITE = (lambda x: x if math.isfinite(x) else 0.0), 1

    def __init__(self, on_floats: Callable[..., float], count: int, cost: int = CHEAP, can_fail: bool = False) -> None:
        self.on_floats, self.operand_count, self.cost, self.can_fail = on_floats, count, cost, can_fail

    def __str__(self) -> str:
        return self.name.lower()

    __hash__ = object.__hash__  # Enum's own is written in Python, and the compiler hashes millions

    def of(self, x: Number) -> Number:
        """This function of one number. Overflow gives inf and a domain error NaN, where `math` would raise."""
        if type(x) is not float and isinstance(x, Recorder):
            return x._record(self, x)
        try:
            return self.on_floats(x)
        except (OverflowError, ValueError):
            return float(by_ieee(getattr(np, str(self)), x))


LOGICAL = frozenset({Primitive[name] for name in ("LT", "LE", "EQ", "NE", "AND", "OR", "NOT")})  # true or false
