"""The compiler's form of a computation: a list of operations on single numbers, for one row of data."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

# When a number can be worked out. An operation belongs to the latest stage among its arguments, which is
# all it takes to hoist the work that does not depend on the row.
BEFORE, ROW, AFTER = range(3)

# An operation is its kind and the positions of its arguments in the program. Most kinds are named after the
# arithmetic they do. These need a word:
#   parameter, captured, constant, column   have no arguments; `Program.details` says which one
#   present    1 for a row of data, 0 for the padding that fills up the last block of rows
#   gate       a × b, but 0 wherever a is 0
#   finite     x, with inf and NaN replaced by 0
#   pick       the argument that the first one points to
#   dot        the first half of the arguments times the second half, added up
#   mean       such a dot, averaged over the rows; it turns ROW numbers into an AFTER number
#   affine     such a dot of BEFORE weights with ROW inputs, plus one last argument, the bias
Operation = tuple[str, tuple[int, ...]]

LOGICAL = frozenset({"lt", "le", "eq", "ne", "and", "or", "not"})


@dataclass(frozen=True)
class Program:
    """The parameters come first, in order, so the i-th parameter is at position i."""

    operations: list[Operation]
    stages: list[int]
    details: dict[int, float | tuple[int, int]]  # a constant's number; a column's (array, offset)
    parameter_count: int
    captured: list[int]  # the positions of the other Values that the function reads
    row_shapes: tuple[tuple[int, ...], ...]  # one for each data array
    zero: int  # the positions of the constants 0 and 1
    one: int

    per_row: tuple[int, ...] = ()  # the results that each row has
    totals: tuple[int, ...] = ()  # the results of the whole run: an alarm (NaN or 0), the mean, the gradient
    order: list[int] = field(default_factory=list)  # what has to be computed, arguments first

    labels: dict[int, str] = field(default_factory=dict)  # users' names, for printing
    gradient_of: dict[int, int] = field(default_factory=dict)

    @cached_property
    def by_kind(self) -> defaultdict[str, list[int]]:
        """The positions in `order` of each kind of operation."""
        operations, positions = self.operations, defaultdict(list)
        for position in self.order:
            positions[operations[position][0]].append(position)
        return positions

    def __str__(self) -> str:
        lines = []
        for stage, heading in enumerate(["before the rows", "for each row", "after the rows"]):
            lines.append(f"{heading}:")
            for position in self.order:
                if self.stages[position] == stage:
                    kind, arguments = self.operations[position]
                    shown = " ".join(f"%{argument}" for argument in arguments) or self.details.get(position, "")
                    lines.append(f"  %{position} = {kind} {shown}".rstrip())
        lines.append("results: " + " ".join(f"%{position}" for position in self.per_row + self.totals))
        return "\n".join(lines)


def pairs(arguments: tuple[int, ...]) -> "zip[tuple[int, int]]":
    """The two factors of each term of a dot, a mean or an affine."""
    half = len(arguments) // 2
    return zip(arguments[:half], arguments[half:])


def unpair(terms: list[tuple[int, int]]) -> tuple[int, ...]:
    """The arguments of a dot that has these terms."""
    if len(terms) == 1:
        return terms[0]
    lefts, rights = zip(*terms)
    return lefts + rights
