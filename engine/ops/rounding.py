"""Functions with jumps: rounding, `//` and `%`.

All but `%` are flat between their jumps. Like a switch that is off, they send no gradient back.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from ..core.arithmetic import both, floor_divide, remainder, where
from ..core.node import Node
from ..core.numbers import OFF, Number, is_number
from ..core.op import LocalDerivatives, Op
from ..core.primitives import Primitive
from .broadcasting import broadcast, evaluate, unary_function
from .nested import Numbers


def step_rule(*numbers: float) -> LocalDerivatives:
    """A staircase is flat on every step."""
    return (OFF,) * len(numbers)


FLOOR = Op("floor", Primitive.FLOOR.of, step_rule, ["0"])
floor = unary_function(FLOOR, "The largest whole number that is not above x.")

SIGN = Op("sign", lambda x: where(x > 0, 1.0, where(x < 0, -1.0, x + 0.0)), step_rule, ["0"])
sign = unary_function(SIGN, "−1, 0 or 1.")


def _halves(x: Number) -> tuple[Number, Number]:
    """Two parts of 26 bits each that add up to x, so that products of parts are exact (Veltkamp)."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _rounded(x: Number, digits: float) -> Number:
    """Python's `round`, in arithmetic that can be compiled.

    0.15 is stored as a little less than that, so it rounds to 0.1. But 0.15 × 10 comes out as exactly 1.5, which looks
    like a tie. So the rounding error of the scaling is worked out exactly, and it decides such ties.
    """
    if digits == 0:
        return Primitive.ROUND.of(x)
    scale = 10.0 ** abs(digits)
    scaled = x * scale if digits > 0 else x / scale
    factor, product = (x, scaled) if digits > 0 else (scaled, x)
    (a, b), (c, d) = _halves(factor), _halves(scale)
    excess = (((a * c - product) + a * d + b * c) + b * d) * math.copysign(1, digits)  # of the true `scaled`
    whole = Primitive.ROUND.of(scaled)
    whole = where(both(abs(scaled - whole) == 0.5, excess != 0), scaled + where(excess > 0, 0.5, -0.5), whole)
    return where(abs(scaled) < 2.0**52, whole / scale if digits > 0 else whole * scale, x)


ROUND = Op("round", _rounded, step_rule, ["0", "0"])


def round_to(x: Numbers, digits: int | None = None) -> Any:
    """`round(x, digits)`: the nearest number with that many decimals. A tie goes to the even one."""
    digits = operator.index(digits or 0)
    if abs(digits) > 22:
        raise ValueError(f"round takes from -22 to 22 digits, not {digits}")
    return broadcast(ROUND, x, digits)


def round_as_numpy(x: Any, digits: int) -> Any:
    """NumPy scales and then rounds, so that 0.15 goes up, where Python's `round` sees that it is below the tie."""
    scale = 10.0 ** abs(digits)
    return round_to(x * scale) / scale if digits > 0 else round_to(x / scale) * scale


def remainder_rule(a: float, b: float) -> LocalDerivatives:
    """a % b is a − (a // b) × b, and a // b is constant between its jumps."""
    return 1.0, -floor_divide(a, b)


REMAINDER = Op("%", remainder, remainder_rule, ["1", "−({0} // {1})"], "{0} % {1}")
FLOOR_DIVIDE = Op("//", floor_divide, step_rule, ["0", "0"], "{0} // {1}")


def _operators(name: str, *ops: Op) -> dict[str, Callable[..., Any]]:
    """The special method that gives the result of these ops, and the reflected one that Python calls for `7 % x`."""

    def method(a: object, b: object) -> Any:
        if not all(isinstance(operand, Node) or is_number(operand) for operand in (a, b)):
            return NotImplemented
        results = tuple(evaluate(op, a, b) for op in ops)
        return results if len(results) > 1 else results[0]

    return {f"__{name}__": method, f"__r{name}__": lambda b, a: method(a, b)}


# These serve both Values and the compiler's symbols.
DIVISION_METHODS = {
    **_operators("mod", REMAINDER),
    **_operators("floordiv", FLOOR_DIVIDE),
    **_operators("divmod", FLOOR_DIVIDE, REMAINDER),
}
