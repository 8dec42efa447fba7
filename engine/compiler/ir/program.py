"""A program is a list of scalar operations for one row of data, in static single assignment form.

Each operation gives one number, which is known by the operation's *position* in the list. This is the mean of
`(w * x) ** 2` and its gradient, much as `print(program)` shows it:

    parameters: %0
    before the rows:
      %1 = constant 1.0
    for each row:
      %2 = column (0, 0)      x
      %3 = mul %0 %2
      %4 = mul %3 %3
      %5 = add %3 %3          the gradient of w * x
    after the rows:
      %6 = mean %4 %1         the result
      %7 = mean %5 %2         the gradient of w

An operation that adds up products lists all the left factors and then all the right ones: `dot a b c d` is ac + bd.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...core.primitives import Primitive


class Stage(IntEnum):
    """When an operation runs: once before the loop over the rows, for each row, or once after the loop.

    An operation belongs to the latest stage among its arguments. That rule alone does loop-invariant code motion.
    """

    BEFORE = 0
    ROW = 1
    AFTER = 2


BEFORE, ROW, AFTER = Stage


class Leaf(Enum):
    """The kinds of number that come from outside the program."""

    PARAMETER = "parameter"
    CAPTURED = "captured"  # another Value that the function reads
    CONSTANT = "constant"
    COLUMN = "column"
    PRESENT = "present"  # 1 for a row of data, 0 for the padding that fills up the last block of rows
    VARIABLE = "variable"  # a number that differs from one step of a loop to the next
    TABLE = "table"  # a stack of constants

    __hash__ = object.__hash__  # Enum's own is written in Python, and the compiler hashes millions


class Matrix(Enum):
    """The kinds of dot product that matrix products are made of."""

    AFFINE = "affine"  # weights · inputs + bias, where only the inputs depend on the row; the bias is the last argument
    MEAN = "mean"  # a dot product averaged over the rows, which turns ROW numbers into an AFTER number
    MEANS = "means"  # a block of means at consecutive positions, whose terms share their left factors
    # A block of means, one for each entry of a table: a scatter-add. Its arguments are the table, and then for each
    # lookup an index, and the numbers to add to that row. It is the product with a one-hot matrix, without the zeros.
    SCATTER = "scatter"
    SCATTERED = "scattered"  # each position of that block but the first, which is its argument

    __hash__ = object.__hash__


class Looping(Enum):
    """The parts of a loop, which `loops.py` explains. A *stack* has one position, but a number for each step."""

    STATE = "state"
    ITEM = "item"
    FINAL = "final"
    STACKED = "stacked"  # the stack of what its argument holds at each step
    END = "end"
    PACK = "pack"  # the stack of its arguments

    __hash__ = object.__hash__


Arguments = tuple[int, ...]


@dataclass(frozen=True)
class Loop:
    """The kind of a loop's own operation. One that `is_reverse` takes its steps from the last to the first."""

    length: int
    is_reverse: bool
    state_count: int
    item_count: int
    stage: Stage
    name = "loop"

    def parts(self, arguments: Arguments) -> list[Arguments]:
        """As recorded: the state's variables, firsts and nexts; the items' variables and stacks; the other results."""
        ends = [*accumulate([self.state_count] * 3 + [self.item_count] * 2), len(arguments)]
        return [arguments[start:end] for start, end in pairwise([0, *ends])]

    def variables(self, arguments: Arguments) -> Arguments:
        """Those of the state and of the items."""
        states, _, _, items, _, _ = self.parts(arguments)
        return states + items


class Entry(NamedTuple):
    """The kind of the operation that takes one step's number out of a stack."""

    step: int
    name: str = "entry"


class Table(NamedTuple):
    """The kind of a table to look rows up in. It has one position, and its arguments are its entries, row by row."""

    width: int
    name: str = "table"


class Gather(NamedTuple):
    """The kind of the operation that takes a number from a table's row. Its arguments are the table and the index."""

    column: int
    name: str = "gather"


Kind = Leaf | Primitive | Matrix | Looping | Loop | Entry | Table | Gather
Factors = tuple[int, int]  # the positions of the two numbers in one term of a dot product


@dataclass(slots=True)
class Operation:
    """One number, and how to get it. Programs share these, so a pass replaces one and never changes it."""

    kind: Kind
    arguments: Arguments
    stage: Stage


class Column(NamedTuple):
    """Where a number of the data is: which array, and the offset in that array's flattened row."""

    array: int
    offset: int


class Outputs(NamedTuple):
    """The positions of a program's results."""

    alarm: int  # 0 if every row passes the function's checks on its input, otherwise NaN
    mean: int  # the function's mean over the rows
    vector: Arguments = ()  # the gradient of that mean, or the results of a function that has no rows
    per_row: Arguments = ()  # the results that each row has

    @property
    def totals(self) -> Arguments:
        """The outputs that a run has once, in the order that back ends store them."""
        return (self.alarm, self.mean) + self.vector

    @property
    def all(self) -> Arguments:
        """Every output."""
        return self.per_row + self.totals


