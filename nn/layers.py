"""Neurons, layers of neurons, and networks of layers."""

from __future__ import annotations

import operator
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.functions import is_collection
from ..engine.rules import DOT
from ..engine.tables import in_fitted_order
from ..engine.value import Value, as_value, new_node
from .activations import ACTIVATIONS, Activation, activation_name, checked_activation, weight_limit
from .module import Module, wiring_of


class Neuron(Module):
    """activation(w · x + b).

    `activation` is a name from `nn.ACTIVATIONS` or a function; `nonlin=False` means none. `init` is "scaled",
    which keeps signals the same size from layer to layer, or "uniform", which draws from −1 to 1.
    """

    _numbered = ("w",)

    def __init__(
        self,
        nin: int,
        nonlin: bool = True,
        *,
        activation: Activation = "relu",
        seed: int | random.Random | None = None,
        init: str = "scaled",
    ) -> None:
        if not nonlin and activation not in ("relu", "linear", None):
            raise ValueError(f"nonlin=False means no activation, but the activation {activation!r} was given too")
        self.activation = checked_activation(activation if nonlin else "linear")
        limit = weight_limit(init, _count("nin", nin), self.activation)
        draw = _generator(seed).uniform
        self.w = [Value(draw(-limit, limit), label=f"w{index}") for index in range(nin)]
        self.b = Value(0.0, label="b")

    def __call__(self, x: Any) -> Value:
        inputs = x if type(x) is Inputs else Inputs(x, self)
        if len(inputs) != len(self.w):
            raise ValueError(f"this neuron has {len(self.w)} weights, but was given {inputs}")
        total = inputs.weighted_by(self.w) + self.b
        activate = ACTIVATIONS.get(self.activation, self.activation)  # type: ignore[arg-type]
        return activate(total) if activate else total  # type: ignore[operator]

    @property
    def nonlin(self) -> bool:
        """Whether there is an activation."""
        return self.activation != "linear"

    def _wiring(self) -> object:
        is_ours = type(self) is Neuron and isinstance(self.activation, str)
        return (self.activation, id(self.b), *map(id, self.w)) if is_ours else None

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={activation_name(self.activation)!r})"


class Layer(Module):
    """`nout` neurons that all see the same `nin` inputs. The keywords are `Neuron`'s."""

    _numbered = ("neurons",)

    def __init__(
        self,
        nin: int,
        nout: int,
        *,
        nonlin: bool = True,
        activation: Activation = "relu",
        seed: int | random.Random | None = None,
        init: str = "scaled",
    ) -> None:
        generator = _generator(seed)
        self.neurons = [
            Neuron(nin, nonlin, activation=activation, seed=generator, init=init) for _ in range(_count("nout", nout))
        ]
        self._label_parameters()

    def __call__(self, x: Any) -> Any:
        inputs = Inputs(x, self)
        outputs = [neuron(inputs) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def _wiring(self) -> object:
        return wiring_of(self.neurons) if type(self) is Layer else None

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)}, {len(self.neurons)}, activation={activation_name(first.activation)!r})"


class MLP(Module):
    """Layers in a row: `MLP(2, [16, 16, 1])` has 2 inputs, two hidden layers of 16 and one output.

    `activation` is for the hidden layers; give a list to choose for each. The last layer is linear unless
    there is an `output_activation`.
    """

    _numbered = ("layers",)

    def __init__(
        self,
        nin: int,
        nouts: Sequence[int],
        *,
        activation: Activation | Sequence[Activation] = "relu",
        output_activation: Activation = None,
        seed: int | random.Random | None = None,
        init: str = "scaled",
    ) -> None:
        if not is_collection(nouts) or not len(nouts):
            raise ValueError(f"nouts lists the size of each layer, as in MLP(2, [16, 1]); it cannot be {nouts!r}")
        if isinstance(activation, list | tuple):
            activations = list(activation)
        else:
            activations = [checked_activation(activation)] * (len(nouts) - 1)  # type: ignore[arg-type]
        if len(activations) == len(nouts) - 1:
            activations.append(output_activation)
        elif len(activations) != len(nouts) or output_activation is not None:
            raise ValueError(f"there are {len(nouts) - 1} hidden layers, but {len(activations)} activations for them")
        generator = _generator(seed)
        self.layers = [
            Layer(inputs, outputs, activation=activation, seed=generator, init=init)
            for inputs, outputs, activation in zip([nin, *nouts], nouts, activations)
        ]
        self._label_parameters()

    def __call__(self, x: Any) -> Any:
        x = in_fitted_order(x, self.feature_names)
        for layer in self.layers:
            x = layer(x)
        return x

    def _wiring(self) -> object:
        return wiring_of(self.layers) if type(self) is MLP else None

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(repr, self.layers))}]"


class Inputs(tuple[Value, ...]):
    """One row as Values. A layer prepares it once for all its neurons."""

    numbers: tuple[Any, ...]

    def __new__(cls, x: Any, module: Module) -> Inputs:
        x = in_fitted_order(x, module.feature_names)
        if isinstance(x, np.ndarray):
            if x.ndim > 1:
                raise ValueError(f"a model takes one row, not shape {x.shape}; use .predict(X) for a table")
            x = x.tolist()
        inputs = super().__new__(cls, map(as_value, x if hasattr(x, "__iter__") else [x]))
        inputs.numbers = tuple([value.data for value in inputs])
        return inputs

    def __str__(self) -> str:
        return "1 input (to predict for one row, pass [row])" if len(self) == 1 else f"{len(self)} inputs"

    def weighted_by(self, weights: list[Value]) -> Value:
        """`cg.dot(weights, self)`, less the checks that have been made already."""
        numbers = tuple([weight._data for weight in weights]) + self.numbers
        return new_node(DOT, tuple(weights) + self, numbers, DOT.forward(*numbers))


def _generator(seed: Any) -> Any:
    if seed is None:
        return random
    return seed if hasattr(seed, "uniform") else random.Random(operator.index(seed))


def _count(name: str, number: int) -> int:
    if not isinstance(number, int | np.integer) or number < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {number!r}")
    return number
