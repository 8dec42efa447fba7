"""Gives every number an address, and writes the steps out as a tape."""

import itertools

import numpy as np

from ..ir.program import AFTER, BEFORE, ROW, Program
from . import kernels
from .jit import machine_code
from .kernels import Spec
from .layout import ALIGNMENT, Target, aligned
from .merging import merged
from .schedule import Schedule
from .steps import Step, literal, step
from .sums import Sums

# The kernels whose table is a count of entries. They read all of an entry before they write its results.
_COUNTED = frozenset(
    {
        kernels.expression,
        kernels.reduction,
        kernels.pick,
        kernels.accumulate,
    }
)
_CALL = literal(0), literal(0)  # room for the kernel's address
_COUNTED_CALL = *_CALL, literal(1)


class Tape:
    """A program ready to run, with the sizes of the memory that it needs."""

    def __init__(self, program: Program, target: Target, merges: bool = False) -> None:
        self.target = target
        schedule = Schedule(program, target)
        if merges:
            schedule.steps[ROW] = merged(schedule.steps[ROW])
        self.work_per_row = schedule.work / target.lanes

        # A number's shared cell is simply at its position, so the parameters are one stretch at the start.
        self._addresses = np.arange(0, 8 * len(schedule.stages), 8)
        self.shared_size = aligned(8 * len(program.operations))
        self.own_size = ALIGNMENT  # the header
        for place in schedule.row_numbers, schedule.spare, schedule.present:
            self._addresses[place] = self._reserve(target.slot_bytes)
        self._addresses[schedule.flipped] = self._reserve(4 * target.lanes * target.slot_bytes)
        sums = Sums(schedule, self._addresses, self.own_size, self.shared_size)
        self.sums_size, self.own_size, self.shared_size = sums.own_size - self.own_size, sums.own_size, sums.shared_size
        self._place_slots(schedule)

        body = schedule.steps[ROW]
        loop = [step(Spec(kernels.each_block), (schedule.row_numbers, schedule.present, literal(0)))] if body else []
        ending = sums.averaging + schedule.steps[AFTER] + sums.storing
        self._write([schedule.steps[BEFORE], sums.clearing, loop, body, sums.collecting, ending])

    def _reserve(self, size: int) -> int:
        start = self.own_size
        self.own_size += aligned(size)
        return start

    def _place_slots(self, schedule: Schedule) -> None:
        """Give each of a row's numbers a slot, from its last use back to where it is written.

        The slot freed last is the first to be used again, because it is the likeliest to be in the cache.
        """
        addresses, stages, free = self._addresses.data, schedule.stages, list[int]()
        unused = itertools.count(self.own_size, self.target.slot_bytes)
        is_placed = bytearray(len(stages))
        for kernel, _, writes, reads in reversed(schedule.steps[ROW]):
            in_place = kernel.write in _COUNTED
            if in_place:
                for position in writes:
                    free.append(addresses[position])
            for position in reads:
                if not is_placed[position] and stages[position] is ROW:
                    is_placed[position] = True
                    addresses[position] = free.pop() if free else next(unused)
            if not in_place:
                free += [addresses[position] for position in writes]
        self.own_size = next(unused)

    def _write(self, sections: list[list[Step]]) -> None:
        words: list[int] = []
        places, specs, marks = [], [], [0]
        for section in sections:
            running = None  # the kernel whose counted table can take another entry
            for kernel, table, _, _ in section:
                if kernel == running:
                    words[places[-1] + 2] -= 1  # a literal counts downward
                else:
                    places.append(len(words))
                    specs.append(kernel)
                    running = kernel if kernel.write in _COUNTED else None
                    words += _CALL if running is None else _COUNTED_CALL
                words += table
            marks.append(len(words))
        _, clearing, loop, body, collecting, ending, end = marks
        if body > loop:
            words[body - 1] = literal(4 * (collecting - body))

        entries = np.fromiter(words, np.int64, len(words))
        self.words = np.where(entries < 0, ~entries, self._addresses[np.maximum(entries, 0)]).astype(np.uint32)
        distinct = dict(zip(map(id, specs), specs))  # a long formula is slow to hash, and most are one object
        self._code = machine_code(self.target, [Spec(kernels.run), *distinct.values()])
        address_of = {identity: self._code[spec].address for identity, spec in distinct.items()}
        pointers = np.fromiter(map(address_of.__getitem__, map(id, specs)), np.uint64)
        self.words[np.add.outer(places, [0, 1])] = pointers.view(np.uint32).reshape(-1, 2)

        self.entry_point = self._code[Spec(kernels.run)].address
        # The stretches of tape, as pairs of pointers. An empty one is None.
        ranges = [
            (0, end),
            (0, clearing),
            (clearing, collecting),
            (loop, collecting),
            (collecting, ending),
            (ending, end),
        ]
        self._stretches = self.words.ctypes.data + 4 * np.array(ranges, dtype=np.uint64)
        self.everything, self.before, self.first_rows, self.more_rows, self.collecting, self.after = (
            stretch.ctypes.data if stretch[0] < stretch[1] else None for stretch in self._stretches
        )
