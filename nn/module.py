"""`Module`: what every model has in common."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from ..engine.backward import forward_order
from ..engine.compiler import Compiled, compile
from ..engine.tables import column_names, feature_matrix
from ..engine.value import Value


class Module:
    """Anything that has parameters. Subclass it, keep Values or Modules as attributes, and write `__call__`."""

    feature_names: list[str] | None = None  # the columns of the DataFrame that it was fitted on, if any
    _numbered: tuple[str, ...] = ()  # lists whose items go by the singular: layers[0] is layer0
    _predictor: tuple[object, Compiled] | None = None

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method that computes one row's output")

    def parameters(self) -> list[Value]:
        """The Values that training changes, each once."""
        found = dict.fromkeys(_values_in(vars(self)))
        return [value for value in found if value.op is None or _is_a_starting_weight(value, found)]

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each of `parameters()` with a name of its own, such as `layer1.neuron0.w2`."""
        names: dict[Value, str] = {}
        for member_name, member in self._members():
            for name, value in _named_values_in(member_name, member):
                names.setdefault(value, name)
        return [(names.get(value, f"parameter{index}"), value) for index, value in enumerate(self.parameters())]

    def zero_grad(self) -> None:
        """Forget the gradients so far. Without this, each backward pass adds to the last one's."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    def predict(self, X: Any) -> np.ndarray:
        """The raw outputs for each row of `X`, as a float array, computed by compiled code."""
        rows = feature_matrix(X, expected_columns(self, X))
        wiring = self._wiring()
        if wiring is None or self._predictor is None or self._predictor[0] != wiring:
            fast = compile(self, list(dict.fromkeys(self.parameters())))
            if wiring is None:
                return fast(rows)
            self._predictor = wiring, fast
        return self._predictor[1](rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file that `nn.load` reads back exactly."""
        from .storage import save  # which imports this module

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        return {name: attribute for name, attribute in vars(self).items() if name != "_predictor"}

    def _wiring(self) -> object:
        """Something that stays equal for as long as `predict`'s compiled code stays right.

        None means that there is no telling: a user's own code may read anything, so it is traced at each call.
        """
        return None

    def _members(self) -> Iterator[tuple[str, Any]]:
        for name, attribute in vars(self).items():
            if name in self._numbered:
                yield from ((f"{name.removesuffix('s')}{index}", item) for index, item in enumerate(attribute))
            else:
                yield name, attribute

    def _label_parameters(self) -> None:
        for name, value in self.named_parameters():
            if name.endswith(value.label):  # a label that the user chose is kept
                value.label = name


def _contents(container: Any) -> Iterable[Any]:
    if isinstance(container, dict):
        return container.values()
    is_of_objects = isinstance(container, np.ndarray) and container.dtype == object
    return container if isinstance(container, list | tuple) or is_of_objects else ()


def _values_in(container: Any) -> list[Value]:
    found = []
    for item in _contents(container):
        if isinstance(item, Value):
            if not item.is_constant:
                found.append(item)
        else:
            found += item.parameters() if isinstance(item, Module) else _values_in(item)
    return found


def _named_values_in(name: str, member: Any) -> Iterator[tuple[str, Value]]:
    if isinstance(member, Value):
        yield name, member
    elif isinstance(member, Module):
        yield from ((f"{name}.{inner}", value) for inner, value in member.named_parameters())
    elif isinstance(member, dict):
        for key, item in member.items():
            yield from _named_values_in(f"{name}.{key}", item)
    else:
        for index, item in enumerate(_contents(member)):
            yield from _named_values_in(f"{name}[{index}]", item)


def _is_a_starting_weight(computed: Value, attributes: Container[Value]) -> bool:
    """`Value(draw) * 0.1` is a parameter. What is computed from other parameters, or from data alone, is not."""
    ancestors = [node for node in forward_order(computed)[:-1] if not node.is_constant]
    return any(node.op is None for node in ancestors) and not any(node in attributes for node in ancestors)


def modules_in(model: Any) -> list[Module]:
    """`model` and every Module inside it, in the order of their attributes."""
    is_module = isinstance(model, Module)
    inner = [item for item in _contents(vars(model) if is_module else model) if not isinstance(item, Value)]
    return [model] * is_module + [module for item in inner for module in modules_in(item)]


def expected_columns(model: Any, X: Any) -> list[str] | None:
    """The columns that the model was fitted on, or that a Standardize in it was made from, in their order."""
    names, given = getattr(model, "feature_names", None), column_names(X)
    if names is not None or given is None:
        return names
    inner = (module.feature_names for module in modules_in(model))
    return next((names for names in inner if names and set(names) == set(given)), None)


def wiring_of(parts: Iterable[Any]) -> object:
    """`Module._wiring` for modules in a row."""
    wirings = [part._wiring() if isinstance(part, Module) else None for part in parts]
    return None if None in wirings else wirings
