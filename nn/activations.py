"""The activations that go by name, and the checks on the `activation` keyword.

Each op in `OPS` of engine/ops/activations.py is one, so a new activation goes there. If it zeroes most negative
inputs, as relu does, also list it in `_LIKE_RELU` in initialization.py.
"""

from collections.abc import Callable, Sequence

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
    name = activation_name(activation)
    if name in ("softmax", "log_softmax"):
        raise ValueError(
            "softmax takes a whole layer's outputs, not one neuron's. Give the raw scores to nn.cross_entropy, "
            "or for probabilities use nn.Sequential(model, cg.softmax)."
        )
    if callable(activation):
        is_built_in = name in ACTIVATIONS and activation in (ACTIVATIONS[name], FUNCTIONS.get(name))
        return name if is_built_in else activation
    if activation not in ACTIVATIONS:
        raise ValueError(f"unknown activation {activation!r}: give a function, or one of {', '.join(ACTIVATIONS)}")
    return activation


def activation_of_each_layer(
    count: int, hidden: Activation | Sequence[Activation], output: Activation
) -> list[Activation]:
    """An MLP's activations. `hidden` is one for all hidden layers, or a list that may cover the last layer too."""
    if not isinstance(hidden, list | tuple):
        hidden = [checked_activation(hidden)] * (count - 1)  # type: ignore[arg-type]
    if len(hidden) == count - 1:
        return [*hidden, output]
    if len(hidden) != count or output is not None:
        raise ValueError(f"there are {count - 1} hidden layers, but {len(hidden)} activations for them")
    return list(hidden)


def activation_name(activation: object) -> str:
    """The name to show for an activation, whether it is given by name or as a function."""
    return activation if isinstance(activation, str) else getattr(activation, "__name__", "function")
