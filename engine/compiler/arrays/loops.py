"""Translates the parts of a loop. A loop's state is one array, and so are all the numbers that it stacks:

state = theta[:2]
stack = [None] * 500
for step in range(500):
    item = xs[..., step, :]
    ...
    stack[step] = state
    state = xp.concat([angle[None], speed[None]], axis=-1)
stack = xp.stack(stack, axis=-2)
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from ..ir.program import ROW, Entry, Leaf, Loop, Looping
from .code import Code, code, floats, rows, variable, xp
from .gather import Array, Gatherer, Location
from .groups import Group
from .names import Names
from .statements import Statement


class LoopTranslator:
    """Adds to `statements`. `array` is the translator's method of that name."""

    def __init__(
        self,
        gather: Gatherer,
        names: Names,
        statements: list[Statement],
        groups: Sequence[Group],
        array: Callable[[Sequence[int]], Code],
    ) -> None:
        self._gather, self._names, self._statements, self._array = gather, names, statements, array
        self._program, self._operations = gather.program, gather.program.operations
        self._open: list[int] = []  # the loops that have not ended
        self._outermost_at = 0  # where among the statements the first of them starts
        self.section = "parameters"
        self._counters: dict[int, str] = {}
        self._parts: dict[tuple[object, int], list[int]] = {  # the states, and the stacks, of each loop
            (group.kind, self._operations[group.members[0]].arguments[1]): group.members
            for group in groups
            if group.kind in (Looping.STATE, Looping.STACKED)
        }
        self._entries: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # of each stack, with their steps
        for position in self._program.order if self._program.has_loops else ():
            if type(kind := self._operations[position].kind) is Entry:
                self._entries[self._operations[position].arguments[0]].append((position, kind.step))
        for table in self._program.by_kind[Leaf.TABLE]:
            self._write(
                f"{self._store_stacks('xs', [table])} = {{}}", floats(self._program.tables[table].tolist())[:, None]
            )

    @property
    def depth(self) -> int:
        """How many loops the next statement is inside."""
        return len(self._open)

    def translate(self, group: Group, section: str) -> None:
        """Write the statements for a group whose kind is a `Loop` or a `Looping`."""
        self.section, kind, members, location = section, group.kind, group.members, self._gather.location
        arguments = [self._operations[member].arguments for member in members]
        if type(kind) is Loop:
            self._start(members[0], kind)
        elif kind is Looping.END:
            if stacks := self._parts.get((Looping.STACKED, self._open.pop())):
                name = location[stacks[0]].array.name
                self._write(f"{name} = {{}}", xp.stack(variable(name), axis=-2))
        elif kind is Looping.PACK:
            self._write(f"{self._store_stacks('xs', members)} = {{}}", self._gather.matrix(list(zip(*arguments))))
        elif kind is Looping.ITEM:
            stack, name = location[arguments[0][0]].array, self._names.new("item")
            item = variable(stack.name)[..., variable(self._counters[self._open[-1]]), :]
            if group.stage is ROW and not stack.per_row:
                item = xp.broadcast_to(item, (rows, stack.shape[1]))
            self._write(f"{name} = {{}}", item)
            for member, (source, _) in zip(members, arguments):
                location[member] = Location(Array(name, stack.shape[1:], group.stage is ROW), location[source].offset)
        elif kind is Looping.STACKED:
            target = f"{location[members[0]].array.name}[{self._counters[self._open[-1]]}]"
            self._write(f"{target} = {{}}", self._vector([number for number, _ in arguments], group.stage is ROW))
        elif kind is Looping.FINAL:
            following = {state: number for number, state in arguments}
            states = self._parts[Looping.STATE, self._open[-1]]
            self._assign_state(states, [following[state] for state in states])
            location.update((member, location[state]) for member, (_, state) in zip(members, arguments))

    def add_to_total(self, name: str, share: Code, section: str) -> None:
        """A mean inside a loop adds up over the steps."""
        self._statements.insert(
            self._outermost_at, Statement(f"{name} starts", code(0.0), section, form=f"{name} = {{}}")
        )
        self._write(f"{name} = {{}}", variable(name) + share)

    def _write(self, form: str, expression: Code) -> None:
        key = f"line {len(self._statements)}"
        self._statements.append(Statement(key, expression, self.section, depth=self.depth, form=form))

    def _start(self, position: int, loop: Loop) -> None:
        if not self._open:
            self._outermost_at = len(self._statements)
        if states := self._parts.get((Looping.STATE, position)):
            shape = (len(states),) if len(states) > 1 else ()
            self._gather.store(Array(self._names.new("state"), shape, self._program.stages[position] is ROW), states)
            self._assign_state(states, [self._operations[state].arguments[0] for state in states])
        if stacks := self._parts.get((Looping.STACKED, position)):
            self._write(f"{self._store_stacks('stack', stacks)} = {{}}", code([None]) * loop.length)
        steps = variable("range")(loop.length)
        counter = self._counters[position] = self._names.new("step")
        self._write(f"for {counter} in {{}}:", variable("reversed")(steps) if loop.is_reverse else steps)
        self._open.append(position)

    def _assign_state(self, states: list[int], numbers: list[int]) -> None:
        state = self._gather.location[states[0]].array
        if state.shape:
            expression = self._vector(numbers, state.per_row)
        else:
            expression = self._array(numbers)
            if state.per_row and self._program.stages[numbers[0]] is not ROW:
                expression = xp.broadcast_to(expression, (rows,))
        self._write(f"{state.name} = {{}}", expression)

    def _vector(self, numbers: list[int], per_row: bool) -> Code:
        vector = self._gather.vector(numbers)
        if per_row and all(self._program.stages[number] is not ROW for number in numbers):
            return xp.broadcast_to(vector, (rows, len(numbers)))
        return vector

    def _store_stacks(self, wish: str, stacks: list[int]) -> str:
        """Name an array with a row for each step, and a column for each of these stacks."""
        shape = self._program.length_of(stacks[0]), len(stacks)
        array = Array(self._names.new(wish), shape, self._program.stages[stacks[0]] is ROW)
        self._gather.store(array, stacks)
        for column, stack in enumerate(stacks):
            for entry, step in self._entries[stack]:
                self._gather.location[entry] = Location(array, step * len(stacks) + column)
        return array.name
