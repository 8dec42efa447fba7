"""Applies an optimiser's formula in one pass over its arrays, where NumPy would make a dozen.

The formula is ordinary arithmetic, so calling it on LLVM's vectors in place of floats writes the kernel. The arrays lie
one after another, each padded to the same size, after a buffer for the gradient:

    two totals | gradient | theta | the optimiser's other arrays

The two totals make the buffer look like a program's array of totals, so `descent` can have the gradient written there.
"""

import struct
import sys

import numpy as np

from ..interface import Update
from . import threads
from .jit import compile_kernel, find_target
from .kernel_writer import Kernel, Spec
from .layout import ALIGNMENT, aligned, aligned_zeros, ceil_div

_LEAST_FOR_A_THREAD = 20_000
# The tape's 64-bit fields: a segment's two ends, and then that segment, which is one call of `update_arrays`.
_CALL, _GRADIENT, _SETTINGS = 2, 5, 7


def update_arrays(k: Kernel, update: Update, array_count: int, setting_count: int) -> None:
    """Update one part of the arrays. `shared` points to the start of theta, and `local` to the start of the part.

    Table, in 64-bit fields: the size of an array, that of a part, the caller's gradient, how many bytes may be read
    from it, and the settings. The rest of the gradient is read from the buffer.
    """
    size, part_size = k.next_wide(), k.next_wide()
    start = k.local.cast("ptrtoint", "i64") - k.shared.cast("ptrtoint", "i64")
    original, readable = k.next_wide("ptr").at(start), k.next_wide() - start
    settings = [k.next_wide("double").broadcast(k.lanes) for _ in range(setting_count)]
    buffer, *arrays = [k.local.at(size * index) for index in range(-1, array_count)]
    with k.loop(part_size, step=k.vector_bytes) as loop:
        gradient = (loop.index < readable).select(original, buffer)
        results = update(*(array.load(k.vector, loop.index) for array in (*arrays, gradient)), *settings)
        for array, result in zip(arrays, results):
            # A dead unit's momentum decays into the subnormal numbers, which are a hundred times slower.
            array.store((abs(result) < 1e10 * sys.float_info.min).select(0.0, result), loop.index)


class NativeInPlace:
    """See `InPlace`."""

    def __init__(self, update: Update, arrays: np.ndarray, thread_count: int) -> None:
        count, length = arrays.shape
        self._update, self._thread_count = update, thread_count
        self.parts = min(max(length // _LEAST_FOR_A_THREAD, 1), thread_count)
        self._part_size = aligned(8 * ceil_div(length, self.parts))
        memory = aligned_zeros(ALIGNMENT + (1 + count) * self.parts * self._part_size)
        self.totals = memory[ALIGNMENT - 16 :].view(float)
        rows = self.totals[2:].reshape(1 + count, -1)[:, :length]
        self._buffer, self.arrays = rows[0], rows[1:]
        self.arrays[:] = arrays
        self.theta_address = self.arrays.ctypes.data
        self._tape: np.ndarray | None = None

    def _tape_for(self, setting_count: int) -> np.ndarray:
        """The tape. It is written at the first step, which shows how many settings there are."""
        if self._tape is None:
            spec = Spec(update_arrays, (self._update, len(self.arrays), setting_count))
            self._code = compile_kernel(find_target(), spec)
            self._pack = struct.Struct(f"{setting_count}d").pack_into
            tape = np.zeros(_SETTINGS + setting_count, np.uint64)
            self._segment = start = tape.ctypes.data
            size = self.parts * self._part_size
            tape[:_GRADIENT] = start + 8 * _CALL, start + tape.nbytes, self._code.address, size, self._part_size
            self._tape = tape
        return self._tape

    def calls(self, settings: list[tuple[float, ...]]) -> np.ndarray:
        """A row of tape for each step, which applies the gradient in `totals`. There must be only one part."""
        calls = self._tape_for(len(settings[0]))[None, _CALL:].repeat(len(settings), axis=0)
        calls.view(float)[:, _SETTINGS - _CALL :] = settings
        return calls

    def apply(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        """See `InPlace`."""
        tape = self._tape_for(len(settings))
        if self.parts == 1:
            self._buffer[:] = extra
        else:  # a copy would be slow, so only the end is copied, which may be less than a vector
            extra, whole = np.ascontiguousarray(extra, float), len(extra) // 8 * 8
            self._buffer[whole:] = extra[whole:]
            tape[_GRADIENT:_SETTINGS] = extra.ctypes.data, 8 * whole
        self._pack(tape.data, 8 * _SETTINGS, *settings)
        theta = self.theta_address
        threads.run_parts(self.parts, self._segment, theta, theta, self._part_size, self._thread_count)
