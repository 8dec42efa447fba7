"""Every operation: how to compute it, and its derivative rule.

A rule takes the numbers that went into an operation and returns one slope for each: how fast the result
changes as that number changes. That is all the calculus there is; `chain_rule` does the rest.

A switch such as relu or max gives the slope `False` to an operand it has switched off.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import primitives
from .debugging import which  # noqa: F401  (so that `p which()` works in a debugger stopped here)
from .normal import normal_density, normal_probability
from .primitives import (
    Number,
    cos,
    divide,
    exp,
    expm1,
    gated_product,
    log,
    log1p,
    maximum,
    minimum,
    power,
    sech_squared,
    sin,
    sqrt,
    tan,
    tanh,
    total,
    where,
)

Slopes = Sequence[Number]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Op:
    """One kind of operation.

    The formulas are for people. In them `{0}` and `{1}` stand for the operands and `{out}` for the result.
    With any number of operands, the last slope's formula serves for the rest, and `{this}` is the one at hand.
    An op without a formula is written as a call, `name(a, b)`.
    """

    name: str
    forward: Callable[..., Number]
    rule: Callable[..., Slopes]
    slope_formulas: Sequence[str] = ()
    formula: str = ""

    @property
    def rule_name(self) -> str:
        """The rule's name in words, such as "product rule"."""
        return self.rule.__name__.replace("_", " ")

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str | tuple[Any, ...]:
        # An op of this module is pickled and copied as its name, so that `op is ADD` stays true.
        names = (name for name, op in globals().items() if op is self)
        return next(names, (Op, (self.name, self.forward, self.rule, self.slope_formulas, self.formula)))


# ---- Arithmetic ----


def sum_rule(*terms: Number) -> Slopes:
    """A sum changes just as fast as any one of its terms."""
    return (1.0,) * len(terms)


ADD = Op("+", operator.add, sum_rule, ["1", "1"], "{0} + {1}")
SUM = Op("sum", total, sum_rule, ["1"])
SAME = Op("same", lambda x: x, sum_rule, ["1"], "{0}")  # a sum of one term: a new node for an old number


def difference_rule(a: Number, b: Number) -> Slopes:
    """a − b rises with a and falls with b."""
    return 1.0, -1.0


SUBTRACT = Op("-", operator.sub, difference_rule, ["1", "−1"], "{0} − {1}")


def negation_rule(x: Number) -> Slopes:
    """−x falls as x rises."""
    return (-1.0,)


NEGATE = Op("neg", operator.neg, negation_rule, ["−1"], "−{0}")


def product_rule(a: Number, b: Number) -> Slopes:
    """In a × b, each factor's slope is the other factor."""
    return b, a


MULTIPLY = Op("*", operator.mul, product_rule, ["{1}", "{0}"], "{0} × {1}")


def dot_product_rule(*factors: Number) -> Slopes:
    """a₀b₀ + a₁b₁ + ..., given all of a and then all of b: each factor's slope is its partner."""
    half = len(factors) // 2
    return factors[half:] + factors[:half]


DOT = Op("dot", primitives.dot, dot_product_rule)


def quotient_rule(numerator: Number, denominator: Number) -> Slopes:
    """a / b has slopes 1 / b and −a / b². Dividing by b twice keeps b² from overflowing."""
    return divide(1.0, denominator), -divide(divide(numerator, denominator), denominator)


DIVIDE = Op("/", divide, quotient_rule, ["1 / {1}", "−{0} / {1}²"], "{0} / {1}")


def power_rule(base: Number, exponent: Number) -> Slopes:
    """xⁿ has slope n xⁿ⁻¹. The exponent is a constant here."""
    return gated_product(exponent, power(base, exponent - 1)), False


POWER = Op("**", power, power_rule, ["{1} × {0}^({1} − 1)", "0"], "{0}^{1}")


def general_power_rule(base: Number, exponent: Number) -> Slopes:
    """When the exponent can change too, its slope is xⁿ ln x, which tends to 0 as x does."""
    return power_rule(base, exponent)[0], power(base, exponent) * log(where(base == 0, 1.0, base))


GENERAL_POWER = Op("**", power, general_power_rule, ["{1} × {0}^({1} − 1)", "{out} × log({0})"], "{0}^{1}")


# ---- Functions of one number ----


def exp_rule(x: Number) -> Slopes:
    """eˣ is its own slope."""
    return (exp(x),)


EXP = Op("exp", exp, exp_rule, ["{out}"])


def log_rule(x: Number) -> Slopes:
    """ln x has slope 1 / x."""
    return (divide(1.0, x),)


LOG = Op("log", log, log_rule, ["1 / {0}"])


