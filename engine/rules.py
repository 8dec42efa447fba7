"""The derivative rules.

A rule takes the numbers that went into an operation and returns one slope for each: how fast the result
changes as that number changes. That is all the calculus there is; `chain_rule` in backward.py does the rest.
"""

import operator

from .explain.debugging import which  # noqa: F401  (for a debugger's prompt: `p which()`)
from .numbers.arithmetic import divisor, exp, log, power, relu, sech_squared, sigmoid, tanh, where
from .numbers.recorders import OFF
from .ops.op import Op, Slopes


def sum_rule(*terms: float) -> Slopes:
    """A sum changes just as fast as any one of its terms."""
    return (1.0,) * len(terms)


def difference_rule(a: float, b: float) -> Slopes:
    """a − b rises with a and falls with b."""
    return 1.0, -1.0


def negation_rule(x: float) -> Slopes:
    """−x falls as x rises."""
    return (-1.0,)


def product_rule(a: float, b: float) -> Slopes:
    """In a × b, each factor's slope is the other factor."""
    return b, a


def quotient_rule(a: float, b: float) -> Slopes:
    """a / b has slopes 1 / b and −a / b². Dividing by b twice keeps b² from overflowing."""
    b = divisor(b)
    return 1 / b, -a / b / b


def power_rule(base: float, exponent: float) -> Slopes:
    """xⁿ has slope n xⁿ⁻¹. Here n is a constant, so the path to it is OFF."""
    slope = exponent * power(base, exponent - 1)
    return where(exponent == 0, 0.0, slope), OFF  # x⁰ is flat everywhere, even at 0


def general_power_rule(base: float, exponent: float) -> Slopes:
    """When n can change too, its slope is xⁿ ln x."""
    by_base, by_exponent = exponent * power(base, exponent - 1), power(base, exponent) * log(base)
    is_zero = base == 0  # where these can be 0 × inf, though x⁰ and 0ⁿ are flat
    return where(is_zero & (exponent == 0), 0.0, by_base), where(is_zero & (exponent >= 0), 0.0, by_exponent)


def exp_rule(x: float) -> Slopes:
    """eˣ is its own slope."""
    return (exp(x),)


def log_rule(x: float) -> Slopes:
    """ln x has slope 1 / x."""
    return (1 / divisor(x),)


def tanh_rule(x: float) -> Slopes:
    """1 − tanh² x. We write it as sech² x, which keeps its digits when x is large."""
    return (sech_squared(x),)


def sigmoid_rule(x: float) -> Slopes:
    """σ(1 − σ). We write 1 − σ(x) as σ(−x), which keeps its digits when x is large."""
    return (sigmoid(x) * sigmoid(-x),)


def relu_rule(x: float) -> Slopes:
    """A switch: slope 1 where x is positive. Elsewhere the path is OFF, and no gradient goes along it."""
    return (where(x > 0, 1.0, OFF),)


# Each op: its name, how to compute it, its rule, and how explanations write its slopes and itself.
ADD = Op("+", operator.add, sum_rule, ["1", "1"], "{0} + {1}")
SUBTRACT = Op("-", operator.sub, difference_rule, ["1", "−1"], "{0} − {1}")
NEGATE = Op("neg", operator.neg, negation_rule, ["−1"], "−{0}")
MULTIPLY = Op("*", operator.mul, product_rule, ["{1}", "{0}"], "{0} × {1}")
DIVIDE = Op("/", lambda a, b: a / divisor(b), quotient_rule, ["1 / {1}", "−{0} / {1}²"], "{0} / {1}")
POWER = Op("**", power, power_rule, ["{1} × {0}^({1} − 1)", "0"], "{0}^{1}")
GENERAL_POWER = Op("**", power, general_power_rule, ["{1} × {0}^({1} − 1)", "{out} × log({0})"], "{0}^{1}")
EXP = Op("exp", exp, exp_rule, ["{out}"])
LOG = Op("log", log, log_rule, ["1 / {0}"])
TANH = Op("tanh", tanh, tanh_rule, ["1 − {out}²"])
SIGMOID = Op("sigmoid", sigmoid, sigmoid_rule, ["{out} × (1 − {out})"])
RELU = Op("relu", relu, relu_rule, ["[{0} > 0]"])
