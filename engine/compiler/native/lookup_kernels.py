"""The kernels that look rows up in a table, and add their gradients up by row.

A batch touches few of a tall table's rows. So each part has a byte for each row, its *mark*, which is set when the part
first adds to that row's sums. Only the marks are cleared before a run, and only the marked sums are read after it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from . import layout
from .emit import Var, vector
from .kernel_writer import Kernel
from .kernels import share_of
from .matrix_kernels import copy_columns, transposed


def pack(k: Kernel) -> None:
    """Copy cells so that they lie side by side. Table: where to, and a list of the cells."""
    with k.entries(k.next_shared()) as entry:
        (place,) = entry.carried
        place.store(k.next_shared().load("double"))
        entry.carried = [place.at(8)]


def row_numbers(k: Kernel) -> None:
    """Turn indices into integers. Table: their slot, the count of the table's rows, and the slot for the integers."""
    indices, height = k.next_local().load(vector(k.target.block)), k.next_word().cast("sitofp", "double")
    # The program's own checks report a bad index. Here it must only not lead outside the table.
    is_inside = (indices >= 0.0) & (indices < height.broadcast(k.target.block))
    k.next_local().store(is_inside.select(indices, 0.0).cast("fptosi", "i32").cast("zext", "i64"))


def gather(k: Kernel, width: int, is_in_theta: bool) -> None:
    """Fill slots from a table's rows. Table: where it starts, and then as for `copy_columns`."""
    memory = k.array(layout.THETA) if is_in_theta else k.shared
    copy_columns(k, memory.at(k.next_word()), k.target.slot_bytes, width, is_load=True)


@contextmanager
def _along_a_row(k: Kernel, row_bytes: Var, lanes: int) -> Iterator[Var]:
    """Loop over the offsets of a row's vectors. The last overlaps the one before it, so as not to pass the end."""
    with k.loop(row_bytes, step=8 * lanes) as loop:
        yield loop.index.at_most(row_bytes - 8 * lanes)


def mark(k: Kernel, lanes: int) -> None:
    """Mark the block's rows, and clear the new ones. Table: the marks, the sums, a row's size, and the row numbers."""
    marks, sums, row_bytes, numbers = k.next_local(), k.next_local(), k.next_word(), k.next_local()
    with k.loop(k.target.slot_bytes, step=8) as lane:
        row = numbers.load("i64", lane.index)
        with k.when(marks.load("i8", row).equals(0)):
            marks.store(k.constant("i8", 1), row)
            with _along_a_row(k, row_bytes, lanes) as offset:
                sums.store(k.constant(vector(lanes), 0.0), row * row_bytes + offset)


def scatter(k: Kernel, width: int) -> None:
    """Add slots to the sums of a table's rows. Table: where the sums start, and then as for `copy_columns`."""
    sums, row_bytes, numbers = k.next_local(), k.next_word(), k.next_local()
    with k.loop(k.target.slot_bytes, step=k.vector_bytes) as loop:
        rows = [sums.at(numbers.load("i64", loop.index + 8 * lane) * row_bytes) for lane in range(k.lanes)]
        with k.entries():
            column, slots = k.next_word(), [k.next_local().at(loop.index) for _ in range(width)]
            pieces = transposed(k, slots) if width > 1 else [slots[0].load("double", 8 * at) for at in range(k.lanes)]
            for row, piece in zip(rows, pieces):  # one after another, since two lanes may have the same row
                row.store(row.load(piece.type, column) + piece, column)


def collect(k: Kernel, lanes: int, is_direct: bool) -> None:
    """Turn the parts' sums into means. Table: the marks, the sums, a row's size, the count of rows, and where to.

    That is an offset in shared memory. If it `is_direct`, it is one in the totals, and each part does a share of rows.
    """
    stride, kind = k.job(layout.PART_STRIDE), vector(lanes)
    first_part = k.local.at(0 - k.header(layout.PART) * stride)
    marks, sums = first_part.at(k.next_word()), first_part.at(k.next_word())
    row_bytes, height = k.next_word(), k.next_word()
    means = (k.array(layout.TOTALS) if is_direct else k.shared).at(k.next_word())
    first, end = share_of(k, height) if is_direct else (k.constant("i64", 0), height)
    reciprocal = (1 / k.job(layout.ROW_COUNT).cast("sitofp", "double")).broadcast(lanes)
    all_parts = k.job(layout.PART_COUNT) * stride

    with k.when(first < end), k.loop(end - first) as rows:
        row = first + rows.index
        start = row * row_bytes
        with k.loop(all_parts, k.constant("i8", 0), step=stride) as part:
            part.carried = [part.carried[0] | marks.load("i8", part.index + row)]
        is_marked = part.carried[0].differs(0)
        with k.when(~is_marked), _along_a_row(k, row_bytes, lanes) as offset:
            means.store(k.constant(kind, 0.0), start + offset)
        with k.when(is_marked), _along_a_row(k, row_bytes, lanes) as offset:
            with k.loop(all_parts, k.constant(kind, 0.0), step=stride) as part:  # in order, whichever thread ran them
                term = (
                    marks.load("i8", part.index + row)
                    .differs(0)
                    .select(sums.load(kind, part.index + start + offset), 0.0)
                )
                part.carried = [part.carried[0] + term]
            mean = part.carried[0] * reciprocal
            means.store(mean, start + offset)
            if is_direct:
                with k.when(mean.differs(mean).any()):
                    k.shared.store(1, layout.SAW_NAN * 8)