def log1p_rule(x: Number) -> Slopes:
    """ln(1 + x) has slope 1 / (1 + x)."""
    return (divide(1.0, 1 + x),)


LOG1P = Op("log1p", log1p, log1p_rule, ["1 / (1 + {0})"])
EXPM1 = Op("expm1", expm1, exp_rule, ["exp({0})"])


def sqrt_rule(x: Number) -> Slopes:
    """The power rule with n = ½."""
    return (divide(0.5, sqrt(x)),)


SQRT = Op("sqrt", sqrt, sqrt_rule, ["1 / (2 × {out})"])


def sin_rule(x: Number) -> Slopes:
    """sin has slope cos."""
    return (cos(x),)


SIN = Op("sin", sin, sin_rule, ["cos({0})"])


def cos_rule(x: Number) -> Slopes:
    """cos has slope −sin."""
    return (-sin(x),)


COS = Op("cos", cos, cos_rule, ["−sin({0})"])


def tan_rule(x: Number) -> Slopes:
    """tan has slope 1 + tan²."""
    return (1 + tan(x) ** 2,)


TAN = Op("tan", tan, tan_rule, ["1 + {out}²"])


def acos_rule(x: Number) -> Slopes:
    """−1 / √(1 − x²), with 1 − x² factored so that no digits are lost near ±1."""
    return (divide(-1.0, sqrt((1 - x) * (1 + x))),)


ACOS = Op("acos", primitives.acos, acos_rule, ["−1 / sqrt(1 − {0}²)"])


def atan_rule(x: Number) -> Slopes:
    """atan has slope 1 / (1 + x²)."""
    return (1 / (1 + x * x),)


ATAN = Op("atan", primitives.atan, atan_rule, ["1 / (1 + {0}²)"])


# ---- Activations ----


def _decay(x: Number) -> Number:
    """exp(−|x|), which cannot overflow. `abs` would put its kink into the higher derivatives at 0."""
    return exp(where(x > 0, -x, x))


def sigmoid(x: Number) -> Number:
    """σ(x) = 1 / (1 + e⁻ˣ), which is also eˣ / (1 + eˣ)."""
    small = _decay(x)
    return where(x > 0, 1.0, small) / (1 + small)


def sigmoid_rule(x: Number) -> Slopes:
    """σ(1 − σ), multiplied out because 1 − σ rounds to 0 once x passes 37."""
    small = _decay(x)
    return (small / (1 + small * (2 + small)),)


SIGMOID = Op("sigmoid", sigmoid, sigmoid_rule, ["{out} × (1 − {out})"])


def tanh_rule(x: Number) -> Slopes:
    """sech² x. That is 1 − tanh² x, but the subtraction would round to 0 in the tails."""
    return (sech_squared(x),)


TANH = Op("tanh", tanh, tanh_rule, ["1 − {out}²"])


def sech_squared_rule(x: Number) -> Slopes:
    """The second derivative of tanh."""
    return (-2 * tanh(x) * sech_squared(x),)


SECH_SQUARED = Op("sech²", sech_squared, sech_squared_rule, ["−2 × tanh({0}) × {out}"])


def relu_rule(x: Number) -> Slopes:
    """A switch: slope 1 where x is positive, otherwise off."""
    return (x > 0.0,)


RELU = Op("relu", lambda x: where(x <= 0.0, 0.0, x), relu_rule, ["[{0} > 0]"])


def leaky_relu_rule(x: Number, leak: Number) -> Slopes:
    """x where x is positive, otherwise leak × x."""
    return where(x > 0, 1.0, leak), where(x > 0, False, x)


LEAKY_RELU = Op(
    "leaky_relu", lambda x, leak: where(x > 0, x, leak * x), leaky_relu_rule, ["1 if {0} > 0, else {1}", "min({0}, 0)"]
)


def elu_rule(x: Number, alpha: Number) -> Slopes:
    """x where x is positive, otherwise α(eˣ − 1)."""
    return where(x > 0, 1.0, alpha * exp(x)), where(x > 0, False, expm1(x))


ELU = Op(
    "elu",
    lambda x, alpha: where(x > 0, x, alpha * expm1(x)),
    elu_rule,
    ["1 if {0} > 0, else {out} + {1}", "min(expm1({0}), 0)"],
)


def softplus_rule(x: Number) -> Slopes:
    """ln(1 + eˣ), a smooth relu, has the sigmoid as its slope."""
    return (sigmoid(x),)


SOFTPLUS = Op("softplus", lambda x: RELU.forward(x) + log1p(_decay(x)), softplus_rule, ["sigmoid({0})"])