@dataclass(frozen=True)
class Program:
    """The operations, the order to run them in, and what their leaves stand for.

    The i-th parameter is at position i. A model has many weights and few operations, so a pass must not spend time on
    each weight. For that reason `order` leaves out the parameters and the captured numbers, which need no computing,
    and lists only the first position of a block of means.
    """

    operations: list[Operation]
    order: list[int]  # the positions that have to be computed, arguments first
    outputs: Outputs
    parameter_count: int
    captured: list[int]
    constants: dict[int, float]
    columns: dict[int, Column]
    row_shapes: tuple[tuple[int, ...], ...]  # one for each data array
    zero: int  # the positions of the constants 0 and 1
    one: int

    blocks: dict[int, int] = field(default_factory=dict)  # the width of the block that starts at a position
    has_loops: bool = False
    tables: dict[int, np.ndarray] = field(default_factory=dict)  # the numbers of each stack of constants
    labels: dict[int, str] = field(default_factory=dict)  # users' names, for printing
    gradient_of: dict[int, int] = field(default_factory=dict)  # whose gradient a position holds, for printing

    @cached_property
    def stages(self) -> list[Stage]:
        """The stage at each position."""
        return [operation.stage for operation in self.operations]

    @cached_property
    def by_kind(self) -> defaultdict[Kind, list[int]]:
        """The positions in `order` of each kind of operation."""
        operations, positions = self.operations, defaultdict(list)
        for position in self.order:
            positions[operations[position].kind].append(position)
        return positions

    @cached_property
    def uses(self) -> np.ndarray:
        """How often each number is an argument or an output."""
        used = list(self.outputs.all)
        for position in self.order:
            used += self.operations[position].arguments
        return np.bincount(as_array(used), minlength=len(self.operations))

    @cached_property
    def segments(self) -> dict[int, int]:
        """For each position in `order`, how many starts and ends of loops there are up to it. Empty with no loops."""
        kinds = (self.operations[position].kind for position in self.order if self.has_loops)
        return dict(zip(self.order, accumulate(int(type(kind) is Loop or kind is Looping.END) for kind in kinds)))

    def length_of(self, stack: int) -> int:
        """How many numbers a stack holds."""
        kind, arguments = self.operations[stack].kind, self.operations[stack].arguments
        if kind is Looping.STACKED:
            return self.operations[arguments[1]].kind.length  # type: ignore[union-attr]
        return len(self.tables.get(stack, arguments))

    def shape_of(self, table: int) -> tuple[int, int]:
        """The height and the width of a `Table`."""
        kind, entries = self.operations[table].kind, self.operations[table].arguments
        assert type(kind) is Table
        return len(entries) // kind.width, kind.width

    def rows_of(self, block: int) -> list[tuple[int, Arguments]]:
        """The terms of a block of means: each common factor, with the other factor for each of the means.

        Those of a scatter are each index, with the numbers to add to that row.
        """
        arguments, size = self.operations[block].arguments, 1 + self.blocks[block]
        if self.operations[block].kind is Matrix.SCATTER:
            arguments, size = arguments[1:], 1 + self.shape_of(arguments[0])[1]
        return [(arguments[start], arguments[start + 1 : start + size]) for start in range(0, len(arguments), size)]

    def __str__(self) -> str:
        lines = []
        if self.parameter_count:
            lines.append(f"parameters: {_span(0, self.parameter_count)}")
        if self.captured:
            lines.append(f"captured: {_listed(self.captured)}")
        for stage, heading in zip(Stage, ["before the rows", "for each row", "after the rows"]):
            lines.append(f"{heading}:")
            lines += [f"  {self._line(position)}" for position in self.order if self.stages[position] is stage]
        for name, positions in self.outputs._asdict().items():
            if positions != ():
                lines.append(f"{name}: {_listed(positions if isinstance(positions, tuple) else (positions,))}")
        return "\n".join(lines)

    def _line(self, position: int) -> str:
        operation = self.operations[position]
        detail: object = _listed(operation.arguments)
        if position in self.constants:
            detail = self.constants[position]
        elif position in self.columns:
            detail = tuple(self.columns[position])
        elif type(operation.kind) is Loop:
            detail = f"of {operation.kind.length} steps{', backward' if operation.kind.is_reverse else ''}"
        elif type(operation.kind) is Entry:
            detail = f"{operation.kind.step} of {detail}"
        elif type(operation.kind) is Gather:
            detail = f"column {operation.kind.column} of {detail}"
        return f"{_span(position, self.blocks.get(position, 1))} = {operation.kind.name.lower()} {detail}".rstrip()


def _span(first: int, count: int) -> str:
    return f"%{first}" if count == 1 else f"%{first} to %{first + count - 1}"


def _listed(positions: Iterable[int]) -> str:
    return " ".join(f"%{position}" for position in positions)


def as_array(positions: Sequence[int]) -> np.ndarray:
    """The same as `np.array` gives, three times as fast."""
    if isinstance(positions, range):
        return np.arange(positions.start, positions.stop, positions.step)
    return np.frombuffer(array("Q", positions), np.int64).astype(np.intp, copy=False)


def halves(arguments: Arguments) -> tuple[Arguments, Arguments]:
    """The left factors and the right factors of a dot, a mean or an affine. An affine's bias is in neither."""
    half = len(arguments) // 2
    return arguments[:half], arguments[half : 2 * half]


def pairs(arguments: Arguments) -> "zip[Factors]":
    """The two factors of each term of a dot, a mean or an affine."""
    return zip(*halves(arguments))


def unpair(terms: list[Factors]) -> Arguments:
    """The arguments of a dot that has these terms."""
    if len(terms) == 1:  # as most means have
        return terms[0]
    lefts, rights = zip(*terms)
    return lefts + rights
