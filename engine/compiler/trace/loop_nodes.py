"""The nodes that stand for a loop in a trace's graph, and how the chain rule goes through them.

A loop is one node. Its operands are all that goes in: the first state, a *stack* for each number of the x, which holds
that number for every step, and the outside Values that the step uses. The step's own graph hangs off it, and starts
from the loop's variables. Three more kinds of node take the results out, and one puts numbers into a stack:

    first state ─┐        ┌─ FinalNode                  a number of the last state
    PackNode ────┼─ LoopNode
    weights ─────┘        └─ StackNode ─ EntryNode      an output of every step, and of one

The derivative of a loop is another loop, and needs no new calculus: its step is the caller's own pass over the step's
graph. In forward mode the state also carries its tangents. In reverse mode the steps run backward, and the state is
the gradient. That loop takes the forward states from a stack, and works the rest of each step out again.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import reduce
from itertools import count, repeat
from operator import or_
from typing import Any, NamedTuple

from ...core.graph import serial_of, walk_back
from ...core.node import Node, number_of, serials
from ...core.passes import LOOP, StepPass
from ...core.primitives import COSTLY, Primitive
from ...ops.sums import SAME, SUM
from ...state.reporting import Opaque
from ...value import Value, as_value, new_node
from ..ir.loops import free_variables
from ..ir.program import AFTER, BEFORE, ROW, Entry, Kind, Loop, Looping, Matrix, Stage
from .recording import Recording
from .symbols import Symbol, position_of

Terms = list[tuple[Any, Any]]  # each is a gradient, and either a local derivative or a word on where it belongs
Sent = Iterator[tuple[Value, tuple[Any, Any]]]  # an operand, and a term for it
AddUp = Callable[[Value, Terms], Any]


def with_a_symbol(recording: Recording, number: object) -> Value:
    """A node for this number that holds a symbol itself. An outside Value has one only while the function runs."""
    if isinstance(number, Value) and type(number._data) is Symbol:
        return number
    seen = number_of(number)
    symbol = Symbol(recording, position_of(seen, recording))
    if not isinstance(number, Value) or number.is_constant:
        return as_value(symbol)
    return new_node(symbol, SAME, (number,), (seen,))


def _position(node: Value) -> int:
    return node._data.position  # type: ignore[attr-defined]


class Carried(NamedTuple):
    """One number of the state: its variable, what it starts as, and what the step makes of it."""

    variable: Value
    first: Value
    following: Value

    @classmethod
    def of(cls, recording: Recording, variable: Value, first: object, following: object) -> "Carried":
        """The same, from any numbers."""
        return cls(variable, with_a_symbol(recording, first), with_a_symbol(recording, following))


class Item(NamedTuple):
    """One number of the x: its variable, and the stack that it is taken from."""

    variable: Value
    stack: Value


def _variables_of(states: Iterable[Carried], items: Iterable[Item]) -> list[Value]:
    return [state.variable for state in states] + [item.variable for item in items]


class _Part(Value, Opaque):  # its attributes lead to the recording, whose changes are no side effect of the user's
    """A node that has no local derivatives. The passes call its `pull_back` and `push_forward` instead."""

    def __init__(self, recording: Recording, position: int, operands: Sequence[Value]) -> None:
        self.recording = recording
        self._data, self.grad, self.label = Symbol(recording, position), 0.0, ""
        self.op, self.inputs = LOOP, ()
        self.operands: tuple[Value, ...] = tuple(operands)  # type: ignore[assignment]
        self.serial, self.is_constant = next(serials), False

    @property
    def outline(self) -> list[Value]:
        """The nodes, other than its operands, that say what it stands for."""
        return [self.part] if isinstance(self, FinalNode | StackNode) else []

    def _at(self, kind: Kind, *nodes: Value) -> int:
        """The position of an operation on these nodes."""
        return nodes[0]._data.recording.emit(kind, tuple(map(_position, nodes)))  # type: ignore[attr-defined]


class LoopNode(_Part):
    """A whole loop. `nodes` is its step's graph, which is all that is newer than the serial number `start`.

    The `results` are what may be stacked, besides the state. The `effects` are the positions of the step's means.
    """

    def __init__(
        self,
        recording: Recording,
        stage: Stage,
        length: int,
        is_reverse: bool,
        start: int,
        states: list[Carried],
        items: list[Item],
        results: list[Value],
        effects: Sequence[int] = (),
    ) -> None:
        self.stage, self.length, self.is_reverse, self.start = stage, length, is_reverse, start
        self.states, self.items, self.results = states, items, results
        ends = [*(state.following for state in states), *results]
        end = new_node(0.0, SUM, tuple(ends), tuple(each._data for each in ends))  # a graph has one last node
        inner, leaves = walk_back([end], lambda node: node.serial < start)
        self.outsiders = [leaf for leaf in leaves if leaf.serial < start and not leaf.is_constant]
        own_leaves = {*_variables_of(states, items), *(leaf for leaf in leaves if leaf.serial > start)}
        self.nodes = sorted([*own_leaves, *inner], key=serial_of)

        parts = [node for column in (*zip(*states), *zip(*items), results) for node in column]
        recording.has_loops = True
        kind = Loop(length, is_reverse, len(states), len(items), stage)
        position = recording.emit(kind, (*map(_position, parts), *effects), stage)
        operands = *(state.first for state in states), *(item.stack for item in items), *self.outsiders
        super().__init__(recording, position, operands)

    @property
    def outline(self) -> list[Value]:
        return [*_variables_of(self.states, self.items), self.nodes[-1]]

    def _new_variables(self, steps: StepPass, given: Iterable[Value]) -> tuple[Stage, Iterator[Value]]:
        """The stage of a derivative's loop into which `given` goes, and new variables for it."""
        recording, operations = self.recording, self.recording.operations
        symbols = [node._data for node in given if type(node._data) is Symbol]
        is_per_row = any(operations[symbol.position].stage is ROW for symbol in symbols)  # type: ignore[attr-defined]
        stage = ROW if is_per_row else self.stage
        name = steps.name or object()  # with variables of its own, no other loop can have the same means
        keys = ((_position(self), name, index) for index in count())
        return stage, (Value(Symbol(recording, recording.variable(key, stage))) for key in keys)

    def pull_back(self, arrived: Terms, wanted: Container[Value], _add_up: AddUp, steps: StepPass) -> Sent:
        """Each term is the gradient of a `FinalNode` or of a `StackNode`, with that node."""
        recording = self.recording
        arrived = [(steps.lift(gradient), node) for gradient, node in arrived]
        stage, variables = self._new_variables(steps, (gradient for gradient, _ in arrived))
        gradient_of = {state: next(variables) for state in self.states if not state.variable.is_constant}
        seeds = [(state.following, gradient) for state, gradient in gradient_of.items()]
        items = self.items + [Item(state.variable, StackNode(self, state.variable)) for state in self.states]
        last_gradients: defaultdict[Value, list[Value]] = defaultdict(list)
        for gradient, node in arrived:
            if type(node) is FinalNode:
                last_gradients[node.part].append(gradient)
            else:
                items.append(Item(next(variables), gradient))
                seeds.append((node.part, items[-1].variable))

        moving_items = [item for item in self.items if item.stack in wanted and not item.variable.is_constant]
        outsiders = [outsider for outsider in self.outsiders if outsider in wanted]
        sources = _variables_of(gradient_of, moving_items) + outsiders
        first_new = len(recording.operations)
        found = steps.run(self.nodes, sources, [(node, steps.lower(gradient)) for node, gradient in seeds])
        found_for = dict(zip(sources, found))

        states = []
        for state, variable in gradient_of.items():
            last = sum(last_gradients[state.variable][1:], *last_gradients[state.variable][:1])
            states.append(Carried.of(recording, variable, last, steps.lift(found_for[state.variable])))
        totals = {}  # an outside Value gets a share from each step, so one more state adds those up
        for outsider in outsiders:
            share = steps.lift(found_for[outsider])
            if type(share._data) is Symbol and recording.operations[_position(share)].stage is AFTER:
                yield outsider, (found_for[outsider], 1.0)  # a mean takes in all the steps as well as all the rows
            else:
                total = totals[outsider] = next(variables)
                states.append(Carried.of(recording, total, 0.0, total + share))
        results = [with_a_symbol(recording, steps.lift(found_for[item.variable])) for item in moving_items]
        if steps.name is None and stage is BEFORE:
            items += self._costly_numbers()
        effects = _effects_since(recording, first_new) if steps.name is None else []
        back = LoopNode(recording, stage, self.length, not self.is_reverse, self.start, states, items, results, effects)

        finals = [*((state.first, variable) for state, variable in gradient_of.items()), *totals.items()]
        for operand, variable in finals:
            yield operand, (steps.lower(FinalNode(back, variable)), 1.0)
        for item, result in zip(moving_items, results):
            yield item.stack, (steps.lower(StackNode(back, result)), 1.0)

    def _costly_numbers(self) -> list[Item]:
        """The step's sines, exponentials and the like, and those of its rules, each from a stack of its own.

        With no rows, a stack takes little room, and working these out again would be most of a backward step.
        """
        operations, loop = self.recording.operations, _position(self)
        free = free_variables(operations)
        own = reduce(or_, (free[_position(variable)] for variable in _variables_of(self.states, self.items)), 0)
        items = []
        for position, operation in enumerate(operations):
            is_costly = type(operation.kind) is Primitive and operation.kind.cost >= COSTLY
            if is_costly and max(operation.arguments) < loop and free[position] and not free[position] & ~own:
                number = as_value(Symbol(self.recording, position))
                items.append(Item(number, StackNode(self, number)))
        return items

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> tuple["LoopNode", dict[Value, Value]]:
        """A loop that carries the tangents too, and the tangent in it of each variable and result that moves."""
        recording = self.recording
        given: dict[Value, Any] = {
            operand: steps.lift(tangents[operand]) for operand in self.operands if operand in tangents
        }
        stage, variables = self._new_variables(steps, given.values())
        moving_states = [state for state in self.states if not state.variable.is_constant]
        moving_items = [item for item in self.items if item.stack in given and not item.variable.is_constant]
        tangent_of = {variable: next(variables) for variable in _variables_of(moving_states, moving_items)}
        seeds = {variable: steps.lower(tangent) for variable, tangent in tangent_of.items()}
        seeds |= {outsider: tangents[outsider] for outsider in self.outsiders if outsider in tangents}
        found = steps.run(self.nodes[:-1], seeds)

        states = self.states[:]
        for state in moving_states:
            following = steps.lift(found[state.following]) if state.following in found else 0.0
            states.append(Carried.of(recording, tangent_of[state.variable], given.get(state.first, 0.0), following))
        items = self.items + [Item(tangent_of[item.variable], given[item.stack]) for item in moving_items]
        results = {node: with_a_symbol(recording, steps.lift(found[node])) for node in self.results if node in found}
        both = LoopNode(recording, stage, self.length, self.is_reverse, self.start, states, items, [*results.values()])
        return both, results | tangent_of


