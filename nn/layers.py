"""Neurons, layers of neurons, and networks of layers."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

from ..engine.compiler import without_collecting
from ..engine.core.numbers import unmasked
from ..engine.data.tables import in_fitted_order
from ..engine.ops.array import Array
from ..engine.ops.nested import Numbers, is_collection
from ..engine.ops.sums import dot
from ..engine.state.reporting import ReportingList
from ..engine.value import Value, as_value
from .activations import ACTIVATIONS, Activation, activation_name, checked_activation, weight_limit
from .module import Module
from .saving.describing import Entry, NeedsCode, Reader, Writer, storable

_is_a_part: ContextVar[bool] = ContextVar("is_a_part", default=False)


class _unless_set:
    """A read-only property, except in a subclass, which may have an attribute of the same name."""

    def __init__(self, get: Callable[[Any], Array]) -> None:
        self._get, self.__doc__ = get, get.__doc__

    def __get__(self, owner: Module | None, _kind: type) -> Any:
        if owner is None:
            return self
        attributes = owner._attributes()
        return attributes[self._get.__name__] if self._get.__name__ in attributes else self._get(owner)

    def __set__(self, owner: Module, held: object) -> None:
        if type(owner) is Layer:
            raise AttributeError(f"a Layer's {self._get.__name__} are its neurons' Values; set the .data of each")
        vars(owner)[self._get.__name__] = held


@storable
class Neuron(Module):
    """activation(w · x + b).

    `activation` is a name from `nn.ACTIVATIONS` or a function; `nonlin=False` means none. `init` is "scaled",
    which keeps signals the same size from layer to layer, or "uniform", which draws from −1 to 1.
    """

    _numbered, _reads = ("w",), ("w", "b", "activation")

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
        self.w = ReportingList([Value(draw(-limit, limit)) for _ in range(nin)])
        self.b = Value(0.0)
        if not _is_a_part.get():
            self._label("")

    def __call__(self, x: Numbers) -> Value:
        x = as_row(x, self)
        if len(x) != len(self.w):
            raise ValueError(f"this neuron has {len(self.w)} weights, but was given {x}")
        total = dot(self.w, x) + self.b
        activate = ACTIVATIONS[self.activation] if isinstance(self.activation, str) else self.activation
        return activate(total) if activate else total

    @property
    def nonlin(self) -> bool:
        """Whether there is an activation."""
        return self.activation != "linear"

    def _looks_up(self) -> list[tuple[dict[str, Any], str]]:
        name = self._attributes().get("activation")
        return [(ACTIVATIONS, name)] if isinstance(name, str) else []

    def _label(self, prefix: str) -> None:
        for weight, name in zip(self.w, _weight_names(len(self.w))):
            weight.label = prefix + name
        self.b.label = prefix + "b"

    def _input_count(self) -> int:
        return len(self.w)

    def _to_dict(self, writer: Writer) -> Entry:
        activation = (
            self.activation if isinstance(self.activation, str) else {"custom": writer.name_of(self.activation)}
        )
        return {"activation": activation, "w": list(map(writer.index, self.w)), "b": writer.index(self.b)}

    def _from_dict(self, entry: Entry, reader: Reader) -> None:
        if isinstance(entry["activation"], dict):
            raise NeedsCode(entry["activation"]["custom"])
        self.activation = {name: name for name in ACTIVATIONS}[entry["activation"]]
        self.w, self.b = ReportingList(map(reader.value, entry["w"])), reader.value(entry["b"])

    def __repr__(self) -> str:
        return f"Neuron({len(self.w)}, activation={activation_name(self.activation)!r})"


@storable
class Layer(Module):
    """`nout` neurons that all see the same `nin` inputs. The keywords are `Neuron`'s."""

    _parts = "neurons"
    _numbered = _reads = (_parts,)

    @without_collecting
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
        with _making_parts(self):
            self.neurons = ReportingList(
                Neuron(nin, nonlin, activation=activation, seed=generator, init=init)
                for _ in range(_count("nout", nout))
            )

    def __call__(self, x: Numbers) -> Any:
        x = as_row(x, self)
        outputs = [neuron(x) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    @_unless_set
    def weights(self) -> Array:
        """W, with a row for each neuron. It holds the neurons' own Values, so `weights @ x + biases` is W x + b."""
        return _read_only([neuron.w for neuron in self.neurons])

    @_unless_set
    def biases(self) -> Array:
        """b, with an entry for each neuron."""
        return _read_only([neuron.b for neuron in self.neurons])

    def __repr__(self) -> str:
        first = self.neurons[0]
        return f"Layer({len(first.w)}, {len(self.neurons)}, activation={activation_name(first.activation)!r})"


@storable
class MLP(Module):
    """Layers in a row: `MLP(2, [16, 16, 1])` has 2 inputs, two hidden layers of 16 and one output.

    `activation` is for the hidden layers; give a list to choose for each. The last layer is linear unless
    there is an `output_activation`.
    """

    _parts = "layers"
    _numbered = _reads = (_parts,)

    @without_collecting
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
        with _making_parts(self):
            self.layers = ReportingList(
                Layer(inputs, outputs, activation=activation, seed=generator, init=init)
                for inputs, outputs, activation in zip([nin, *nouts], nouts, activations)
            )

    def __call__(self, x: Numbers) -> Any:
        x = in_fitted_order(x, self.feature_names)
        for layer in self.layers:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(repr, self.layers))}]"


class Row(tuple[Value, ...]):
    """One row as Values. A layer prepares it once for all its neurons."""

    __slots__ = ()

    def __str__(self) -> str:
        return "1 input (to predict for one row, pass [row])" if len(self) == 1 else f"{len(self)} inputs"


def as_row(x: object, module: Module) -> Row:
    """The inputs of `module`, from a number, a list, an array or a row of a DataFrame."""
    if type(x) is Row:
        return x
    x = in_fitted_order(x, module.feature_names)
    if isinstance(x, np.ndarray):
        if x.ndim > 1:
            raise ValueError(f"a model takes one row, not shape {x.shape}; use .predict(X) for a table")
        x = unmasked(x).tolist()
    return Row(map(as_value, x if isinstance(x, Iterable) else [x]))


@contextmanager
def _making_parts(whole: Module) -> Iterator[None]:
    """Only the outermost module labels the parameters, since a label has the names of all the parts on the way."""
    token = _is_a_part.set(True)
    try:
        yield
    finally:
        _is_a_part.reset(token)
    if not _is_a_part.get():
        _label_neurons(whole, "")


def _label_neurons(module: Any, prefix: str) -> None:
    if isinstance(module, Neuron):
        return module._label(prefix)
    for index, part in enumerate(getattr(module, module._parts)):
        _label_neurons(part, f"{prefix}{module._parts.removesuffix('s')}{index}.")


@lru_cache(1)
def _weight_names(count: int) -> list[str]:
    return [f"w{index}" for index in range(count)]


def _read_only(values: Numbers) -> Array:
    """Putting something into a new array would not reach the neurons."""
    table = np.array(values, object).view(Array)
    table.flags.writeable = False
    return table


def _generator(seed: int | random.Random | None) -> Any:
    if seed is None:
        return random
    return seed if hasattr(seed, "uniform") else random.Random(operator.index(seed))


def _count(name: str, number: int) -> int:
    if not isinstance(number, int | np.integer) or number < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {number!r}")
    return number
