"""Gives `Value` the methods that are not in value.py: `x.sin()`, `abs(x)`, NumPy's hooks and pickling.

They are written in terms of Values, so value.py cannot import them. core/node.py lists them for editors.
"""

import math
from enum import Enum
from typing import Any

import numpy as np

from .. import rules
from ..core.arithmetic import either, where
from ..core.copying import reduce_flat
from ..core.node import Node, number_of
from ..core.numbers import Number
from ..core.op import Op
from ..core.pickling import STORED
from ..core.primitives import Primitive
from ..core.tracers import numbers_of
from ..value import Value, as_value, new_node
from . import by_hand
from .array import apply_function, apply_ufunc
from .choices import ABS
from .numpy_names import ON_NUMBERS
from .registry import OPS, SPELLINGS
from .rounding import DIVISION_METHODS, round_to


def _apply(_self: Value, op: Op, operands: tuple[Value, ...]) -> Value:
    """The node for `op` on any Values and plain numbers. It is a method so that a subclass can mark the result."""
    try:
        inputs = numbers_of(operands)
    except AttributeError:  # some of them are plain numbers
        operands = tuple(map(as_value, operands))
        inputs = numbers_of(operands)
    return new_node(op.forward(*inputs), op, operands, inputs)


def _apply_unary(self: Value, op: Op) -> Value:
    """The node for `op` on this Value alone."""
    x = self.data
    return new_node(op.forward(x), op, (self,), (x,))


def _record(self: Value, primitive: Enum, *arguments: Number) -> Value:
    """A rule that is given Values comes here, and so builds the derivative as a graph."""
    if primitive is Primitive.GATE:
        gate, factor = arguments
        is_safe: Number = abs(number_of(factor)) < math.inf
        if is_safe is not True:
            is_safe = either(number_of(gate) != 0, is_safe)
        return self._apply(rules.MULTIPLY, (gate, where(is_safe, factor, 0.0)))
    return self._apply(OPS[primitive.name], arguments)


def _absolute(self: Value) -> Value:
    return self._apply_unary(ABS)


def array_ufunc(self: object, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """NumPy's hook for `np.sin(value)` and `array * value`. Calls on single numbers take a short cut."""
    if method == "__call__" and not options and (function := ON_NUMBERS.get(ufunc.__name__)):
        if type(inputs[0]) is np.float64 and inputs[-1] is self and len(inputs) == 2:  # np.float64(2) * value
            return function(float(inputs[0]), self)
        if len(inputs) == 1:
            return function(self)
    return apply_ufunc(ufunc, method, inputs, options)


def array_function(_self: object, function: Any, _types: object, arguments: Any, options: Any) -> Any:
    """NumPy's hook for its other functions, such as `np.where`."""
    return apply_function(function, arguments, options)


_METHODS = {
    **SPELLINGS,
    **DIVISION_METHODS,
    **by_hand.ATTRIBUTES,
    "_define_by_hand": by_hand.define,
    # On a plain array of Values, np.exp2 looks for a method called exp2, and so on.
    **{name: ON_NUMBERS[name] for name in ("exp2", "rint", "radians", "deg2rad", "degrees", "rad2deg")},
    "fabs": _absolute,
    "conjugate": Node.__pos__,
    "real": property(Node.__pos__),
    "imag": 0.0,
    "__abs__": _absolute,
    "__round__": round_to,
    "__array_ufunc__": array_ufunc,
    "__array_function__": array_function,
    "__reduce__": reduce_flat,
    "_apply": _apply,
    "_apply_unary": _apply_unary,
    "_record": _record,
}
for _name, _method in _METHODS.items():
    setattr(Node, _name, _method)
STORED["Value"] = Value
