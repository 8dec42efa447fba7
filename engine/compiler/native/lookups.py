"""Chooses the steps that look rows up in a table, and those that add up its gradient. See `lookup_kernels`."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ..ir.program import BEFORE, ROW, Arguments, Gather, Matrix, Program, Stage, Table
from . import lookup_kernels
from .kernel_writer import Spec
from .layout import Target
from .loops import Room
from .steps import Step, column_groups, literal, with_length

_LEAST_TO_LEAVE_IN_THETA = 2**15  # copying fewer parameters to shared memory takes no time to speak of


class RowSums(NamedTuple):
    """Where each part adds up the gradient of a table. `marks` and `sums` are places."""

    means: range  # the positions of the scatter's results
    height: int
    row_bytes: int
    lanes: int  # how many numbers of a row are taken at a time
    marks: int
    sums: int


class LookupSteps:
    """Adds to `steps`. `slot_for` and `new_place` are the schedule's methods of those names."""

    def __init__(
        self,
        program: Program,
        target: Target,
        steps: dict[Stage, list[Step]],
        slot_for: Callable[[int], int],
        new_place: Callable[[], int],
    ) -> None:
        self._program, self._target, self._steps = program, target, steps
        self._slot_for, self._new_place = slot_for, new_place
        self.rooms: list[Room] = []
        self.row_sums: list[RowSums] = []
        self.left_in_theta: dict[int, slice] = {}  # the large tables of parameters that only lookups read
        self._start_of: dict[int, int] = {}  # for each table, the position or the place where its numbers lie
        self._waiting: defaultdict[object, dict[int, int]] = defaultdict(dict)  # the gathers of one row, by column
        for kind, positions in program.by_kind.items():
            if type(kind) is Gather:
                for position in positions:
                    self._waiting[self._row_of(position)][kind.column] = position
        if self._waiting or program.by_kind[Matrix.SCATTER]:
            self._numbers, self._unused = (self._reserve(True, target.slot_bytes) for _ in range(2))

    def add(self, position: int) -> int:
        """Add the steps for the operation there, which is a table, a gather or a scatter. Gives their work."""
        kind, arguments = self._program.operations[position].kind, self._program.operations[position].arguments
        if type(kind) is Table:
            self._start_of[position] = self._side_by_side(position, arguments)
            return 0
        if kind is Matrix.SCATTER:
            return self._scatter(position)
        slots = self._waiting.pop(self._row_of(position), None)
        return self._gather(arguments[0], arguments[1], slots) if slots else 0

    def _row_of(self, gather: int) -> object:
        return self._program.operations[gather].arguments, self._program.segments.get(gather)

    def _reserve(self, per_row: bool, size: int) -> int:
        self.rooms.append(Room(self._new_place(), per_row, size))
        return self.rooms[-1].position

    def _side_by_side(self, table: int, entries: Arguments) -> int:
        """Parameters and captured Values most often lie in order already. Anything else is copied at each run."""
        start, end = entries[0], entries[0] + len(entries)
        if entries == tuple(range(start, end)):
            is_large = len(entries) >= _LEAST_TO_LEAVE_IN_THETA
            if is_large and end <= self._program.parameter_count and (self._program.uses[start:end] == 1).all():
                self.left_in_theta[table] = slice(start, end)
            return start
        place = self._reserve(False, 8 * len(entries))
        self._steps[BEFORE].append(Step(Spec(lookup_kernels.pack), [place, *with_length(entries)], (), entries))
        return place

    def _find_rows(self, index: int, height: int) -> None:
        slot = self._slot_for(index)
        table = slot, literal(height), self._numbers
        self._steps[ROW].append(Step(Spec(lookup_kernels.row_numbers), table, (), (slot,)))

    def _gather(self, table: int, index: int, slots: dict[int, int]) -> int:
        height, width = self._program.shape_of(table)
        self._find_rows(index, height)
        lanes, groups = column_groups(slots, width, self._target.lanes, self._unused)
        words = self._start_of[table], literal(8 * width), self._numbers, *groups
        kernel = Spec(lookup_kernels.gather, (lanes, table in self.left_in_theta))
        self._steps[ROW].append(Step(kernel, words, list(slots.values())))
        return 6 * len(slots)

    def _scatter(self, position: int) -> int:
        program, steps = self._program, self._steps[ROW]
        height, width = program.shape_of(program.operations[position].arguments[0])
        lanes = self._target.lanes if width >= self._target.lanes else 1
        marks, sums, row_bytes = self._new_place(), self._new_place(), 8 * width
        self.row_sums.append(RowSums(range(position, position + height * width), height, row_bytes, lanes, marks, sums))
        rows, work = (sums, literal(row_bytes), self._numbers), 0
        for index, gradients in program.rows_of(position):
            self._find_rows(index, height)
            steps.append(Step(Spec(lookup_kernels.mark, (lanes,)), (marks, *rows)))
            # Groups of columns may not overlap here, so those that do not fill a vector go one by one.
            split = width - width % lanes
            for size, starts in (lanes, range(0, split, lanes)), (1, range(split, width)):
                entries, reads = list[int](), list[int]()
                for start in starts:
                    if set(group := gradients[start : start + size]) != {program.zero}:
                        reads += map(self._slot_for, group)
                        entries += literal(8 * start), *reads[-size:]
                if entries:
                    steps.append(Step(Spec(lookup_kernels.scatter, (size,)), (*rows, *with_length(entries)), (), reads))
                    work += 8 * len(reads)
        return work
