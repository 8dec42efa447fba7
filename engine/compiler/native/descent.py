"""The kernel that takes many steps of training in one call. For a small model, Python would take most of the time."""

import math

from . import layout
from .kernel_writer import Kernel


def descend(k: Kernel) -> None:
    """For each batch: copy theta in, run the program, and update theta. It stops before a step that meets inf or NaN.

    Table, in 64-bit fields: the rows' order, their count, the batch size, the program's segment of tape, theta, its
    size, `NativeInPlace.calls`, and the size of one call. Two results follow: the rows done, and their total loss.
    """
    order_field = k.table
    order, count, batch_size, program = k.next_wide("ptr"), k.next_wide(), k.next_wide(), k.next_wide("ptr")
    theta, theta_bytes, updates, update_bytes = k.next_wide("ptr"), k.next_wide(), k.next_wide("ptr"), k.next_wide()
    rows_done, total = k.take(2), k.take(2)
    # The kernels take ORDER for a NumPy array and read only its pointer to the data, so the first field can play that.
    k.shared.store(order_field.at(-object.__basicsize__), 8 * layout.ORDER)
    with k.do_while(k.constant("i64", 0), updates) as loop:
        start, update = loop.carried
        rows = (count - start).at_most(batch_size)
        end, next_update = start + rows, update.at(update_bytes)
        order_field.store(order.at(start * 8))
        k.shared.store(rows, 8 * layout.CHUNK_ROWS)
        k.shared.store(rows, 8 * layout.ROW_COUNT)
        with k.loop(theta_bytes, step=8) as cell:
            k.shared.store(theta.load("double", cell.index), cell.index)
        k.run_segment(program, k.shared, k.local)
        mean = k.array(layout.TOTALS).load("double", 8)
        is_finite = k.job(layout.SAW_NAN).equals(0) & (abs(mean) < math.inf)
        with k.when(is_finite):
            k.run_tape(update, next_update, theta, theta)
            rows_done.store(end)
            total.store(total.load("double") + mean * rows.cast("sitofp", "double"))
        loop.carried, loop.condition = [end, next_update], is_finite & (end < count)
