"""Chaining modules, and the one that usually goes first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..engine.data.tables import Table, are_constant, column_names, feature_matrix, in_fitted_order, scaled_columns
from ..engine.ops.nested import Numbers
from ..engine.state.reporting import ReportingList
from .layers import as_row
from .module import Module
from .saving.describing import Entry, Reader, Writer, storable


@storable
class Sequential(Module):
    """Modules, or plain functions such as `cg.softmax`, applied one after another."""

    _parts, _reads = "modules", ("modules",)

    def __init__(self, *modules: Callable[[Any], Numbers]) -> None:
        for module in modules:
            if not callable(module):
                raise TypeError(
                    f"Sequential takes modules or functions, one to an argument, not {type(module).__name__}"
                )
        self.modules = ReportingList(modules)
        self.feature_names = getattr(modules[0], "feature_names", None) if modules else None
        self._label_parameters()

    def __call__(self, x: Numbers) -> Any:
        x = in_fitted_order(x, self.feature_names)
        for module in self.modules:
            x = module(x)
        return x

    def _members(self) -> Iterator[tuple[str, object]]:
        yield from ((f"{type(module).__name__.lower()}{index}", module) for index, module in enumerate(self.modules))
        yield from (member for member in super()._members() if member[0] != "modules")

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.modules))})"


@storable
class Standardize(Module):
    """Shifts and scales each input by the mean and standard deviation that its column has in `X`."""

    _reads, _is_learnt_from_data = ("mean", "scale"), True

    def __init__(self, X: Table) -> None:
        columns = feature_matrix(X, None)
        columns = columns.reshape(len(columns), -1)
        self.feature_names = column_names(X)
        scaled, unit = scaled_columns(columns)  # keeps the squares in range
        self.mean = scaled.mean(axis=0) * unit
        # A constant column's deviation is only rounding, and must not be blown up.
        self.scale = np.where(are_constant(columns), 1.0, scaled.std(axis=0) * unit)

    def __call__(self, x: Numbers) -> Any:
        inputs = as_row(x, self)
        if len(inputs) != len(self.mean):
            raise ValueError(f"this Standardize has {len(self.mean)} columns, but was given {inputs}")
        outputs = [
            (value - mean) / scale for value, mean, scale in zip(inputs, self.mean.tolist(), self.scale.tolist())
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    def _input_count(self) -> int:
        return len(self.mean)

    def _to_dict(self, writer: Writer) -> Entry:
        return {"mean": self.mean.tolist(), "scale": self.scale.tolist()}

    def _from_dict(self, entry: Entry, reader: Reader) -> None:
        self.mean, self.scale = np.array([entry["mean"], entry["scale"]], dtype=float)
        if not (self.mean.ndim == 1 and np.isfinite([self.mean, self.scale]).all() and self.scale.all()):
            raise ValueError("a Standardize has a number that is not finite, or a scale of 0")

    def __repr__(self) -> str:
        return f"Standardize({len(self.mean)} columns)"
