"""Gives every number an address, and encodes the steps as a tape of 32-bit words.

Each call on the tape is a kernel's address, in two words, and then its table. The tape has these sections:

    before the rows | clear the sums | each_block | for each row | direct totals | means, after the rows, other totals

A small job runs all of it in one call. A large one runs *segments* of it, those in the middle once for each part.
"""

import copy
import itertools

import numpy as np

from ..ir.program import AFTER, BEFORE, ROW, Leaf, Program
from ..trace.refusals import TooLarge
from . import kernels, loop_kernels
from .few_rows import FewRows
from .jit import machine_code
from .kernel_writer import Spec
from .layout import ALIGNMENT, Allocator, Target
from .merging import merged
from .schedule import Schedule
from .steps import Step, literal
from .sums import Sums

# The kernels whose table is a list of entries, where a step is one entry. They read all of an entry's operands before
# they write its results, so a result may take over an operand's slot.
_TAKE_ENTRIES = frozenset({kernels.expression, kernels.reduction, kernels.pick, kernels.accumulate, loop_kernels.move})
_ROOM_FOR_AN_ADDRESS = literal(0), literal(0)
_MOST_BYTES_FOR_LOOPS = 2**31  # in one memory, whose offsets have 32 bits


class Tape:
    """A program that is ready to run, with the sizes of the memory that it needs."""

    def __init__(self, program: Program, target: Target, merges: bool = False) -> None:
        self.target = target
        schedule = Schedule(program, target)
        before, body = schedule.steps[BEFORE], schedule.steps[ROW]
        if merges:
            before, body = merged(before, per_row=False), merged(body)
        self.work_in_shared_loops = schedule.work_in_shared_loops
        # The stretches of theta that each run copies to shared memory. It is empty if that is the whole of it.
        left = sorted(edge for table in schedule.lookups.left_in_theta.values() for edge in (table.start, table.stop))
        self.theta_pieces = list(map(slice, [0, *left[1::2]], [*left[::2], None])) if left else []
        self.work_per_row = schedule.work / target.lanes

        # A number's cell is simply at its position, so the parameters lie together at the start of shared memory.
        addresses = np.arange(0, 8 * len(schedule.has_slot), 8)
        shared, local = Allocator(8 * len(program.operations)), Allocator(ALIGNMENT)  # the header comes first
        for place in schedule.row_numbers, schedule.unused_column, schedule.present:
            addresses[place] = local.take(target.slot_bytes)
        addresses[schedule.transposed] = local.take(4 * target.lanes * target.slot_bytes)
        sums_start = local.size
        sums = Sums(schedule, addresses, local, shared)
        self.sums_size = local.size - sums_start - sums.sparse_size
        for position, per_row, size in schedule.loops.rooms + schedule.lookups.rooms:
            addresses[position] = (local if per_row else shared).take(size)
        if (size := max(local.size, shared.size)) > _MOST_BYTES_FOR_LOOPS:
            raise TooLarge(
                f"the states of a scan's steps would take {size / 2**30:.1f} GB, and the limit is 2 GB. Put a scan of "
                "1,000 steps inside the step of a shorter one, so that only every thousandth state has to be kept."
            )
        self.tables = [(addresses[at] // 8, program.tables[at]) for at in program.by_kind[Leaf.TABLE]]
        self.shared_size = shared.size
        self.local_size = self._allocate_slots(body, schedule.has_slot, addresses.data, local.size)

        loop = [Step(Spec(kernels.each_block), (schedule.row_numbers, schedule.present, literal(0)))] if body else []
        ending = sums.averaging + schedule.steps[AFTER] + sums.storing
        sections = [before, sums.clearing, loop, body, sums.storing_directly, ending]
        self._encode(sections, addresses)

        few_rows = FewRows([] if program.by_kind[Leaf.PRESENT] else body, target)
        self.few_rows = few_rows if few_rows.most else None
        if self.few_rows:
            self._sections, self._addresses = sections, addresses
            self.shared_size += few_rows.room

    def for_few_rows(self, rows: int) -> "Tape":
        """A tape that is quicker for up to so many rows. It runs in the same memory."""
        assert self.few_rows is not None
        before, clearing, loop, _, *later = self._sections
        body, tape = self.few_rows.steps(rows, self.shared_size - self.few_rows.room), copy.copy(self)
        tape._encode([before, clearing, loop, body, *later], self._addresses)
        return tape

    def _allocate_slots(self, body: list[Step], has_slot: list[bool], addresses: memoryview, start: int) -> int:
        """Linear-scan allocation, run backward: a slot is taken at a number's last use and freed where it is written.

        The slot freed last is used again first, because it is the likeliest to be in the cache. Gives the slots' end.
        """
        free: list[int] = []
        fresh = itertools.count(start, self.target.slot_bytes)
        needs_slot = has_slot[:]
        for kernel, _, writes, reads in reversed(body):
            may_overwrite = kernel.write in _TAKE_ENTRIES
            if may_overwrite:
                for position in writes:
                    if has_slot[position]:
                        free.append(addresses[position])
            for position in reads:
                if needs_slot[position]:
                    needs_slot[position] = False
                    addresses[position] = free.pop() if free else next(fresh)
            if not may_overwrite:
                free += [addresses[position] for position in writes if has_slot[position]]
        return next(fresh)

    def _encode(self, sections: list[list[Step]], addresses: np.ndarray) -> None:
        words: list[int] = []
        call_starts, specs, section_ends = [], [], []
        open_loops: list[int] = []  # where the tape to repeat starts
        for section in sections:
            growing = None  # the kernel of the latest call, if its table can take another entry
            for kernel, table, _, _ in section:
                if kernel.write is loop_kernels.end:
                    start, growing = open_loops.pop(), None
                    words[start - 1] = literal(len(words) - start)
                    continue
                if kernel != growing:
                    call_starts.append(len(words))
                    specs.append(kernel)
                    words += _ROOM_FOR_AN_ADDRESS
                    growing = kernel if kernel.write in _TAKE_ENTRIES else None
                    if growing:
                        words.append(literal(0))
                if growing:
                    words[call_starts[-1] + 2] -= len(table)  # the list grows, since a literal is negated
                words += table
                if kernel.write is loop_kernels.repeat:
                    open_loops.append(len(words))
            section_ends.append(len(words))
        clearing, loop, body, direct, ending, end = section_ends  # each is where the section of that name starts
        if body > loop:
            words[body - 1] = literal(direct - body)

        entries = np.fromiter(words, np.int64, len(words))
        self._words = np.where(entries < 0, ~entries, addresses[np.maximum(entries, 0)]).astype(np.uint32)
        distinct = {id(spec): spec for spec in specs}  # a formula is slow to hash, and most calls share their Spec
        self._code = machine_code(self.target, distinct.values())
        address_of = {identity: self._code[spec].address for identity, spec in distinct.items()}
        pointers = np.array([address_of[id(spec)] for spec in specs], np.uint64)
        self._words[np.add.outer(call_starts, [0, 1])] = pointers.view(np.uint32).reshape(-1, 2)

        # Each segment is the address of its two ends, or 0 if it is empty.
        ranges = (0, end), (0, clearing), (clearing, direct), (loop, direct), (direct, ending), (ending, end)
        self._segments = self._words.ctypes.data + 4 * np.array(ranges, np.uint64)
        self.everything, self.before, self.first_chunk, self.later_chunk, self.direct_totals, self.after = (
            ends.ctypes.data if ends[0] < ends[1] else 0 for ends in self._segments
        )
