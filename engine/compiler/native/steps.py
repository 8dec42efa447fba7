"""A step is one call of one kernel, before its numbers have been given addresses."""

from collections.abc import Sequence
from typing import NamedTuple

from .kernel_writer import Spec


class Step(NamedTuple):
    """`table` holds positions, which `tape` turns into addresses, and `literal` numbers.

    `writes` and `reads` are the positions that the step sets and uses. They tell `tape` how long a slot is needed.
    """

    kernel: Spec
    table: Sequence[int]
    writes: Sequence[int] = ()
    reads: Sequence[int] = ()


def literal(number: int) -> int:
    """Mark a word of a table as a plain number. The mark is a negative sign, which no position has."""
    return ~number


def with_length(words: Sequence[int]) -> list[int]:
    """A list as a table holds it, and as `Kernel.entries` reads it."""
    return [literal(len(words)), *words]


def column_groups(slots: dict[int, int], size: int, lanes: int, unused: int) -> tuple[int, list[int]]:
    """How many columns to copy at a time, and the list that pairs those of a row of `size` with their `slots`."""
    width = lanes if size >= lanes and len(slots) > 1 else 1
    # The last group of columns overlaps the one before it, so as not to go past the row's end.
    starts = sorted({min(column - column % width, size - width) for column in slots})
    entries = []
    for start in starts:
        entries += [literal(8 * start), *(slots.get(start + lane, unused) for lane in range(width))]
    return width, with_length(entries)
