"""Runs a function once, with symbols in place of numbers, to find out what it computes."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ...numbers.conversion import Numbers
from ...numbers.recorders import Number
from ...value import Value, as_value
from ..ir.program import ROW, Column, Leaf
from .recording import NotCompilable, Recording, left_over
from .symbols import Symbol, position_of
from .tracer import Substitution, own_number

RowFunction = Callable[..., Numbers]
Row = dict[str, np.ndarray]  # one row of each data array, by the name of the function's argument


class _Row(np.ndarray):
    """A row's Values. NumPy would turn each of its comparisons into a bool, which a symbol cannot be."""

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> object:
        ufunc, method, *inputs = arguments

        def plain(item: object) -> object:
            return item.view(np.ndarray) if isinstance(item, _Row) else item

        if "out" in options:
            options["out"] = tuple(map(plain, options["out"]))
        if ufunc in (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal):
            options["dtype"] = object
        result = getattr(ufunc, method)(*map(plain, inputs), **options)
        return result.view(_Row) if isinstance(result, np.ndarray) else result


class _NeedsNumbers(BaseException):
    """The function branches on Values it closes over. Not an Exception, so that it cannot catch this."""


def _refuse(_position: int, refusal: str) -> NoReturn:
    raise NotCompilable(refusal)


class Trace:
    """What `function` computes from `parameters` and a row that is shaped like `sample`."""

    def __init__(self, function: RowFunction, parameters: Sequence[Value], sample: Row) -> None:
        self.parameters, self.row_shapes = parameters, {name: entry.shape for name, entry in sample.items()}
        # Closed-over Values whose numbers Python needed. The trace holds only while those stay the same.
        self.assumed: dict[Value, float] = {}
        while True:
            try:
                return self._run(function)
            except _NeedsNumbers:
                continue
            except (TypeError, IndexError) as error:
                if isinstance(error, NotCompilable) or not _runs_on_plain_numbers(function, sample):
                    raise
                raise NotCompilable(
                    f"{error}. In a compiled function the row's numbers are Values too: use cg. functions such as "
                    "cg.exp in place of math's, cg.pick(sequence, index) to look up and cg.where to choose."
                ).with_traceback(error.__traceback__) from None

    def is_current(self) -> bool:
        """Whether the numbers that the trace assumed are still in place."""
        return all(repr(value.data) == repr(number) for value, number in self.assumed.items())

    def inputs_of(self, node: Value) -> tuple[Number, ...]:
        """The symbols that went into `node`."""
        return self._substitution.inputs.get(node, node.inputs)

    def number_of(self, node: Value) -> Number:
        """The symbol, or the constant, that `node` had."""
        return self._substitution.numbers.get(node, own_number(node))

    def _run(self, function: RowFunction) -> None:
        recording = self.recording = Recording(self._undecidable)
        self.captured: dict[Value, Symbol] = {}
        numbers: dict[Value, Number] = {
            value: Symbol(recording, recording.leaf(Leaf.PARAMETER)) for value in self.parameters
        }
        self.zero, self.one = recording.constant(0.0), recording.constant(1.0)  # early, as passes use them anywhere
        rows = [self._columns(array, math.prod(shape)) for array, shape in enumerate(self.row_shapes.values())]
        self._substitution = Substitution(numbers, self._capture)
        with recording.open(is_limited=True), self._substitution:
            results = _call(function, self.row_shapes, rows)
            self.result_shape = results.shape
            self.results = [as_value(result) for result in results.flat]
            self.outputs = [position_of(result.data, recording) for result in self.results]
        # These two refer back to the trace. Without them, it is freed at once when its function is dropped.
        recording.undecidable, self._substitution.outsider = _refuse, own_number

    def _columns(self, array: int, size: int) -> list[Number]:
        positions = [self.recording.leaf(Leaf.COLUMN, ROW) for _ in range(size)]
        self.recording.columns.update((position, Column(array, offset)) for offset, position in enumerate(positions))
        return [Symbol(self.recording, position) for position in positions]

    def _capture(self, value: Value) -> Number:
        if value.is_constant or value in self.assumed:
            return own_number(value)
        if value not in self.captured:
            if isinstance(own_number(value), Symbol):
                raise left_over()
            self.captured[value] = Symbol(self.recording, self.recording.leaf(Leaf.CAPTURED))
        return self.captured[value]

    def _undecidable(self, position: int, refusal: str) -> NoReturn:
        sources, found = [position], {position}
        for source in sources:
            operation = self.recording.operations[source]
            if operation.kind in (Leaf.PARAMETER, Leaf.COLUMN):
                raise NotCompilable(refusal)
            sources.extend(set(operation.arguments) - found)
            found.update(operation.arguments)
        needed = [value for value, symbol in self.captured.items() if symbol.position in found]
        self.assumed.update((value, own_number(value)) for value in needed)
        raise _NeedsNumbers


def replay(function: RowFunction, numbers: dict[Value, float], row: Row) -> Value:
    """A private copy of the graph that `function` builds for one row, if the parameters have `numbers`."""
    shapes = {name: entry.shape for name, entry in row.items()}
    with Substitution(numbers, own_number):
        results = _call(function, shapes, [entry.ravel().tolist() for entry in row.values()])
        return copy.deepcopy(as_value(results.flat[0]))


def _runs_on_plain_numbers(function: RowFunction, row: Row) -> bool:
    """If it does, an error in tracing it comes from the row's being made of Values."""
    try:
        with Substitution({}, own_number):
            whole = (entry.astype(int) if np.all(entry == np.round(entry)) else entry for entry in row.values())
            return function(*(entry.copy() if entry.ndim else entry.item() for entry in whole)) is not None
    except Exception:
        return False


def _call(function: RowFunction, shapes: dict[str, tuple[int, ...]], rows: list[list[Number]]) -> np.ndarray:
    arguments = []
    for (name, shape), numbers in zip(shapes.items(), rows):
        argument = np.empty(shape, dtype=object).view(_Row)
        for index, number in zip(np.ndindex(shape), numbers):
            argument[index] = entry = as_value(number)
            entry.label = f"{name}{list(index) or ''}"
        arguments.append(argument if shape else argument.item())
    returned = function(*arguments)
    if returned is None:
        raise TypeError("the function to compile returned None; is a `return` missing?")
    return np.array(returned, dtype=object)
