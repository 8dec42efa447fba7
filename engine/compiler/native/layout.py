"""What the tape, the kernels and the runtime agree on.

A kernel is called with three pointers: its table on the tape, the *shared* memory, and its thread's *own*
memory. It returns the place on the tape after its table. Tables hold 32-bit offsets in bytes.

Shared memory has one cell for each number that does not depend on the row. Own memory starts with a header
of 64-bit fields, followed by sums over the rows and by one *slot* for each live number of a block of rows.
"""

from typing import NamedTuple

(
    FIRST_ROW,  # the range of rows to run
    END_ROW,
    BLOCK_START,  # the block that is running, and how many of its rows are not padding
    BLOCK_ROWS,
    ROW_COUNT,  # what means divide by
    PART_COUNT,  # how many own memories hold sums, and the bytes from one to the next
    PART_STRIDE,
    SAW_NAN,  # set if a total is NaN
    ORDER,  # the rest are NumPy array objects. This one, if not null, lists the rows to take.
    PER_ROW,
    TOTALS,
    FIRST_DATA,
) = range(12)

VECTORS_PER_BLOCK = 4
ALIGNMENT = 64


class Target(NamedTuple):
    """The processor to generate code for."""

    cpu: str
    features: str
    lanes: int  # doubles in one vector register
    registers: int

    @property
    def block(self) -> int:
        """The rows in one block."""
        return self.lanes * VECTORS_PER_BLOCK

    @property
    def slot_bytes(self) -> int:
        """The size of one number for a whole block."""
        return self.block * 8


def aligned(size: int) -> int:
    """`size`, rounded up to a whole number of cache lines."""
    return -(-size // ALIGNMENT) * ALIGNMENT
