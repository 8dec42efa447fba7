"""Chaining modules, and the one that usually goes first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..engine.tables import as_finite, column_names, in_fitted_order
from .layers import Inputs
from .least_squares import scaled_columns
from .module import Module, wiring_of


class Sequential(Module):
    """Modules, or plain functions such as `cg.softmax`, applied one after another."""

    def __init__(self, *modules: Callable[[Any], Any]) -> None:
        for module in modules:
            if not callable(module):
                raise TypeError(
                    f"Sequential takes modules or functions, one to an argument, not {type(module).__name__}"
                )
        self.modules = list(modules)
        self.feature_names = getattr(modules[0], "feature_names", None) if modules else None
        self._label_parameters()

    def __call__(self, x: Any) -> Any:
        x = in_fitted_order(x, self.feature_names)
        for module in self.modules:
            x = module(x)
        return x

    def _wiring(self) -> object:
        return wiring_of(self.modules) if type(self) is Sequential else None

    def _members(self) -> Iterator[tuple[str, Any]]:
        yield from ((f"{type(module).__name__.lower()}{index}", module) for index, module in enumerate(self.modules))
        yield from super()._members()

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.modules))})"


class Standardize(Module):
    """Shifts and scales each input by the mean and standard deviation that its column has in `X`."""

    def __init__(self, X: Any) -> None:
        columns = as_finite(X, "X")
        columns = columns.reshape(len(columns), -1)
        self.feature_names = column_names(X)
        scaled, unit = scaled_columns(columns)  # keeps the squares in range
        self.mean = scaled.mean(axis=0) * unit
        # A constant column's deviation may round to something tiny, and must not be blown up.
        self.scale = np.where((columns != columns[0]).any(axis=0), scaled.std(axis=0) * unit, 1.0)

    def __call__(self, x: Any) -> Any:
        inputs = Inputs(x, self)
        if len(inputs) != len(self.mean):
            raise ValueError(f"this Standardize has {len(self.mean)} columns, but was given {inputs}")
        outputs = [
            (value - mean) / scale for value, mean, scale in zip(inputs, self.mean.tolist(), self.scale.tolist())
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    def _wiring(self) -> object:
        return (self.mean.tolist(), self.scale.tolist()) if type(self) is Standardize else None

    def __repr__(self) -> str:
        return f"Standardize({len(self.mean)} columns)"
