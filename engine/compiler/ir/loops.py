"""Lays out a recording's loops, so that each operation stands inside the loop that repeats it.

As recorded, a loop is one operation, whose arguments name its variables and what the step computes from them. Loops
may share those: a loop's derivative goes on using the forward step's operations. So each loop gets its own copy of all
that depends on its variables, and whatever does not is left outside it. For the step `w * s + x`:

    as recorded                          laid out
    %3 = variable      s                 %9 = loop             it starts here
    %4 = variable      x                 %10 = item %2 %9      this step's entry of the stack %2
    %5 = mul %0 %3                       %11 = state %1 %9     %1 at first, and then what the last step left
    %6 = add %5 %4                       %12 = mul %0 %11
    %7 = loop %3 %1 %6 %4 %2             %13 = add %12 %10
    %8 = final %7 %3                     %8 = final %13 %11    leaves %13 for the next step, and for after the loop
                                         %14 = end %9
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from .program import AFTER, Arguments, Kind, Leaf, Loop, Looping, Matrix, Operation, Program, Stage

_RESULTS_OF_A_LOOP = Looping.FINAL, Looping.STACKED


def lay_out_loops(program: Program) -> Program:
    """The program with each loop's operations between its start and its end."""
    if not program.has_loops:
        return program
    layout = Layout(program.operations, program.order)
    return replace(program, operations=layout.operations, order=layout.order)


def free_variables(operations: Sequence[Operation]) -> list[int]:
    """For each position, a bit for each variable that it depends on. Outside all loops, there is none."""
    free, bit = [0] * len(operations), 1
    for position, operation in enumerate(operations):
        kind, arguments = operation.kind, operation.arguments
        if kind is Leaf.VARIABLE:
            free[position], bit = bit, bit << 1
        elif kind in _RESULTS_OF_A_LOOP:
            free[position] = free[arguments[0]]
        elif type(kind) is Loop:
            free[position] = _union(free, arguments) & ~_union(free, kind.variables(arguments))
        elif arguments and (operation.stage is not AFTER or type(kind) is Matrix):  # a mean ends with its loop
            free[position] = _union(free, arguments)
    return free


def _union(free: list[int], positions: Sequence[int]) -> int:
    return reduce(or_, map(free.__getitem__, positions), 0)


class Layout:
    """The `operations` and their `order`, once the loops are laid out. What is outside all loops keeps its position."""

    def __init__(self, operations: Sequence[Operation], order: Sequence[int]) -> None:
        self._recorded, self._free = operations, free_variables(operations)
        self.operations, self.order = list(operations), list[int]()
        self._results: defaultdict[int, list[int]] = defaultdict(list)  # of each loop
        for position in order:
            if operations[position].kind in _RESULTS_OF_A_LOOP:
                self._results[operations[position].arguments[0]].append(position)
        # What is computed from a step's mean was recorded before the loop was complete, and has to wait for it.
        for position in sorted(order, key=lambda position: operations[position].stage is AFTER):
            kind = operations[position].kind
            if self._free[position] or kind in _RESULTS_OF_A_LOOP:
                continue
            if type(kind) is Loop:
                self._lay_out(position, {}, 0, (), kind.stage)
            else:
                self.order.append(position)

    def _add(self, kind: Kind, arguments: Arguments, stage: Stage, position: int | None = None) -> int:
        if position is None:
            position = len(self.operations)
            self.operations.append(Operation(kind, arguments, stage))
        else:
            self.operations[position] = Operation(kind, arguments, stage)
        self.order.append(position)
        return position

    def _lay_out(
        self, position: int, outer_copies: dict[int, int], visible: int, inside: Arguments, stage: Stage
    ) -> None:
        """`outer_copies` are the operations of the loops around it, and `visible` their variables.

        The loop's results are added to `outer_copies`. `inside` holds the start of the nearest of those loops, if any.
        """
        loop, arguments = self._recorded[position].kind, self._recorded[position].arguments
        assert type(loop) is Loop
        variables, firsts, nexts, items, stacks, _ = loop.parts(arguments)
        copies, own = outer_copies.copy(), _union(self._free, loop.variables(arguments))

        def copied(positions: Sequence[int]) -> Arguments:
            return tuple(map(copies.get, positions, positions))

        start = self._add(loop, inside, stage)
        for role, leaves, sources in (Looping.ITEM, items, copied(stacks)), (Looping.STATE, variables, copied(firsts)):
            copies.update({leaf: self._add(role, (source, start), stage) for leaf, source in zip(leaves, sources)})
        means, kept = list[int](), set(items)  # an item may stand for an operation that an earlier loop has stacked
        stacked = [self._recorded[result].arguments[1] for result in self._results[position]]
        for member in self._members((*arguments, *stacked), own, visible | own):
            kind = self._recorded[member].kind
            if type(kind) is Loop:
                self._lay_out(member, copies, visible | own, (start,), stage)
            elif type(kind) is Matrix:
                means.append(member)
            elif kind not in _RESULTS_OF_A_LOOP and member not in kept:
                copies[member] = self._add(kind, copied(self._recorded[member].arguments), stage)
        for mean in means:  # one loop alone has each of them, so it can keep its position
            self._add(self._recorded[mean].kind, copied(self._recorded[mean].arguments), AFTER, mean)

        # A result of a loop that is in no other keeps its position, where the rest of the program looks for it.
        asked = {(self._recorded[at].kind, self._recorded[at].arguments[1]): at for at in self._results[position]}
        for variable, following in zip(variables, nexts):
            final = asked.pop((Looping.FINAL, variable), None)
            placed = self._add(Looping.FINAL, copied([following, variable]), stage, None if inside else final)
            if final is not None:
                outer_copies[final] = placed
        for (_, part), stack in asked.items():
            outer_copies[stack] = self._add(Looping.STACKED, (*copied([part]), start), stage, None if inside else stack)
        self._add(Looping.END, (start,), stage)

    def _members(self, roots: Arguments, own: int, visible: int) -> list[int]:
        """What depends on a loop's `own` variables, and on none of a loop inside it."""
        free = self._free
        found = {root for root in roots if free[root] & own}
        pending = list(found)
        while pending:
            operation = self._recorded[pending.pop()]
            for argument in operation.arguments[:1] if operation.kind in _RESULTS_OF_A_LOOP else operation.arguments:
                if free[argument] & own and argument not in found:
                    found.add(argument)
                    pending.append(argument)
        return sorted(at for at in found if not free[at] & ~visible and self._recorded[at].arguments)


def needed_by_later_steps(program: Program) -> Iterator[int]:
    """The `final`s and the `end`s that the outputs need. Nothing after them in the order says so."""
    if not program.has_loops:
        return
    operations = program.operations
    closers = {operations[at].arguments[-1]: at for at in program.by_kind[Looping.FINAL] + program.by_kind[Looping.END]}
    needed = set(program.outputs.all)
    pending = list(needed)
    while pending:
        position = pending.pop()
        new = set(operations[position].arguments) - needed
        if position in closers:
            new.add(closers[position])
            yield closers.pop(position)
        needed |= new
        pending += new
