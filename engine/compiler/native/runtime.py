"""The native back end itself: it loads a program as a tape, owns its memory, and divides up the rows.

A job that is too small for threads is one call of the whole tape. A larger one goes chunk by chunk, with each chunk's
parts shared among the threads; `layout` defines those words. Once a small program has run for a while, it is compiled
again with its steps merged, and that version takes over. In the same way, runs of a few rows get tapes of their own.
"""

import ctypes
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ...state.snapshots import is_frozen
from ..interface import Captured, Descent, Outcome, Update
from ..ir.program import Program
from . import cores, layout, threads
from .descent import descend
from .in_place import NativeInPlace
from .jit import MachineCode, compile_kernel, entry_point, find_target
from .kernel_writer import Spec
from .layout import CHUNK_ROWS, FIRST_DATA, PART_COUNT, SAW_NAN, TOTALS, aligned, aligned_zeros, ceil_div
from .tape import Tape

# Work is counted in vector instructions, of which a core does some three thousand in a microsecond.
_LEAST_WORK_FOR_A_THREAD = 60_000
_MOST_WORK_IN_A_CHUNK = 100_000_000  # Python sees a Ctrl-C only between chunks
_MOST_NUMBERS_IN_A_CHUNK = 2**19  # a chunk of data that is not row-major float64 has to be copied
_WORK_BEFORE_MERGING = 50_000_000  # takes about as long as merging does
_MOST_OPERATIONS_TO_MERGE = 5000
_SCALAR_WORK = 4  # an operation on one number waits for the last, and so takes as long as this many on vectors
_MOST_PARTS = 16
_WORK_BEFORE_A_TAPE_FOR_FEW_ROWS = 20_000_000
_MOST_STEPS_IN_A_CALL, _MOST_PARAMETERS_TO_DESCEND = 2000, 20_000
_CORES = os.cpu_count() or 1
_MOST_LOCAL_BYTES = 2**28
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
    """The job and the shared memory of one run, and a local memory for each of its parts."""

    def __init__(self, tape: Tape, program: Program, parts: int) -> None:
        job_size = aligned(8 * (len(program.row_shapes) - FIRST_DATA))
        memory = aligned_zeros(job_size + tape.shared_size)
        self.job = memory[:job_size].view(np.int64).data  # a memoryview is far quicker to assign to than an array
        self.job[layout.PART_STRIDE], self.job[CHUNK_ROWS] = tape.local_size, 1
        self.shared = memory[job_size:].view(float)
        self.captured: Captured = ()
        self.theta = self.shared[: program.parameter_count]
        self.frozen_theta: np.ndarray | None = None  # what `theta` is a copy of, if that cannot change
        self.local = aligned_zeros(parts * tape.local_size).view(np.int64).reshape(parts, -1)
        self.local[:, layout.PART] = range(parts)
        self.parts = parts
        self.shared_address, self.local_address = self.shared.ctypes.data, self.local.ctypes.data
        # These are converted now, because ctypes would convert a plain int again at every call.
        addresses = tape.everything, self.shared_address, self.local_address
        self.whole_run = tuple(map(ctypes.c_void_p.from_param, addresses))
        self.shared[list(program.constants)] = list(program.constants.values())
        for start, numbers in tape.tables:
            self.shared[start : start + len(numbers)] = numbers


