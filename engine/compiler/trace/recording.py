"""A program as it is being written. An operation that was recorded before is reused."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from ..ir.program import AFTER, BEFORE, Arguments, Column, Kind, Leaf, Operation, Stage
from .refusals import TooLarge, left_over

MOST_OPERANDS = 2_000_000
_LEAVES = {(kind, stage): Operation(kind, (), stage) for kind in Leaf for stage in Stage}


class Recording:
    """Its methods take and give positions in the program."""

    def __init__(self, undecidable: Callable[[int, str], NoReturn]) -> None:
        self.operations: list[Operation] = []
        self.constants: dict[int, float] = {}
        self.columns: dict[int, Column] = {}
        self.blocks: dict[int, int] = {}
        self.requirements: list[int] = []
        self.switches: dict[int, bool] = {}  # the `where`s that have OFF as one branch, and when it is not taken
        self.undecidable = undecidable  # called when Python needs the actual number of a symbol
        self._room, self._is_open = 0.0, False
        self._known: dict[object, int] = {}

    @contextmanager
    def open(self, is_limited: bool = False) -> Iterator[None]:
        """Only within this may operations be added, and if it `is_limited`, only so many."""
        self._room, self._is_open = MOST_OPERANDS if is_limited else math.inf, True
        try:
            yield
        finally:
            self._room, self._is_open = 0.0, False

    def leaf(self, kind: Leaf, stage: Stage = BEFORE) -> int:
        """A new number that comes from outside the program."""
        self.operations.append(_LEAVES[kind, stage])
        return len(self.operations) - 1

    def parameters(self, count: int) -> range:
        """They must be added first."""
        self.operations += [_LEAVES[Leaf.PARAMETER, BEFORE]] * count
        return range(count)

    def block(self, kind: Kind, arguments: Arguments, width: int) -> range:
        """One operation after the rows, which has `width` results."""
        start = len(self.operations)
        self.blocks[start] = width
        self.operations += [Operation(kind, arguments, AFTER)] * width
        return range(start, start + width)

    def constant(self, number: float) -> int:
        """Where this number is."""
        key = number if number and number == number else repr(float(number))  # keeps -0.0 apart from 0.0
        position = self._known.get(key)
        if position is None:
            position = self._known[key] = self.leaf(Leaf.CONSTANT)
            self.constants[position] = float(number)
        return position

    def emit(self, kind: Kind, arguments: Arguments, stage: Stage = BEFORE) -> int:
        """Where this operation is, after adding it if it is new. Its stage is at least `stage`."""
        operations = self.operations
        following = len(operations)
        position = self._known.setdefault((kind, arguments), following)
        if position == following:
            for argument in arguments[::-1] if stage is BEFORE else ():  # a dot's weights come first
                if (stage := operations[argument].stage) is not BEFORE:
                    break  # no operation has both ROW and AFTER arguments
            operations.append(Operation(kind, arguments, stage))
        self._room -= len(arguments)
        if self._room < 0:
            if not self._is_open:
                raise left_over()
            raise TooLarge(
                f"the function is too large to compile: one row takes more than {MOST_OPERANDS // 2:,} operations, "
                "counting each term of a dot. If it loops over the data, write it for one row and pass arrays."
            )
        return position
