"""A program as it is being written: a list of operations, each of which is known by its position.

An operation that was recorded before is reused. So `x * y + x * y` is two operations, one product and one sum.
"""

import math
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, Protocol

import numpy as np

from ...core.primitives import Primitive
from ..ir.program import AFTER, BEFORE, Arguments, Column, Kind, Leaf, Matrix, Operation, Stage, Table
from .refusals import left_over

MOST_OPERANDS = 2_000_000
_LEAVES = {(kind, stage): Operation(kind, (), stage) for kind in Leaf for stage in Stage}


def constant_key(number: float) -> object:
    """A key for a constant. Unlike the number itself, it keeps -0.0 apart from 0.0, and a NaN equal to a NaN."""
    if number:
        return number if number == number else "nan"
    return "0" if math.copysign(1, number) > 0 else "-0"


class Abandoned(BaseException):
    """Ends a run on symbols that is of no more use. It is no Exception, so the function is unlikely to catch it."""


class Limit(Protocol):
    """Hands out room for the operations' arguments, a little at a time, and raises TooLarge if they take too much."""

    room: int  # to begin with

    def renew(self, left: float) -> float:
        """The next room, now that what is `left` of the last has fallen below 0."""

    def finish(self, left: float) -> None:
        """Note that the function has returned."""


