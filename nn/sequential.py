"""`Sequential`, which chains modules, and `Standardize`, which usually goes first in such a chain."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..engine.core.pickling import stored
from ..engine.data.tables import Table, are_constant, column_names, feature_matrix, in_fitted_order, scaled_columns
from ..engine.ops.nested import Numbers
from ..engine.state.reporting import ReportingList
from ..engine.value import Value
from .calling import as_row
from .module import Module


@stored
class Sequential(Module):
    """Modules, or plain functions such as `cg.softmax`, applied one after another."""

    _reads = ("modules",)

    def __init__(self, *modules: Callable[[Any], Numbers]) -> None:
        for module in modules:
            if not callable(module):
                raise TypeError(
                    f"Sequential takes modules or functions, one to an argument, not {type(module).__name__}"
                )
        self.modules = ReportingList(modules)
        self.feature_names = getattr(modules[0], "feature_names", None) if modules else None
        for name, parameter in self.named_parameters():
            if name.endswith(parameter.label):  # otherwise the user chose the label, and it is kept
                parameter.label = name

    def __call__(self, x: Numbers) -> Any:
        """Whatever the last module returns."""
        x = in_fitted_order(x, self.feature_names)
        for module in self.modules:
            x = module(x)
        return x

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.modules))})"

    def _members(self) -> Iterator[tuple[str, object]]:
        """Each module is named by its class and its position, as in `mlp1`."""
        for index, module in enumerate(self.modules):
            yield f"{type(module).__name__.lower()}{index}", module
        yield from (member for member in super()._members() if member[0] != "modules")


@stored
class Standardize(Module):
    """Shifts and scales each input by the mean and standard deviation that its column has in `X`."""

    _reads = ("mean", "scale")

    def __init__(self, X: Table) -> None:
        columns = feature_matrix(X, None)
        columns = columns.reshape(len(columns), -1)
        self.feature_names = column_names(X)
        scaled, unit = scaled_columns(columns)  # so that the squares neither overflow nor underflow
        self.mean = scaled.mean(axis=0) * unit
        # A constant column's deviation is only rounding, and must not be blown up.
        self.scale = np.where(are_constant(columns), 1.0, scaled.std(axis=0) * unit)

    def __call__(self, x: Numbers) -> Value | list[Value]:
        """One row, with each column's mean taken off and the rest divided by its scale."""
        inputs = as_row(x, self)
        if len(inputs) != len(self.mean):
            raise ValueError(f"this Standardize has {len(self.mean)} columns, but was given {inputs}")
        outputs = [
            (value - mean) / scale for value, mean, scale in zip(inputs, self.mean.tolist(), self.scale.tolist())
        ]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Standardize({len(self.mean)} columns)"
