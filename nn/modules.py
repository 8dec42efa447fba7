"""Neurons, layers and networks, built from Values."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np

from ..engine import functions
from ..engine.compiler import compile
from ..engine.functions import is_collection
from ..engine.rules import DOT
from ..engine.tables import as_finite, column_names, feature_matrix
from ..engine.value import Value, as_value, new_node

Activation = str | Callable[[Value], Value] | None

ACTIVATIONS: dict[str, Callable[[Any], Any] | None] = {
    "linear": None,
    "relu": Value.relu,
    **{name: getattr(Value, name) for name in ("tanh", "sigmoid", "softplus", "leaky_relu", "elu", "gelu", "silu")},
}


class Module:
    """Anything that has parameters. Subclass it, keep Values or Modules as attributes, and write `__call__`."""

    feature_names: list[str] | None = None  # the columns of the DataFrame that it was fitted on, if any

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method that computes one row's output")

    def parameters(self) -> list[Value]:
        """The Values that training changes, each once."""
        return list(dict.fromkeys(value for _, value in self._named_values()))

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each of `parameters()` with a name of its own, such as `layer1.neuron0.w2`."""
        names = {value: name for name, value in reversed(list(self._named_values()))}
        return [(names.get(value, f"parameter{index}"), value) for index, value in enumerate(self.parameters())]

    def zero_grad(self) -> None:
        """Forget the gradients so far. Without this, each backward pass adds to the last one's."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    def predict(self, X: Any) -> np.ndarray:
        """The raw outputs for each row of `X`, as a float array, computed by compiled code."""
        rows = feature_matrix(X, self.feature_names)
        return compile(self, list(dict.fromkeys(self.parameters())))(rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file that `nn.load` reads back exactly."""
        from .storage import save  # which imports this module

        save(self, path)

    def _named_values(self) -> Iterator[tuple[str, Value]]:
        for name, attribute in vars(self).items():
            yield from _values_in(name, attribute)

    def _label_parameters(self) -> None:
        for name, value in self._named_values():
            value.label = name


def _values_in(name: str, attribute: Any) -> Iterator[tuple[str, Value]]:
    if isinstance(attribute, Value):
        if attribute.op is None and not attribute.is_constant:  # not a result kept from a forward pass
            yield name, attribute
    elif isinstance(attribute, Module):
        yield from ((f"{name}.{inner}", value) for inner, value in attribute.named_parameters())
    elif isinstance(attribute, dict):
        for key, item in attribute.items():
            yield from _values_in(f"{name}.{key}", item)
    elif isinstance(attribute, list | tuple) or (isinstance(attribute, np.ndarray) and attribute.dtype == object):
        for index, item in enumerate(attribute):
            yield from _values_in(f"{name}[{index}]", item)


class Neuron(Module):
    """activation(w · x + b).

    `activation` is a name from `nn.ACTIVATIONS` or a function; `nonlin=False` means none. `init` is "scaled",
    which keeps signals the same size from layer to layer, or "uniform", which draws from −1 to 1.
    """

    def __init__(
        self,
        nin: int,
        nonlin: bool = True,
        *,
        activation: Activation = "relu",
        seed: int | random.Random | None = None,
        init: str = "scaled",
    ) -> None:
        self.activation = checked_activation(activation if nonlin else "linear")
        limit = _weight_limit(init, _count("nin", nin), self.activation)
        draw = _generator(seed).uniform
        self.w = [Value(draw(-limit, limit), label=f"w{index}") for index in range(nin)]
        self.b = Value(0.0, label="b")

    def __call__(self, x: Any) -> Value:
        inputs = x if type(x) is _Inputs else _Inputs(x)
        if len(inputs) != len(self.w):
            raise ValueError(f"this neuron has {len(self.w)} weights, but was given {len(inputs)} inputs")
        total = inputs.weighted_by(self.w) + self.b
        activate = ACTIVATIONS.get(self.activation, self.activation)  # type: ignore[arg-type]
        return activate(total) if activate else total  # type: ignore[operator]

    @property
    def nonlin(self) -> bool:
        """Whether there is an activation."""
        return self.activation != "linear"

    def parameters(self) -> list[Value]:
        return [*self.w, self.b]

    def _named_values(self) -> Iterator[tuple[str, Value]]:
        yield from ((f"w{index}", weight) for index, weight in enumerate(self.w))
        yield "b", self.b

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={activation_name(self.activation)!r})"


class Layer(Module):
    """`nout` neurons that all see the same `nin` inputs. The keywords are `Neuron`'s."""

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
        inputs = _Inputs(x)
        outputs = [neuron(inputs) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def parameters(self) -> list[Value]:
        return _all_parameters(self.neurons)

    def _named_values(self) -> Iterator[tuple[str, Value]]:
        return _within("neuron", self.neurons)

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)}, {len(self.neurons)}, activation={activation_name(first.activation)!r})"