class Recording:
    """The operations so far. Its methods take and return positions."""

    def __init__(self, undecidable: Callable[[int, str], NoReturn]) -> None:
        self.operations: list[Operation] = []
        self.constants: dict[int, float] = {}
        self.columns: dict[int, Column] = {}
        self.blocks: dict[int, int] = {}  # the width of the block that starts at a position
        self.tables: dict[int, np.ndarray] = {}  # the numbers of each stack of constants
        self.has_loops = False
        self.has_lookups = False
        self.leaf_at: dict[Hashable, int] = {}  # the loops' variables and tables
        self.requirements: list[int] = []  # the conditions that every row's input must meet
        self.switches: dict[int, bool] = {}  # the `where`s that have OFF as one branch, and when it is not taken
        self.undecidable = undecidable  # called when Python needs the actual number of a symbol
        self.branches: Any = None  # while the function runs, the `Branches` that can answer some such questions
        self.is_frozen = False  # if so, a run is abandoned as soon as it would add anything
        self.is_abandoned = False
        self.allows_text = True  # whether a symbol may be printed
        self.from_arrays: set[int] = set()  # the numbers that eagerly would be NumPy's, and not Python's
        self._room = 0.0  # for arguments, before the limit has to be asked for more
        self._limit: Limit | None = None
        self.constant_at: dict[object, int] = {}  # by `constant_key`
        self.computed_at: dict[tuple[Kind, Arguments], int] = {}

    @contextmanager
    def open(self, limit: Limit | None = None) -> Iterator[None]:
        """Only within this may operations be added, and only as many as the `limit` allows."""
        self._room, self._limit = limit.room if limit else math.inf, limit
        try:
            yield
            if limit:
                limit.finish(self._room)
        finally:
            self._room, self._limit = 0.0, None

    def repeat(self, run: Callable[[], Any]) -> Any:
        """Call `run`, which may do again what has been recorded. Only what it adds counts toward the limit."""
        room, known = self._room, len(self.operations)
        self._room = max(room, MOST_OPERANDS)
        try:
            return run()
        finally:
            self._room = room - sum(len(operation.arguments) for operation in self.operations[known:])

    def leaf(self, kind: Leaf, stage: Stage = BEFORE) -> int:
        """A new number that comes from outside the program."""
        if self.is_frozen:
            self.abandon()
        self.operations.append(_LEAVES[kind, stage])
        return len(self.operations) - 1

    def parameters(self, count: int) -> range:
        """Add the parameters, which must come before anything else."""
        self.operations += [_LEAVES[Leaf.PARAMETER, BEFORE]] * count
        return range(count)

    def variable(self, key: Hashable, stage: Stage) -> int:
        """The position of a loop's variable, after adding it if this key is new."""
        if (key, stage) not in self.leaf_at:
            self.leaf_at[key, stage] = self.leaf(Leaf.VARIABLE, stage)
        return self.leaf_at[key, stage]

    def table(self, numbers: Sequence[float] | np.ndarray) -> int:
        """The position of this stack of constants, after adding it if it is new."""
        key = np.asarray(numbers, float).tobytes()
        if key not in self.leaf_at:
            self.leaf_at[key] = self.leaf(Leaf.TABLE)
            self.tables[self.leaf_at[key]] = np.frombuffer(key)
        return self.leaf_at[key]

    def block(self, kind: Kind, arguments: Arguments, width: int) -> range:
        """One operation after the rows, which has `width` results."""
        start = len(self.operations)
        self.blocks[start] = width
        self.operations += [Operation(kind, arguments, AFTER)] * width
        return range(start, start + width)

    def lookup_table(self, kind: Table, entries: Arguments) -> int:
        """The position of a table. Like the parameters, its entries do not count as the work of a row."""
        self.has_lookups = True
        if self._room or self._limit:  # or else the recording is over, and `emit` refuses
            self._room += len(entries)
        return self.emit(kind, entries)

    def scatter(self, arguments: Arguments) -> range:
        """A `Matrix.SCATTER`, which has a result for each entry of the table that is its first argument."""
        means = self.block(Matrix.SCATTERED, (len(self.operations),), len(self.operations[arguments[0]].arguments))
        self.operations[means.start] = Operation(Matrix.SCATTER, arguments, AFTER)
        return means

    def sources(self, position: int, stops_at: Container[int] = ()) -> set[int]:
        """The leaves, other than constants, that the number there is computed from. A stop counts as a leaf."""
        positions, found, leaves = [position], {position}, set()
        for each in positions:
            arguments = () if each in stops_at else self.operations[each].arguments
            if not arguments and each not in self.constants:
                leaves.add(each)
            new = set(arguments) - found
            positions += new
            found |= new
        return leaves

    def may_be_numpys(self, position: int) -> bool:
        """Whether the eager engine may have one of NumPy's numbers there. With a Value in it, it has Python's."""
        sources = self.sources(position, self.from_arrays)
        others = sources - self.from_arrays - self.columns.keys()
        is_from_a_scan = any(self.operations[source].kind is Leaf.VARIABLE for source in others)
        return is_from_a_scan or (not others and not self.from_arrays.isdisjoint(sources))

    def decide(self, symbol: Any, is_for_an_index: bool, refusal: str) -> int:
        """Whether a symbol is true, or which whole number it is, on the path that is being recorded."""
        if self.branches is None:
            self.undecidable(symbol.position, refusal)
        return self.branches.decide(symbol, is_for_an_index, refusal)

    def is_whole(self, position: int) -> bool:
        """Whether the number there is plainly a whole constant, or a choice among such."""
        operation = self.operations[position]
        while operation.kind is Primitive.WHERE and self.constants.get(operation.arguments[1], 0.5).is_integer():
            position = operation.arguments[2]
            operation = self.operations[position]
        return self.constants.get(position, 0.5).is_integer()

    def constant(self, number: float) -> int:
        """The position of this constant, after adding it if it is new."""
        key = constant_key(number)
        position = self.constant_at.get(key)
        if position is None:
            position = self.constant_at[key] = self.leaf(Leaf.CONSTANT)
            self.constants[position] = float(number)
        return position

    def emit(self, kind: Kind, arguments: Arguments, stage: Stage = BEFORE) -> int:
        """The position of this operation, after adding it if it is new. Its stage is at least `stage`."""
        operations = self.operations
        following = len(operations)
        position = self.computed_at.setdefault((kind, arguments), following)  # one lookup, where `get` would need two
        if position == following:
            if self.is_frozen:
                del self.computed_at[kind, arguments]
                self.abandon()
            if stage is BEFORE:
                for argument in reversed(arguments):  # from the end, since a dot's weights come first
                    stage = operations[argument].stage
                    if stage is not BEFORE:
                        break  # no operation has both ROW and AFTER arguments
            operations.append(Operation(kind, arguments, stage))
        self._room -= len(arguments)
        if self._room < 0:
            if self._limit is None:
                raise left_over()
            self._room = self._limit.renew(self._room)
        return position

    def abandon(self) -> NoReturn:
        """End the run. A bare `except` may swallow the exception, so a flag is set too."""
        self.is_abandoned = True
        raise Abandoned
