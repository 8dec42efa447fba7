"""What a Value can do beyond the lesson: the other functions, comparing, printing and copying."""

import math
import numbers
import operator
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..backward import chain_rule
from ..explain.debugging import which  # noqa: F401
from ..numbers.arithmetic import either, where
from ..numbers.array import apply_function, apply_ufunc
from ..numbers.conversion import as_number, is_number
from ..numbers.primitives import Primitive
from ..numbers.recorders import Number
from .choices import ABS
from .copying import reduce_flat
from .node import NodeShape
from .numpy_names import ON_NUMBERS
from .rounding import round_to
from .spreading import number_of
from .table import OPS, SPELLINGS


def _comparison(relation: Callable[[Any, Any], bool]) -> Callable[[NodeShape, object], bool]:
    def compare(value: NodeShape, other: object) -> bool:
        if isinstance(other, NodeShape):
            return relation(value.data, other.data)
        if is_number(other):
            return relation(value.data, as_number(other))
        return NotImplemented  # an array's own operator then comes to `__array_ufunc__`

    return compare


# pytest.approx allows a tolerance only to a numbers.Complex. A numbers.Real would be expected to have a __float__.
@numbers.Complex.register
class MoreMethods(NodeShape):
    """The base of `Value`."""

    __slots__ = ()

    # `value.sin()` is `cg.sin(value)`. NumPy finds methods by name, which is how np.sin(value) works.
    vars().update(SPELLINGS)
    vars().update({name: ON_NUMBERS[name] for name in ("exp2", "rint", "radians", "deg2rad", "degrees", "rad2deg")})
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Self]: ...

    def __abs__(self) -> Self:
        return self._transform(ABS)

    def __pos__(self) -> Self:
        return self

    __round__ = round_to
    fabs = __abs__
    conjugate, real, imag = __pos__, property(__pos__), 0.0  # as on a float

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and (function := ON_NUMBERS.get(ufunc.__name__)):
            if type(inputs[0]) is np.float64 and inputs[-1] is self and len(inputs) == 2:  # np.float64(2) * value
                return function(float(inputs[0]), self)
            if len(inputs) == 1:
                return function(self)
        return apply_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Callable[..., Any], _types: object, arguments: Any, options: Any) -> Any:
        return apply_function(function, arguments, options)

    # ---- Comparing and printing go by the number; hashing goes by identity. ----
    # There is no __float__: with one, math.exp(value) would work and silently cut the graph.

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return bool(self.data)

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        # A debugger prints Values that are only half built, so nothing here assumes a slot is filled.
        text = f"data={getattr(self, '_data', '?')}, grad={getattr(self, 'grad', '?')}"
        text += "".join(f", {slot}={part!r}" for slot in ("label", "op") if (part := getattr(self, slot, None)))
        return f"Value({text})"

    __reduce__ = reduce_flat

    # ---- The names that lecture notebooks written for micrograd use ----

    @property
    def _prev(self) -> tuple[Self, ...]:
        return self.operands

    @property
    def _op(self) -> str:
        return self.op.name if self.op else ""

    def _backward(self) -> None:
        if self.op and self.grad:
            chain_rule(self)

    # ---- A rule that is given Values builds the derivative as a graph. ----

    def _record(self, primitive: Enum, *arguments: Number) -> Any:
        if primitive is Primitive.GATE:
            gate, factor = arguments
            is_safe: Number = abs(number_of(factor)) < math.inf
            is_safe = is_safe is True or either(number_of(gate) != 0, is_safe)
            return self._apply(OPS["MULTIPLY"], (gate, where(is_safe, factor, 0.0)))
        return self._apply(OPS[primitive.name], arguments)