def _effects_since(recording: Recording, start: int) -> list[int]:
    """The means and the loops from this position on, but for those that one of these loops has as its own."""
    found: dict[int, None] = {}
    for position, operation in enumerate(recording.operations[start:], start):
        if type(operation.kind) is Loop:
            for argument in operation.arguments:
                found.pop(argument, None)
        if type(operation.kind) is Loop or operation.kind in (Matrix.MEAN, Matrix.SCATTER):
            found[position] = None
    return list(found)


class FinalNode(_Part):
    """What the variable `part` of a loop's state holds after the last step."""

    def __init__(self, loop: LoopNode, part: Value) -> None:
        self.loop, self.part = loop, part
        super().__init__(loop.recording, self._at(Looping.FINAL, loop, part), [loop])

    def pull_back(self, arrived: Terms, _wanted: Container[Value], add_up: AddUp, _steps: StepPass) -> Sent:
        yield self.loop, (add_up(self, arrived), self)

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> Any:
        both, tangent_of = tangents[self.loop]
        return steps.lower(FinalNode(both, tangent_of[self.part])) if self.part in tangent_of else None


class StackNode(_Part):
    """What the node `part` of a loop's step holds at each step. Its gradient and its tangent are stacks too."""

    def __init__(self, loop: LoopNode, part: Value) -> None:
        self.loop, self.part = loop, part
        super().__init__(loop.recording, self._at(Looping.STACKED, loop, part), [loop])

    def pull_back(self, arrived: Terms, _wanted: Container[Value], _add_up: AddUp, steps: StepPass) -> Sent:
        entries = {node.index: steps.lift(gradient) for gradient, node in arrived if isinstance(node, EntryNode)}
        if entries:
            zero = with_a_symbol(self.recording, 0.0)
            stack = PackNode(self.recording, map(entries.get, range(self.loop.length), repeat(zero)))
            yield self.loop, (steps.lower(stack), self)
        for gradient, node in arrived:
            if not isinstance(node, EntryNode):
                yield self.loop, (gradient, self)

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> Any:
        both, tangent_of = tangents[self.loop]
        return steps.lower(StackNode(both, tangent_of[self.part])) if self.part in tangent_of else None


