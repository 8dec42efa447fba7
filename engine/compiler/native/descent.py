"""Takes many small steps of training in one call. For a small model, Python would be most of each step's time."""

import numpy as np

from . import layout
from .emit import Var
from .jit import ENTRY_POINT, machine_code
from .kernels import Kernel, Spec, run_tape
from .layout import Target

# The plan's 64-bit fields. The first is where the batch's row numbers are, and the last two are results.
_ORDER, _COUNT, _SIZE, _STRETCH, _THETA_BYTES, _TABLES, _TABLE_BYTES, _UPDATE, _PLACES, _THETA, _DONE, _TOTAL = range(
    12
)


def descend(k: Kernel) -> Var:
    """For each batch: copy theta in, run the tape, and update theta. It stops before a step that meets inf or NaN."""

    def field(index: int, type: str = "i64") -> Var:
        return k.table.load(type, 8 * index)

    order, count, size, theta, stretch = (
        field(_ORDER, "ptr"),
        field(_COUNT),
        field(_SIZE),
        field(_THETA, "ptr"),
        field(_STRETCH, "ptr"),
    )
    # The kernels take ORDER for a NumPy array, and read only its pointer to the data: the plan's first field.
    k.shared.store(k.table.at(-object.__basicsize__), 8 * layout.ORDER)
    with k.repeat(k.constant("i64", 0), field(_TABLES, "ptr")) as loop:
        start, table = loop.carried
        rows = (count - start < size).select(count - start, size)
        k.table.store(order.at(start * 8), 8 * _ORDER)
        k.shared.store(rows, 8 * layout.SLAB_ROWS)
        k.shared.store(rows, 8 * layout.ROW_COUNT)
        with k.loop(field(_THETA_BYTES), step=8) as cell:
            k.shared.store(theta.load("double", cell.index), cell.index)
        run_tape(k, stretch.load("ptr"), stretch.load("ptr", 8), k.shared, k.own)
        mean = k.array(layout.TOTALS).load("double", 8)
        is_sound = k.job(layout.SAW_NAN).equals(0) & (abs(mean) < np.inf)
        with k.when(is_sound):
            k.let("ptr", f"call ptr {field(_UPDATE, 'ptr').name}({table}, {field(_PLACES, 'ptr')}, {theta})")
            k.table.store(start + rows, 8 * _DONE)
            k.table.store(field(_TOTAL, "double") + mean * rows.cast("sitofp", "double"), 8 * _TOTAL)
        loop.carried, loop.index = [start + rows, table.at(field(_TABLE_BYTES))], is_sound & (start + rows < count)
    return k.table


class Descender:
    """For one tape. `stretch` is all of it."""

    def __init__(self, target: Target, stretch: int, parameter_count: int) -> None:
        self._code = machine_code(target, [Spec(descend)])[Spec(descend)]
        self._run, self._stretch, self._theta_bytes = ENTRY_POINT(self._code.address), stretch, 8 * parameter_count

    def run(
        self, order: np.ndarray, size: int, tables: np.ndarray, update: tuple[int, int, int], memory: tuple[int, int]
    ) -> tuple[int, float]:
        """`update` is a kernel and its two memories, and `tables` has a row for each step. See `Runner.descend`."""
        fields = (
            order.ctypes.data,
            len(order),
            size,
            self._stretch,
            self._theta_bytes,
            tables.ctypes.data,
            tables.strides[0],
        )
        plan = np.array([*fields, *update, 0, 0], np.int64)
        self._run(plan.ctypes.data, *memory)
        done = plan.item(_DONE)
        return done, plan.view(float).item(_TOTAL) / max(done, 1)
