"""The activations that go by name, and the starting weights that suit each."""

import math
from collections.abc import Callable

from ..engine.ops.activations import OPS
from ..engine.ops.registry import FUNCTIONS
from ..engine.value import Value

Function = Callable[[Value], Value]
Activation = str | Function | None

ACTIVATIONS: dict[str, Function | None] = {"linear": None} | {op.name: getattr(Value, op.name) for op in OPS}


def checked_activation(activation: Activation) -> str | Function:
    """The activation's name if it has one in ACTIVATIONS, so that it can be saved; otherwise the function."""
    if activation is None:
        return "linear"
    if getattr(activation, "__name__", activation) in ("softmax", "log_softmax"):
        raise ValueError(
            "softmax takes a whole layer's outputs, not one neuron's. Give the raw scores to nn.cross_entropy, "
            "or for probabilities use nn.Sequential(model, cg.softmax)."
        )
    if callable(activation):
        name = getattr(activation, "__name__", "")
        is_ours = name in ACTIVATIONS and activation in (ACTIVATIONS[name], FUNCTIONS.get(name))
        return name if is_ours else activation
    if activation not in ACTIVATIONS:
        raise ValueError(f"unknown activation {activation!r}: give a function, or one of {', '.join(ACTIVATIONS)}")
    return activation


def activation_name(activation: object) -> str:
    """A name to show."""
    return activation if isinstance(activation, str) else getattr(activation, "__name__", "function")


def weight_limit(init: str, nin: int, activation: Activation) -> float:
    """A new neuron's weights are drawn evenly from minus this to plus this."""
    if init == "uniform":
        return 1.0
    if init != "scaled":
        raise ValueError(f"unknown init {init!r}: choose 'scaled' or 'uniform'")
    # A draw from ±limit has variance limit² / 3. A sum of nin terms wants 1 / nin, or twice that
    # where the activation throws away the negative half.
    keeps_half = activation in ("relu", "leaky_relu", "elu", "gelu", "silu", "softplus")
    return math.sqrt((6 if keeps_half else 3) / nin)
