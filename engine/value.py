"""`Value`: a number that remembers how it was computed. Read this first, then rules.py and backward.py."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import rules
from .backward import backward
from .core.arithmetic import divisor, exp, log, power, relu, sigmoid, tanh
from .core.node import Node, Operand, serials
from .core.numbers import PLAIN, as_number, is_number
from .core.op import Op

if TYPE_CHECKING:
    from .explain.steps import Step


class Value(Node):
    """One number in a computation, and the gradient of a result with respect to it.

    Arithmetic on Values gives new Values, each of which remembers its op and operands. They form a
    computation graph, and `backward` walks it in reverse:

    >>> w, x = Value(3.0, label="w"), Value(2.0, label="x")
    >>> loss = (w * x - 5) ** 2
    >>> loss.backward()
    >>> loss.data, w.grad, x.grad
    (1.0, 4.0, 6.0)
    """

    def __init__(
        self,
        data: float,
        _children: Iterable[Value] = (),
        _op: str | Iterable[float] = "",
        label: str = "",
        *,
        children: Iterable[Value] = (),
        local_grads: Iterable[float] = (),
        _local_grads: Iterable[float] = (),
    ) -> None:
        self._data = data if type(data) is float else as_number(data)  # read it as `.data`
        self.grad = 0.0
        self.label = label
        self.op = None  # a leaf: nothing made it
        self.operands = self.inputs = ()  # the Values that it was computed from, and their numbers at the time
        self.serial = next(serials)
        self.is_constant = False
        if _children or children:  # an op written by hand, with micrograd's `_op` or microgpt's `local_grads`
            self._define_by_hand(_children or children, local_grads or _local_grads or _op)

    # ---- Arithmetic. `mixed` wraps a plain number in a constant Value, and calls the operator again. ----

    def __add__(self, other: Operand) -> Value:
        if not isinstance(other, Value):
            return mixed(Value.__add__, self, other)
        a, b = self.data, other.data
        return new_node(a + b, rules.ADD, (self, other), (a, b))

    def __sub__(self, other: Operand) -> Value:
        if not isinstance(other, Value):
            return mixed(Value.__sub__, self, other)
        a, b = self.data, other.data
        return new_node(a - b, rules.SUBTRACT, (self, other), (a, b))

    def __mul__(self, other: Operand) -> Value:
        if not isinstance(other, Value):
            return mixed(Value.__mul__, self, other)
        a, b = self.data, other.data
        return new_node(a * b, rules.MULTIPLY, (self, other), (a, b))

    def __truediv__(self, other: Operand) -> Value:
        if not isinstance(other, Value):
            return mixed(Value.__truediv__, self, other)
        a, b = self.data, other.data
        return new_node(a / divisor(b), rules.DIVIDE, (self, other), (a, b))

    def __pow__(self, other: Operand) -> Value:
        if not isinstance(other, Value):
            return mixed(Value.__pow__, self, other)
        a, b = self.data, other.data
        op = rules.POWER if other.is_constant else rules.GENERAL_POWER
        return new_node(power(a, b), op, (self, other), (a, b))

    def __neg__(self) -> Value:
        x = self.data
        return new_node(-x, rules.NEGATE, (self,), (x,))

    # Python calls these when the Value is on the right, as in 7 * x.

    def __radd__(self, other: Operand) -> Value:
        return mixed(Value.__add__, other, self)

    def __rsub__(self, other: Operand) -> Value:
        return mixed(Value.__sub__, other, self)

    def __rmul__(self, other: Operand) -> Value:
        return mixed(Value.__mul__, other, self)

    def __rtruediv__(self, other: Operand) -> Value:
        return mixed(Value.__truediv__, other, self)

    def __rpow__(self, other: Operand) -> Value:
        return mixed(Value.__pow__, other, self)

    # ---- Functions. The others, such as sin and sqrt, are in ops/. ----

    def exp(self) -> Value:
        """eˣ."""
        x = self.data
        return new_node(exp(x), rules.EXP, (self,), (x,))

    def log(self) -> Value:
        """The natural logarithm."""
        x = self.data
        return new_node(log(x), rules.LOG, (self,), (x,))

    def tanh(self) -> Value:
        """The hyperbolic tangent: an S-curve from −1 to 1."""
        x = self.data
        return new_node(tanh(x), rules.TANH, (self,), (x,))

    def sigmoid(self) -> Value:
        """1 / (1 + e⁻ˣ): an S-curve from 0 to 1."""
        x = self.data
        return new_node(sigmoid(x), rules.SIGMOID, (self,), (x,))

    def relu(self) -> Value:
        """x if it is positive, otherwise 0."""
        x = self.data
        return new_node(relu(x), rules.RELU, (self,), (x,))

    # ---- Comparing and printing go by the number. Hashing goes by identity, so a set keeps equal nodes apart. ----
    # There is no __float__: with one, math.exp(value) would work, and silently cut the graph.

    def __lt__(self, other: Operand) -> bool:
        return compare(operator.lt, self, other)

    def __le__(self, other: Operand) -> bool:
        return compare(operator.le, self, other)

    def __gt__(self, other: Operand) -> bool:
        return compare(operator.gt, self, other)

    def __ge__(self, other: Operand) -> bool:
        return compare(operator.ge, self, other)

    def __eq__(self, other: object) -> bool:
        return compare(operator.eq, self, other)

    def __ne__(self, other: object) -> bool:
        return compare(operator.ne, self, other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return bool(self.data)

    def __repr__(self) -> str:
        if not hasattr(self, "is_constant"):  # a debugger can stop inside new_node, and print the node there
            return "Value(not finished yet)"
        label = f", label={self.label!r}" if self.label else ""
        op = f", op={self.op}" if self.op else ""
        return f"Value(data={self._data}, grad={self.grad}{label}{op})"

    # ---- The backward pass, which is in backward.py ----

    backward = backward

    def backward_steps(self) -> Iterator[Step]:
        """The same pass as `backward`, one rule at a time. Each step prints as its arithmetic."""
        from .explain.steps import backward_steps

        return backward_steps(self)


blank = object.__new__  # makes a Value without running __init__, whose checks a result does not need


def new_node(data: float, op: Op | None, operands: tuple[Value, ...], inputs: tuple[float, ...]) -> Value:
    """The Value for a result, which remembers where it came from."""
    node = blank(Value)
    node._data = data
    node.grad = 0.0
    node.label = ""
    node.op = op
    node.operands = operands
    node.inputs = inputs  # the operands' numbers as they are now, in case their .data is changed later
    node.serial = next(serials)  # counts up, so a result is always newer than its operands
    node.is_constant = op is None  # like the 7 in `x * 7`, whose gradient nobody asks for
    return node


def as_value(operand: object) -> Value:
    """A Value as it is; a plain number as a constant."""
    return operand if isinstance(operand, Value) else new_node(as_number(operand), None, (), ())


def mixed(method: Callable[[Value, Value], Value], left: Any, right: Any) -> Value:
    """An operator between a Value and something else."""
    if type(right) in PLAIN:
        return method(left, new_node(float(right), None, (), ()))
    if type(left) in PLAIN:
        return method(new_node(float(left), None, (), ()), right)
    try:
        left, right = as_value(left), as_value(right)
    except TypeError:  # it is not one number, so Python tries its operator next, as an array's
        return NotImplemented
    return method(left, right)


def compare(relation: Callable[[float, float], bool], value: Value, other: object) -> bool:
    """A comparison between a Value and another Value or a plain number."""
    if isinstance(other, Value):
        return relation(value.data, other.data)
    if is_number(other):
        return relation(value.data, as_number(other))
    return NotImplemented  # Python then tries the other operand's method
