"""What the tape, the kernels and the runtime agree on.

A kernel is called with three pointers: its table on the tape, the *shared* memory, and its thread's *own*
memory. It returns the place on the tape after its table. Tables hold 32-bit offsets in bytes.

Shared memory has one cell for each number that does not depend on the row; just below it lies the *job*, which
Python fills in. Own memory has a short header, the sums over the rows, and one *slot* for each live number of
a block of rows. The rows are cut into *parts*, and each part has an own memory.
"""

from typing import NamedTuple

import numpy as np

# The job's 64-bit fields, counted downward from the start of shared memory.
(
    SLAB_ROWS,  # the rows to run now
    ROW_COUNT,  # the rows in all, which means divide by
    PART_COUNT,
    PART_STRIDE,  # the bytes from one own memory to the next
    SAW_NAN,  # set if a total is NaN
    ORDER,  # the rest are NumPy array objects. This one, if not null, lists the rows to take.
    PER_ROW,
    TOTALS,
    FIRST_DATA,
) = range(-1, -10, -1)

# The header's: which part this is, where the running block starts, and how many of its rows are not padding.
# A plain block has no padding, and its rows lie one after another. HAS_SUMS is 0 during a part's first block.
PART, BLOCK_START, BLOCK_ROWS, BLOCK_IS_PLAIN, HAS_SUMS = range(5)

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


def aligned_zeros(size: int) -> np.ndarray:
    """`size` bytes that start on a cache line."""
    spare = np.zeros(size + ALIGNMENT, dtype=np.uint8)
    start = -spare.ctypes.data % ALIGNMENT
    return spare[start : start + size]