class EntryNode(_Part):
    """What a stack holds for one step. No two nodes take the same entry of one `StackNode`."""

    def __init__(self, stack: Value, index: int) -> None:
        self.index = index
        super().__init__(stack._data.recording, self._at(Entry(index), stack), [stack])  # type: ignore[attr-defined]

    def pull_back(self, arrived: Terms, _wanted: Container[Value], add_up: AddUp, _steps: StepPass) -> Sent:
        yield self.operands[0], (add_up(self, arrived), self)

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> Any:
        return steps.lower(EntryNode(steps.lift(tangents[self.operands[0]]), self.index))


class LazyEntry(EntryNode):
    """An entry that is recorded only when it is first used, so that a long trajectory costs little if it is not."""

    __slots__ = ("_stack", "index")

    def __init__(self, stack: StackNode, index: int, serial: int) -> None:
        self._stack, self.index, self.serial = stack, index, serial

    def __getattr__(self, name: str) -> Any:
        if name not in Node.__slots__ and name != "recording":
            return object.__getattribute__(self, name)
        serial = self.serial
        super().__init__(self._stack, self.index)
        self.serial = serial
        return getattr(self, name)


FinalNode.__name__ = LazyEntry.__name__ = "Value"  # which is what Python's own messages should call them


class PackNode(_Part):
    """A stack that is made of these numbers."""

    def __init__(self, recording: Recording, numbers: Iterable[object]) -> None:
        operands = [with_a_symbol(recording, number) for number in numbers]
        super().__init__(recording, self._at(Looping.PACK, *operands), operands)

    def pull_back(self, arrived: Terms, wanted: Container[Value], _add_up: AddUp, steps: StepPass) -> Sent:
        for gradient, _ in arrived:
            stack = steps.lift(gradient)
            for index, operand in enumerate(self.operands):
                if operand in wanted:
                    yield operand, (steps.lower(EntryNode(stack, index)), 1.0)

    def push_forward(self, tangents: dict[Value, Any], steps: StepPass) -> Any:
        entries = [steps.lift(tangents[operand]) if operand in tangents else 0.0 for operand in self.operands]
        return steps.lower(PackNode(self.recording, entries))
