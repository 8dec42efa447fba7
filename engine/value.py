"""`Value`: a number that remembers how it was computed. Read this first, then rules.py and backward.py."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from . import rules
from .backward import backward
from .explain.debugging import which  # noqa: F401  (for a debugger's prompt: `p which()`)
from .numbers.arithmetic import divisor, exp, log, power, relu, sigmoid, tanh
from .numbers.conversion import as_number
from .numbers.recorders import PLAIN, snapshots, tracers
from .ops.methods import MoreMethods
from .ops.node import Operand, numbers_of, serials
from .ops.op import Op

if TYPE_CHECKING:
    from .explain.steps import Step


class Value(MoreMethods):
    """One number in a computation, and the gradient of a result with respect to it.

    Arithmetic on Values gives new Values, each of which remembers its op and operands. They form a graph,
    and `backward` walks it in reverse:

    >>> w, x = Value(3.0, label="w"), Value(2.0, label="x")
    >>> loss = (w * x - 5) ** 2
    >>> loss.backward()
    >>> loss.data, w.grad, x.grad
    (1.0, 4.0, 6.0)
    """

    __slots__ = ("_data", "grad", "label", "op", "operands", "inputs", "serial", "is_constant", "__weakref__")

    def __init__(self, data: float, *extra: object, label: str = "", **extra_named: object) -> None:
        if extra or extra_named:
            raise TypeError("Value takes a number and label=..., nothing else. For an op of your own, use cg.op.")
        self._data = data if type(data) is float else as_number(data)
        self.grad = 0.0
        self.label = label
        self.op = None  # a leaf: nothing made it
        self.operands = self.inputs = ()
        self.serial = next(serials)
        self.is_constant = False

    @property
    def data(self) -> float:
        """The number, as a Python float."""
        return tracers.read(self) if tracers else self._data  # only cg.compile and nn.fit set up tracers

    @data.setter
    def data(self, number: float) -> None:
        if tracers:
            tracers.before_writing(self)
        self._data = number if type(number) is float else as_number(number)
        if snapshots:  # compiled code keeps copies of the numbers, and these are now out of date
            snapshots.clear()

    backward = backward  # in backward.py

    # ---- Arithmetic. `mixed` makes a constant of a plain number, and then comes back here. ----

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

    # ---- Functions. The others, such as sin and sqrt, are in ops/ and come in through MoreMethods. ----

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

    # ---- What ops/ and explain/ build on ----

    def _apply(self, op: Op, operands: tuple[Value, ...]) -> Value:
        try:
            inputs = numbers_of(operands)
        except AttributeError:  # some of them are plain numbers
            operands = tuple(map(as_value, operands))
            inputs = numbers_of(operands)
        return new_node(op.forward(*inputs), op, operands, inputs)

    def _transform(self, op: Op) -> Value:
        x = self.data
        return new_node(op.forward(x), op, (self,), (x,))

    def backward_steps(self) -> Iterator[Step]:
        """The same pass as `backward`, one rule at a time. Each step prints as its arithmetic."""
        from .explain.steps import backward_steps

        return backward_steps(self)

    def _describe(self, node: Value | None) -> str:
        from .explain.steps import describe

        return describe(self, node)


def new_node(data: float, op: Op | None, operands: tuple[Value, ...], inputs: tuple[float, ...]) -> Value:
    """The Value for a result, which remembers where it came from."""
    node = object.__new__(Value)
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


def mixed(operator: Callable[[Value, Value], Value], left: Any, right: Any) -> Value:
    """An operator between a Value and something else."""
    if type(right) in PLAIN:
        return operator(left, new_node(float(right), None, (), ()))
    if type(left) in PLAIN:
        return operator(new_node(float(left), None, (), ()), right)
    try:
        left, right = as_value(left), as_value(right)
    except TypeError:  # it is not one number; if it is an array, Python asks that next
        return NotImplemented
    return operator(left, right)
