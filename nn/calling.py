"""What happens between `model(x)` and the model's arithmetic: reading the row, and finding the method to run.

A user's Module defines `__call__`, as in micrograd, or `forward`, as in PyTorch. If one of the user's classes has a
`__call__`, that is what runs, and `forward` is a method like any other. Otherwise `Module.__call__` runs `forward`.

A subclass of a built-in module such as MLP needs more care, because it inherits a `__call__` that works:

    class Squashed(nn.MLP):                          class Batched(nn.MLP):
        def forward(self, x):                            def forward(self, rows):
            return super().forward(x).tanh()                 return [self(row) for row in rows]

On the left `forward` stands in for `__call__`. On the right it is built on `__call__`, so it cannot stand in for it.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..engine.core.numbers import unmasked
from ..engine.data.tables import in_fitted_order
from ..engine.ops.branching import intercepted
from ..engine.value import Value, as_value
from .model import Model

Method = Callable[..., Any]

_running_forward: ContextVar[tuple[int, ...]] = ContextVar("running_forward", default=())  # the ids of the modules


class Row(tuple[Value, ...]):
    """One row of inputs as Values. A layer prepares it once for all its neurons."""

    __slots__ = ()

    def __str__(self) -> str:
        return "1 input (to predict for one row, pass [row])" if len(self) == 1 else f"{len(self)} inputs"


def as_row(x: object, model: Model) -> Row:
    """The inputs of `model`, from a number, a list, an array or a row of a DataFrame."""
    if type(x) is Row:
        return x
    x = in_fitted_order(x, model.feature_names)
    if isinstance(x, np.ndarray):
        if x.ndim > 1:
            raise ValueError(f"a model takes one row, not shape {x.shape}; use .predict(X) for a table")
        x = unmasked(x).tolist()
    return Row(map(as_value, x if isinstance(x, Iterable) else [x]))


def matching_columns(call: Method) -> Method:
    """Wrap a `__call__`, so that it gets a DataFrame's row in the order of the columns that the model was fitted on."""

    @functools.wraps(call)
    def __call__(self: Model, *arguments: object, **options: object) -> object:
        if self.feature_names and arguments:
            arguments = in_fitted_order(arguments[0], self.feature_names), *arguments[1:]
        elif self.feature_names:
            options = {name: in_fitted_order(option, self.feature_names) for name, option in options.items()}
        return intercepted(call, self, *arguments, **options)

    return __call__


class _ForwardCallsItsModule(BaseException):
    """Abandons a `forward` that turns out to be built on `__call__`. The user's `except Exception` lets it pass."""


def preferring_forward(inherited_call: Method) -> Method:
    """The `__call__` of a subclass of a built-in module that defines `forward`.

    It falls back on the inherited one if `forward` needs more arguments than the one row that it was given, or if
    `forward` calls the module, which would otherwise never end.
    """

    def __call__(self: Any, *arguments: object, **options: object) -> object:
        outer = _running_forward.get()
        if id(self) in outer:
            raise _ForwardCallsItsModule(id(self))
        if len(arguments) + len(options) == 1 and not _takes_one_argument(type(self).forward):
            return inherited_call(self, *arguments, **options)
        try:
            _running_forward.set((*outer, id(self)))
            return self.forward(*arguments, **options)
        except _ForwardCallsItsModule as signal:
            if signal.args != (id(self),):
                raise
        finally:
            _running_forward.set(outer)
        return inherited_call(self, *arguments, **options)

    return matching_columns(__call__)


@functools.lru_cache(256)
def _takes_one_argument(method: Method) -> bool:
    try:
        inspect.signature(method).bind("self", "x")
    except TypeError:
        return False
    return True
