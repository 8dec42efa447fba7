"""The layout of memory, on which the kernels, the tape and the runtime agree.

A run's rows are cut up three times. A *chunk* is as many as run between two returns to Python. It is divided into
*parts*, which threads can take. A part is run one *block* at a time, and a block is four vectors of rows.

    shared memory   One for the run. It has a *cell* of 8 bytes for each number that is the same for all rows.
    the job         It lies just below shared memory, and Python describes the run in it.
    local memory    One for each part. It has a header, the part's sums over its rows, and the *slots*.
                    A slot holds one number of the program for all the rows of the current block.
"""

from typing import NamedTuple

import numpy as np

# The job's 64-bit fields, counted downward from the start of shared memory.
(
    CHUNK_ROWS,  # the rows to run now
    ROW_COUNT,  # the rows in all, which means divide by
    PART_COUNT,
    PART_STRIDE,  # the bytes from one local memory to the next
    SAW_NAN,  # set if a total is NaN
    ORDER,  # the rest are NumPy array objects. This one, if not null, lists the rows to take.
    PER_ROW,  # receives `Outputs.per_row`
    TOTALS,  # receives `Outputs.totals`
    THETA,  # the caller's parameters, if a large table is read from there
    FIRST_DATA,  # the other data arrays follow it downward
) = range(-1, -11, -1)

# The 64-bit fields of local memory's header.
(
    PART,  # which part this is
    BLOCK_START,  # the current block's first row
    BLOCK_ROWS,  # how many of its rows are not padding
    BLOCK_IS_CONTIGUOUS,  # set if it has no padding and its rows lie one after another
    HAS_SUMS,  # 0 during the part's first block
) = range(5)

VECTORS_PER_BLOCK = 4
ALIGNMENT = 64  # the bytes in a cache line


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


def ceil_div(count: int, size: int) -> int:
    """How many pieces of `size` it takes to hold `count`."""
    return -(-count // size)


def aligned(size: int) -> int:
    """`size`, rounded up to a whole number of cache lines."""
    return size + -size % ALIGNMENT


class Allocator:
    """Hands out the offsets of one memory, each on a cache line. `size` is how much has been taken."""

    def __init__(self, reserved: int) -> None:
        self.size = aligned(reserved)

    def take(self, size: int) -> int:
        """The offset of `size` more bytes."""
        start = self.size
        self.size += aligned(size)
        return start


def aligned_zeros(size: int) -> np.ndarray:
    """`size` bytes that start on a cache line."""
    spare = np.zeros(size + ALIGNMENT, dtype=np.uint8)
    start = -spare.ctypes.data % ALIGNMENT
    return spare[start : start + size]