def silu_rule(x: Number) -> Slopes:
    """The product rule on x σ(x)."""
    return (sigmoid(x) + gated_product(sigmoid_rule(x)[0], x),)


SILU = Op("silu", lambda x: gated_product(sigmoid(x), x), silu_rule, ["sigmoid({0}) + {out} × (1 − sigmoid({0}))"])


def gelu_rule(x: Number) -> Slopes:
    """The product rule on x Φ(x), where Φ is the normal distribution function and φ its density."""
    return (normal_probability(x) + gated_product(normal_density(x), x),)


GELU = Op("gelu", lambda x: gated_product(normal_probability(x), x), gelu_rule, ["Φ({0}) + {0} × φ({0})"])


def normal_rule(x: Number) -> Slopes:
    """A distribution function has the density as its slope."""
    return (normal_density(x),)


NORMAL_PROBABILITY = Op("Φ", normal_probability, normal_rule, ["φ({0})"])


def density_rule(x: Number) -> Slopes:
    """The chain rule on exp(−x² / 2)."""
    return (-x * normal_density(x),)


NORMAL_DENSITY = Op("φ", normal_density, density_rule, ["−{0} × {out}"])


# ---- Kinks and choices ----


def abs_rule(x: Number) -> Slopes:
    """The sign of x. At the kink no slope is right, and the convention is to send nothing."""
    return (where(x == 0, False, where(x > 0, 1.0, -1.0)),)


ABS = Op("abs", abs, abs_rule, ["sign({0})"], "|{0}|")


def _shared_among_winners(candidates: Sequence[Number], best: Number) -> Slopes:
    winners = [candidate == best for candidate in candidates]
    share = divide(1.0, total(*winners))
    return [where(winner, share, False) for winner in winners]


def max_rule(*candidates: Number) -> Slopes:
    """Only the largest matters. If several tie, they share the slope evenly."""
    return _shared_among_winners(candidates, maximum(*candidates))


MAX = Op("max", maximum, max_rule, ["[{this} is the largest] / ties"])


def min_rule(*candidates: Number) -> Slopes:
    """Only the smallest matters. If several tie, they share the slope evenly."""
    return _shared_among_winners(candidates, minimum(*candidates))


MIN = Op("min", minimum, min_rule, ["[{this} is the smallest] / ties"])


def where_rule(condition: Number, if_true: Number, if_false: Number) -> Slopes:
    """Only the branch that was taken matters."""
    return False, condition != 0, condition == 0


WHERE = Op("where", where, where_rule, ["0", "[{this} is chosen]"])


def pick_rule(index: Number, *options: Number) -> Slopes:
    """Only the option that was picked matters."""
    return False, *(index == position for position in range(len(options)))


PICK = Op("pick", primitives.pick, pick_rule, ["0", "[{this} is chosen]"])


# ---- Functions of a vector ----


def _exponentials(scores: Sequence[Number]) -> tuple[Number, list[Number]]:
    """The top score, and exp(score − top) for each score, which cannot overflow."""
    top = maximum(*scores)
    shift = where(abs(top) < float("inf"), top, 0.0)  # inf − inf would be NaN
    return top, [exp(score - shift) for score in scores]


def logsumexp(*scores: Number) -> Number:
    """ln Σ exp(score). The top score's own term, 1, is kept out of the sum, where it would swamp the rest."""
    top, exponentials = _exponentials(scores)
    others = total(*(where(score == top, 0.0, term) for score, term in zip(scores, exponentials)))
    ties = total(*(score == top for score in scores)) - 1
    return top + log1p(others + ties)


def logsumexp_rule(*scores: Number) -> Slopes:
    """The slopes of this smooth maximum are the softmax of the scores."""
    _, exponentials = _exponentials(scores)
    scale = divide(1.0, total(*exponentials))
    return [term * scale for term in exponentials]


LOGSUMEXP = Op("logsumexp", logsumexp, logsumexp_rule, ["exp({this} − {out})"])


def norm(*components: Number) -> Number:
    """√(Σ x²), worked out in other units when the squares would overflow or vanish."""
    largest = maximum(*map(abs, components))
    unit = where(largest > 2.0**300, 2.0**600, where(largest < 2.0**-300, 2.0**-600, 1.0))
    scaled = [component / unit for component in components]
    return unit * sqrt(total(*(component * component for component in scaled)))


def norm_rule(*components: Number) -> Slopes:
    """The slopes are the unit vector. The zero vector has none, and gets zeros."""
    length = norm(*components)
    return [where(length == 0, False, divide(component, length)) for component in components]


NORM = Op("norm", norm, norm_rule, ["{this} / {out}"])
