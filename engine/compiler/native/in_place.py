"""Applies an optimiser's formula in one pass, where NumPy would make a dozen. It is called on LLVM's vectors."""

import struct
import sys

import numpy as np

from ..interface import Update
from . import threads
from .emit import Var
from .jit import ENTRY_POINT, find_target, machine_code
from .kernels import Kernel, Spec
from .layout import aligned, aligned_zeros

_LEAST_FOR_A_THREAD = 20_000


def update_arrays(k: Kernel, update: Update, array_count: int, setting_count: int) -> Var:
    """Table: the size of an array, that of the part to do, the settings. `own` is where the part starts.

    `shared` holds where the arrays start, and where the extra one does and how much of it may be read there. Its end,
    which may be less than a vector, is in a copy after the other arrays.
    """
    size, start = k.table.load("i64"), k.own.cast("ptrtoint", "i64") - k.shared.load("i64")
    settings = [k.table.load("double", 16 + 8 * index).spread(k.target.lanes) for index in range(setting_count)]
    *arrays, copy = [k.own.at(size * index) for index in range(array_count + 1)]
    original, readable = k.shared.load("ptr", 8).at(start), k.shared.load("i64", 16) - start
    with k.loop(k.table.load("i64", 8), step=k.vector_bytes) as loop:
        extra = (loop.index < readable).select(original, copy)
        results = update(*(array.load(k.vector, loop.index) for array in (*arrays, extra)), *settings)
        for array, result in zip(arrays, results):
            # The memory of a dead unit decays into the subnormal numbers, which are a hundred times slower.
            array.store((abs(result) < 1e10 * sys.float_info.min).select(0.0, result), loop.index)
    return k.table.at(16 + 8 * setting_count)


class NativeInPlace:
    """Keeps a copy of the arrays, each padded to whole vectors."""

    def __init__(self, update: Update, arrays: np.ndarray, thread_count: int) -> None:
        count, length = arrays.shape
        self._thread_count, self._parts = thread_count, min(max(length // _LEAST_FOR_A_THREAD, 1), thread_count)
        self._part_size = aligned(8 * -(-length // self._parts))
        self._update, self._size = update, self._parts * self._part_size
        memory = aligned_zeros((count + 1) * self._size).view(float).reshape(count + 1, -1)
        self.arrays, self._extra, self._pointer = memory[:count, :length], memory[count, :length], memory.ctypes.data
        self.arrays[:] = arrays
        self._places = np.array([self._pointer, 0, 0], np.uint64)
        self._shared = self._places.ctypes.data
        self._tape: np.ndarray | None = None
        self._steps_places: np.ndarray | None = None

    def for_steps(self, settings: list[tuple[float, ...]]) -> tuple[np.ndarray, tuple[int, int, int], np.ndarray]:
        """For native code to apply it: a table for each step, the kernel and its memories, and room for the totals."""
        if self._tape is None:
            self._write_the_tape(len(settings[0]))
        if self._steps_places is None:
            self._totals = np.zeros(2 + self._size // 8)  # the gradient comes after two other totals
            self._steps_places = np.array([self._pointer, self._totals.ctypes.data + 16, self._size], np.uint64)
            self._call = self._code.address, self._steps_places.ctypes.data, self._pointer
        tables = np.empty((len(settings), 2 + len(settings[0])))
        tables[:, 2:], tables.view(np.int64)[:, :2] = settings, self._size
        return tables, self._call, self._totals

    def _write_the_tape(self, setting_count: int) -> np.ndarray:
        """A stretch of it, as `threads` wants it: its two ends, and then its one step."""
        spec = Spec(update_arrays, (self._update, len(self.arrays), setting_count))
        self._code = machine_code(find_target(), [spec])[spec]
        self._run, self._pack = ENTRY_POINT(self._code.address), struct.Struct(f"{setting_count}d").pack_into
        tape = np.zeros(5 + setting_count, np.uint64)
        start = self._stretch = tape.ctypes.data
        tape[:5] = start + 16, start + tape.nbytes, self._code.address, self._size, self._part_size
        self._tape = tape
        return tape

    def apply(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        """See `InPlace`."""
        tape = self._write_the_tape(len(settings)) if self._tape is None else self._tape
        if self._parts == 1:
            self._extra[:] = extra
        else:  # large enough that a copy would cost more than asking for its address
            extra, whole = np.ascontiguousarray(extra, float), len(self._extra) // 8 * 8
            self._extra[whole:], self._places[1:] = extra[whole:], (extra.ctypes.data, 8 * whole)
        self._pack(tape.data, 40, *settings)
        parts, stretch, shared, own = self._parts, self._stretch, self._shared, self._pointer
        if parts == 1 or not threads.run_parts(parts, stretch, shared, own, self._part_size, self._thread_count):
            for part in range(parts):
                self._run(stretch + 24, shared, own + part * self._part_size)
