"""Runs a function once, with symbols in place of numbers, to find out what it computes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from ...backward import age
from ...calculus.passes import nodes_since
from ...numbers.array import Array
from ...numbers.conversion import Numbers, objects
from ...numbers.recorders import Number
from ...ops.chance import drawing_from
from ...value import Value, as_value
from ..ir.program import ROW, Column, Leaf
from . import recording as recordings
from .datum import as_datum, marking_data
from .recording import Recording
from .refusals import NotCompilable, left_over
from .symbols import Symbol, position_of
from .tracer import Substitution, own_number

RowFunction = Callable[..., Numbers]

_MOST_FRESH_STARTS = 4


class Argument(NamedTuple):
    """What the function calls one data array, the shape of its rows, and the names of its columns if it has any."""

    name: str
    shape: tuple[int, ...]
    column_names: list[str] | None = None
    is_of_ints: bool = False  # eagerly; otherwise a row is of floats, whatever the table's dtype

    def of_values(self, numbers: Sequence[Number]) -> Array | Value:
        """One row, as constants."""
        row = np.empty(self.shape, dtype=object).view(Array)
        row.column_names = self.column_names
        for index, number in zip(np.ndindex(self.shape), numbers):
            row[index] = entry = as_datum(as_value(number))
            entry.label = f"{self.name}{list(index) or ''}"
        return row if self.shape else row.item()


def results_of(function: RowFunction, row: Sequence[object]) -> np.ndarray:
    """What the function returns for one row, as an object array."""
    returned = function(*row)
    if returned is None:
        raise TypeError("the function to compile returned None; is a `return` missing?")
    return objects(returned)


class _NeedsNumbers(BaseException):
    """The function branches on Values it closes over. Not an Exception, so that it cannot catch this."""


def _refuse(_position: int, refusal: str) -> NoReturn:
    raise NotCompilable(refusal)


class Trace:
    """What `function` computes from `parameters` and one row of each data array.

    `undo` takes back what the function has done to the world, when it has to start again. Unless it `has_rows`,
    each array is one row, which is an input like any Value that the function closes over.
    """

    def __init__(
        self,
        function: RowFunction,
        parameters: Sequence[Value],
        arguments: Sequence[Argument],
        undo: Callable[[], None] = lambda: None,
        has_rows: bool = True,
    ) -> None:
        self.parameters, self.arguments, self.has_rows = parameters, arguments, has_rows and bool(arguments)
        if (width := sum(math.prod(argument.shape) for argument in arguments)) > recordings.MOST_OPERANDS // 2:
            raise ValueError(
                f"a row has {width:,} numbers, and the limit is {recordings.MOST_OPERANDS // 2:,}. "
                "Are the rows on the first axis?"
            )
        # Closed-over Values whose numbers Python needed. The trace holds only while those stay the same.
        self.assumed: dict[Value, float] = {}
        self._fresh_starts = 0
        while True:
            try:
                return self._run(function)
            except _NeedsNumbers:
                self._fresh_starts += 1
                undo()

    def inputs_of(self, node: Value) -> tuple[Number, ...]:
        """The symbols that went into `node`."""
        return self.substitution.inputs.get(node, node.inputs)

    def number_of(self, node: Value) -> Number:
        """The symbol, or the constant, that `node` had."""
        return self.substitution.numbers.get(node, own_number(node))

    def inner_nodes(self) -> list[Value]:
        """The results' graph in forward order, without the many leaves that were there before."""
        nodes, _ = nodes_since(self.substitution.start, self.results)
        return sorted({*self.substitution.inputs, *nodes}, key=age) if self.substitution.inputs else nodes

    def makes_leaves(self) -> bool:
        """Whether the results depend on a Value that the function made from a plain number."""
        nodes, _ = nodes_since(self.substitution.start, self.results)
        return any(node.op is None and not node.is_constant for node in nodes)

    def _run(self, function: RowFunction) -> None:
        recording = self.recording = Recording(self._undecidable)
        self.draw_count = 0  # the draws are one more array, after those of the data
        self.captured: dict[Value, Symbol] = {}
        symbols: list[Number] = [Symbol(recording, at) for at in recording.parameters(len(self.parameters))]
        self.zero, self.one = recording.constant(0.0), recording.constant(1.0)  # early, as passes use them anywhere
        self.substitution = Substitution(dict(zip(self.parameters, symbols)), self._capture)
        with recording.open(is_limited=True), self.substitution, marking_data(), drawing_from(self._draw):
            results = results_of(function, [self._row(*numbered) for numbered in enumerate(self.arguments)])
            self.result_shape = results.shape
            self.results = [as_value(result) for result in results.flat]
            self.outputs = [position_of(result.data, recording) for result in self.results]
        # These two refer back to the trace. Without them, it is freed at once when its function is dropped.
        recording.undecidable, self.substitution.outsider = _refuse, own_number

    def _row(self, array: int, argument: Argument) -> Array | Value:
        return argument.of_values([self._input(Column(array, offset)) for offset in range(math.prod(argument.shape))])

    def _draw(self) -> Value:
        self.draw_count += 1
        return as_datum(as_value(self._input(Column(len(self.arguments), self.draw_count - 1))))

    def _input(self, column: Column) -> Symbol:
        position = self.recording.leaf(Leaf.COLUMN, ROW) if self.has_rows else self.recording.leaf(Leaf.CAPTURED)
        self.recording.columns[position] = column
        return Symbol(self.recording, position)

    def _capture(self, value: Value) -> Number:
        if value not in self.captured:
            number = own_number(value)
            if isinstance(number, Symbol):
                raise left_over()
            if value.is_constant:
                return number
            if value in self.assumed or self._fresh_starts > _MOST_FRESH_STARTS:  # it may branch on any of them
                return self.assumed.setdefault(value, number)
            self.captured[value] = Symbol(self.recording, self.recording.leaf(Leaf.CAPTURED))
        return self.captured[value]

    def _undecidable(self, position: int, refusal: str) -> NoReturn:
        sources, found = [position], {position}
        for source in sources:
            operation = self.recording.operations[source]
            if operation.kind is Leaf.PARAMETER or source in self.recording.columns:
                raise NotCompilable(refusal)
            sources.extend(set(operation.arguments) - found)
            found.update(operation.arguments)
        needed = [value for value, symbol in self.captured.items() if symbol.position in found]
        self.assumed.update((value, own_number(value)) for value in needed)
        raise _NeedsNumbers
