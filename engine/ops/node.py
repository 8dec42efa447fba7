"""The shape of a node, for the code that value.py imports and that therefore cannot import `Value`."""

import itertools
from typing import Any, Self, TypeVar

from ..explain.debugging import which  # noqa: F401
from ..numbers.recorders import Number, Recorder, tracers
from .op import Op

serials = itertools.count()


class NodeShape(Recorder):
    """What every Value has."""

    __slots__ = ()
    _rank = 1

    _data: Number  # `data`, as it is when no tracer answers for it
    grad: float
    label: str
    op: Op | None  # None on a leaf
    operands: tuple[Self, ...]
    inputs: tuple[Number, ...]
    serial: int
    is_constant: bool

    @property
    def data(self) -> Number:
        """The number."""
        raise NotImplementedError

    def _apply(self, op: Op, operands: tuple[Any, ...]) -> Self:
        """The node for `op` on any Values and plain numbers. This Value need not be among them."""
        raise NotImplementedError

    def _transform(self, op: Op) -> Self:
        """The node for `op` on this Value alone."""
        raise NotImplementedError


Node = TypeVar("Node", bound=NodeShape)
Operand = NodeShape | float


def numbers_of(values: tuple[NodeShape, ...]) -> tuple[Number, ...]:
    """The `data` of each, without a call for each."""
    return tuple(tracers.read_all(values) if tracers else [value._data for value in values])
