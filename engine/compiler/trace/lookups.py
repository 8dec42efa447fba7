"""Records `cg.pick` from a tall table as a gather, whose gradient is a scatter-add.

An ordinary pick has an operand for each option. Here the table is one node, which is made once, and each number that
is looked up has that node as its only operand:

    entries ── TableNode ─┬─ LookupNode     column 0 of the row at one index
                          └─ LookupNode     column 1, and so on

Going backward, each lookup hands its gradient to the table. For a mean over the rows, the table adds them all up in one
operation. Any other pass, as for a Jacobian, sends each entry the gradient `where` its row is the one that was picked.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ...core.node import number_of
from ...core.numbers import unmasked
from ...core.passes import StepPass
from ...core.tracers import numbers_of
from ...ops import sums
from ...ops.array import Array
from ...ops.choices import common_length, where
from ...ops.nested import is_collection
from ...state.snapshots import current_period
from ...value import Value, as_value
from ..ir.program import ROW, Gather, Table
from .loop_nodes import AddUp, Sent, Terms, _Part
from .recording import Recording
from .row_value import RowValue, as_row_value
from .symbols import Symbol, positions_of

LEAST_HEIGHT = 32  # a shorter table costs little, and its gradient is as quick as a product with a one-hot matrix


class TableNode(_Part):
    """A whole table. Its operands are its entries, row by row."""

    def __init__(self, recording: Recording, position: int, entries: Sequence[object], width: int) -> None:
        self.width = width
        super().__init__(recording, position, list(map(as_value, entries)))

    def pull_back(self, arrived: Terms, wanted: Container[Value], _add_up: AddUp, steps: StepPass) -> Sent:
        """Each term is the gradient of a `LookupNode`, with that node."""
        gradients = steps.scatter(self, arrived) if steps.scatter else None
        if gradients is not None:
            yield from zip(self.operands, ((gradient, 1.0) for gradient in gradients))
            return
        for gradient, lookup in arrived:
            lifted = steps.lift(gradient)
            for row, entry in enumerate(self.operands[lookup.column :: self.width]):
                if entry in wanted:
                    yield entry, (steps.lower(where(lookup.index == row, lifted, 0.0)), 1.0)

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> dict[int, dict[int, Value]]:
        """The tangent of each entry that moves, by its column and then its row."""
        columns: defaultdict[int, dict[int, Value]] = defaultdict(dict)
        for offset, entry in enumerate(self.operands):
            if entry in tangents:
                row, column = divmod(offset, self.width)
                columns[column][row] = steps.lift(tangents[entry])
        return columns


class LookupNode(_Part):
    """One number of the table's row at `index`."""

    def __init__(self, table: TableNode, index: Symbol, column: int, position: int) -> None:
        self.index, self.column = index, column
        super().__init__(table.recording, position, [table])

    def pull_back(self, arrived: Terms, _wanted: Container[Value], add_up: AddUp, _steps: StepPass) -> Sent:
        yield self.operands[0], (add_up(self, arrived), self)

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> Any:
        moving = tangents[self.operands[0]].get(self.column)
        if not moving:
            return None
        return steps.lower(sums.sum([where(self.index == row, tangent, 0.0) for row, tangent in moving.items()]))


class _Recorded(NamedTuple):
    """A table that is the same for all rows of the data."""

    position: int
    node: TableNode | None  # None if it holds only constants
    examples: list[object]  # an entry of each column, which shows what type a number from that column has


class TableReader:
    """The `table_reader` of one run on symbols, or of one run of a scan's step."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        # Each table's identity; its entries, kept so that no other object gets their addresses; and its recording.
        self._seen: list[tuple[object, np.ndarray, _Recorded | None]] = []

    def __call__(self, options: Sequence[Any] | np.ndarray, index: Any) -> Any:
        """`options[index]`, or None if that is better recorded as an ordinary pick."""
        recording, symbol = self._recording, number_of(index)
        if len(options) < LEAST_HEIGHT or type(symbol) is not Symbol:
            return None
        (index_at,) = positions_of([symbol], recording)
        table = self._recorded(_as_matrix(options)) if recording.operations[index_at].stage is ROW else None
        if table is None:
            return None
        numbers: list[object] = []
        for column, example in enumerate(table.examples):
            position = recording.emit(Gather(column), (table.position, index_at))
            if table.node is not None and _is_variable(example):
                numbers.append(LookupNode(table.node, symbol, column, position))
            else:
                numbers.append(_as_data(Symbol(recording, position), example, index))
        return _shaped_like(options[0], iter(numbers))

    def _recorded(self, matrix: np.ndarray) -> _Recorded | None:
        """The function may have changed the table since its last pick, so it is known by its entries' addresses."""
        period = current_period()  # the function may set the `.data` of a Value of its own
        identity = period, matrix.shape, matrix.dtype, matrix.tobytes()
        for known, _, table in reversed(self._seen):
            if known == identity:
                return table
        table = self._record(matrix) if matrix.size else None
        self._seen.append((identity, matrix.copy(), table))
        return table

    def _record(self, matrix: np.ndarray) -> _Recorded | None:
        recording, entries, width = self._recording, matrix.ravel().tolist(), matrix.shape[1]
        are_values = all(issubclass(kind, Value) for kind in set(map(type, entries)))
        positions = positions_of(numbers_of(entries) if are_values else list(map(number_of, entries)), recording)
        if any(recording.operations[position].stage is ROW for position in positions):
            return None
        position = recording.lookup_table(Table(width), positions)
        examples = [_most_general(entries[column::width]) for column in range(width)]
        node = TableNode(recording, position, entries, width) if any(map(_is_variable, examples)) else None
        return _Recorded(position, node, examples)


def _as_matrix(options: Sequence[Any] | np.ndarray) -> np.ndarray:
    """The options, each flattened into one row."""
    if not isinstance(options, np.ndarray) and set(map(type, options)) == {np.ndarray}:
        common_length(options)
        options = np.array(options)  # going through them would make new floats, which have new addresses
    if isinstance(options, np.ndarray) and not is_collection(options.flat[0] if options.size else 0):
        return np.asarray(unmasked(options)).reshape(len(options), options.size // len(options))
    entries: Any = options
    while len(entries) and is_collection(entries[0]):
        common_length(entries)
        entries = list(chain.from_iterable(entries))
    return np.fromiter(entries, object, len(entries)).reshape(len(options), len(entries) // len(options))


def _is_variable(entry: object) -> bool:
    return isinstance(entry, Value) and not entry.is_constant


def _most_general(column: list[object]) -> object:
    """An entry that can have a gradient, or else one that is a Value, or else any."""
    values = (entry for entry in column if isinstance(entry, Value))
    return next(chain(filter(_is_variable, column), values, column))


def _as_data(number: Symbol, example: object, index: object) -> object:
    """A number from a column of constants, of the type that an ordinary pick would give."""
    if type(index) is RowValue:
        return as_row_value(as_value(number))
    return as_value(number) if isinstance(index, Value) or isinstance(example, Value) else number


def _shaped_like(option: Any, numbers: Iterator[object]) -> Any:
    if not is_collection(option):
        return next(numbers)
    row = [_shaped_like(part, numbers) for part in option]
    return np.array(row, dtype=object).view(Array) if isinstance(option, np.ndarray) else row
