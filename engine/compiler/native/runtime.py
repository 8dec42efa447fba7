"""Runs a tape: its memory, and the rows in slabs, parts and blocks."""

from collections.abc import Sequence

import numpy as np

from ..program import Program
from . import layout, threads
from .jit import ENTRY_POINT, find_target
from .layout import ALIGNMENT, END_ROW, FIRST_DATA, FIRST_ROW, ORDER, PART_COUNT, PER_ROW, ROW_COUNT, SAW_NAN, TOTALS
from .tape import Tape

# Work is counted in vector instructions, of which a core does some three thousand in a microsecond.
_LEAST_WORK_FOR_A_THREAD = 60_000
_MOST_WORK_IN_A_SLAB = 100_000_000  # Python sees a Ctrl-C only between slabs
_MOST_NUMBERS_IN_A_SLAB = 2**19  # a slab of data that is not row-major float64 has to be copied
_MOST_PARTS = 16
_MOST_OWN_BYTES = 2**28


class _Memory:
    """The shared memory of one run, and an own memory for each of its parts."""

    def __init__(self, tape: Tape, constants: tuple[np.ndarray, np.ndarray], parts: int) -> None:
        self.parts = parts
        self.shared = aligned_zeros(tape.shared_size).view(float)
        self.shared[constants[0]] = constants[1]
        self.shared_pointer = self.shared.ctypes.data
        own = aligned_zeros(parts * tape.own_size).view(np.int64).reshape(parts, -1)
        own[0, layout.PART_STRIDE] = tape.own_size
        self.headers = [memoryview(part) for part in own]  # far quicker to assign to than an array
        self.own_pointers = [part.ctypes.data for part in own]


def aligned_zeros(size: int) -> np.ndarray:
    """`size` bytes that start on a cache line."""
    spare = np.zeros(size + ALIGNMENT, dtype=np.uint8)
    start = -spare.ctypes.data % ALIGNMENT
    return spare[start : start + size]


class NativeProgram:
    """A program as machine code. It can be run from several threads at once."""

    def __init__(self, program: Program, vector_bits: int | None, thread_count: int | None) -> None:
        tape = self._tape = Tape(program, find_target(vector_bits))
        self._run = ENTRY_POINT(tape.entry_point)
        self._thread_count = thread_count or threads.available()
        self._parameter_count, self._captured = program.parameter_count, np.array(program.captured, dtype=int)
        self._per_row_count, self._total_count = len(program.per_row), len(program.totals)
        constants = [position for position in program.order if program.operations[position][0] == "constant"]
        constants += [program.zero, program.one]
        self._constants = np.array(constants), np.array([program.details[position] for position in constants])
        self._idle_memory: list[_Memory] = []

        work, block = max(tape.work_per_row, 1), tape.target.block
        # A part has to pay for waking a thread, and for clearing and collecting its own sums.
        self._least_part = max(int(max(_LEAST_WORK_FOR_A_THREAD, 2 * tape.sums_size) / work), block)
        self._most_parts = min(_MOST_PARTS, max(_MOST_OWN_BYTES // tape.own_size, 1))
        width = max(sum(int(np.prod(shape)) for shape in program.row_shapes), 1)
        self._slab = max(int(min(_MOST_WORK_IN_A_SLAB / work, _MOST_NUMBERS_IN_A_SLAB / width)) // block, 4) * block
        self._quick_rows = min(2 * self._least_part - 1, self._slab)

    def __call__(
        self, theta: Sequence[float] | np.ndarray, captured: list[float], arrays: Sequence[np.ndarray], rows: np.ndarray | None = None
    ) -> tuple[np.ndarray | None, np.ndarray, bool]:
        """Each row's results, the totals, and whether any total is NaN.

        `rows`, an int64 array, chooses among the rows of `arrays`, which must then be row-major float64.
        """
        count = len(rows) if rows is not None else len(arrays[0]) if arrays else 1
        parts = 1 if count <= self._quick_rows else self._part_count(count)
        memory = self._borrow(parts)
        memory.shared[: self._parameter_count] = theta
        if captured:
            memory.shared[self._captured] = captured
        per_row = np.empty((count, self._per_row_count)) if self._per_row_count else None
        totals = np.empty(self._total_count)

        header = memory.headers[0]
        header[ROW_COUNT], header[PART_COUNT], header[SAW_NAN], header[TOTALS] = count, parts, 0, id(totals)
        if count <= self._quick_rows:
            arrays = [np.ascontiguousarray(array, float) for array in arrays]
            _point_to(header, 0, count, arrays, rows, per_row)
            self._run(self._tape.everything, memory.shared_pointer, memory.own_pointers[0])
        else:
            self._run_in_parts(memory, parts, count, arrays, rows, per_row)
        saw_nan = header[SAW_NAN] != 0
        self._idle_memory.append(memory)
        return per_row, totals, saw_nan

    def _part_count(self, count: int) -> int:
        """It depends on the job alone, never on the threads at hand, so that the sums' rounding does not."""
        affordable = min(count, self._slab) // self._least_part
        # Past two parts, those that no thread is free for are only a cost, so they must be larger.
        parts = min(max(min(affordable, 2), affordable // 4, 1), self._most_parts)
        return 1 << (parts.bit_length() - 1)

    def _borrow(self, parts: int) -> _Memory:
        try:
            memory = self._idle_memory.pop()
        except IndexError:
            return _Memory(self._tape, self._constants, parts)
        return memory if memory.parts >= parts else _Memory(self._tape, self._constants, parts)

    def _run_in_parts(
        self, memory: _Memory, parts: int, count: int, arrays: Sequence[np.ndarray], rows: np.ndarray | None, per_row: np.ndarray | None
    ) -> None:
        tape, block = self._tape, self._tape.target.block
        shared, own = memory.shared_pointer, memory.own_pointers
        if tape.before:
            self._run(tape.before, shared, own[0])
        for start in range(0, count, self._slab):
            slab = slice(start, start + self._slab)
            size = min(self._slab, count - start)
            data = arrays if rows is not None else [np.ascontiguousarray(array[slab], float) for array in arrays]
            views = [None if array is None else array[slab] for array in (rows, per_row)]
            blocks = -(-size // block)
            for part in range(parts):
                first, end = blocks * part // parts * block, blocks * (part + 1) // parts * block
                _point_to(memory.headers[part], first, min(end, size), data, *views)
            stretch = tape.more_rows if start else tape.first_rows
            if stretch and not threads.run_parts(parts, stretch, shared, own[0], tape.own_size, self._thread_count):
                for part in range(parts):
                    self._run(stretch, shared, own[part])
        self._run(tape.after, shared, own[0])


def _point_to(
    header: memoryview, first: int, end: int, arrays: Sequence[np.ndarray], rows: np.ndarray | None, per_row: np.ndarray | None
) -> None:
    header[FIRST_ROW], header[END_ROW] = first, end
    header[ORDER], header[PER_ROW] = 0 if rows is None else id(rows), id(per_row)
    for field, array in enumerate(arrays, FIRST_DATA):
        header[field] = id(array)
