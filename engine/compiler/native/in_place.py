"""Applies an optimiser's formula in one pass, where NumPy would make a dozen. It is called on LLVM's vectors."""

import struct
import sys
from collections.abc import Callable

import numpy as np

from ..interface import Update
from .emit import Var
from .jit import ENTRY_POINT, find_target, machine_code
from .kernels import Kernel, Spec
from .layout import aligned, aligned_zeros


def update_arrays(k: Kernel, update: Update, array_count: int, setting_count: int) -> Var:
    """`table` holds the size of an array and then the settings. `own` holds the arrays, and the extra one."""
    size = k.table.load("i64")
    settings = [k.table.load("double", 8 + 8 * index).spread(k.target.lanes) for index in range(setting_count)]
    arrays = [k.own.at(size * index) for index in range(array_count + 1)]
    with k.loop(size, step=k.vector_bytes) as loop:
        results = update(*(array.load(k.vector, loop.index) for array in arrays), *settings)
        for array, result in zip(arrays, results):
            # The memory of a dead unit decays into the subnormal numbers, which are a hundred times slower.
            array.store((abs(result) < 1e10 * sys.float_info.min).select(0.0, result), loop.index)
    return k.table


class NativeInPlace:
    """Keeps a copy of the arrays, each padded to whole vectors."""

    def __init__(self, update: Update, arrays: np.ndarray) -> None:
        count, length = arrays.shape
        self._update, self._size = update, aligned(8 * length)
        memory = aligned_zeros((count + 1) * self._size).view(float).reshape(count + 1, -1)
        self.arrays, self._extra, self._pointer = memory[:count, :length], memory[count, :length], memory.ctypes.data
        self.arrays[:] = arrays
        self._run: Callable[..., None] | None = None

    def apply(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        if self._run is None:
            spec = Spec(update_arrays, (self._update, len(self.arrays), len(settings)))
            self._code = machine_code(find_target(), [spec])[spec]
            self._run, self._pack = ENTRY_POINT(self._code.address), struct.Struct(f"q{len(settings)}d").pack
        self._extra[:] = extra
        self._run(self._pack(self._size, *settings), None, self._pointer)
