"""Gives every number an address, and writes the steps out as a tape."""

import itertools
from collections import defaultdict

import numpy as np

from ...numbers.primitives import Primitive
from ..ir.program import AFTER, BEFORE, ROW, Program
from . import kernels
from .jit import machine_code
from .kernels import Spec
from .layout import ALIGNMENT, Target, aligned
from .merging import merged
from .schedule import Schedule
from .steps import Step, literal, step

# The kernels whose table is a count of entries. They read all of an entry before they write its results.
_COUNTED = frozenset(
    {
        kernels.expression,
        kernels.reduction,
        kernels.pick,
        kernels.accumulate,
        kernels.store_totals,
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
        self._addresses = list(range(0, 8 * len(schedule.stages), 8))
        self.shared_size = aligned(8 * len(program.operations))
        self.own_size = ALIGNMENT  # the header
        for place in schedule.row_numbers, schedule.spare, schedule.present:
            self._addresses[place] = self._reserve(target.slot_bytes)
        self._addresses[schedule.flipped] = self._reserve(4 * target.lanes * target.slot_bytes)
        clearing, averaging = self._place_sums(schedule)
        self._place_slots(schedule)

        body = schedule.steps[ROW]
        loop = [step(Spec(kernels.each_block), (schedule.row_numbers, schedule.present, literal(0)))] if body else []
        ending = averaging + schedule.steps[AFTER] + self._store_totals(program)
        self._write([schedule.steps[BEFORE], clearing, loop, body, ending])

    def _reserve(self, size: int) -> int:
        start = self.own_size
        self.own_size += aligned(size)
        return start

    def _place_sums(self, schedule: Schedule) -> tuple[list[Step], list[Step]]:
        """Lay out the sums over the rows. Returns the steps that clear them and that turn them into means."""
        addresses, vector_bytes = self._addresses, 8 * self.target.lanes
        first = self.own_size
        dense = [(place, [mean for row in means for mean in row]) for means, place in schedule.dense_sums.items()]
        by_lane = [(place, [mean]) for mean, place in schedule.lane_sums.items()]

        averaging = []
        cells: dict[int, int] = {}
        more_cells = defaultdict(list)
        for blocks, across_lanes in (dense, False), (by_lane, True):
            start, cell, size = self.own_size, self.shared_size, 0
            for place, means in blocks:
                addresses[place] = start + size
                size += len(means) * (vector_bytes if across_lanes else 8)
                for mean in means:
                    if cells.setdefault(mean, cell) != cell:
                        more_cells[mean].append(cell)
                    cell += 8
            if size:
                table = literal(self._reserve(size)), literal(size), literal(self.shared_size)
                averaging.append(step(Spec(kernels.average, (across_lanes,)), table))
                self.shared_size = aligned(cell)

        cells.pop(-1, None)  # the padding
        more_cells.pop(-1, None)
        for mean, cell in cells.items():
            addresses[mean] = cell
        for mean, others in more_cells.items():
            terms = mean, literal(1 + len(others)), mean, *map(literal, others)
            averaging.append(step(Spec(kernels.reduction, (False, Primitive.SUM)), terms))
        self.sums_size = self.own_size - first
        clearing = step(Spec(kernels.clear), (literal(start), literal(size)))
        return [clearing] if averaging else [], averaging

    def _place_slots(self, schedule: Schedule) -> None:
        """Give each of a row's numbers a slot, from its last use back to where it is written.

        The slot freed last is the first to be used again, because it is the likeliest to be in the cache.
        """
        addresses, free = self._addresses, list[int]()
        unused = itertools.count(self.own_size, self.target.slot_bytes)
        unplaced = [stage is ROW for stage in schedule.stages]
        for kernel, _, writes, reads in reversed(schedule.steps[ROW]):
            in_place = kernel.write in _COUNTED
            if in_place:
                for position in writes:
                    free.append(addresses[position])
            for position in reads:
                if unplaced[position]:
                    unplaced[position] = False
                    addresses[position] = free.pop() if free else next(unused)
            if not in_place:
                free += [addresses[position] for position in writes]
        self.own_size = next(unused)

    def _store_totals(self, program: Program) -> list[Step]:
        """Copy the totals out, a vector at a time wherever they lie side by side."""
        lanes = self.target.lanes
        sources = np.array([self._addresses[position] for position in program.outputs.totals])
        indices = np.arange(len(sources))
        run_starts = np.flatnonzero(np.diff(sources, prepend=-16) != 8)
        lengths = np.diff(run_starts, append=len(sources))
        in_run, length = indices - np.repeat(run_starts, lengths), np.repeat(lengths, lengths)
        in_vector = in_run < length - length % lanes
        steps = []
        for width, chosen in (lanes, in_vector & (in_run % lanes == 0)), (1, ~in_vector):
            entries = np.column_stack([sources[chosen], 8 * indices[chosen]])
            kernel = Spec(kernels.store_totals, (width,))
            steps += [step(kernel, entry) for entry in (~entries).tolist()]
        return steps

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
        _, clearing, loop, body, ending, end = marks
        if body > loop:
            words[body - 1] = literal(4 * (ending - body))

        entries, addresses = np.fromiter(words, np.int64), np.fromiter(self._addresses, np.int64)
        self.words = np.where(entries < 0, ~entries, addresses[np.maximum(entries, 0)]).astype(np.uint32)
        distinct = dict(zip(map(id, specs), specs))  # a long formula is slow to hash, and most are one object
        self._code = machine_code(self.target, [Spec(kernels.run), *distinct.values()])
        address_of = {identity: self._code[spec].address for identity, spec in distinct.items()}
        pointers = np.fromiter(map(address_of.__getitem__, map(id, specs)), np.uint64)
        self.words[np.add.outer(places, [0, 1])] = pointers.view(np.uint32).reshape(-1, 2)

        self.entry_point = self._code[Spec(kernels.run)].address
        # The stretches of tape, as pairs of pointers. An empty one is None.
        ranges = [(0, end), (0, clearing), (clearing, ending), (loop, ending), (ending, end)]
        self._stretches = self.words.ctypes.data + 4 * np.array(ranges, dtype=np.uint64)
        self.everything, self.before, self.first_rows, self.more_rows, self.after = (
            stretch.ctypes.data if stretch[0] < stretch[1] else None for stretch in self._stretches
        )
