"""`Module`: what every model has in common."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import Any

import numpy as np

from ..engine.backward import forward_order
from ..engine.compiler import Compiled, compile
from ..engine.numbers.tables import Table, column_names, feature_matrix
from ..engine.value import Value
from .storage import Entry, Reader, Storable, Writer, is_ours


class Module(Storable):
    """Anything that has parameters. Subclass it, keep Values or Modules as attributes, and write `__call__`."""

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

    def predict(self, X: Table) -> np.ndarray:
        """The raw outputs for each row of `X`, as a float array, computed by compiled code."""
        rows = feature_matrix(X, expected_columns(self, X))
        wiring = self._wiring()
        if wiring is None or self._predictor is None or self._predictor[0] != wiring:
            fast = compile(self, list(dict.fromkeys(self.parameters())))
            if wiring is None:
                return fast(rows)
            self._predictor = wiring, fast
        return self._predictor[1](rows)

    def __getstate__(self) -> dict[str, object]:
        return {name: attribute for name, attribute in vars(self).items() if name != "_predictor"}

    def _wiring(self) -> object:
        """Something that stays equal for as long as `predict`'s compiled code stays right.

        None means that there is no telling: a user's own code may read anything, so it is traced at each call.
        """
        return None

    def _learnt_parts(self) -> list[Storable]:
        return [module for module in modules_in(self) if module._is_learnt_from_data]

    def _members(self) -> Iterator[tuple[str, object]]:
        for name, attribute in vars(self).items():
            if name in self._numbered:
                yield from ((f"{name.removesuffix('s')}{index}", item) for index, item in enumerate(attribute))
            else:
                yield name, attribute

    def _label_parameters(self) -> None:
        for name, value in self.named_parameters():
            if name.endswith(value.label):  # a label that the user chose is kept
                value.label = name


class Composite(Module):
    """One of our own modules that is nothing but a list of parts."""

    _parts: str  # the name of that list

    def _wiring(self) -> object:
        wirings = [part._wiring() if isinstance(part, Module) else None for part in getattr(self, self._parts)]
        return wirings if is_ours(self) and None not in wirings else None

    def _to_dict(self, writer: Writer) -> Entry:
        return {"parts": list(map(writer.describe, getattr(self, self._parts)))}

    def _from_dict(self, entry: Entry, reader: Reader) -> None:
        setattr(self, self._parts, list(map(reader.build, entry["parts"])))


def _contents(container: object) -> Iterable[object]:
    if isinstance(container, dict):
        return container.values()
    if isinstance(container, np.ndarray):
        return container if container.dtype == object else ()
    return container if isinstance(container, list | tuple) else ()


def _values_in(container: object) -> list[Value]:
    found = []
    for item in _contents(container):
        if isinstance(item, Value):
            if not item.is_constant:
                found.append(item)
        else:
            found += item.parameters() if isinstance(item, Module) else _values_in(item)
    return found


def _named_values_in(name: str, member: object) -> Iterator[tuple[str, Value]]:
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


def modules_in(model: object) -> list[Module]:
    """`model` and every Module inside it, in the order of their attributes."""
    itself, attributes = ([model], vars(model)) if isinstance(model, Module) else ([], model)
    inner = [item for item in _contents(attributes) if not isinstance(item, Value)]
    return itself + [module for item in inner for module in modules_in(item)]


def expected_columns(model: object, X: Table) -> list[str] | None:
    """The columns that the model was fitted on, or that a Standardize in it was made from, in their order."""
    names, given = getattr(model, "feature_names", None), column_names(X)
    if names is not None or given is None:
        return names
    inner = (module.feature_names for module in modules_in(model))
    return next((names for names in inner if names and set(names) == set(given)), None)