class NativeProgram:
    """A program as machine code."""

    def __init__(
        self, program: Program, vector_bits: int | None, thread_count: int | None, merges: bool = False
    ) -> None:
        tape = self._tape = Tape(program, find_target(vector_bits), merges)
        self._enter = entry_point().call
        self._thread_count = thread_count or cores.available()
        self._captured = np.array(program.captured, dtype=int)
        self._per_row_count, self._total_count = len(program.outputs.per_row), len(program.outputs.totals)
        self._idle_memory: list[_Memory] = []  # each run takes one, so that several threads can run at once
        self._descend: MachineCode | None = None
        self._tapes_for_few_rows: dict[int, Tape] = {}
        self._work_on_few_rows = 0  # since the latest of those was made

        work, block = max(tape.work_per_row, 1), tape.target.block
        # A part has to pay for handing it to a thread, and for adding up its own sums.
        self._least_rows_in_a_part = max(int(max(_LEAST_WORK_FOR_A_THREAD, tape.sums_size) / work), block)
        self._most_parts = min(_MOST_PARTS, max(_MOST_LOCAL_BYTES // tape.local_size, 1))
        width = max(sum(map(math.prod, program.row_shapes)), 1)
        most_rows = int(min(_MOST_WORK_IN_A_CHUNK / work, _MOST_NUMBERS_IN_A_CHUNK / width))
        self._chunk_rows = max(most_rows // block, 4) * block
        self._most_rows_in_one_call = min(2 * self._least_rows_in_a_part - 1, self._chunk_rows)

        is_repeated = program.row_shapes or program.has_loops
        may_merge = not merges and is_repeated and len(program.operations) < _MOST_OPERATIONS_TO_MERGE
        work += _SCALAR_WORK * tape.work_in_shared_loops
        self._rows_before_merging = _WORK_BEFORE_MERGING / work if may_merge else math.inf
        if tape.work_in_shared_loops and work < 8 * _WORK_BEFORE_MERGING:  # one call is over sooner than the merging
            self._rows_before_merging = max(self._rows_before_merging, 1)
        self._program = program if may_merge else replace(program, operations=[], order=[])  # free what is not needed
        self._merged = cache(partial(NativeProgram, self._program, vector_bits, thread_count, merges=True))

    def run(
        self, theta: np.ndarray, captured: Captured, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> Outcome:
        """See `Runner`."""
        count = len(arrays[0]) if arrays else 1
        if rows is not None:
            count = len(rows)
        self._rows_before_merging -= count
        if self._rows_before_merging < 0:
            return self._merged().run(theta, captured, arrays, rows)
        per_row = np.empty((count, self._per_row_count)) if self._per_row_count else None
        totals = np.empty(self._total_count)
        is_small = count <= self._most_rows_in_one_call
        parts = 1 if is_small else self._part_count(count)
        memory = self._memory_for(parts, captured)
        if self._tape.theta_pieces:
            theta = np.ascontiguousarray(theta, _FLOAT)
            memory.job[layout.THETA] = id(theta)
            for piece in self._tape.theta_pieces:
                memory.theta[piece] = theta[piece]
        elif theta is not memory.frozen_theta:
            memory.theta[...], memory.frozen_theta = theta, theta if is_frozen(theta) else None

        job = memory.job
        job[layout.ROW_COUNT], job[PART_COUNT] = count, parts
        job[SAW_NAN], job[TOTALS] = 0, id(totals)
        if is_small:
            keep_alive = _point_to(job, count, arrays, rows, per_row) if arrays else None
            if (few_rows := self._tape.few_rows) and count <= few_rows.most:
                self._enter(self._tape_for(count, few_rows.work).everything, *memory.whole_run[1:])
            else:
                self._enter(*memory.whole_run)
            del keep_alive
        else:
            self._run_in_chunks(memory, parts, count, arrays, rows, per_row)
        saw_nan = job[SAW_NAN] != 0
        self._idle_memory.append(memory)
        return Outcome(per_row, totals, saw_nan)

    def descend(
        self, descent: Descent, captured: Captured, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """See `Runner`. It is quicker for a model and a batch that are too small for threads."""
        tape, update = self._tape, descent.update
        is_small = size <= self._most_rows_in_one_call and self._program.parameter_count <= _MOST_PARAMETERS_TO_DESCEND
        is_small &= not tape.theta_pieces  # the kernel knows only a theta that is copied whole
        if not (is_small and tape.everything and isinstance(update, NativeInPlace) and update.parts == 1):
            return 0, 0.0
        if self._rows_before_merging < 0:
            return self._merged().descend(descent, captured, arrays, order, size)
        order = order[: size * min(self._chunk_rows // size, _MOST_STEPS_IN_A_CALL)]
        calls = update.calls(descent.settings(ceil_div(len(order), size)))
        # The table is as `descent.descend` reads it, and ends with room for its two results.
        theta = update.theta_address, 8 * self._program.parameter_count
        fields = order.ctypes.data, len(order), size, tape.everything, *theta, calls.ctypes.data, calls[0].nbytes, 0, 0
        table = np.array(fields, np.int64)

        self._descend = self._descend or compile_kernel(tape.target, Spec(descend))
        memory = self._memory_for(1, captured)
        memory.frozen_theta = None  # the steps overwrite the copy
        memory.job[PART_COUNT], memory.job[SAW_NAN], memory.job[TOTALS] = 1, 0, id(update.totals)
        keep_alive = _point_to(memory.job, size, arrays, None, None)
        self._descend.call(table.ctypes.data, memory.shared_address, memory.local_address)
        done, total = table.item(-2), table.view(float).item(-1)
        descent.advance(ceil_div(done, size))
        del keep_alive
        self._idle_memory.append(memory)
        self._rows_before_merging -= done
        return done, total / max(done, 1)

    def _tape_for(self, count: int, work: int) -> Tape:
        """The best tape so far for a few rows. One is made for them once the usual one has done enough such `work`."""
        rows = 1 << (count - 1).bit_length()  # rounded up to a power of two, so that few tapes are needed
        if rows not in self._tapes_for_few_rows:
            self._work_on_few_rows += work
            if self._work_on_few_rows < _WORK_BEFORE_A_TAPE_FOR_FEW_ROWS:
                return self._tape
            self._work_on_few_rows = 0
            self._tapes_for_few_rows.setdefault(rows, self._tape.for_few_rows(rows))  # another thread may run its own
        return self._tapes_for_few_rows[rows]

    def _memory_for(self, parts: int, captured: Captured) -> _Memory:
        """Memory that no other thread is using, with the captured numbers in place."""
        try:
            memory = self._idle_memory.pop()
        except IndexError:
            memory = None
        if memory is None or memory.parts < parts:
            memory = _Memory(self._tape, self._program, parts)
        if captured is not memory.captured and len(captured):  # a `Captured` never changes
            memory.shared[self._captured] = memory.captured = captured
        return memory

    def _part_count(self, count: int) -> int:
        """How many parts to make. It ignores the count of threads, so that the threads cannot change the rounding."""
        affordable = min(count, self._chunk_rows) // self._least_rows_in_a_part
        # Two parts are worth having at the least size, and one for each core at twice that. Parts that no core is
        # free for only even out the load, so those must be eight times as large.
        parts = max(1, min(affordable, 2), min(affordable // 2, _CORES), affordable // 8)
        parts = min(parts, self._most_parts)
        return 1 << (parts.bit_length() - 1)  # rounded down to a power of two

    def _run_in_chunks(
        self,
        memory: _Memory,
        parts: int,
        count: int,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray | None,
        per_row: np.ndarray | None,
    ) -> None:
        tape = self._tape

        def run(segment: int, times: int) -> None:
            if segment:
                shared, local = memory.shared_address, memory.local_address
                threads.run_parts(times, segment, shared, local, tape.local_size, self._thread_count)

        run(tape.before, 1)
        for start in range(0, count, self._chunk_rows):
            chunk = slice(start, start + self._chunk_rows)
            keep_alive = _point_to(
                memory.job,
                min(self._chunk_rows, count - start),
                arrays if rows is not None else [array[chunk] for array in arrays],
                None if rows is None else rows[chunk],
                None if per_row is None else per_row[chunk],
            )
            run(tape.later_chunk if start else tape.first_chunk, parts)
            del keep_alive
        run(tape.direct_totals, parts)
        run(tape.after, 1)


def _point_to(
    job: memoryview, count: int, arrays: Sequence[np.ndarray], rows: np.ndarray | None, per_row: np.ndarray | None
) -> list[np.ndarray | None]:
    """Put arrays into the job. It holds only their addresses, so keep the returned list until the run is over."""
    job[CHUNK_ROWS], job[layout.PER_ROW] = count, id(per_row)
    job[layout.ORDER] = 0 if rows is None else id(rows)
    keep_alive, field = [rows, per_row], FIRST_DATA
    for array in arrays:
        array = np.ascontiguousarray(array, _FLOAT)
        keep_alive.append(array)
        job[field] = id(array)
        field -= 1
    return keep_alive
