"""A program: a list of operations on single numbers, for one row of data. A number is known by its position."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.primitives import Primitive


class Stage(IntEnum):
    """When a number can be worked out.

    An operation belongs to the latest stage among its arguments, which is all it takes to hoist the work that
    does not depend on the row.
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

    __hash__ = object.__hash__


class Matrix(Enum):
    """The kinds of dot that matrix products are made of."""

    AFFINE = "affine"  # of BEFORE weights with ROW inputs, plus one last argument, the bias
    MEAN = "mean"  # averaged over the rows, which turns ROW numbers into an AFTER number
    MEANS = "means"  # a block of them, at neighbouring positions, whose terms have common left factors

    __hash__ = object.__hash__


Kind = Leaf | Primitive | Matrix
Arguments = tuple[int, ...]
Term = tuple[int, int]  # two factors


@dataclass(slots=True)
class Operation:
    """One number, and how to get it. Programs share these, so a pass replaces one and never changes it."""

    kind: Kind
    arguments: Arguments
    stage: Stage


class Column(NamedTuple):
    """Which data array, and where in its flattened row."""

    array: int
    offset: int


class Outputs(NamedTuple):
    """What a program is run for."""

    alarm: int  # 0 if every row passes the function's checks on its input, otherwise NaN
    mean: int  # of the function over the rows
    vector: Arguments = ()  # the gradient of that mean, or the results of a function that has no rows
    per_row: Arguments = ()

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
    """The parameters come first, in order, so the i-th parameter is at position i.

    A model has many weights and few operations. So `order` leaves out the parameters and the captured numbers, which
    are there from the start, and has only the first position of a block.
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
    labels: dict[int, str] = field(default_factory=dict)  # users' names, for printing
    gradient_of: dict[int, int] = field(default_factory=dict)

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

    def rows_of(self, block: int) -> list[tuple[int, Arguments]]:
        """The terms of a block of means: each common factor, with the other factor for each of the means."""
        arguments, size = self.operations[block].arguments, 1 + self.blocks[block]
        return [(arguments[start], arguments[start + 1 : start + size]) for start in range(0, len(arguments), size)]

    def __str__(self) -> str:
        lines = [f"parameters: {_span(0, self.parameter_count)}"] if self.parameter_count else []
        lines += [f"captured: {_listed(self.captured)}"] if self.captured else []
        for stage, heading in zip(Stage, ["before the rows", "for each row", "after the rows"]):
            lines.append(f"{heading}:")
            lines += [f"  {self._line(position)}" for position in self.order if self.stages[position] is stage]
        for name, positions in self.outputs._asdict().items():
            if positions != ():
                lines.append(f"{name}: {_listed(positions if isinstance(positions, tuple) else (positions,))}")
        return "\n".join(lines)

    def _line(self, position: int) -> str:
        operation = self.operations[position]
        detail = self.constants.get(position, tuple(self.columns.get(position, ())) or _listed(operation.arguments))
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


def pairs(arguments: Arguments) -> "zip[Term]":
    """The two factors of each term of a dot, a mean or an affine."""
    half = len(arguments) // 2
    return zip(arguments[:half], arguments[half:])


def unpair(terms: list[Term]) -> Arguments:
    """The arguments of a dot that has these terms."""
    if len(terms) == 1:
        return terms[0]
    lefts, rights = zip(*terms)
    return lefts + rights
