"""`Value`: a number that remembers how it was computed."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import rules
from .backward import chain_rule, reverse_order
from .conversion import as_number, each, is_number
from .copying import reduce_flat
from .primitives import PLAIN, Number, Recorder, where
from .rules import Op

if TYPE_CHECKING:
    from .steps import Step

_serials = itertools.count()
_blank = object.__new__


def _operators(op: Op) -> tuple[Callable[[Value, Any], Value], Callable[[Value, Any], Value]]:
    """The methods for `value + other` and for `other + value`, and likewise for the other operators."""
    forward = op.forward

    def combine(left: Value, right: Any) -> Value:
        if not isinstance(right, Value):
            if type(right) not in PLAIN and not is_number(right):
                return each(combine, left, right) if isinstance(right, np.ndarray) else NotImplemented
            right = as_value(right)
        a, b = left._data, right._data
        node = _blank(Value)  # `new_node`, written out: most nodes are made here, and a call would be a fifth of it
        node.serial = next(_serials)
        node._data = forward(a, b)
        node.grad = 0.0
        node.label = ""
        node.op = op
        node.operands = left, right
        node.inputs = a, b
        return node

    def reflected(right: Value, left: Any) -> Value:
        if type(left) in PLAIN or isinstance(left, Value) or is_number(left):
            return combine(as_value(left), right)
        return each(reflected, right, left) if isinstance(left, np.ndarray) else NotImplemented

    return combine, reflected


class Value(Recorder):
    """One number in a computation, and the gradient of a result with respect to it.

    Arithmetic on Values gives new Values, each of which remembers its op and operands. They form a graph,
    and `backward` walks it in reverse:

    >>> w, x = Value(3.0, label="w"), Value(2.0, label="x")
    >>> loss = (w * x - 5) ** 2
    >>> loss.backward()
    >>> loss.data, w.grad, x.grad
    (1.0, 4.0, 6.0)
    """

    __slots__ = ("serial", "_data", "grad", "label", "op", "operands", "inputs", "__weakref__")

    serial: int  # counts up as Values are made, so operands always come before their result
    _data: Number
    grad: float
    label: str
    op: Op | None  # None on a leaf
    operands: tuple[Value, ...]
    inputs: tuple[Number, ...]  # the operands' numbers at the time; their .data may change later

    def __init__(self, data: float, *extra: object, label: str = "", **extra_named: object) -> None:
        if extra or extra_named:
            raise TypeError(
                "Value takes a number and label=..., nothing else. "
                "To add an operation of your own, use cg.op(value, slopes)."
            )
        self.serial = next(_serials)
        self._data = data if type(data) is float else as_number(data)
        self.grad = 0.0
        self.label = label
        self.op = None
        self.operands = self.inputs = ()

    def _set_data(self, number: float) -> None:
        self._data = number if type(number) is float else as_number(number)

    data = property(operator.attrgetter("_data"), _set_data, doc="The number, as a Python float.")

    # ---- The backward pass ----

    def backward(self) -> None:
        """Add to each leaf's `.grad` how fast this value changes as that leaf does.

        Raises FloatingPointError, and changes no leaf, if this value is not finite or a gradient is NaN.
        """
        for node in reverse_order(self):
            chain_rule(node)

    def backward_steps(self) -> Iterator[Step]:
        """The same pass as `backward`, one rule at a time. Each step prints as its arithmetic."""
        from .steps import backward_steps  # the words are built on this module

        return backward_steps(self)

    # ---- Arithmetic ----

    __add__, __radd__ = _operators(rules.ADD)
    __sub__, __rsub__ = _operators(rules.SUBTRACT)
    __mul__, __rmul__ = _operators(rules.MULTIPLY)
    __truediv__, __rtruediv__ = _operators(rules.DIVIDE)
    _to_fixed_power = _operators(rules.POWER)[0]
    _to_any_power, __rpow__ = _operators(rules.GENERAL_POWER)

    def __pow__(self, exponent: Any) -> Value:
        return self._to_any_power(exponent) if isinstance(exponent, Value) else self._to_fixed_power(exponent)

    def __neg__(self) -> Value:
        return transform(rules.NEGATE, self)

    def __pos__(self) -> Value:
        return self

    def __abs__(self) -> Value:
        return transform(rules.ABS, self)

    __array_priority__ = 100  # NumPy's operators step aside for ours

    # ---- Functions. NumPy finds them by name, which is how np.exp(value) works. ----

    def exp(self) -> Value:
        """eˣ."""
        return transform(rules.EXP, self)

    def log(self) -> Value:
        """The natural logarithm."""
        return transform(rules.LOG, self)

    def log1p(self) -> Value:
        """ln(1 + x), accurate when x is tiny."""
        return transform(rules.LOG1P, self)

    def expm1(self) -> Value:
        """eˣ − 1, accurate when x is tiny."""
        return transform(rules.EXPM1, self)

    def sqrt(self) -> Value:
        """The square root."""
        return transform(rules.SQRT, self)

    def sin(self) -> Value:
        """The sine of an angle in radians."""
        return transform(rules.SIN, self)

    def cos(self) -> Value:
        """The cosine of an angle in radians."""
        return transform(rules.COS, self)

    def tan(self) -> Value:
        """The tangent of an angle in radians."""
        return transform(rules.TAN, self)

    def acos(self) -> Value:
        """The angle, from 0 to π, that has this cosine."""
        return transform(rules.ACOS, self)

    def atan(self) -> Value:
        """The angle, from −π/2 to π/2, that has this tangent."""
        return transform(rules.ATAN, self)

    arccos, arctan = acos, atan
    conjugate = __pos__  # np.var and np.std ask for it

    def tanh(self) -> Value:
        """The hyperbolic tangent: an S-curve from −1 to 1."""
        return transform(rules.TANH, self)

    def sigmoid(self) -> Value:
        """1 / (1 + e⁻ˣ): an S-curve from 0 to 1."""
        return transform(rules.SIGMOID, self)

    def softplus(self) -> Value:
        """ln(1 + eˣ): a smooth relu."""
        return transform(rules.SOFTPLUS, self)

    def relu(self) -> Value:
        """x if it is positive, otherwise 0."""
        return transform(rules.RELU, self)

    def leaky_relu(self, leak: float | Value = 0.01) -> Value:
        """x if it is positive, otherwise leak × x."""
        return apply(rules.LEAKY_RELU, self, leak)

    def elu(self, alpha: float | Value = 1.0) -> Value:
        """x if it is positive, otherwise α(eˣ − 1)."""
        return apply(rules.ELU, self, alpha)

    def gelu(self) -> Value:
        """x Φ(x), where Φ is the normal distribution function."""
        return transform(rules.GELU, self)

    def silu(self) -> Value:
        """x σ(x), also called swish."""
        return transform(rules.SILU, self)

    # ---- Comparing and printing go by the number; hashing goes by identity. ----
    # There is no __float__: with one, math.exp(value) would work and silently cut the graph.

    def _compare(self, relation: Callable[[Any, Any], Any], other: Any) -> Any:
        if isinstance(other, Value):
            return relation(self._data, other._data)
        if is_number(other):
            return relation(self._data, as_number(other))
        return relation(self._data, other) if isinstance(other, np.ndarray) else NotImplemented

    def __lt__(self, other: Any) -> bool:
        return self._compare(operator.lt, other)

    def __le__(self, other: Any) -> bool:
        return self._compare(operator.le, other)

    def __gt__(self, other: Any) -> bool:
        return self._compare(operator.gt, other)

    def __ge__(self, other: Any) -> bool:
        return self._compare(operator.ge, other)

    def __eq__(self, other: Any) -> bool:
        return self._compare(operator.eq, other)

    def __ne__(self, other: Any) -> bool:
        return self._compare(operator.ne, other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return bool(self._data)

    def __format__(self, spec: str) -> str:
        return format(self._data, spec) if spec else repr(self)

    def __repr__(self) -> str:
        # A debugger prints Values that are only half built, so nothing here assumes a slot is filled.
        text = f"data={getattr(self, '_data', '?')}, grad={getattr(self, 'grad', '?')}"
        text += "".join(f", {slot}={part!r}" for slot in ("label", "op") if (part := getattr(self, slot, None)))
        return f"Value({text})"

    __reduce__ = reduce_flat

    # ---- The names that lecture notebooks written for micrograd use ----

    @property
    def _prev(self) -> tuple[Value, ...]:
        return self.operands

    @property
    def _op(self) -> str:
        return self.op.name if self.op else ""

    def _backward(self) -> None:
        if self.op and self.grad:
            chain_rule(self)

    # ---- A rule that is given Values builds the derivative as a graph. ----

    rank = 1
    is_constant = False

    def _record(self, name: str, *arguments: Number) -> Value:
        if name == "gate":
            gate, factor = map(as_value, arguments)
            return gate * where((gate != 0) | (abs(factor._data) < float("inf")), factor, 0.0)
        return apply(getattr(rules, name.upper()), *arguments)


class Constant(Value):
    """A plain number that met a Value, like the 7 in `x * 7`. Nobody asks for its gradient."""

    __slots__ = ()
    is_constant = True


def as_value(operand: Any) -> Value:
    """A Value as it is; a plain number as a Constant."""
    is_plain = type(operand) in PLAIN
    if not is_plain and isinstance(operand, Value):
        return operand
    constant = _blank(Constant)
    constant.serial = next(_serials)
    constant._data = float(operand) if is_plain else as_number(operand)
    constant.grad = 0.0
    constant.label = ""
    constant.op = None
    constant.operands = constant.inputs = ()
    return constant


def new_node(op: Op, operands: tuple[Value, ...], inputs: tuple[Number, ...], result: Number) -> Value:
    """The Value for `result`, which remembers where it came from."""
    node = _blank(Value)
    node.serial = next(_serials)
    node._data = result
    node.grad = 0.0
    node.label = ""
    node.op = op
    node.operands = operands
    node.inputs = inputs
    return node


def apply(op: Op, *operands: Any) -> Value:
    """Compute `op` on any number of Values or plain numbers."""
    values = tuple([operand if type(operand) is Value else as_value(operand) for operand in operands])
    inputs = tuple([value._data for value in values])
    return new_node(op, values, inputs, op.forward(*inputs))


def transform(op: Op, operand: Value) -> Value:
    """`apply` for one Value."""
    number = operand._data
    return new_node(op, (operand,), (number,), op.forward(number))
