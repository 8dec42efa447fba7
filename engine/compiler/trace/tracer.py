"""Makes the Values that exist already answer with other numbers, in one thread, without changing them.

`Value.data` asks the tracer. So every use of a number is seen, even `value.data` or `value > 0` on a Value that
the function merely closes over.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Self

from ...backward import age
from ...numbers.recorders import Number, tracers
from ...value import Value
from .refusals import NotCompilable


class Substitution:
    """Within this, the parameters have other `numbers`, and so has any Value computed from them beforehand."""

    def __init__(self, numbers: dict[Value, Number], outsider: Callable[[Value], Number]) -> None:
        self.numbers = numbers
        self.outsider = outsider  # gives the number of a Value that no parameter affects
        self.inputs: dict[Value, tuple[Number, ...]] = {}  # of the Values that were computed again
        self.computed_beforehand: dict[Value, None] = {}  # those of them that the function itself read
        self.read_by_other_threads: set[Value] = set()
        self._unaffected: set[Value] = set()
        self.start = Value(0.0).serial

    def __enter__(self) -> Self:
        if tracers.has_one_here():
            raise NotCompilable(
                "cannot compile a function that calls a compiled one, or predict; call the model itself"
            )
        tracers[threading.get_ident()] = self
        return self

    def __exit__(self, *_: object) -> None:
        del tracers[threading.get_ident()]

    def step_aside(self) -> None:
        """It stays."""

    def read(self, value: Value) -> Number:
        """The number that `value` seems to have."""
        if value.serial > self.start:
            return value._data
        if value.operands and value not in self.numbers and value not in self._unaffected:
            self._recompute(value)
        number = self.numbers.get(value)
        if number is None:
            return self.outsider(value)
        if value.operands and value in self.inputs:
            self.computed_beforehand[value] = None
        return number

    def read_all(self, values: Sequence[Value]) -> list[Number]:
        """The same for many, with no call for a new Value or a parameter."""
        start, numbers, read = self.start, self.numbers, self.read
        return [
            value._data if value.serial > start else read(value) if value.op or value not in numbers else numbers[value]
            for value in values
        ]

    def before_writing(self, value: Value) -> None:
        """Only the function's own Values may change."""
        if value.serial < self.start:
            raise NotCompilable("cannot compile a function that assigns to the .data of a Value made outside it")

    def seen_elsewhere(self, value: Value) -> None:
        """Another thread has read the real number of `value`."""
        if value.serial < self.start and not value.is_constant:
            self.read_by_other_threads.add(value)

    def _recompute(self, value: Value) -> None:
        """Whatever else went into it keeps the number that it had then, as it does in the eager graph."""
        nodes, found = [value], {value}
        for node in nodes:
            for operand in node.operands:
                if operand not in found and operand not in self.numbers and operand not in self._unaffected:
                    found.add(operand)
                    nodes.append(operand)
        for node in sorted(nodes, key=age):
            if node.op is None or self.numbers.keys().isdisjoint(node.operands):
                self._unaffected.add(node)
            else:
                self.inputs[node] = tuple(map(self.numbers.get, node.operands, node.inputs))
                self.numbers[node] = node.op.forward(*self.inputs[node])


def own_number(value: Value) -> Number:
    """The number that `value` really has."""
    return value._data
