"""`Node`: the base of `Value`. It is all that core/ knows of a Value, since value.py imports this folder."""

import itertools
import numbers
from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any, Self, TypeVar

from .numbers import Number, Recorder, as_number
from .op import Op

serials = itertools.count()  # a serial number for each new Value

# Arrays of Values' numbers, which hold until some `.data` is set. See state/snapshots.py.
snapshots: dict[object, Any] = {}


def set_data(node: "Node", number: float) -> None:
    """What `node.data = number` does."""
    node._data = number if type(number) is float else as_number(number)
    if snapshots:
        snapshots.clear()


# pytest.approx allows a tolerance only to a numbers.Complex. A numbers.Real would be expected to have a __float__.
@numbers.Complex.register
class Node(Recorder):
    """A node of the computation graph."""

    __slots__ = ("_data", "grad", "label", "op", "operands", "inputs", "serial", "is_constant")
    _rank = 1

    _data: Number
    grad: float
    label: str
    op: Op | None  # None on a leaf
    operands: tuple[Self, ...]
    inputs: tuple[Number, ...]
    serial: int
    is_constant: bool

    # The getter is not written in Python, so that a debugger has nothing to stop in.
    data: Number = property(attrgetter("_data"), set_data, doc="The number, as a Python float.")  # type: ignore[assignment]

    # The other methods are written on top of Value, so ops/methods.py fills them in: `x.sin()` is `cg.sin(x)`.
    # They are listed here for editors to complete.
    acos: Callable[[], Self]
    acosh: Callable[[], Self]
    asin: Callable[[], Self]
    asinh: Callable[[], Self]
    atan: Callable[[], Self]
    atan2: Callable[["Operand"], Self]
    atanh: Callable[[], Self]
    cbrt: Callable[[], Self]
    cos: Callable[[], Self]
    cosh: Callable[[], Self]
    elu: Callable[..., Self]
    erf: Callable[[], Self]
    expm1: Callable[[], Self]
    floor: Callable[[], Self]
    gelu: Callable[[], Self]
    hypot: Callable[["Operand"], Self]
    leaky_relu: Callable[..., Self]
    lgamma: Callable[[], Self]
    log10: Callable[[], Self]
    log1p: Callable[[], Self]
    log2: Callable[[], Self]
    sign: Callable[[], Self]
    silu: Callable[[], Self]
    sin: Callable[[], Self]
    sinh: Callable[[], Self]
    softplus: Callable[[], Self]
    sqrt: Callable[[], Self]
    tan: Callable[[], Self]
    __abs__: Callable[[], Self]
    __mod__: Callable[["Operand"], Self]
    __rmod__: Callable[["Operand"], Self]
    __floordiv__: Callable[["Operand"], Self]
    __rfloordiv__: Callable[["Operand"], Self]
    __divmod__: Callable[["Operand"], tuple[Self, Self]]
    __rdivmod__: Callable[["Operand"], tuple[Self, Self]]
    __round__: Callable[..., Self]
    _apply: Callable[[Op, tuple[Any, ...]], Self]
    _apply_unary: Callable[[Op], Self]

    # micrograd's and microgpt's names, from ops/by_hand.py.
    _prev: Collection[Self]
    _children: Collection[Self]
    _op: str
    _backward: Callable[[], object]
    _local_grads: tuple[float, ...]
    _define_by_hand: Callable[..., None]

    def __pos__(self) -> Self:
        return self

    def __format__(self, spec: str) -> str:
        return format(self.data, spec) if spec else repr(self)


NodeT = TypeVar("NodeT", bound=Node)
Operand = Node | float


def number_of(operand: object) -> Number:
    """The number of a Value, or a plain number as a float."""
    return operand.data if isinstance(operand, Node) else as_number(operand)
