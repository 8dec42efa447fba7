"""Makes the Values that exist already answer with other numbers, in one thread, without changing them.

`Value.data` asks the tracer. So every use of a number is seen, even `value.data` or `value > 0` on a Value that
the function merely closes over.
"""

import threading
from collections.abc import Callable
from typing import Self

from ...backward import forward_order
from ...numbers.recorders import Number, tracers
from ...value import Value
from .recording import NotCompilable


class Substitution:
    """Within this, the parameters have other `numbers`, and so has any Value computed from them beforehand."""

    def __init__(self, numbers: dict[Value, Number], outsider: Callable[[Value], Number]) -> None:
        self.numbers = numbers
        self.outsider = outsider  # gives the number of a Value that no parameter affects
        self.inputs: dict[Value, tuple[Number, ...]] = {}  # of the Values that were computed again
        self._unaffected: set[Value] = set()
        self._start = Value(0.0).serial

    def __enter__(self) -> Self:
        if tracers.setdefault(threading.get_ident(), self) is not self:
            raise NotCompilable(
                "cannot compile a function that calls a compiled one, or predict; call the model itself"
            )
        return self

    def __exit__(self, *_: object) -> None:
        del tracers[threading.get_ident()]

    def read(self, value: Value) -> Number:
        """The number that `value` seems to have."""
        if value.serial > self._start:
            return value._data
        number = self.numbers.get(value)
        if number is not None:
            return number
        if value.operands and value not in self._unaffected:
            self._recompute(value)
        return self.numbers[value] if value in self.numbers else self.outsider(value)

    def before_writing(self, value: Value) -> None:
        """Only the function's own Values may change."""
        if value.serial < self._start:
            raise NotCompilable("cannot compile a function that assigns to the .data of a Value made outside it")

    def _recompute(self, value: Value) -> None:
        for node in forward_order(value):
            if node in self.numbers:
                continue
            if node.op is None or self.numbers.keys().isdisjoint(node.operands):
                self._unaffected.add(node)
            else:
                self.inputs[node] = tuple(map(self.read, node.operands))
                self.numbers[node] = node.op.forward(*self.inputs[node])


def own_number(value: Value) -> Number:
    """The number that `value` really has."""
    return value._data
