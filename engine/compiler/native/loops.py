"""Chooses the steps for the parts of a loop. ir/loops.py explains those parts.

A `final` has memory of its own, which is filled before the loop, and again at the end of each step. Each step starts by
copying it to the `state`, so one state's new number never overwrites another's old one. `merging` removes the copies.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ..ir.program import ROW, Entry, Leaf, Loop, Looping, Program, Stage
from . import kernels, loop_kernels
from .formulas import Source
from .kernel_writer import Spec
from .layout import Target
from .steps import Step, literal


class Room(NamedTuple):
    """Memory that a position has to itself for the whole run."""

    position: int
    per_row: bool
    size: int


class LoopSteps:
    """Adds to `steps`. `slot_for` gives a slot that holds a number, even if that is the same for all rows."""

    def __init__(
        self, program: Program, target: Target, steps: dict[Stage, list[Step]], slot_for: Callable[[int], int]
    ) -> None:
        self._program, self._target, self._steps, self._slot_for = program, target, steps, slot_for
        self.rooms: list[Room] = []
        self.repeats = 1  # how often the current step runs
        self._open: list[tuple[int, int]] = []  # each loop that has not ended, and the index of its first step
        operations = program.operations
        self._final_of = {operations[final].arguments[1]: final for final in program.by_kind[Looping.FINAL]}
        self._states: defaultdict[int, list[int]] = defaultdict(list)  # of each loop
        for state in program.by_kind[Looping.STATE]:
            self._states[operations[state].arguments[1]].append(state)

    def add(self, position: int) -> None:
        """Add the steps for the operation there, if it is part of a loop."""
        operation = self._program.operations[position]
        kind, arguments = operation.kind, operation.arguments
        if kind in (Looping.STACKED, Looping.PACK, Leaf.TABLE):
            self._reserve(position, self._program.length_of(position))

        if type(kind) is Loop:
            self._start(position, kind)
        elif type(kind) is Entry:
            self._move(position, arguments[0], literal(kind.step), is_load=True)
        elif kind is Looping.END:
            self._end(operation.stage)
        elif kind is Looping.STATE and self._program.uses[position] > 1:  # its `final` names it, but does not read it
            self._copy(self._final_of[position], position)
        elif kind is Looping.FINAL:
            self._copy(arguments[0], position)
        elif kind is Looping.ITEM:
            self._move(position, arguments[0], arguments[1], is_load=True)
        elif kind is Looping.STACKED:
            self._move(arguments[0], position, arguments[1], is_load=False)
        elif kind is Looping.PACK:
            for index, argument in enumerate(arguments):
                if argument != self._program.zero:  # memory starts as zeros
                    self._move(argument, position, literal(index), is_load=False)

    def _is_per_row(self, position: int) -> bool:
        return self._program.stages[position] is ROW

    def _reserve(self, position: int, count: int) -> None:
        per_row = self._is_per_row(position)
        self.rooms.append(Room(position, per_row, count * (self._target.slot_bytes if per_row else 8)))

    def _start(self, position: int, loop: Loop) -> None:
        per_row, steps = self._is_per_row(position), self._steps[self._program.stages[position]]
        for state in self._states[position]:
            if per_row:  # otherwise its cell will do
                self._reserve(self._final_of[state], 1)
            self._copy(self._program.operations[state].arguments[0], self._final_of[state])
        self._reserve(position, 1)  # the counter
        kernel = Spec(loop_kernels.repeat, (per_row, loop.is_reverse))
        steps.append(Step(kernel, (position, literal(loop.length), literal(0))))
        self._open.append((position, len(steps)))
        self.repeats *= loop.length

    def _end(self, stage: Stage) -> None:
        start, first = self._open.pop()
        body = self._steps[stage][first:]
        from_outside = {read for step in body for read in step.reads}.difference(*(step.writes for step in body))
        reads = [*sorted(from_outside), *map(self._final_of.__getitem__, self._states[start])]
        self._steps[stage].append(Step(Spec(loop_kernels.end), (), (), reads))
        self.repeats //= self._program.operations[start].kind.length  # type: ignore[union-attr]

    def _copy(self, source: int, destination: int) -> None:
        formula = ((Source.LOCAL if self._is_per_row(source) else Source.SHARED, ()),)
        kernel = Spec(kernels.expression, (self._is_per_row(destination), formula, (0,), True))
        step = Step(kernel, (source, destination), (destination,), (source,))
        self._steps[self._program.stages[destination]].append(step)

    def _move(self, number: int, stack: int, index: int, is_load: bool) -> None:
        """`index` is a literal, or the position of the loop whose step it is."""
        stage = self._program.stages[number if is_load else stack]
        if stage is ROW:
            number = self._slot_for(number)
        kernel = Spec(loop_kernels.move, (stage is ROW, self._is_per_row(stack), is_load, index >= 0))
        writes, reads = ((number,), ()) if is_load else ((), (number,))
        self._steps[stage].append(Step(kernel, (number, stack, index), writes, reads))
