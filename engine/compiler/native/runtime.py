"""Runs a tape: its memory, and the rows in slabs, parts and blocks."""

import ctypes
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ..interface import Captured, Descent, Outcome, Update
from ..ir.program import Program
from . import cores, threads
from .descent import Descender
from .in_place import NativeInPlace
from .jit import ENTRY_POINT, find_target
from .layout import (
    FIRST_DATA,
    ORDER,
    PART,
    PART_COUNT,
    PART_STRIDE,
    PER_ROW,
    ROW_COUNT,
    SAW_NAN,
    SLAB_ROWS,
    TOTALS,
    aligned,
    aligned_zeros,
)
from .tape import Tape

# Work is counted in vector instructions, of which a core does some three thousand in a microsecond.
_LEAST_WORK_FOR_A_THREAD = 60_000
_MOST_WORK_IN_A_SLAB = 100_000_000  # Python sees a Ctrl-C only between slabs
_MOST_NUMBERS_IN_A_SLAB = 2**19  # a slab of data that is not row-major float64 has to be copied
_WORK_BEFORE_MERGING = 50_000_000  # takes about as long as merging does
_MOST_OPERATIONS_TO_MERGE = 5000
_MOST_PARTS = 16
_MOST_STEPS_IN_A_CALL, _MOST_PARAMETERS_TO_DESCEND = 2000, 20_000
_CORES = os.cpu_count() or 1
_MOST_OWN_BYTES = 2**28
_FLOAT = np.dtype(float)


@dataclass(frozen=True)
class NativeBackend:
    """Machine code, through LLVM."""

    thread_count: int | None
    vector_bits: int | None
    pads_rows = True

    def load(self, program: Program) -> "NativeProgram":
        """See `Backend`."""
        return NativeProgram(program, self.vector_bits, self.thread_count)

    def in_place(self, update: Update, arrays: np.ndarray) -> NativeInPlace:
        """See `Backend`."""
        return NativeInPlace(update, arrays, self.thread_count or cores.available())


class _Memory:
    """The job and the shared memory of one run, and an own memory for each of its parts."""

    def __init__(self, tape: Tape, program: Program, parts: int) -> None:
        job_size = aligned(8 * (len(program.row_shapes) - FIRST_DATA))
        memory = aligned_zeros(job_size + tape.shared_size)
        self.job = memory[:job_size].view(np.int64).data  # a memoryview is far quicker to assign to than an array
        self.job[PART_STRIDE], self.job[SLAB_ROWS] = tape.own_size, 1
        self.shared = memory[job_size:].view(float)
        self.captured: Captured = ()
        self.theta = self.shared[: program.parameter_count]
        self.own = aligned_zeros(parts * tape.own_size).view(np.int64).reshape(parts, -1)
        self.own[:, PART] = range(parts)
        self.parts, self.shared_pointer, self.own_pointer = parts, self.shared.ctypes.data, self.own.ctypes.data
        # ctypes passes these on at once, where it would convert an int at each call.
        self.whole_run = tuple(
            map(ctypes.c_void_p.from_param, (tape.everything, self.shared_pointer, self.own_pointer))
        )
        self.shared[list(program.constants)] = list(program.constants.values())


