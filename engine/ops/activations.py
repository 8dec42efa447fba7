"""Activation functions, which make a neuron nonlinear."""

from typing import overload

import numpy as np

from .. import rules
from ..core import arithmetic
from ..core.arithmetic import exp, expm1, gated_product, log1p, sech_squared, where
from ..core.numbers import OFF
from ..core.op import LocalDerivatives, Op
from ..value import Value
from .broadcasting import Result, Scalar, broadcast, unary_function
from .nested import Numbers
from .normal_distribution import normal_density, normal_probability

tanh = unary_function(rules.TANH, "The hyperbolic tangent: an S-curve from −1 to 1.")
sigmoid = unary_function(rules.SIGMOID, "1 / (1 + e⁻ˣ): an S-curve from 0 to 1.")
relu = unary_function(rules.RELU, "x if it is positive, otherwise 0.")


def sech_squared_rule(x: float) -> LocalDerivatives:
    """The second derivative of tanh."""
    return (-2 * tanh(x) * sech_squared(x),)


SECH_SQUARED = Op("sech²", sech_squared, sech_squared_rule, ["−2 × tanh({0}) × {out}"])


def leaky_relu_rule(x: float, leak: float) -> LocalDerivatives:
    """x where x is positive, otherwise leak × x."""
    return where(x > 0, 1.0, leak), where(x > 0, OFF, x)


LEAKY_RELU = Op(
    "leaky_relu", lambda x, leak: where(x > 0, x, leak * x), leaky_relu_rule, ["1 if {0} > 0, else {1}", "min({0}, 0)"]
)


@overload
def leaky_relu(x: float, leak: float = 0.01) -> float: ...
@overload
def leaky_relu(x: Scalar, leak: Scalar = 0.01) -> Value: ...
@overload
def leaky_relu(x: Numbers, leak: Numbers = 0.01) -> np.ndarray: ...
def leaky_relu(x: Numbers, leak: Numbers = 0.01) -> Result:
    """x if it is positive, otherwise leak × x. Takes a Value, a number or an array of either."""
    return broadcast(LEAKY_RELU, x, leak)


def elu_rule(x: float, alpha: float) -> LocalDerivatives:
    """x where x is positive, otherwise α(eˣ − 1)."""
    return where(x > 0, 1.0, alpha * exp(x)), where(x > 0, OFF, expm1(x))


ELU = Op(
    "elu",
    lambda x, alpha: where(x > 0, x, alpha * expm1(x)),
    elu_rule,
    ["1 if {0} > 0, else {out} + {1}", "min(expm1({0}), 0)"],
)


@overload
def elu(x: float, alpha: float = 1.0) -> float: ...
@overload
def elu(x: Scalar, alpha: Scalar = 1.0) -> Value: ...
@overload
def elu(x: Numbers, alpha: Numbers = 1.0) -> np.ndarray: ...
def elu(x: Numbers, alpha: Numbers = 1.0) -> Result:
    """x if it is positive, otherwise α(eˣ − 1). Takes a Value, a number or an array of either."""
    return broadcast(ELU, x, alpha)


def softplus_rule(x: float) -> LocalDerivatives:
    """ln(1 + eˣ), a smooth relu, has the sigmoid as its derivative."""
    return (sigmoid(x),)


SOFTPLUS = Op("softplus", lambda x: arithmetic.relu(x) + log1p(exp(-abs(x))), softplus_rule, ["sigmoid({0})"])
softplus = unary_function(SOFTPLUS, "ln(1 + eˣ): a smooth relu.")


def silu_rule(x: float) -> LocalDerivatives:
    """The product rule on x σ(x)."""
    share = sigmoid(x)
    return (share + gated_product(share * sigmoid(-x), x),)


SILU = Op(
    "silu", lambda x: gated_product(arithmetic.sigmoid(x), x), silu_rule, ["sigmoid({0}) + {out} × (1 − sigmoid({0}))"]
)
silu = unary_function(SILU, "x σ(x), also called swish.")


def gelu_rule(x: float) -> LocalDerivatives:
    """The product rule on x Φ(x), where Φ is the normal distribution function and φ its density."""
    return (normal_probability(x) + gated_product(normal_density(x), x),)


GELU = Op("gelu", lambda x: gated_product(normal_probability(x), x), gelu_rule, ["Φ({0}) + {0} × φ({0})"])
gelu = unary_function(GELU, "x Φ(x), where Φ is the normal distribution function.")

OPS = rules.RELU, rules.TANH, rules.SIGMOID, SOFTPLUS, LEAKY_RELU, ELU, GELU, SILU
