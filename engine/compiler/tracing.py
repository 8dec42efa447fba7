"""Runs a function once, with symbols in place of numbers, to find out what it computes.

No Value is changed for this. While the function runs, `Value`'s slot for its number is covered by a
property, and a Value made earlier answers with a symbol, but only in the tracing thread. So every use of a
number is seen, even `value.data` or `value > 0` on a Value that the function merely closes over.
"""

import copy
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from ..backward import forward_order
from ..primitives import Number
from ..value import Constant, Value, as_value
from . import symbols
from .program import BEFORE, ROW
from .symbols import Recording, Symbol

_SLOT = vars(Value)["_data"]
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not start in the middle of another thread's trace
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def _answering(number_of: Callable[[Value], Number]) -> Iterator[None]:
    """Within this, in this thread, a Value that exists already has `number_of(value)` as its number."""
    thread, current_thread = threading.get_ident(), threading.get_ident
    start = Value(0.0).serial
    read, write = _SLOT.__get__, _SLOT.__set__

    def get(value: Value) -> Number:
        return read(value) if value.serial > start or current_thread() != thread else number_of(value)

    def set(value: Value, number: Number) -> None:
        if value.serial < start and current_thread() == thread:
            raise TypeError("cannot compile a function that assigns to the .data of a Value made outside it")
        write(value, number)

    with _lock:
        if vars(Value)["_data"] is not _SLOT:
            raise TypeError("cannot compile a function that calls a compiled one, or predict; call the model itself")
        Value._data = property(get, set)  # type: ignore[misc]
        try:
            yield
        finally:
            Value._data = _SLOT  # type: ignore[misc]


class _Substitution:
    """Gives the parameters other numbers, and with them any Value computed from them beforehand."""

    def __init__(self, numbers: dict[Value, Number], outsider: Callable[[Value], Number]) -> None:
        self.numbers = numbers
        self.outsider = outsider  # for Values that no parameter affects
        self.inputs: dict[Value, tuple[Number, ...]] = {}
        self._unaffected: set[Value] = set()

    def __call__(self, value: Value) -> Number:
        number = self.numbers.get(value)
        if number is not None:
            return number
        if value.operands and value not in self._unaffected:
            self._recompute(value)
        return self.numbers[value] if value in self.numbers else self.outsider(value)

    def _recompute(self, value: Value) -> None:
        for node in forward_order(value):
            if node in self.numbers:
                continue
            if node.op is None or self.numbers.keys().isdisjoint(node.operands):
                self._unaffected.add(node)
            else:
                self.inputs[node] = tuple(map(self, node.operands))
                self.numbers[node] = node.op.forward(*self.inputs[node])


class _Row(np.ndarray):
    """A row's Values. NumPy would turn each of its comparisons into a bool, which a symbol cannot be."""

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        ufunc, method, *inputs = arguments

        def plain(item: Any) -> Any:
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
    raise TypeError(refusal)


class Trace:
    """What `function` computes from `parameters` and one row of each data array."""

    def __init__(
        self, function: Callable[..., Any], parameters: Sequence[Value], row_shapes: dict[str, tuple[int, ...]]
    ) -> None:
        self.parameters, self.row_shapes = parameters, row_shapes
        # Closed-over Values whose numbers Python needed. The trace holds only while those stay the same.
        self.assumed: dict[Value, float] = {}
        while True:
            try:
                return self._run(function)
            except _NeedsNumbers:
                continue

    def is_current(self) -> bool:
        """Whether the numbers that the trace assumed are still in place."""
        return all(repr(value.data) == repr(number) for value, number in self.assumed.items())

    def inputs_of(self, node: Value) -> tuple[Number, ...]:
        """The symbols that went into `node`."""
        return self._substitution.inputs.get(node, node.inputs)

    def _run(self, function: Callable[..., Any]) -> None:
        recording = self.recording = Recording(self._undecidable)
        self.captured: dict[Value, Symbol] = {}
        numbers = {value: Symbol(recording, recording.leaf("parameter", BEFORE)) for value in self.parameters}
        self._substitution = _Substitution(numbers, self._capture)

        rows = [
            [Symbol(recording, recording.leaf("column", ROW, (array, offset))) for offset in range(math.prod(shape))]
            for array, shape in enumerate(self.row_shapes.values())
        ]
        with recording.open(symbols.MOST_OPERANDS), _answering(self._substitution):
            results = _call(function, self.row_shapes, rows)
            self.result_shape = results.shape
            self.results = [as_value(result) for result in results.flat]
            self.outputs = [recording.position(result._data) for result in self.results]
        # These two refer back to the trace. Without them, it is freed at once when its function is dropped.
        recording.undecidable, self._substitution.outsider = _refuse, _SLOT.__get__

    def number_of(self, node: Value) -> Number:
        """The symbol, or the constant, that `node` had."""
        return self._substitution.numbers.get(node) if node in self._substitution.numbers else _SLOT.__get__(node)

    def _capture(self, value: Value) -> Number:
        if value.is_constant or value in self.assumed:
            return _SLOT.__get__(value)
        if value not in self.captured:
            if isinstance(left_over := _SLOT.__get__(value), Symbol):
                self.recording.position(left_over)  # refuses it
            self.captured[value] = Symbol(self.recording, self.recording.leaf("captured", BEFORE))
        return self.captured[value]

    def _undecidable(self, position: int, refusal: str) -> NoReturn:
        sources, found = [position], {position}
        for source in sources:
            kind, arguments = self.recording.operations[source]
            if kind in ("parameter", "column"):
                raise TypeError(refusal)
            sources.extend(set(arguments) - found)
            found.update(arguments)
        needed = [value for value, symbol in self.captured.items() if symbol.position in found]
        self.assumed.update((value, _SLOT.__get__(value)) for value in needed)
        raise _NeedsNumbers


def replay(function: Callable[..., Any], numbers: dict[Value, float], row: dict[str, np.ndarray]) -> Value:
    """A private copy of the graph that `function` builds for one row, if the parameters have `numbers`."""
    shapes = {name: entry.shape for name, entry in row.items()}
    with _answering(_Substitution(numbers, _SLOT.__get__)):
        results = _call(function, shapes, [entry.ravel().tolist() for entry in row.values()])
        return copy.deepcopy(as_value(results.flat[0]))


def _call(function: Callable[..., Any], shapes: dict[str, tuple[int, ...]], rows: list[list[Number]]) -> np.ndarray:
    arguments = []
    for (name, shape), numbers in zip(shapes.items(), rows):
        argument = np.empty(shape, dtype=object).view(_Row)
        for index, number in zip(np.ndindex(shape), numbers):
            argument[index] = Constant(number, label=f"{name}{list(index) or ''}")
        arguments.append(argument if shape else argument.item())

    try:
        returned = function(*arguments)
    except (TypeError, IndexError) as error:
        # Python's and NumPy's own words for math.exp(x) or scores[y], which work on an eager row of floats.
        if any(
            words in str(error) for words in ("not Value", "not Constant", "'Value'", "'Constant'", "only integers")
        ):
            raise TypeError(
                f"{error}. In a compiled function the row's numbers are Values too: use cg. functions such as "
                "cg.exp in place of math's, cg.pick(sequence, index) to look up and cg.where to choose."
            ).with_traceback(error.__traceback__) from None
        raise
    if returned is None:
        raise TypeError("the function to compile returned None; is a `return` missing?")
    return np.array(returned, dtype=object)