class MLP(Module):
    """Layers in a row: `MLP(2, [16, 16, 1])` has 2 inputs, two hidden layers of 16 and one output.

    `activation` is for the hidden layers; give a list to choose for each. The last layer is linear unless
    there is an `output_activation`.
    """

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
        for layer in self.layers:
            x = layer(x)
        return x

    def parameters(self) -> list[Value]:
        return _all_parameters(self.layers)

    def _named_values(self) -> Iterator[tuple[str, Value]]:
        return _within("layer", self.layers)

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(repr, self.layers))}]"


class Sequential(Module):
    """Modules, or plain functions such as `cg.softmax`, applied one after another."""

    def __init__(self, *modules: Callable[[Any], Any]) -> None:
        for module in modules:
            if not callable(module):
                raise TypeError(f"Sequential takes modules or functions, one to an argument, not {type(module).__name__}")
        self.modules = list(modules)
        self.feature_names = getattr(modules[0], "feature_names", None) if modules else None
        self._label_parameters()

    def __call__(self, x: Any) -> Any:
        for module in self.modules:
            x = module(x)
        return x

    def _named_values(self) -> Iterator[tuple[str, Value]]:
        for index, module in enumerate(self.modules):
            yield from _values_in(f"{type(module).__name__.lower()}{index}", module)

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.modules))})"


class Standardize(Module):
    """Shifts and scales each input by the mean and standard deviation that its column has in `X`."""

    def __init__(self, X: Any) -> None:
        columns = as_finite(X, "X")
        columns = columns.reshape(len(columns), -1)
        self.feature_names = column_names(X)
        self.mean = columns.mean(axis=0)
        # A constant column's deviation may round to something tiny, and must not be blown up.
        self.scale = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)

    def __call__(self, x: Any) -> Any:
        inputs = _Inputs(x)
        if len(inputs) != len(self.mean):
            raise ValueError(f"this Standardize has {len(self.mean)} columns, but was given {len(inputs)} inputs")
        outputs = [(value - mean) / scale for value, mean, scale in zip(inputs, self.mean.tolist(), self.scale.tolist())]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Standardize({len(self.mean)} columns)"


def checked_activation(activation: Activation) -> str | Callable[[Value], Value]:
    """The activation's name if it has one in ACTIVATIONS, so that it can be saved; otherwise the function."""
    if activation is None:
        return "linear"
    if callable(activation):
        name = getattr(activation, "__name__", "")
        is_ours = name in ACTIVATIONS and activation in (ACTIVATIONS[name], getattr(functions, name, None))
        return name if is_ours else activation
    if activation not in ACTIVATIONS:
        raise ValueError(f"unknown activation {activation!r}: give a function, or one of {', '.join(ACTIVATIONS)}")
    return activation


def activation_name(activation: Activation) -> str:
    """A name to show."""
    return activation if isinstance(activation, str) else getattr(activation, "__name__", "function")


class _Inputs(tuple[Value, ...]):
    """One row as Values. A layer prepares it once for all its neurons."""

    numbers: tuple[Any, ...]

    def __new__(cls, x: Any) -> _Inputs:
        if isinstance(x, np.ndarray):
            if x.ndim > 1:
                raise ValueError(f"a model takes one row, not shape {x.shape}; use .predict(X) for a table")
            x = x.tolist()
        inputs = super().__new__(cls, map(as_value, x if hasattr(x, "__iter__") else [x]))
        inputs.numbers = tuple([value.data for value in inputs])
        return inputs

    def weighted_by(self, weights: list[Value]) -> Value:
        """`cg.dot(weights, self)`, less the checks that have been made already."""
        numbers = tuple([weight._data for weight in weights]) + self.numbers
        return new_node(DOT, tuple(weights) + self, numbers, DOT.forward(*numbers))


def _weight_limit(init: str, nin: int, activation: Activation) -> float:
    if init == "uniform":
        return 1.0
    if init != "scaled":
        raise ValueError(f"unknown init {init!r}: choose 'scaled' or 'uniform'")
    # A draw from ±limit has variance limit² / 3. A sum of nin terms wants 1 / nin, or twice that
    # where the activation throws away the negative half.
    keeps_half = activation in ("relu", "leaky_relu", "elu", "gelu", "silu", "softplus")
    return math.sqrt((6 if keeps_half else 3) / nin)


def _generator(seed: Any) -> Any:
    if seed is None:
        return random
    return seed if hasattr(seed, "uniform") else random.Random(operator.index(seed))


def _count(name: str, number: int) -> int:
    if not isinstance(number, int | np.integer) or number < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {number!r}")
    return number


def _all_parameters(modules: Sequence[Module]) -> list[Value]:
    return list(dict.fromkeys([value for module in modules for value in module.parameters()]))


def _within(kind: str, modules: Sequence[Module]) -> Iterator[tuple[str, Value]]:
    for index, module in enumerate(modules):
        yield from ((f"{kind}{index}.{name}", value) for name, value in module._named_values())
