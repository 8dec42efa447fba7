"""The derivative rules.

A rule takes the numbers that went into an operation, and returns a local derivative for each: the partial derivative
of the result with respect to that number. That is all the calculus there is; `chain_rule` in backward.py does the rest.

`where(condition, a, b)` is `a if condition else b`, in a form that works on Values too, for higher derivatives.
`OFF` is a 0 that `chain_rule` skips, so that inf × 0 cannot give NaN. `divisor(b)` makes a / 0 inf and not an error.
"""

import operator

from .core.arithmetic import divisor, exp, log, power, relu, sech_squared, sigmoid, tanh, where
from .core.numbers import OFF
from .core.op import LocalDerivatives, Op


def sum_rule(*terms: float) -> LocalDerivatives:
    """A sum changes just as fast as any one of its terms."""
    return (1.0,) * len(terms)


def difference_rule(a: float, b: float) -> LocalDerivatives:
    """a − b rises with a and falls with b."""
    return 1.0, -1.0


def negation_rule(x: float) -> LocalDerivatives:
    """−x falls as x rises."""
    return (-1.0,)


def product_rule(a: float, b: float) -> LocalDerivatives:
    """The derivative of a × b with respect to each factor is the other factor."""
    return b, a


def quotient_rule(a: float, b: float) -> LocalDerivatives:
    """a / b has the derivatives 1 / b and −a / b². Dividing by b twice keeps b² from overflowing."""
    b = divisor(b)
    return 1 / b, -a / b / b


def power_rule(base: float, exponent: float) -> LocalDerivatives:
    """The derivative of xⁿ is n xⁿ⁻¹. Here n is a constant, so the path to it is OFF."""
    by_base = exponent * power(base, exponent - 1)
    return where(exponent == 0, 0.0, by_base), OFF  # x⁰ is flat everywhere, even at 0


def general_power_rule(base: float, exponent: float) -> LocalDerivatives:
    """When n can change too, the derivative of xⁿ with respect to n is xⁿ ln x."""
    by_base = exponent * power(base, exponent - 1)
    by_exponent = power(base, exponent) * log(base)
    is_zero = base == 0  # there the formulas can give NaN, but x⁰ is constant, and so is 0ⁿ for n > 0
    return where(is_zero & (exponent == 0), 0.0, by_base), where(is_zero & (exponent >= 0), 0.0, by_exponent)


def exp_rule(x: float) -> LocalDerivatives:
    """eˣ is its own derivative."""
    return (exp(x),)


def log_rule(x: float) -> LocalDerivatives:
    """The derivative of ln x is 1 / x."""
    return (1 / divisor(x),)


def tanh_rule(x: float) -> LocalDerivatives:
    """1 − tanh² x. We write it as sech² x, which loses no precision when x is large."""
    return (sech_squared(x),)


def sigmoid_rule(x: float) -> LocalDerivatives:
    """σ(1 − σ). We write 1 − σ(x) as σ(−x), which loses no precision when x is large."""
    return (sigmoid(x) * sigmoid(-x),)


def relu_rule(x: float) -> LocalDerivatives:
    """A switch: the derivative is 1 where x is positive. Elsewhere the path is OFF, and no gradient goes along it."""
    return (where(x > 0, 1.0, OFF),)


# Op(name, forward, rule, its derivatives as text, itself as text). {0} and {1} are the operands, {out} the result.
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
