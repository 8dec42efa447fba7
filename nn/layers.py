"""Neurons, layers of neurons, and networks of layers, as in micrograd.

>>> model = MLP(2, [3, 1], seed=0)
>>> len(model.parameters()), model.parameters()[-1].label
(13, 'layer1.neuron0.b')

`_numbered` and `_reads` are explained in module.py. They play no part in the arithmetic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.core.pickling import stored
from ..engine.data.tables import in_fitted_order
from ..engine.ops.array import Array
from ..engine.ops.branching import forked, indexable
from ..engine.ops.nested import Numbers, is_collection
from ..engine.ops.sums import dot
from ..engine.value import Value
from .activations import ACTIVATIONS, Activation, activation_name, activation_of_each_layer, checked_activation
from .calling import as_row
from .initialization import Seed, build_parts, checked_count, generator_for, new_weights_and_bias
from .module import Module


@stored
class Neuron(Module):
    """activation(w · x + b).

    `activation` is a name from `nn.ACTIVATIONS` or a function; `nonlin=False` means none. `init` is "scaled",
    which keeps signals the same size from layer to layer, or "uniform", which draws from −1 to 1.
    """

    _numbered = ("w",)
    _reads = ("w", "b", "activation")

    def __init__(
        self, nin: int, nonlin: bool = True, *, activation: Activation = "relu", seed: Seed = None, init: str = "scaled"
    ) -> None:
        if not nonlin and activation not in ("relu", "linear", None):
            raise ValueError(f"nonlin=False means no activation, but the activation {activation!r} was given too")
        self.activation = checked_activation(activation if nonlin else "linear")
        self.w, self.b = new_weights_and_bias(nin, self.activation, seed, init)

    def __call__(self, x: Numbers) -> Value:
        """The activation of w · x + b, for one row x."""
        x = as_row(x, self)
        if len(x) != len(self.w):
            raise ValueError(f"this neuron has {len(self.w)} weights, but was given {x}")
        total = dot(self.w, x) + self.b
        if callable(self.activation):
            return forked(self.activation, total)  # a plain call, which also lets an `if` in there compile
        activate = ACTIVATIONS[self.activation or "linear"]
        return activate(total) if activate else total

    @property
    def nonlin(self) -> bool:
        """Whether there is an activation."""
        return self.activation != "linear"

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={activation_name(self.activation)!r})"

    def _looks_up(self) -> list[tuple[dict[str, Any], str]]:
        """Compiled code has to notice if the user replaces this neuron's entry in ACTIVATIONS."""
        name = self._attributes().get("activation")
        return [(ACTIVATIONS, name)] if isinstance(name, str) else []


class _OfEachNeuron:
    """A Layer's `weights` or `biases`: one attribute of each of its neurons, as an array.

    The array is read-only, because a change to it would not reach the neurons. It is not a plain property, so that a
    subclass of Layer is free to use the name for an attribute of its own.
    """

    def __init__(self, name: str, neuron_attribute: str, doc: str) -> None:
        self._name, self._neuron_attribute, self.__doc__ = name, neuron_attribute, doc

    def __get__(self, layer: "Layer | None", _kind: type) -> Array:
        if layer is None:
            return self  # type: ignore[return-value]  # it was looked up on the class, as `help` does
        if self._name in layer._attributes():
            return layer._attributes()[self._name]
        table = np.array([getattr(neuron, self._neuron_attribute) for neuron in layer.neurons], object).view(Array)
        table.flags.writeable = False
        return table

    def __set__(self, layer: "Layer", held: object) -> None:
        if type(layer) is Layer:
            raise AttributeError(f"a Layer's {self._name} are its neurons' Values; set the .data of each")
        vars(layer)[self._name] = held


@stored
class Layer(Module):
    """`nout` neurons that all see the same `nin` inputs. The keywords are `Neuron`'s.

    One output comes back as a Value, and several as a list. `weights` has a row for each neuron and `biases` an entry.
    They hold the neurons' own Values, so `weights @ x + biases` is W x + b.
    """

    _numbered = _reads = ("neurons",)
    weights = _OfEachNeuron(
        "weights", "w", "The neurons' own weights, as a read-only array with a row for each neuron."
    )
    biases = _OfEachNeuron(
        "biases", "b", "The neurons' own biases, as a read-only array with an entry for each neuron."
    )

    def __init__(
        self,
        nin: int,
        nout: int,
        *,
        nonlin: bool = True,
        activation: Activation = "relu",
        seed: Seed = None,
        init: str = "scaled",
    ) -> None:
        generator = generator_for(seed)
        checked_count("nout", nout)
        self.neurons = build_parts(
            "neuron", nout, lambda _: Neuron(nin, nonlin, activation=activation, seed=generator, init=init)
        )

    def __call__(self, x: Numbers) -> Value | list[Value]:
        """Each neuron's output for one row: a list, or a Value if there is only one neuron."""
        x = as_row(x, self)
        outputs = [neuron(x) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else indexable(outputs)

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)}, {len(self.neurons)}, activation={activation_name(first.activation)!r})"


@stored
class MLP(Module):
    """Layers in a row: `MLP(2, [16, 16, 1])` has 2 inputs, two hidden layers of 16 and one output.

    `activation` is for the hidden layers; give a list to choose for each. The last layer is linear unless
    there is an `output_activation`.
    """

    _numbered = _reads = ("layers",)

    def __init__(
        self,
        nin: int,
        nouts: Sequence[int],
        *,
        activation: Activation | Sequence[Activation] = "relu",
        output_activation: Activation = None,
        seed: Seed = None,
        init: str = "scaled",
    ) -> None:
        if not is_collection(nouts) or not len(nouts):
            raise ValueError(f"nouts lists the size of each layer, as in MLP(2, [16, 1]); it cannot be {nouts!r}")
        activations = activation_of_each_layer(len(nouts), activation, output_activation)
        sizes, generator = [nin, *nouts], generator_for(seed)
        self.layers = build_parts(
            "layer",
            len(nouts),
            lambda i: Layer(sizes[i], sizes[i + 1], activation=activations[i], seed=generator, init=init),
        )

    def __call__(self, x: Numbers) -> Value | list[Value]:
        """Pass one row through each layer in turn, and return what the last one gives."""
        outputs = in_fitted_order(x, self.feature_names)
        for layer in self.layers:
            outputs = layer(outputs)
        return outputs

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(repr, self.layers))}]"