class NativeProgram:
    """A program as machine code."""

    def __init__(
        self, program: Program, vector_bits: int | None, thread_count: int | None, merges: bool = False
    ) -> None:
        tape = self._tape = Tape(program, find_target(vector_bits), merges)
        self._enter = ENTRY_POINT(tape.entry_point)
        self._thread_count = thread_count or cores.available()
        self._program = replace(program, operations=[], order=[])  # they are on the tape now
        self._captured = np.array(program.captured, dtype=int)
        self._per_row_count, self._total_count = len(program.outputs.per_row), len(program.outputs.totals)
        self._idle_memory: list[_Memory] = []
        self._descender: Descender | None = None

        work, block = max(tape.work_per_row, 1), tape.target.block
        # A part has to pay for handing it to a thread, and for collecting its own sums.
        self._least_part = max(int(max(_LEAST_WORK_FOR_A_THREAD, tape.sums_size) / work), block)
        self._most_parts = min(_MOST_PARTS, max(_MOST_OWN_BYTES // tape.own_size, 1))
        width = max(sum(map(math.prod, program.row_shapes)), 1)
        self._slab = max(int(min(_MOST_WORK_IN_A_SLAB / work, _MOST_NUMBERS_IN_A_SLAB / width)) // block, 4) * block
        self._quick_rows = min(2 * self._least_part - 1, self._slab)

        may_merge = not merges and program.row_shapes and len(program.operations) < _MOST_OPERATIONS_TO_MERGE
        self._rows_before_merging = _WORK_BEFORE_MERGING / work if may_merge else math.inf
        self._merged = cache(
            partial(NativeProgram, program if may_merge else self._program, vector_bits, thread_count, True)
        )

    def run(
        self, theta: np.ndarray, captured: Captured, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> Outcome:
        """See `Runner`."""
        count = len(rows) if rows is not None else len(arrays[0]) if arrays else 1
        self._rows_before_merging -= count
        if self._rows_before_merging < 0:
            return self._merged().run(theta, captured, arrays, rows)
        per_row = np.empty((count, self._per_row_count)) if self._per_row_count else None
        totals = np.empty(self._total_count)
        parts = 1 if count <= self._quick_rows else self._part_count(count)
        memory = self._memory_for(parts, captured)
        memory.theta[...] = theta

        job = memory.job
        job[ROW_COUNT], job[PART_COUNT] = count, parts
        job[SAW_NAN], job[TOTALS] = 0, id(totals)
        if count > self._quick_rows:
            self._run_in_parts(memory, parts, count, arrays, rows, per_row)
        else:
            in_use = _point_to(job, count, arrays, rows, per_row) if arrays else None
            self._enter(*memory.whole_run)
            del in_use
        saw_nan = job[SAW_NAN] != 0
        self._idle_memory.append(memory)
        return Outcome(per_row, totals, saw_nan)

    def descend(
        self, descent: Descent, captured: Captured, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """See `Runner`. It is quicker for a model and a batch that are too small for threads."""
        tape, update = self._tape, descent.update
        is_small = size <= self._quick_rows and self._program.parameter_count <= _MOST_PARAMETERS_TO_DESCEND
        if not (is_small and tape.everything and isinstance(update, NativeInPlace)):
            return 0, 0.0
        if self._rows_before_merging < 0:
            return self._merged().descend(descent, captured, arrays, order, size)
        order = order[: size * min(self._slab // size, _MOST_STEPS_IN_A_CALL)]
        tables, call, totals = update.for_steps(descent.settings(-(-len(order) // size)))
        self._descender = self._descender or Descender(tape.target, tape.everything, self._program.parameter_count)
        memory = self._memory_for(1, captured)
        memory.job[PART_COUNT], memory.job[SAW_NAN], memory.job[TOTALS] = 1, 0, id(totals)
        in_use = _point_to(memory.job, size, arrays, None, None)
        done, mean = self._descender.run(order, size, tables, call, (memory.shared_pointer, memory.own_pointer))
        descent.advance(-(-done // size))
        del in_use
        self._idle_memory.append(memory)
        self._rows_before_merging -= done
        return done, mean

    def _memory_for(self, parts: int, captured: Captured) -> _Memory:
        try:
            memory = self._idle_memory.pop()
        except IndexError:
            memory = None
        if memory is None or memory.parts < parts:
            memory = _Memory(self._tape, self._program, parts)
        if captured is not memory.captured and len(captured):  # the same array is the same numbers
            memory.shared[self._captured] = memory.captured = captured
        return memory

    def _part_count(self, count: int) -> int:
        """It depends on the job and the processor, never on the threads at hand, so that rounding does not."""
        affordable = min(count, self._slab) // self._least_part
        # Parts that no core is free for only even out the load, so they must be far larger.
        parts = min(max(min(affordable, 2), min(affordable // 2, _CORES), affordable // 8, 1), self._most_parts)
        return 1 << (parts.bit_length() - 1)

    def _run_in_parts(
        self,
        memory: _Memory,
        parts: int,
        count: int,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray | None,
        per_row: np.ndarray | None,
    ) -> None:
        tape, shared, own = self._tape, memory.shared_pointer, memory.own_pointer
        if tape.before:
            self._enter(tape.before, shared, own)
        for start in range(0, count, self._slab):
            slab = slice(start, start + self._slab)
            in_use = _point_to(
                memory.job,
                min(self._slab, count - start),
                arrays if rows is not None else [array[slab] for array in arrays],
                None if rows is None else rows[slab],
                None if per_row is None else per_row[slab],
            )
            self._run_each_part(tape.more_rows if start else tape.first_rows, memory, parts)
            del in_use
        self._run_each_part(tape.collecting, memory, parts)
        self._enter(tape.after, shared, own)

    def _run_each_part(self, stretch: int | None, memory: _Memory, parts: int) -> None:
        shared, own, stride = memory.shared_pointer, memory.own_pointer, self._tape.own_size
        if stretch and not threads.run_parts(parts, stretch, shared, own, stride, self._thread_count):
            for part in range(parts):
                self._enter(stretch, shared, own + part * stride)


def _point_to(
    job: memoryview, count: int, arrays: Sequence[np.ndarray], rows: np.ndarray | None, per_row: np.ndarray | None
) -> list[np.ndarray | None]:
    """Put arrays into the job. It holds only their addresses, so keep the returned list until the run is over."""
    job[SLAB_ROWS], job[ORDER], job[PER_ROW] = count, 0 if rows is None else id(rows), id(per_row)
    in_use, field = [rows, per_row], FIRST_DATA
    for array in arrays:
        in_use.append(array := np.ascontiguousarray(array, _FLOAT))
        job[field] = id(array)
        field -= 1
    return in_use
