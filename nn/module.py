"""`Module`: what every model has in common."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from ..engine.compiler import Compiled, compile
from ..engine.tables import feature_matrix
from ..engine.value import Value


class Module:
    """Anything that has parameters. Subclass it, keep Values or Modules as attributes, and write `__call__`."""

    feature_names: list[str] | None = None  # the columns of the DataFrame that it was fitted on, if any
    _predictor: tuple[object, Compiled] | None = None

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

    def _named_values(self) -> Iterator[tuple[str, Value]]:
        for name, attribute in vars(self).items():
            yield from values_in(name, attribute)

    def _label_parameters(self) -> None:
        for name, value in self._named_values():
            value.label = name


def values_in(name: str, attribute: Any) -> Iterator[tuple[str, Value]]:
    """The parameters in a Value, a Module or a container of them, each with a name that starts with `name`."""
    if isinstance(attribute, Value):
        if attribute.op is None and not attribute.is_constant:  # not a result kept from a forward pass
            yield name, attribute
    elif isinstance(attribute, Module):
        yield from ((f"{name}.{inner}", value) for inner, value in attribute.named_parameters())
    elif isinstance(attribute, dict):
        for key, item in attribute.items():
            yield from values_in(f"{name}.{key}", item)
    elif isinstance(attribute, list | tuple) or (isinstance(attribute, np.ndarray) and attribute.dtype == object):
        for index, item in enumerate(attribute):
            yield from values_in(f"{name}[{index}]", item)


def wiring_of(parts: Iterable[Any]) -> object:
    """`Module._wiring` for modules in a row."""
    wirings = [part._wiring() if isinstance(part, Module) else None for part in parts]
    return None if None in wirings else wirings
